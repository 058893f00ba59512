"""Every gradient, as the optimisers receive it, against PyTorch's autograd."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.nn import functional

from sentcnn.network.weights import margins
from sentcnn.training.labels import LabelSet
from sentcnn.training.learner import Learner
from sentcnn.training.recipe import Recipe

TEXTS = ["a b c d e f g", "h", "a a z b", "c d e f g h i j k l m n o p", "t s", "q r b a c"]
LABELS = [0, 1, 2, 0, 1, 2]
LISTS = [[0], [], [0, 2], [1], [0, 1, 2], [2]]
WEIGHTS = [1, 2, 0.5, 1, 3, 1]


def autograd(network, tokens, targets, recipe, kept):
    """The loss and its gradients, from the network as a textbook writes it."""
    vectors = network.embedding[:] if network.embedding else np.eye(network.token_count)
    names = ("filters", "filter_bias", "output", "output_bias")
    values = {"vectors": vectors} | {name: getattr(network, name) for name in names}
    w = {k: torch.tensor(v, dtype=torch.float64, requires_grad=True) for k, v in values.items()}
    peaks = []
    for ids in tokens.split():
        x = (w["vectors"][ids.tolist()] * torch.tensor(ids > 0)[:, None]).T
        for taps, bias in zip(w["filters"].split(network.widths), w["filter_bias"], strict=True):
            before, after = margins(len(taps), network.padding)
            padded = functional.pad(x, (before, max(after, len(taps) - before - len(ids))))
            peaks.append(
                functional.conv1d(padded, taps.permute(1, 2, 0), bias).relu().max(1).values
            )
    features = torch.cat(peaks).reshape(len(TEXTS), -1) * torch.tensor(kept)
    scores = features @ w["output"] + w["output_bias"]
    wanted, smoothing = torch.tensor(targets.dense(np.arange(6))).double(), recipe.label_smoothing
    if targets.multi_label:
        soft = wanted * (1 - smoothing) + smoothing / 3
        losses = functional.binary_cross_entropy_with_logits(scores, soft, reduction="none")
        losses = (losses * torch.where(wanted > 0, torch.tensor(targets.label_weights), 1)).sum(1)
    else:
        losses = functional.cross_entropy(
            scores, wanted, label_smoothing=smoothing, reduction="none"
        )
    loss = (losses * torch.tensor(targets.weights)).mean()
    penalty = recipe.l2 / 2 * (w["output"].square().sum() + w["output_bias"].square().sum())
    (loss + penalty).backward()
    return loss.item(), {name: value.grad.numpy() for name, value in w.items()}


@pytest.mark.parametrize("padding", ["valid", "same", "wide"])
@pytest.mark.parametrize(
    ("embedding", "dimensions", "filters", "labels", "threads"),
    [
        ("tuned", 70, 37, LABELS, 2),
        ("tuned", 5, 1, LISTS, 1),
        ("frozen", 64, 32, LISTS, 1),
        ("one-hot", None, 35, LABELS, 1),
    ],
)
def test_every_gradient_is_autograds(
    random_model, monkeypatch, padding, embedding, dimensions, filters, labels, threads
):
    model = random_model(3, (1, 2, 5), filters, dimensions, padding, 3)
    before = replace(model.network, filter_bias=model.network.filter_bias / 4)
    label_set = LabelSet.of(labels)
    targets = label_set.weighted(label_set.targets(labels), {0: 2.0}, WEIGHTS)
    # The first step of momentum at a rate of 1 subtracts exactly the gradient.
    recipe = Recipe(
        embedding=embedding,
        optimiser="momentum",
        embedding_optimiser="momentum",
        learning_rate=1,
        embedding_rate=1,
        weight_decay=0,
        token_dropout=0,
        dropout=0.5,
        label_smoothing=0.1,
        l2=0.1,
    )
    learner = Learner(before, recipe, np.random.default_rng(0), threads)
    mask = learner._keep((6, 3 * -(-filters // 32) * 32))
    monkeypatch.setattr(learner, "_keep", lambda shape: mask)
    tokens = model.tokenizer.encode(TEXTS)

    loss = learner.step(tokens, targets, np.arange(6), 1.0)

    kept = 2 * mask.reshape(6, 3, -1)[:, :, :filters].reshape(6, -1)
    expected_loss, expected = autograd(before, tokens, targets, recipe, kept)
    after = learner.network()
    assert loss == pytest.approx(expected_loss, rel=1e-3)
    for name in ("filters", "filter_bias", "output", "output_bias"):
        assert np.abs(expected[name]).max() > 0.01
        gradient = getattr(before, name) - getattr(after, name)
        np.testing.assert_allclose(gradient, expected[name], atol=2e-3, err_msg=name)
    if embedding == "tuned":
        gradient = before.embedding[:] - learner._convolution._vectors[:, :dimensions]
        np.testing.assert_allclose(gradient, expected["vectors"], atol=2e-3)
    elif embedding == "frozen":
        np.testing.assert_array_equal(after.embedding[:], before.embedding[:])


def test_dropout_drops_its_share(random_model):
    network = random_model(0, (1,), 32, 8, "wide", 2).network
    learner = Learner(network, Recipe(embedding="frozen", dropout=0.3), np.random.default_rng(0), 1)
    assert learner._keep((1000, 128)).mean() == pytest.approx(0.7, abs=0.01)
