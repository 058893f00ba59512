import pickle
import unicodedata
from itertools import product

import pytest
import tokenizers
from hypothesis import example, given, settings
from hypothesis import strategies as st

from sentcnn.export.tokenizer import LONGEST_WORD, model_ids, tokenizer_json
from sentcnn.text.tokenizer import MARKERS, PAD, Tokenizer

KEYS = (
    *"abcdeiklnrstσοαкиガカ快送餐한กุ่िहू१1'\"#<>!👍",
    *("\u0301", "\u0307", "\u0323", "\u3099", "\u05b0", "\u064e", "\u0651", "令", "和", "ɤ"),
    *("start", "end", "pad", "ab", "##bc", "##cd", "##z", "e\u0301", "送餐", "กุ่", "カ\u3099"),
)
TRICKY = [
    *KEYS,
    *"AÉİΣςΆЙẛǅﬁ½ﷺ‘’“”ｶﾞ한㋿ \t\n\x00\x1c\x85\u00a0\u00ad\u200b\u200d\u3164\ufe0f",
    *("\u0340", "\u0344", "\u0345", "\u0334", "\u0f73", "\ua7cb", "\U000f0000", "\U0001fbf1"),
    *("<START>", "<END>", "<PAD>", "##"),
]


@pytest.fixture(scope="module", params=product((True, False), repeat=3), ids=str)
def pair(request):
    """Ours and the library's, with and without pieces, accents and punctuation."""
    pieces, accents, punctuation = request.param
    markers = MARKERS if accents == punctuation else ()
    ours = Tokenizer((PAD, *markers, *dict.fromkeys(KEYS)), pieces, accents, punctuation)
    return ours, tokenizers.Tokenizer.from_str(tokenizer_json(ours)), model_ids(ours)


@settings(max_examples=100)
@given(st.lists(st.sampled_from(TRICKY) | st.characters(codec="utf-8"), max_size=12).map("".join))
@example("<START> a <END><PAD>")
@example("ก่ ุ ก\u0e48\u0e38 e\u0323\u0301 é\u0323 é\u0334 a\u0301\u0e38")
@example("ΟΣ \ua7cb ㋿")
@example("abcd" * 50)
def test_any_text_gets_the_same_tokens(pair, text):
    ours, theirs, rows = pair
    assert rows[theirs.encode(text).ids].tolist() == ours.encode([text]).ids.tolist()


@pytest.mark.parametrize("accents", [True, False])
def test_every_character_folds_and_splits_alike(accents):
    ours = Tokenizer(accents=accents)
    theirs = tokenizers.Tokenizer.from_str(tokenizer_json(ours))
    every = [c for c in map(chr, range(0x20000)) if unicodedata.category(c) not in ("Cn", "Cs")]
    text = " ".join(f"a{character}b" for character in every)
    words = theirs.pre_tokenizer.pre_tokenize_str(theirs.normalizer.normalize_str(text))
    assert [word for word, _ in words] == next(ours.words([text]))


def test_a_pickled_tokenizer_keeps_its_tokens(pair):
    _, theirs, _ = pair
    text = "z za az 快送餐 送餐快"
    assert pickle.loads(pickle.dumps(theirs)).encode(text).ids == theirs.encode(text).ids


def test_a_word_past_the_limit_is_still_cut_into_known_pieces():
    ours = Tokenizer((PAD, "a", "##b"), pieces=True)
    theirs = tokenizers.Tokenizer.from_str(tokenizer_json(ours))
    assert model_ids(ours)[theirs.encode("ab" * LONGEST_WORD).ids].tolist() == [1, 2] * LONGEST_WORD
