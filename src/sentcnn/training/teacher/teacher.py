"""A teacher's scores for texts: from the cache, or else from the transformer."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from sentcnn.errors import TrainingError, require_extra
from sentcnn.files import StrPath
from sentcnn.native.arrays import Floats, Longs
from sentcnn.progress import Progress
from sentcnn.training.targets import Targets
from sentcnn.training.teacher import cache, settings
from sentcnn.training.teacher.source import Source


class Labelled(NamedTuple):
    """The rows to fine-tune on."""

    texts: Sequence[str]
    targets: Targets
    rows: Longs  # of `texts` and `targets`; the teacher learns from no others

    def contents(self) -> list[Any]:
        """All that fine-tuning reads."""
        targets, rows = self.targets, self.rows
        texts = [self.texts[row] for row in rows.tolist()]
        matrix = [targets.offsets, targets.columns, targets.values, targets.weights]
        return [texts, rows, *matrix, targets.label_weights, targets.multi_label]


class Teacher:
    def __init__(
        self, name: StrPath, device: str | None, seed: int, threads: int, progress: Progress
    ) -> None:
        require_extra("teacher", "torch", "transformers")
        if device is not None:  # a wrong one is an error whether or not the cache has the answer
            from sentcnn.training.teacher.encoder import choose_device

            choose_device(device)
        self.source = Source.find(name)
        self._device, self._seed, self._threads, self._progress = device, seed, threads, progress

    def scores(self, texts: Sequence[str], labelled: Labelled | None = None) -> Floats:
        """(texts, labels), after fine-tuning on `labelled`, or from the teacher as it is."""
        tuning = labelled and [labelled.contents(), asdict(settings.TUNING), self._seed]
        place = cache.place_for(self._identity, tuning, texts)
        if (scores := cache.read(place)) is not None:
            self._progress.note(f"Using the teacher's labels for {len(texts):,} texts from before.")
            return scores
        scores = self._compute(texts, labelled)
        if not np.isfinite(scores).all():
            raise TrainingError(
                f"The teacher {self.source.name} gave scores that are not numbers. Try another."
            )
        cache.write(place, scores)
        return scores

    @cached_property
    def _identity(self) -> str:
        return self.source.identity()

    def _compute(self, texts: Sequence[str], labelled: Labelled | None) -> Floats:
        progress, name = self._progress, self.source.name
        progress.update("Loading the teacher", 0, None)
        from sentcnn.training.teacher.encoder import Encoder, choose_device, running
        from sentcnn.training.teacher.tuning import fine_tune

        device, random = choose_device(self._device), np.random.default_rng(self._seed)
        with running(name, device, self._threads, int(random.integers(2**62))):
            encoder = Encoder(
                self.source, device, labelled.targets.label_count if labelled else None
            )
            progress.update("Loading the teacher", 1, 1)
            first = f"learns from {len(labelled.rows):,} rows and " if labelled else ""
            progress.note(f"The teacher, on {device}, {first}labels {len(texts):,} texts.")
            if labelled:
                fine_tune(encoder, *labelled, settings.TUNING, random, progress)
            scores = encoder.scores(texts, progress)
        return scores if labelled else scores[:, self.source.labels()[1]]
