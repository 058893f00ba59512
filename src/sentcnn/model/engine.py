"""Run the kernels over any number of texts, on any number of threads."""

import threading
from collections.abc import Iterator

import numpy as np

from sentcnn.native.arrays import Floats, Ints, Longs
from sentcnn.native.compiler import unchecked
from sentcnn.native.threads import for_each
from sentcnn.network import attribution, inference
from sentcnn.network.attribution import Attributions
from sentcnn.network.folding import fold
from sentcnn.network.product import TILE
from sentcnn.network.weights import Network
from sentcnn.text.strings import Texts
from sentcnn.text.tokenizer import Tokenizer

_USUAL_CAPACITY = 2**15  # bytes in a text; a longer one gets buffers that are not kept
_FEW = 8 * TILE  # texts that are not worth sharing out
_BYTES_A_CALL = 2**17  # under a millisecond of work: long beside a call, short beside Ctrl-C

NO_VALUES = np.empty((0, 0), np.float32)
_NO_BEST = np.empty((0, 0), np.int32)


class Engine:
    """A folded network, shared by all threads, and a workspace for each."""

    def __init__(self, tokenizer: Tokenizer, network: Network, threads: int) -> None:
        self._rules, self._folded = tokenizer.rules, fold(network, threads)
        self._tokenizer, self._threads = tokenizer, threads
        self._local = threading.local()
        work, places = self._workspace(), np.empty((0, 2), np.int64)
        example = (self._rules, self._folded, work, places, 0, NO_VALUES, _NO_BEST, NO_VALUES)
        self._classify = unchecked(inference.classify, *example)

    def classify(
        self,
        texts: Texts,
        activation: int,
        values: Floats,
        best: Ints = _NO_BEST,
        best_values: Floats = NO_VALUES,
    ) -> None:
        """Fill the outputs of `inference.classify`, which must be new arrays or the empty ones."""
        if texts.count <= _FEW:
            self._run(texts.places(0, _FEW), activation, values, best, best_values)
        else:
            self._share_out(texts, activation, values, best, best_values)

    def attribute(self, texts: Texts, labels: Ints, top: int) -> Iterator[Attributions]:
        """Run `attribution.attribute` on one run of texts after another."""
        for places in texts.runs():
            lengths = np.diff(self._tokenizer.encode_run(places).offsets)  # to size the buffers
            longest = int(places[:, 1].max())
            work = self._workspace(longest)
            notes = attribution.notes_for(self._folded, longest, lengths.max())
            out = attribution.attributions_for(self._folded, len(places), lengths.sum())
            attribution.attribute(self._rules, self._folded, work, notes, places, labels, top, out)
            labels = labels[len(places) :]
            yield out

    def _share_out(
        self, texts: Texts, activation: int, values: Floats, best: Ints, best_values: Floats
    ) -> None:
        def run(part: slice) -> None:
            places = texts.places(part.start, part.stop)
            self._run(places, activation, values[part], best[part], best_values[part])

        for_each(run, _parts(texts), self._threads)

    def _run(
        self, places: Longs, activation: int, values: Floats, best: Ints, best_values: Floats
    ) -> None:
        rules, folded, work = self._rules, self._folded, self._workspace()
        while size := self._classify(
            rules, folded, work, places, activation, values, best, best_values
        ):
            work = self._workspace(size)

    def _workspace(self, size: int = 0) -> inference.Workspace:
        if size > _USUAL_CAPACITY:
            return inference.workspace_for(self._folded, size)
        try:
            work: inference.Workspace = self._local.work
        except AttributeError:
            work = self._local.work = inference.workspace_for(self._folded, _USUAL_CAPACITY)
        return work


def _parts(texts: Texts) -> list[slice]:
    """Runs of texts of about `_BYTES_A_CALL`, judging by the first few."""
    sizes = texts.places(0, _FEW)[:, 1].tolist()
    step = TILE * (1 + _BYTES_A_CALL * len(sizes) // (TILE * (sum(sizes) + 16 * len(sizes) + 1)))
    return [slice(start, start + step) for start in range(0, texts.count, step)]
