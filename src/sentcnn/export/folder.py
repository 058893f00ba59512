"""The exported folder: build its files, check them, and only then write them."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path

import onnx
from google.protobuf.message import DecodeError

from sentcnn.errors import DataError
from sentcnn.export.check import Agreement, check
from sentcnn.export.graph import PRODUCER, build_graph
from sentcnn.export.tokenizer import first_word_id, tokenizer_json
from sentcnn.files import StrPath, atomic_path
from sentcnn.model import Model
from sentcnn.text.strings import as_strings

GRAPH = "model.onnx"


def export_onnx(model: Model, folder: StrPath, texts: Iterable[str] = ()) -> Agreement:
    """Write `model.onnx`, `tokenizer.json`, `labels.json` and `decision.json` in a folder.

    The files are first run on made-up texts and on `texts`, and if they disagree with the model
    nothing is written. They replace an earlier export's files, but no others.
    """
    tokenizer = tokenizer_json(model.tokenizer)
    decision = {
        "first_word_id": first_word_id(model.tokenizer),
        "thresholds": None if model.thresholds is None else model.thresholds.tolist(),
    }
    companions = {
        "tokenizer.json": tokenizer.encode(),
        "labels.json": f"{json.dumps(model.labels, indent=2)}\n".encode(),
        "decision.json": f"{json.dumps(decision, indent=2)}\n".encode(),
    }
    _check_destination(Path(folder), companions)
    graph = build_graph(model)
    onnx.helper.set_model_props(graph, {name: _digest(data) for name, data in companions.items()})
    files = {GRAPH: graph.SerializeToString(), **companions}
    agreement = check(model, files[GRAPH], tokenizer, as_strings(texts))
    _write(Path(folder), files)
    return agreement


def _digest(data: bytes) -> str:
    return f"sha256:{hashlib.sha256(data).hexdigest()}"


def _check_destination(folder: Path, companions: Mapping[str, bytes]) -> None:
    if folder.exists() and not folder.is_dir():
        raise DataError(f"Cannot export to {folder}: it is a file. Name a folder.")
    earlier = _earlier_export(folder / GRAPH)
    for name in (GRAPH, *companions):
        path = folder / name
        if not path.exists():
            continue
        if name == GRAPH:
            ours = bool(earlier)
        else:
            digests = earlier.get(name), _digest(companions[name])
            ours = path.is_file() and _digest(path.read_bytes()) in digests
        if not ours:
            raise DataError(
                f"{path} exists and is not as an export left it, so it is not overwritten. "
                "Choose another folder, or move that file."
            )


def _earlier_export(path: Path) -> dict[str, str]:
    """The digests of the files that were exported with this graph, if it is one of ours."""
    try:
        graph = onnx.load_model_from_string(path.read_bytes())
    except (OSError, DecodeError):
        return {}
    return {p.key: p.value for p in graph.metadata_props if graph.producer_name == PRODUCER}


def _write(folder: Path, files: Mapping[str, bytes]) -> None:
    """No file takes its place until all are written."""
    new = not folder.exists()
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise DataError(f"Cannot create the folder {folder}: {error.strerror}.") from error
    try:
        with ExitStack() as stack:
            for name, data in files.items():
                stack.enter_context(atomic_path(folder / name)).write_bytes(data)
    finally:
        if new and not any(folder.iterdir()):
            folder.rmdir()
