"""Run an export as its users will, and compare its answers with the model's."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import onnxruntime
from tokenizers import Tokenizer

from sentcnn.errors import SentcnnError
from sentcnn.export.graph import INPUTS, OUTPUT
from sentcnn.export.tokenizer import first_word_id, model_ids
from sentcnn.model import Model
from sentcnn.native.threads import count_threads
from sentcnn.text.tokenizer import CONTINUES

TOLERANCE = 0.005  # in any probability

_MADE_UP = 500
_CHARACTERS_A_BATCH = 8000
_AWKWARD = (
    "",
    " \t\n",
    "\U0010fffd",
    "<START> <PAD> <END> ##s",
    "İstanbul’s CAFÉ, cafe\u0301 & Straße: “ΟΔΟΣ” ½ ﬁ ＡＢＣ ㋿",
    "zero\u200bwidth soft\u00adhyphen no\u00a0break 👍🏽 ❤\ufe0f",
    "送餐很快abc123ですガ 한국어 ภาษาไทย हिन्दी العَرَبِيَّة",
)


class ExportError(SentcnnError):
    """An export that disagrees with its model."""


@dataclass(frozen=True)
class Agreement:
    """What the check found. Every text had the model's tokens."""

    texts: int
    largest_difference: float  # in any probability of any text


def check(model: Model, graph: bytes, tokenizer_json: str, texts: Sequence[str]) -> Agreement:
    """Refuse unless the two agree on `texts`, and on some made from the model's vocabulary."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = count_threads(model.threads)
    session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    tokenizer, rows = Tokenizer.from_str(tokenizer_json), model_ids(model.tokenizer)

    texts = sorted([*_AWKWARD, *_made_up(model), *texts], key=len)
    largest = 0.0
    for batch in _batches(texts):
        encodings = tokenizer.encode_batch(batch)
        ids = np.array([encoding.ids for encoding in encodings], np.int64)
        mask = np.array([encoding.attention_mask for encoding in encodings], np.int64)
        (probabilities,) = session.run([OUTPUT], dict(zip(INPUTS, (ids, mask), strict=True)))
        differences = np.abs(probabilities - model.predict_proba(batch)).max(axis=1)
        for row, expected in enumerate(model.tokenizer.encode(batch).split()):
            if not np.array_equal(rows[ids[row, mask[row] > 0]], expected):
                raise _refusal(batch[row], "tokenizer.json gives other tokens")
            if not differences[row] <= TOLERANCE:
                raise _refusal(batch[row], f"a probability is off by {differences[row]:.3f}")
        largest = max(largest, float(differences.max()))
    return Agreement(len(texts), largest)


def _refusal(text: str, fault: str) -> ExportError:
    return ExportError(
        f"Nothing was written, since the export disagrees with the model: for {text[:80]!r}, "
        f"{fault}. docs/onnx.md lists the texts that it cannot match; for any other, upgrade "
        "onnxruntime and tokenizers."
    )


def _made_up(model: Model) -> Iterator[str]:
    """Texts of one word and more, from the vocabulary and from the pairs that have terms."""
    keys, first = model.tokenizer.vocabulary, first_word_id(model.tokenizer)
    phrases = [[[token] for token in range(first, len(keys))]]
    if terms := model.network.terms:
        phrases.append(terms.pairs.tolist())
    draw = random.Random(0)
    for number in range(_MADE_UP):
        some = [draw.choice(draw.choice(phrases)) for _ in range(1 + number % 20)]
        words = [keys[token] for phrase in some for token in phrase if token >= first]
        yield " ".join(words).replace(f" {CONTINUES}", "")


def _batches(texts: Sequence[str]) -> Iterator[list[str]]:
    """Runs of texts, which come shortest first, of a bounded size once they are padded."""
    batch: list[str] = []
    for text in texts:
        if batch and (len(batch) + 1) * (len(text) + 8) > _CHARACTERS_A_BATCH:
            yield batch
            batch = []
        batch.append(text)
    yield batch
