"""Where a teacher's files are, and what they say without loading the model."""

import hashlib
import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from sentcnn.errors import InputError, TrainingError
from sentcnn.files import StrPath
from sentcnn.training.labels import LabelSet


def first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__


@dataclass(frozen=True)
class Source:
    name: str  # a hub id, or a folder
    revision: str | None  # the hub's commit; None for a folder
    config: dict[str, Any]

    @classmethod
    def find(cls, teacher: StrPath) -> Self:
        if not isinstance(teacher, str | os.PathLike) or not os.fspath(teacher):
            raise InputError(f"teacher is {teacher!r}. Give a hub model's id, or a folder.")
        name = os.fspath(teacher)
        folder = Path(name).expanduser()
        try:
            if folder.is_dir():
                name, path, revision = str(folder), folder / "config.json", None
            elif folder.exists() or folder.is_absolute() or name.startswith("."):
                raise FileNotFoundError("there is no such folder")
            else:
                from huggingface_hub import hf_hub_download
                from huggingface_hub.utils.tqdm import disable_progress_bars

                with disable_progress_bars():
                    path = Path(hf_hub_download(name, "config.json"))
                revision = path.parent.name
            return cls(name, revision, dict(json.loads(path.read_bytes())))
        except Exception as error:  # the hub's client passes on whatever its transport raises
            raise TrainingError(
                f"Cannot find the teacher {name}: {first_line(error)}. Give a hub model's id, such "
                "as intfloat/e5-small-v2, or a folder that `save_pretrained` wrote."
            ) from error

    @property
    def title(self) -> str:
        """The name without the folders above it, which a saved model must not give away."""
        return self.name if self.revision else Path(self.name).resolve().name

    def identity(self) -> str:
        """Changes whenever the weights, the tokenizer or the configuration do."""
        if self.revision:
            return f"{self.name}@{self.revision}"
        digests = []
        for path in sorted(Path(self.name).iterdir()):
            if path.suffix in (".json", ".safetensors", ".bin", ".model", ".txt"):
                try:
                    with path.open("rb") as file:
                        digests.append(path.name + hashlib.file_digest(file, "sha256").hexdigest())
                except OSError as error:
                    raise TrainingError(f"Cannot read {path}: {error.strerror}.") from error
        return " ".join(digests)

    def labels(self) -> tuple[LabelSet, list[int]]:
        """A classifier's labels, and the teacher's output for each."""
        kinds = self.config.get("architectures") or []
        # A configuration leaves out the names where they are the library's two defaults.
        named = self.config.get("id2label") or {0: "LABEL_0", 1: "LABEL_1"}
        problem = self.config.get("problem_type")
        multi_label = problem == "multi_label_classification"
        if (
            not any(kind.endswith("ForSequenceClassification") for kind in kinds)
            or problem == "regression"
            or (len(named) == 1 and not multi_label)
        ):
            raise TrainingError(
                f"The teacher {self.name} is not a text classifier, so it has no labels to give. "
                "Give labelled rows to fine-tune it on, or choose a classifier."
            )
        outputs = {name: int(output) for output, name in named.items()}
        if len(outputs) < len(named):
            raise TrainingError(
                f"The teacher {self.name} has two labels of one name. Mend id2label in a copy of "
                "its config.json."
            )
        names = tuple(sorted(outputs))
        return LabelSet(names, multi_label), [outputs[name] for name in names]
