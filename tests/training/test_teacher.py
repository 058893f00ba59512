import json
import logging
import shutil
import subprocess
import sys
from dataclasses import replace
from itertools import pairwise, product
from pathlib import Path

import numpy as np
import pytest
from huggingface_hub import constants

import sentcnn
from sentcnn import errors
from sentcnn.errors import InputError, MissingExtraError, TrainingError
from sentcnn.network.weights import Embedding
from sentcnn.progress import Progress
from sentcnn.text.tokenizer import Tokenizer
from sentcnn.training.api import fit
from sentcnn.training.labels import LabelSet
from sentcnn.training.teacher import settings
from sentcnn.training.teacher.made_up import make_up
from sentcnn.training.terms import TermLearner, choose_pairs

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

from sentcnn.training.teacher import encoder, tuning  # noqa: E402

# The teacher knows that the words of a family are alike. The labelled rows have only the first two.
FAMILIES = {"animal": ["cat", "dog", "horse", "sheep"], "colour": ["red", "blue", "green", "pink"]}
FILLERS = ["the", "a", "some", "this", "that", "my", "your", "our"]
WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *FILLERS, *sum(FAMILIES.values(), [])]  # noqa: RUF017
SMALL = {"vectors": "none", "dimensions": 16, "filters": 16, "threads": 1, "batch_size": 16}


def rows(which):
    pairs = [
        (f"{before} {word} {after}", label)
        for label, words in FAMILIES.items()
        for word, before, after in product(words[which], FILLERS, FILLERS[:4])
    ]
    return [text for text, _ in pairs], [label for _, label in pairs]


TEXTS, LABELS = rows(slice(2))
OTHER_TEXTS, OTHER_LABELS = rows(slice(2, None))


@encoder.running("tiny", torch.device("cpu"), threads=1, seed=0)
def save_bert(folder, kind, **options):
    config = transformers.BertConfig(
        vocab_size=len(WORDS),
        hidden_size=16,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=16,
        max_position_embeddings=32,
        **options,
    )
    model = kind(config)
    vectors = model.base_model.embeddings.word_embeddings.weight.data
    vectors *= 20
    for words in FAMILIES.values():
        vectors[[WORDS.index(word) for word in words]] = vectors[WORDS.index(words[0])].clone()
    if hasattr(model, "classifier"):  # teach it the families, with "colour" as its first output
        tokens = torch.tensor([[2, *map(WORDS.index, text.split()), 3] for text in TEXTS])
        wanted = torch.eye(2)[[int(label == "animal") for label in LABELS]]
        optimiser = torch.optim.Adam(model.parameters(), 0.02)
        for _ in range(40):
            logits = model.eval()(tokens).logits
            torch.nn.functional.binary_cross_entropy_with_logits(logits, wanted).backward()
            optimiser.step()
            optimiser.zero_grad()
    model.save_pretrained(folder)
    vocabulary = {word: index for index, word in enumerate(WORDS)}
    transformers.BertTokenizer(vocab=vocabulary).save_pretrained(folder)
    return folder


@pytest.fixture(scope="module")
def bert(tmp_path_factory):
    return save_bert(tmp_path_factory.mktemp("bert"), transformers.BertModel)


@pytest.fixture(scope="module")
def classifier(tmp_path_factory):
    kind, names = transformers.BertForSequenceClassification, {0: "colour", 1: "animal"}
    return save_bert(tmp_path_factory.mktemp("classifier"), kind, id2label=names)


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path / "cache"))
    quick = replace(settings.TUNING, fewest_steps=40, head_rate=0.05)
    monkeypatch.setattr(settings, "TUNING", quick)
    return tmp_path / "cache"


@pytest.fixture
def seen(monkeypatch):
    """The texts of each fine-tuning, and of each labelling."""
    seen = {"tuned": [], "labelled": []}
    fine_tune, scores = tuning.fine_tune, encoder.Encoder.scores

    def spy_on_tuning(model, texts, targets, rows, *rest):
        seen["tuned"].append([texts[row] for row in rows])
        fine_tune(model, texts, targets, rows, *rest)

    def spy_on_scores(model, texts, progress):
        seen["labelled"].append(list(texts))
        return scores(model, texts, progress)

    monkeypatch.setattr(tuning, "fine_tune", spy_on_tuning)
    monkeypatch.setattr(encoder.Encoder, "scores", spy_on_scores)
    return seen


class Heard(Progress):
    def __init__(self):
        self.stages, self.notes = {}, []

    def update(self, stage, done, total):
        self.stages[stage] = done == total

    def note(self, message):
        self.notes.append(message)


def teach(teacher, texts=TEXTS, labels=LABELS, **options):
    return fit(texts, labels, teacher=teacher, **SMALL | {"made_up": 200, "epochs": 20} | options)


def edited(folder, copy, **changes):
    config = shutil.copytree(folder, copy) / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | changes))
    return copy


def test_the_student_learns_words_that_only_the_teacher_knows(bert):
    model = teach(bert, unlabelled=OTHER_TEXTS).model
    assert model.predict(TEXTS + OTHER_TEXTS) == LABELS + OTHER_LABELS
    assert model.info["teacher"]["unlabelled"] == len(OTHER_TEXTS)
    assert model.info["teacher"]["held_out_accuracy"] == 1
    assert model.info["rows"] == len(TEXTS)
    assert model.was_trained_on(TEXTS)


def test_a_teacher_of_several_labels_a_row(bert):
    texts = [*TEXTS, *(f"{a} {b} cat red" for a, b in product(FILLERS, FILLERS[:4]))]
    labels = [[label] for label in LABELS] + [["animal", "colour"]] * 32
    model = teach(bert, texts, labels, unlabelled=OTHER_TEXTS).model
    answers = model.predict(["the horse a", "my green some", "a the cat red"])
    assert answers == [["animal"], ["colour"], ["animal", "colour"]]


@pytest.mark.parametrize("favourite", FAMILIES)
def test_the_teacher_follows_the_weights(bert, favourite):
    texts, labels = TEXTS * 2, ["animal"] * len(TEXTS) + ["colour"] * len(TEXTS)
    weights = [9 if label == favourite else 1 for label in labels]
    model = teach(bert, texts, labels, sample_weight=weights, unlabelled=OTHER_TEXTS).model
    assert set(model.predict(OTHER_TEXTS)) == {favourite}


@pytest.mark.parametrize("given", ["texts", "unlabelled"])
def test_a_classifier_teaches_without_labels(classifier, seen, given):
    heard = Heard()
    texts = {"texts": None, given: TEXTS + OTHER_TEXTS}
    trained = teach(classifier, labels=None, progress=heard, **texts)
    assert trained.model.labels == ["animal", "colour"]
    assert trained.model.predict(TEXTS + OTHER_TEXTS) == LABELS + OTHER_LABELS
    assert set(trained.held_out_labels) == set(FAMILIES)
    assert any("agreement with the teacher" in note for note in heard.notes)
    assert not seen["tuned"]


def test_a_multi_label_classifier_gives_a_multi_label_student(classifier, tmp_path):
    several = edited(classifier, tmp_path / "several", problem_type="multi_label_classification")
    assert teach(several, labels=None).model.predict(TEXTS) == [[label] for label in LABELS]


def test_a_classifier_is_judged_on_validation_rows_if_there_are_any(classifier):
    trained = teach(classifier, labels=None, validation=(OTHER_TEXTS, OTHER_LABELS[::-1]))
    assert trained.held_out_labels == OTHER_LABELS[::-1]


def test_a_classifier_is_fine_tuned_to_other_labels_where_they_are_given(classifier):
    numbers = [int(label == "colour") for label in LABELS]
    assert teach(classifier, labels=numbers).model.predict(TEXTS) == numbers


def test_held_out_rows_reach_neither_fine_tuning_nor_the_made_up_texts(bert, seen):
    texts = [f"{text} row{row}" for row, text in enumerate(TEXTS)]
    copies = [text.upper() for text in texts]
    trained = teach(bert, texts, unlabelled=copies, made_up=3000, epochs=1, min_count=1)
    held = set(texts) - set(seen["tuned"][0])
    assert len(held) == len(trained.held_out_labels) > 10
    lessons, judged = seen["labelled"][0][: -len(held)], seen["labelled"][0][-len(held) :]
    assert set(judged) == held
    words = set(" ".join(lessons).lower().split())
    assert {text for text in texts if text.split()[-1] not in words} == held


def test_the_model_holds_no_phrase_of_a_single_row(bert, tmp_path):
    model = teach(bert, [*TEXTS, "cat dog red blue zanzibar"], [*LABELS, "animal"], made_up=3000,
                  epochs=1, held_out=0, min_count=2).model  # fmt: skip
    vocabulary = model.tokenizer.vocabulary
    pairs = {(vocabulary[a], vocabulary[b]) for a, b in model.network.terms.pairs}
    assert ("the", "cat") in pairs
    assert not pairs & set(pairwise(["cat", "dog", "red", "blue"]))
    assert "zanzibar" not in vocabulary
    assert str(bert.parent) not in json.dumps(dict(model.info))


def test_a_second_run_takes_the_cache_and_gives_the_same_model(bert, seen, cache):
    first, second = (teach(bert).model.predict_proba(TEXTS) for _ in range(2))
    np.testing.assert_array_equal(first, second)
    teach(bert, filters=8, dropout=0.3, epochs=1)
    assert len(seen["tuned"]) == 1
    (saved,) = (path for path in cache.rglob("*") if path.is_file())
    assert not any(word.encode() in saved.read_bytes() for word in ("blue", "some", "animal"))

    saved.write_bytes(saved.read_bytes()[:100])
    np.testing.assert_array_equal(teach(bert).model.predict_proba(TEXTS), first)
    assert len(seen["tuned"]) == 2


def test_the_cache_misses_when_anything_that_the_teacher_reads_changes(bert, seen, tmp_path):
    changes = [
        {},
        {"seed": 1},
        {"labels": ["colour", *LABELS[1:]]},
        {"texts": [f"{text} a" for text in TEXTS]},
        {"class_weight": {"animal": 2}},
        {"unlabelled": OTHER_TEXTS},
        {"teacher": edited(bert, tmp_path / "other", hidden_act="relu")},
    ]
    for change in changes:
        teach(**{"teacher": bert, "epochs": 1} | change)
    assert len(seen["tuned"]) == len(changes)


def test_an_unwritable_cache_is_no_error(bert, cache):
    cache.write_text("a file in the way")
    assert teach(bert).model.predict(TEXTS) == LABELS


def test_a_cached_run_and_its_model_do_not_import_torch(bert, cache, tmp_path, monkeypatch):
    monkeypatch.undo()
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(cache))
    monkeypatch.setenv("HF_ASSETS_CACHE", str(cache))
    options = SMALL | {"teacher": str(bert), "made_up": 50}
    wanted = sentcnn.train(TEXTS, LABELS, **options).predict(TEXTS)
    script = (
        f"import sys, sentcnn; sentcnn.train({TEXTS}, {LABELS}, **{options}).save('m');"
        f"assert sentcnn.load('m').predict({TEXTS}) == {wanted}; assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True, cwd=tmp_path)


def test_teaching_is_quiet_and_leaves_the_process_as_it_was(classifier, capfd):
    def state():
        level = logging.getLogger("transformers").level
        bars = transformers.utils.logging.is_progress_bar_enabled()
        return torch.get_num_threads(), torch.get_rng_state().tolist(), level, bars

    before, heard = state(), Heard()
    capfd.readouterr()
    with torch.no_grad():
        teach(classifier, progress=heard)
    assert capfd.readouterr() == ("", "")
    assert state() == before
    stages = ["Loading the teacher", "Fine-tuning the teacher", "The teacher is labelling"]
    assert heard.stages == dict.fromkeys([*stages, "Training"], True)


def test_long_blank_and_broken_texts_are_taught_like_any_other(bert):
    odd = ["the horse " * 5000, "", "  ", "\ud800 pink", "\0", "!" * 5000, "红色的猫"]
    model = teach(bert, [*TEXTS, *odd], LABELS + ["animal"] * len(odd), unlabelled=odd).model
    assert model.predict(TEXTS) == LABELS


def test_a_processor_without_bfloat16_teaches_as_well(bert, monkeypatch):
    monkeypatch.setattr(encoder, "_has_fast_bfloat16", lambda device: False)
    assert teach(bert, unlabelled=OTHER_TEXTS).model.predict(OTHER_TEXTS) == OTHER_LABELS


def test_a_missing_extra_names_its_install_command(bert, monkeypatch):
    monkeypatch.setattr(errors, "find_spec", lambda module: None)
    with pytest.raises(MissingExtraError, match=r'pip install "\.\[teacher\]"'):
        teach(bert)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"device": "toaster"}, "device is 'toaster'.*auto, cpu"),
        ({"device": "cuda:99"}, "device is 'cuda:99'"),
        ({"made_up": -1}, "made_up is -1"),
        ({"made_up": 0}, "no text to label"),
        ({"unlabelled": "one text"}, "unlabelled is a single string"),
        ({"unlabelled": ["a", None]}, r"unlabelled\[1\] is missing"),
        ({"labels": None, "class_weight": "balanced"}, "class_weight has no use without labels"),
        ({"teacher": 3}, "teacher is 3"),
        ({"teacher": None}, "made_up has no use without a teacher"),
        ({"teacher": None, "made_up": None, "labels": None}, "labels is None"),
    ],
)
def test_a_bad_option_is_named(bert, options, message):
    with pytest.raises(InputError, match=message):
        teach(**{"teacher": bert} | options)


@pytest.mark.parametrize(
    "name", ["not a valid id!", "./no/such/folder", str(Path(__file__).parent)]
)
def test_a_teacher_that_is_not_there_is_named(name):
    with pytest.raises(TrainingError, match="Cannot find the teacher"):
        teach(name)


def test_an_encoder_cannot_teach_without_labels(bert):
    with pytest.raises(TrainingError, match="not a text classifier"):
        teach(bert, labels=None)


def test_a_teacher_with_missing_parts_is_refused_and_not_filled_in_at_random(bert, tmp_path):
    deeper = edited(bert, tmp_path / "deeper", num_hidden_layers=2)
    with pytest.raises(TrainingError, match=r"no weights for encoder\.layer\.1"):
        teach(deeper)
    bare = shutil.copytree(bert, tmp_path / "bare", ignore=shutil.ignore_patterns("tok*", "vocab*"))
    with pytest.raises(TrainingError, match="Cannot load the teacher"):
        teach(bare)


def test_a_teachers_own_code_is_never_run(bert, tmp_path):
    classes = {"AutoConfig": "own.Config", "AutoModel": "own.Model"}
    folder = edited(bert, tmp_path / "custom", model_type="own", auto_map=classes)
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with pytest.raises(TrainingError, match="without remote code"):
        teach(folder)
    assert not (tmp_path / "ran").exists()


def test_made_up_texts_differ_and_follow_from_the_seed():
    made = make_up(TEXTS, 500, [], None, 0)
    assert len(set(made)) == 500
    assert made == make_up(TEXTS, 500, [], None, 0) != make_up(TEXTS, 500, [], None, 1)
    assert set(" ".join(made).split()) == set(" ".join(TEXTS).split())


def test_made_up_texts_cut_up_scripts_without_spaces_and_keep_spelling():
    made = make_up(["我的猫很好", "Don't stop, Anna."], 500, [], None, 0)
    assert {"猫很", "Don't stop", "stop, Anna."} <= set(made)


def test_words_are_swapped_for_their_neighbours_in_vector_space():
    vocabulary = ["".join(letters) for letters in product("xy", "abcdefg", "abcdefg")]
    vectors = np.repeat(np.eye(2, dtype=np.float32), 49, axis=0)
    vectors += np.random.default_rng(0).normal(0, 0.05, vectors.shape).astype(np.float32)
    texts = [f"{number} Xaa {number}" for number in range(200)]
    made = make_up(texts, 4000, vocabulary, Embedding.rounded(vectors), 0)
    swapped = {word for text in made if " " in text for word in text.split() if word.isalpha()}
    assert len(swapped) > 10
    assert {word[0] for word in swapped} == {"X"}


def test_soft_targets_for_texts_that_repeat_a_word_do_not_blow_up_the_terms():
    texts = [" bad ".join([*FILLERS[:6], word]) for word in FILLERS] * 20
    texts += [" ".join(FILLERS)] * 4000
    tokenizer = Tokenizer(("<PAD>", "bad", *FILLERS))
    tokens, every = tokenizer.encode(texts), np.arange(len(texts))
    wanted = np.where(every[:, None] < 160, [0.95, 0.05], 0.5)
    targets = LabelSet((0, 1), False).targets([0]).soft(wanted)
    terms = TermLearner(tokens, len(tokenizer.vocabulary), choose_pairs(tokens, every, 99), targets)
    (models,) = terms.fit_each([every], seed=0, threads=1)
    _, svm = terms.scores(models, every[:1])
    np.testing.assert_allclose(svm, [[0.9, -0.9]], atol=0.1)
