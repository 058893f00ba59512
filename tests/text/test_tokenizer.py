import ctypes
import mmap
import re
import unicodedata

import numpy as np
import pyarrow as pa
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


@given(st.text("Aaz09 .,\t_é@[`{/:", max_size=200), st.booleans())
def test_the_fast_path_for_ascii_splits_as_the_tables_do(text, punctuation):
    wide = text.translate({point: point + 0xFEE0 for point in range(33, 127)})  # never fast
    assert words(text, punctuation=punctuation) == words(wide, punctuation=punctuation)


@given(st.text("жЖй好吃ก\u05b0\u05b4a。 ", max_size=20))
def test_letters_beyond_ascii_are_folded_and_split_by_their_kind(text):
    folded = unicodedata.normalize("NFKD", text).lower()
    expected = re.findall("[жиa\u0306\u05b0\u05b4]+|[好吃ก]+|。", folded)
    tokenizer = Tokenizer((PAD, *"жиa\u0306\u05b0\u05b4好吃ก"), pieces=True)
    assert next(tokenizer.words([text])) == expected


@given(st.lists(st.sampled_from([b"\xd0", b"\xe5", b"\xb6", b"\xa5", b"\xf0", b" ", b"\xcc\x81"])))
def test_bytes_that_are_not_text_give_no_more_tokens_than_bytes(parts):
    content = "жж好好".encode() + b"".join(parts)
    texts = pa.array([content]).view(pa.string())
    assert len(Tokenizer((PAD, *"жР好奥"), pieces=True).encode(texts).ids) <= len(content)


@given(st.lists(st.text("abcé", min_size=1, max_size=9), max_size=30), st.data())
def test_pieces_are_those_of_a_plain_greedy_search(keys, data):
    word = "".join(data.draw(st.lists(st.sampled_from([*"abcé", *keys]), max_size=9)))
    keys = [unicodedata.normalize("NFD", key) for key in keys]
    forms = dict.fromkeys(p + key for key in [*"abce\u0301", *keys] for p in ("", "##"))
    rest, expected = unicodedata.normalize("NFD", word), []
    while rest:
        prefix = "##" if expected else ""
        size = max(n for n in range(1, len(rest) + 1) if prefix + rest[:n] in forms)
        expected.append(prefix + rest[:size])
        rest = rest[size:]
    assert tokens(Tokenizer((PAD, *forms), pieces=True), word) == expected


def test_a_text_that_ends_a_page_of_memory_is_not_read_past():
    memory = mmap.mmap(-1, 2 * mmap.PAGESIZE)
    memory[: mmap.PAGESIZE] = b"fun " * (mmap.PAGESIZE // 4)
    page = pa.py_buffer(memory)
    guard = ctypes.c_void_p(page.address + mmap.PAGESIZE)
    assert ctypes.CDLL(None).mprotect(guard, ctypes.c_size_t(mmap.PAGESIZE), 0) == 0
    for count in range(1, 40):
        bounds = pa.py_buffer(np.array([mmap.PAGESIZE - 4 * count, mmap.PAGESIZE], np.int32))
        texts = pa.Array.from_buffers(pa.string(), 1, [None, bounds, page])
        assert Tokenizer((PAD, "fun")).encode(texts).ids.tolist() == [1] * count
