import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sentcnn

fragments = st.sampled_from(
    ["refund", " ", "My Order", "parcel", "é", "e\u0301", "½", "n't", "'", "好", "\ud800"]
)
texts = st.lists(fragments | st.text(max_size=5), max_size=15).map("".join)


def total(explanation):
    contributions = sum(phrase.contribution for phrase in explanation.phrases)
    return explanation.bias + contributions + explanation.remainder


@given(st.lists(texts, max_size=4), st.sampled_from([None, "sales"]))
def test_bias_and_phrases_add_up_to_the_score(support_model, plain_model, texts, label):
    for model in (support_model, plain_model):
        rows = zip(texts, model.decision_function(texts), model.explain(texts, label), strict=True)
        for text, scores, explanation in rows:
            assert explanation.label == (label or model.labels[scores.argmax()])
            assert explanation.score == scores[model.labels.index(explanation.label)]
            assert total(explanation) == pytest.approx(explanation.score, abs=1e-5)
            assert explanation.remainder == 0
            spans = [(phrase.start, phrase.end) for phrase in explanation.phrases]
            assert len(set(spans)) == len(spans)
            for phrase in explanation.phrases:
                assert 0 <= phrase.start < phrase.end <= len(text)
                assert text[phrase.start : phrase.end] == phrase.text


def test_phrases_are_whole_words_of_the_original_text(support_model):
    text = "😀 Unrefundable  cafe\u0301 par\u200bcel hasn’t l'été"
    (explanation,) = support_model.explain([text])
    assert {word for phrase in explanation.phrases for word in phrase.text.split()} == {
        *text.split()
    }


def test_the_first_phrase_is_the_one_that_decided(support_model):
    (explanation,) = support_model.explain(["Hello there, I forgot my password this morning"])
    assert explanation.label == "account"
    assert "password" in explanation.phrases[0].text


def test_top_keeps_the_most_favourable_phrases_and_sums_the_rest(support_model, example):
    texts = example("test")[0]
    for top in (0, 1, 3):
        cuts = support_model.explain(texts, top=top)
        for whole, cut in zip(support_model.explain(texts), cuts, strict=True):
            contributions = [phrase.contribution for phrase in whole.phrases]
            assert contributions == sorted(contributions, reverse=True)
            assert cut.phrases == whole.phrases[:top]
            assert total(cut) == pytest.approx(cut.score, abs=1e-5)


def test_versus_explains_the_lead_of_one_label_over_another(support_model, example):
    texts, labels = example("test")
    scores = support_model.decision_function(texts)
    columns = [support_model.labels.index(label) for label in labels]
    leads = scores[np.arange(len(texts)), columns] - scores[:, support_model.labels.index("sales")]
    explanations = support_model.explain(texts, labels, versus="sales")
    np.testing.assert_allclose([each.score for each in explanations], leads, atol=1e-5)
    np.testing.assert_allclose([total(each) for each in explanations], leads, atol=1e-5)


def test_a_long_text_is_explained_whole(support_model):
    (explanation,) = support_model.explain(["my order " * 20_000 + "refund"])
    assert total(explanation) == pytest.approx(explanation.score, rel=1e-3)
    assert max(phrase.end for phrase in explanation.phrases) == 180_006


def test_an_unknown_label_gets_a_clear_error(plain_model):
    with pytest.raises(sentcnn.SentcnnError, match=r"no label 'biling'.*'billing'"):
        plain_model.explain(["hello"], "biling")
