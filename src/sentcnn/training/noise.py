"""Texts that mean nothing, from which the network learns to be unsure.

Word pieces can spell anything, and a network that has seen only real examples gives keyboard
mashing as sure an answer as it gives them.
"""

import numpy as np

from sentcnn.text.tokenizer import Tokenizer, Tokens
from sentcnn.training.targets import Targets

_ALPHABET = np.array([*"abcdefghijklmnopqrstuvwxyz", *" " * 5])
_KEYS = [*"abcdefghijklmnopqrstuvwxyz.,-"]
_SHORTEST, _LONGEST = 4, 60
_MOST_TEXTS, _MOST_TARGETS = 2000, 1_000_000


def make_noise(
    tokenizer: Tokenizer, targets: Targets, random: np.random.Generator
) -> tuple[Tokens, Targets]:
    """Random letters and held keys. Every label is as likely, or for multi-label data none is."""
    count = min(_MOST_TEXTS, _MOST_TARGETS // targets.label_count)
    letters = random.choice(_ALPHABET, (count, _LONGEST)).view(f"U{_LONGEST}").ravel().tolist()
    letters[::5] = [key * _LONGEST for key in np.resize(_KEYS, len(letters[::5])).tolist()]
    lengths = random.integers(_SHORTEST, _LONGEST, count).tolist()
    texts = [text[:length] for text, length in zip(letters, lengths, strict=True)]
    share = 0 if targets.multi_label else 1 / targets.label_count
    wanted = np.full((count, targets.label_count), share, np.float32)
    return tokenizer.encode(texts), targets.soft(wanted)
