import random
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import average_precision_score

from sentcnn.analysis import find
from sentcnn.errors import InputError

MANUAL = """\
# The lighthouse

The keeper lives alone on the rock. He climbs the tower at dusk and trims
the lamp, which Dr. Hale built in 1871.

## Provisions

A boat calls every second Friday. It leaves flour, tea and candles.

## Storms

In January a storm broke the windows of the tower. Nobody was hurt.

```python
storm = "code is not searched"
```

- Repaint the railings

| Part | Maker |
|---|---|
| Lens | Fresnel |
"""


def marked(match):
    return [match.text[start:end] for start, end in match.highlights]


@pytest.mark.usefixtures("pretrained")
@pytest.mark.parametrize(
    ("like", "line", "start", "highlights"),
    [
        ("the lamp", 3, "He climbs the tower at dusk and trims the lamp, which Dr.", ["lamp"]),
        ("boats", 8, "A boat calls", ["boat"]),
        ("STORMS", 12, "In January a storm", ["storm"]),
        ("railings", 18, "Repaint the railings", ["railings"]),
        ("Fresnel", 22, "Lens | Fresnel", ["Fresnel"]),  # only a table row has it
    ],
)
def test_the_best_match_has_its_line_and_highlights(like, line, start, highlights):
    best = find(MANUAL, like, markdown=True)[0]
    assert (best.line, best.text[: len(start)], marked(best)) == (line, start, highlights)


@pytest.mark.usefixtures("pretrained")
def test_a_heading_brings_up_the_sentences_under_it():
    matches = [m for m in find(MANUAL, "provisions", markdown=True) if m.line != 6]
    assert [match.line for match in matches[:2]] == [8, 8]


@pytest.mark.usefixtures("pretrained")
def test_headings_are_ranked_only_if_asked_for():
    assert "Storms" not in [match.text for match in find(MANUAL, "storms", markdown=True)]
    assert "Storms" in [m.text for m in find(MANUAL, "storms", markdown=True, fragments=True)]


@pytest.mark.usefixtures("pretrained")
@pytest.mark.parametrize(
    ("document", "like", "highlight"),
    [
        ("今天天气很好。\n这列火车晚点了。\n我们买了面包。", "火车", "火车"),
        ("Die Katze schläft.\nÜberall fehlen Züge.\nWir kaufen frisches Brot.", "züge", "Züge"),
        ("बिल्ली सो रही है।\nट्रेन स्टेशन पहुँची।\nहमने रोटी खरीदी।", "स्टेशन", "स्टेशन"),
        ("The cat sleeps.\nThe ﬁrst 🍕 was cold.\nThe trains are late.", "🍕", "🍕"),
    ],
)
def test_any_script_is_found_and_highlighted(document, like, highlight):
    best = find(document, like)[0]
    assert (best.line, marked(best)) == (2, [highlight])


@settings(max_examples=30)
@given(
    st.text(max_size=60), st.lists(st.text(max_size=8).map("a {}".format), min_size=1, max_size=3)
)
def test_any_document_gives_ordered_scores_and_highlights(document, like):
    matches = find(f"{document}\n\nA {like[0]} is here.", like, vectors="none")
    scores = [match.score for match in matches]
    assert 1.001 > scores[0] >= scores[-1] > -1
    assert scores == sorted(scores, reverse=True)
    for match in matches:
        edges = [edge for span in match.highlights for edge in span]
        assert edges == sorted(set(edges))
        assert all(0 <= edge <= len(match.text) for edge in edges)


def test_a_model_ranks_by_its_probability_of_the_label(plain_model, example):
    texts, labels = example("test")
    label = labels[0]
    matches = find("\n".join(texts), model=plain_model, label=label, top=5)
    assert [labels[match.line - 1] for match in matches] == [label] * 5
    chances = plain_model.predict_proba([match.text for match in matches])
    assert [m.score for m in matches] == chances[:, plain_model.labels.index(label)].tolist()
    assert all(match.highlights for match in matches)


def test_a_model_leaves_out_sentences_of_which_it_knows_nothing(plain_model):
    document = "где моя посылка сейчас\nwhere is my parcel now"
    assert [m.line for m in find(document, model=plain_model, label=plain_model.labels[0])] == [2]


@pytest.mark.parametrize(
    ("document", "options", "message"),
    [
        (Path("book.txt"), {"like": "a"}, "Give its text"),
        ("Some text.", {}, "either like"),
        ("Some text.", {"like": "a", "label": "b"}, "either like"),
        ("Some text.", {"like": ["a", " \u200b"]}, "nothing to find"),
        ("Some text.", {"like": "a", "top": 0}, "top is 0"),
    ],
)
def test_a_mistaken_call_is_named(document, options, message):
    with pytest.raises(InputError, match=message):
        find(document, **options)


@pytest.mark.usefixtures("pretrained")
@pytest.mark.parametrize(
    ("like", "word"),
    [("Julius Caesar", "Caesar"), ("the pirates", "pirates"), ("the assassination", "assassinat")],
)
def test_the_book_gives_sentences_on_the_subject_and_no_notes(shared, like, word):
    book = (shared / "data" / "history_of_julius_caesar.txt").read_text(encoding="utf-8")
    texts = [match.text for match in find(book, like)]
    assert all(word in text for text in texts[:3])
    assert not any(t.isupper() or t.startswith("[") or "Gutenberg" in t for t in texts)


def gain_over_tfidf(known, rows, label, draw):
    """In average precision, for 30 rows of a label that are hidden among the other labels'."""
    examples = draw.sample([text for text, own in known if own == label], 5)
    hidden = [row for row in rows if row[1] == label][:30]
    hidden += [row for row in rows if row[1] != label]
    draw.shuffle(hidden)
    lines, wanted = [" ".join(t.split()) for t, _ in hidden], [own == label for _, own in hidden]
    ours = np.full(len(lines), -1.0)
    for match in reversed(find("\n".join(lines), examples, top=300)):
        ours[match.line - 1] = match.score
    tfidf = TfidfVectorizer(sublinear_tf=True)
    theirs = tfidf.fit_transform(lines) @ tfidf.transform(examples).mean(axis=0).A1
    return average_precision_score(wanted, ours) - average_precision_score(wanted, theirs)


@pytest.mark.usefixtures("pretrained")
def test_five_examples_beat_tfidf_over_25_labels(dataset):
    draw, gains = random.Random(0), []
    for name, some in (("banking77", slice(1, None, 4)), ("trec", slice(None))):
        known, rows = (list(zip(*dataset(name, part), strict=True)) for part in ("train", "test"))
        labels = sorted({label for _, label in rows})[some]
        gains += [gain_over_tfidf(known, rows, label, draw) for label in labels]
    assert np.mean(gains) >= 0.10
