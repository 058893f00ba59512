import unicodedata

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sentcnn.text.characters import (
    INVISIBLE,
    LOOK_ALIKES,
    MAX_GROWTH,
    SPACE,
    characters,
)
from sentcnn.text.tokenizer import MARKERS, PAD, Tokenizer

PIECES = Tokenizer(
    (PAD, *MARKERS, *"abcefilnu!好吃", "un", "##able", "##ab", "able", "fun", "好吃", "😀"),
    pieces=True,
    accents=False,
)


def words(text, **rules):
    return next(Tokenizer(**rules).words([text]))


def tokens(tokenizer, text):
    return [tokenizer.vocabulary[index] for index in tokenizer.encode([text]).ids]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Don’t STOP, now!!", ["don", "'", "t", "stop", ",", "now", "!", "!"]),
        ("a\r\nb\u2009c\xa0d\u2028e\x85f", list("abcdef")),
        ("in\u200bvi\xadsi\u2060b\ufeffl\0e\ud800", ["invisible"]),
        ("ＷＩＤＥ ﬁne 𝐛𝐨𝐥𝐝", ["wide", "fine", "bold"]),
        ("ΟΔΟΣ οδος", ["οδοσ", "οδοσ"]),
        ("हिन्दी में", ["हिन्दी", "में"]),
        ("很好iphone❤\ufe0f😀", ["很", "好", "iphone", "❤", "😀"]),
        (" \t", []),
    ],
)
def test_a_text_is_folded_and_split(text, expected):
    assert words(text) == expected


def test_punctuation_and_accents_can_be_dropped():
    assert words("Café, s'il!", punctuation=False, accents=False) == ["cafe", "s", "il"]


@given(st.text(st.characters(max_codepoint=0x1FFFF), max_size=25))
def test_folding_is_unicodes(text):
    kinds = characters().kinds
    visible = "".join(c for c in text if kinds[ord(c)] != INVISIBLE)
    folded = (LOOK_ALIKES.get(c, c) for c in unicodedata.normalize("NFKD", visible).lower())
    expected = [c for c in folded if kinds[ord(c)] not in (SPACE, INVISIBLE)]
    assert "".join(words(text)) == "".join(expected)


def test_marks_typed_in_either_order_are_the_same_word():
    assert words("Vi\u1ec7t") == words("Vi\xea\u0323t") == words("Vie\u0323\u0302t")


def test_no_character_outgrows_the_buffers():
    every = [chr(point) for point in np.flatnonzero(characters().fold_index)]
    folded = ("".join(parts).encode() for parts in Tokenizer().words(every))
    assert max(len(f) / len(c.encode()) for f, c in zip(folded, every, strict=True)) <= MAX_GROWTH


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Able", ["able"]),
        ("unable", ["un", "##able"]),
        ("funabl", ["fun", "##ab", "l"]),
        ("fún", ["fun"]),
        ("funᚠable", ["fun", PAD, "able"]),
        ("吃好吃fun😀🙃", ["吃", "好吃", "fun", "😀", PAD]),
    ],
)
def test_an_unknown_word_becomes_its_longest_known_pieces(text, expected):
    assert tokens(PIECES, text) == [MARKERS[0], *expected, MARKERS[1]]


def test_without_pieces_an_unknown_word_is_the_zero_row():
    long = "x" * 40
    tokenizer = Tokenizer((PAD, "good", long))
    assert tokenizer.encode([f"Good goods {long} {long}x {PAD}"]).ids.tolist() == [
        1,
        0,
        2,
        0,
        0,
        0,
        0,
    ]


def test_every_key_of_the_default_vocabulary_is_found(pretrained):
    tokenizer = Tokenizer((PAD, *pretrained.keys), pieces=True, accents=False)
    whole = {key: i for i, key in enumerate(pretrained.keys, 1) if not key.startswith("##")}
    assert tokenizer.encode(list(whole)).ids.tolist() == list(whole.values())


def test_texts_that_fold_alike_share_a_key():
    keys = PIECES.encode(["Fun!", "fun  !", "! fun", ""]).keys().tolist()
    assert keys[0] == keys[1]
    assert len(set(keys)) == 3
