import pytest

from sentcnn.analysis import drivers
from sentcnn.errors import InputError


def test_a_phrase_adds_up_over_texts_whatever_its_case(plain_model):
    (explanation,) = plain_model.explain(["password"])
    (found,) = drivers(plain_model, ["password", "PASSWORD", ""], "account")
    (driver,) = found.phrases
    assert (found.texts, driver.text, driver.texts) == (2, "password", 2)
    assert driver.contribution == pytest.approx(2 * explanation.phrases[0].contribution)


def test_each_label_gets_the_phrases_of_the_texts_given_it(plain_model, example):
    texts = example("train")[0]
    found = {one.label: one for one in drivers(plain_model, texts, top=5)}
    assert list(found) == plain_model.labels
    predicted = plain_model.predict(texts)
    assert all(one.texts == predicted.count(label) for label, one in found.items())
    assert "return" in [driver.text for driver in found["returns"].phrases]
    totals = [driver.contribution for driver in found["billing"].phrases]
    assert totals == sorted(totals, reverse=True)
    assert len(totals) == 5


def test_a_label_is_not_set_against_itself(plain_model):
    assert "sales" not in [one.label for one in drivers(plain_model, ["hello"], versus="sales")]


def test_an_unknown_label_is_refused(plain_model):
    with pytest.raises(InputError, match="no label 'legal'"):
        drivers(plain_model, ["hello"], "legal")
