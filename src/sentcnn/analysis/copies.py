"""Texts that occur twice. A score is too high if one copy is trained on and another tested."""

import unicodedata
from collections.abc import Iterable


def copy_key(text: str) -> str:
    """What is the same for texts that differ only in letter case, spacing or composed accents."""
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())


def count_copies(texts: Iterable[str], others: Iterable[str]) -> int:
    """How many of the texts are also among the others."""
    keys = list(map(copy_key, texts))
    shared = set(keys).intersection(map(copy_key, others))
    return sum(map(shared.__contains__, keys))
