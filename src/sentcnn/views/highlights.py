"""An explanation cut down for reading: its strongest phrases, marked in the text."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby, pairwise
from typing import NamedTuple

from sentcnn.analysis.words import whole_words
from sentcnn.model import Explanation, Phrase

_WHOLE = 400  # a text of up to this many characters is shown whole
_CONTEXT = 60  # of a longer one, about this many on either side of a phrase


class Run(NamedTuple):
    text: str
    contribution: float  # of the phrases that cover it


def strongest(explanation: Explanation, top: int) -> Explanation:
    """The `top` phrases that are most for or against, with the rest added to the remainder."""
    by_size = sorted(explanation.phrases, key=lambda phrase: -abs(phrase.contribution))
    return replace(
        explanation,
        phrases=sorted(by_size[:top], key=lambda phrase: -phrase.contribution),
        remainder=explanation.remainder + sum(phrase.contribution for phrase in by_size[top:]),
    )


def readable(text: str, explanation: Explanation, top: int) -> Explanation:
    """`strongest`, among phrases that cut no word at its apostrophe."""
    return strongest(replace(explanation, phrases=whole_words(text, explanation.phrases)), top)


def runs(text: str, phrases: Sequence[Phrase]) -> list[Run]:
    """The text, cut wherever a phrase starts or ends. A long one loses what is far from any."""
    edges = sorted({0, len(text), *(edge for p in phrases for edge in (p.start, p.end))})
    cut = []
    for start, end in pairwise(edges):
        total = sum(p.contribution for p in phrases if p.start <= start and end <= p.end)
        part = text[start:end]
        if not total and len(text) > _WHOLE and len(part) > 3 * _CONTEXT:
            head = part[:_CONTEXT].rsplit(" ", 1)[0] + " " if start or not phrases else ""
            tail = " " + part[-_CONTEXT:].split(" ", 1)[-1] if end < len(text) else ""
            part = f"{head}…{tail}"
        cut.append(Run(part, total))
    return cut


def sides(text: str, phrases: Sequence[Phrase]) -> list[Run]:
    """`runs`, with neighbours joined where both are for, or both against: 1, -1 or 0."""
    joined = groupby(
        runs(text, phrases), lambda run: (run.contribution > 0) - (run.contribution < 0)
    )
    return [Run("".join(run.text for run in some), sign) for sign, some in joined]
