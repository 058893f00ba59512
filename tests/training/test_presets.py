from dataclasses import asdict, replace

import numpy as np
import pytest

import sentcnn
from sentcnn.training.learner import Learner
from sentcnn.training.presets import PRESETS, choose_recipe
from sentcnn.training.start import start
from sentcnn.training.targets import Targets

PUBLISHED = [name for name in PRESETS if name != "default"]


def started(texts, preset, **settings):
    return start(texts, 6, choose_recipe(preset, **settings), np.random.default_rng(0))


@pytest.mark.parametrize("preset", PUBLISHED)
def test_a_published_recipe_leaves_nothing_to_the_size_of_the_data(preset):
    for rows in 10, 10**6:
        assert asdict(PRESETS[preset].adapted_to(rows)) == asdict(PRESETS[preset])


def test_a_new_optimiser_or_rate_also_reaches_a_published_networks_vectors():
    recipe = choose_recipe("kim-rand", optimiser="adam", learning_rate=0.002)
    assert (recipe.embedding_optimiser, recipe.embedding_rate) == ("adam", 0.002)
    assert choose_recipe("wildml", learning_rate=0.1, embedding_rate=0.5).embedding_rate == 0.5


@pytest.mark.parametrize(
    ("preset", "settings", "message"),
    [("kim", {}, "kim-rand"), ("wildml", {"filter": 2}, "Did you mean filters")],
)
def test_a_wrong_name_is_answered_with_the_right_ones(preset, settings, message):
    with pytest.raises(sentcnn.SentcnnError, match=message):
        choose_recipe(preset, **settings)


def test_each_network_starts_from_its_publications_weights(example):
    texts, _ = example("train")
    _, wildml = started(texts, "wildml")
    assert np.abs(wildml.embedding[:]).max() == pytest.approx(1, abs=0.01)
    assert np.abs(wildml.filters).max() == pytest.approx(0.2, abs=0.001)
    assert np.abs(wildml.output).max() == pytest.approx((6 / (384 + 6)) ** 0.5, abs=0.001)
    assert {*wildml.filter_bias.flat, *wildml.output_bias} == {np.float32(0.1)}

    _, one_hot = started(texts, "one-hot")
    assert np.abs(one_hot.filters).max() == pytest.approx(0.04, abs=0.001)
    assert np.abs(one_hot.output).max() == pytest.approx(1, abs=0.05)
    assert 0 < one_hot.filter_bias.min() < one_hot.filter_bias.max() < 0.01
    assert not one_hot.filters[:, :, 0].any()

    _, kim = started(texts, "kim-rand")
    assert np.abs(kim.embedding[:]).max() == pytest.approx(0.25, abs=0.001)
    assert np.abs(kim.filters).max() == pytest.approx(0.01, abs=0.001)
    assert {*kim.output.flat, *kim.output_bias, *kim.filter_bias.flat} == {0}


def train_steps(network, recipe, tokens, columns, batches):
    rows = len(columns)
    ones = np.ones(rows, np.float32)
    targets = Targets(np.arange(rows + 1), columns, ones, ones, ones[:6], False)
    learner = Learner(network, recipe, np.random.default_rng(0), 1)
    for batch in batches:
        learner.step(tokens, targets, batch, recipe.learning_rate)
    return learner.network()


@pytest.fixture(scope="module")
def rows(example):
    """Texts, their labels' columns, and forty batches."""
    texts, labels = example("train")
    columns = np.unique(labels, return_inverse=True)[1].astype(np.int32)
    return texts, columns, np.random.default_rng(0).integers(len(texts), size=(40, 4))


def test_one_hot_training_is_the_articles_dense_network_in_torch(rows):
    torch = pytest.importorskip("torch")
    torch.set_num_threads(1)  # the products are tiny
    texts, columns, batches = rows
    tokenizer, network = started(texts, "one-hot", filters=4)
    tokens = tokenizer.encode(texts)
    ours = train_steps(network, PRESETS["one-hot"], tokens, columns, batches)

    arrays = network.filters, network.filter_bias, network.output, network.output_bias
    filters, filter_bias, output, bias = (torch.tensor(a, requires_grad=True) for a in arrays)
    rule = torch.optim.SGD([filters, filter_bias, output, bias], 0.01, momentum=0.9)
    functional, ids = torch.nn.functional, tokens.split()

    def scores(text):
        one_hot = functional.one_hot(torch.tensor(ids[text]).long(), network.token_count).T.float()
        peaks = [
            functional.conv1d(one_hot, taps.permute(1, 2, 0), b, padding="same").relu().amax(1)
            for taps, b in zip(filters.split(network.widths), filter_bias, strict=True)
        ]
        return torch.cat(peaks) @ output + bias

    for batch in batches:
        rule.zero_grad()
        wanted = torch.tensor(columns[batch]).long()
        functional.cross_entropy(torch.stack(list(map(scores, batch))), wanted).backward()
        rule.step()
    np.testing.assert_allclose(ours.filters, filters.detach(), atol=1e-5)
    np.testing.assert_allclose(ours.output, output.detach(), atol=1e-5)


def test_max_norm_limits_the_weights_as_kim_holds_them(rows):
    texts, columns, batches = rows
    tokenizer, network = started(texts, "kim-rand", dimensions=16)
    recipe = replace(PRESETS["kim-rand"], max_norm=0.05)
    trained = train_steps(network, recipe, tokenizer.encode(texts), columns, batches)
    his = trained.output / (1 - recipe.dropout)
    assert np.linalg.norm(his, axis=0).max() == pytest.approx(0.05)


@pytest.mark.parametrize(
    ("preset", "channels", "moves"),
    [("kim-static", 1, False), ("kim-nonstatic", 1, True), ("kim-multichannel", 2, True)],
)
def test_kims_variants_keep_or_tune_a_files_vectors(example, tmp_path, preset, channels, moves):
    vectors = np.array([[1, -1, 1, -1], [-1, -1, 1, 1]])
    path = tmp_path / "glove.txt"
    path.write_text("my 1 -1 1 -1\nthe -1 -1 1 1\n")
    model = sentcnn.train(*example("train"), preset, path, threads=1, epochs=10)
    found = model.network.embedding[model.tokenizer.encode(["my the"]).ids]
    drift = np.abs(found - channels * PRESETS[preset].vector_scale * vectors).max()
    assert (drift > 1e-6) == moves
    assert drift < 0.1


@pytest.mark.parametrize(
    ("preset", "name", "floor"), [("one-hot", "trec", 89), ("wildml", "mr", 73)]
)
def test_an_articles_network_reaches_its_accuracy_over_three_seeds(dataset, preset, name, floor):
    rows, (texts, labels) = dataset(name, "train"), dataset(name, "test")
    answers = [sentcnn.train(*rows, preset, seed=n, threads=1).predict(texts) for n in range(3)]
    assert 100 * np.mean(np.array(answers, object) == labels) >= floor
