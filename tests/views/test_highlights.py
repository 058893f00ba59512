import pytest
from hypothesis import given
from hypothesis import strategies as st

from sentcnn import Explanation, Phrase
from sentcnn.views.highlights import readable, runs, sides


@given(
    st.lists(
        st.sampled_from(["refund", " ", "'", "é", "my order", "\n"]) | st.text(max_size=3),
        max_size=30,
    ),
    st.integers(0, 6),
)
def test_what_is_shown_adds_up_to_the_score_and_spells_the_text(plain_model, parts, top):
    text = "".join(parts)
    shown = readable(text, plain_model.explain([text])[0], top)
    total = shown.bias + shown.remainder + sum(phrase.contribution for phrase in shown.phrases)
    assert total == pytest.approx(shown.score, abs=1e-3)
    assert len(shown.phrases) <= top
    assert "".join(run.text for run in runs(text, shown.phrases)) == text


@pytest.mark.parametrize("mark", "'\u2019")
def test_a_phrase_takes_in_the_word_that_it_cuts_at_an_apostrophe(mark):
    text = f"that{mark}s {mark}fine{mark}"
    spans = [(5, 6, 1.0), (0, 5, 2.0), (8, 12, 0.5)]
    phrases = [Phrase(text[start:end], start, end, amount) for start, end, amount in spans]
    shown = readable(text, Explanation("a", 3.5, 0.0, phrases), 5).phrases
    assert shown == [Phrase(f"that{mark}s", 0, 6, 3.0), Phrase("fine", 8, 12, 0.5)]


def test_overlapping_phrases_are_summed():
    phrases = [Phrase("not bad", 0, 7, 3.0), Phrase("bad", 4, 7, -4.0), Phrase("not", 0, 3, 1.0)]
    assert runs("not bad!", phrases) == [("not", 4), (" ", 3), ("bad", -1), ("!", 0)]
    assert sides("not bad!", phrases) == [("not ", 1), ("bad", -1), ("!", 0)]


def test_a_long_text_is_cut_down_to_what_is_near_its_phrases():
    text = "word " * 1000 + "refund" + " word" * 1000
    before, phrase, after = runs(text, [Phrase("refund", 5000, 5006, 1.0)])
    assert phrase.text == "refund"
    assert set(before.text.split()) == set(after.text.split()) == {"…", "word"}
    assert len(before.text + after.text) < 150
