"""Phrases as a reader sees words: "that's" is one.

Explanations already keep it whole where the apostrophe is a token. This covers a model that drops
punctuation, and spans that do not come from an explanation.
"""

import re
from collections import defaultdict
from collections.abc import Sequence

from sentcnn.model import Phrase

_LETTER = r"[^\W\u0e00-\u0eff\u2e80-\u9fff]"  # of a script that puts spaces between words
_CONTRACTION = re.compile(rf"(?<!{_LETTER}){_LETTER}++(?:['\u2019]{_LETTER}++)+")
_REACH = 40  # characters; no contraction is longer


def widen(text: str, start: int, end: int) -> tuple[int, int]:
    """The span, with the rest of any word that it cuts at an apostrophe."""
    for word in _CONTRACTION.finditer(text, max(start - _REACH, 0), end + _REACH):
        if word.start() < end and start < word.end():
            start, end = min(start, word.start()), max(end, word.end())
    return start, end


def whole_words(text: str, phrases: Sequence[Phrase]) -> list[Phrase]:
    """The phrases widened, and added up where that makes them the same."""
    if "'" not in text and "\u2019" not in text:
        return list(phrases)
    totals = defaultdict[tuple[int, int], float](float)
    for phrase in phrases:
        totals[widen(text, phrase.start, phrase.end)] += phrase.contribution
    return [Phrase(text[start:end], start, end, total) for (start, end), total in totals.items()]
