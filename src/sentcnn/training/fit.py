"""From tokens and targets to a calibrated network."""

from dataclasses import dataclass, replace

import numpy as np

from sentcnn.native.arrays import Floats, Longs
from sentcnn.network.weights import Network
from sentcnn.progress import Progress
from sentcnn.text.tokenizer import Tokenizer, Tokens
from sentcnn.training.calibration import calibrate
from sentcnn.training.learner import Learner
from sentcnn.training.noise import make_noise
from sentcnn.training.recipe import Recipe
from sentcnn.training.schedule import Schedule
from sentcnn.training.targets import Targets
from sentcnn.training.terms import TermLearner, choose_pairs

# The shares of the filters, naive Bayes and the SVM, where there are no rows to fit them on.
_USUAL_SHARES = np.array([0.8, 0.2, 0.3], np.float32)
_DECAY_STEPS = 1000
_BLANK_LEAN = 0.1
_TERM_BYTES, _TERM_BYTES_A_ROW = 1_000_000, 40  # the file's room for terms: whichever is more


@dataclass(frozen=True)
class Split:
    """Row numbers."""

    learn: Longs
    held: Longs  # judge and calibrate the network
    join: bool  # whether `held` are learnt from in the end, or choose the epoch to stop at
    quotable: Longs  # one of each distinct text among those that terms may come from


@dataclass(frozen=True)
class Fitted:
    network: Network
    thresholds: Floats | None
    probabilities: Floats  # (held-out rows, labels), from weights that had not seen them


def fit_network(
    tokenizer: Tokenizer,
    network: Network,
    tokens: Tokens,
    targets: Targets,
    split: Split,
    recipe: Recipe,
    random: np.random.Generator,
    threads: int,
    progress: Progress,
) -> Fitted:
    real, noise = targets, np.arange(0)
    if tokenizer.pieces and recipe.noise:  # without pieces, gibberish is unknown and no evidence
        noise_tokens, noise_targets = make_noise(tokenizer, targets, random)
        tokens, targets = tokens.followed_by(noise_tokens), targets.followed_by(noise_targets)
        noise = np.arange(len(real), len(targets))
    share = (real.totals(weighted=True) + 1) / (real.weights.sum(dtype=np.float64) + 2)
    odds = np.log(share / (1 - share), dtype=np.float32)
    if targets.multi_label:  # start from each label's odds, which a rare one would never reach
        network = replace(network, output_bias=odds)

    learner = Learner(network, _for_length(recipe, len(split.learn)), random, threads)
    schedule = Schedule(learner, tokens, targets, noise, recipe, random, progress)
    train = schedule.train_then_join if split.join else schedule.train_until_best
    network, scores = train(split.learn, split.held)

    room = max(_TERM_BYTES, _TERM_BYTES_A_ROW * len(split.quotable)) // (targets.label_count + 12)
    if recipe.terms and len(pairs := choose_pairs(tokens, split.quotable, room)):
        terms = TermLearner(tokens, network.token_count, pairs, targets)
        rows = np.concatenate([split.learn, noise[: int(recipe.noise * len(split.learn))]])
        row_sets = [rows, np.concatenate([rows, split.held])] if split.join else [rows]
        models = terms.fit_each(row_sets, int(random.integers(2**62)), threads)
        parts = np.concatenate([scores[None], terms.scores(models[0], split.held)])
        calibration = calibrate(parts, _USUAL_SHARES, real, split.held)
        blended, bias = terms.blend(models[-1], calibration.shares[1:])
        network = replace(network, terms=blended)
    else:
        calibration = calibrate(scores[None], np.ones(1, np.float32), real, split.held)
        bias = np.zeros_like(network.output_bias)

    output = calibration.shares[0] * network.output
    bias += calibration.shares[0] * network.output_bias + calibration.offsets
    blank = odds
    if not targets.multi_label:
        # With no evidence the commonest label is the best guess, but it is never a sure one.
        blank = _BLANK_LEAN * (blank - blank.mean())
        # Softmax ignores what all labels share. Without it, a contribution means "for this label
        # rather than the others".
        output, bias = output - output.mean(axis=1, keepdims=True), bias - bias.mean()
    network = replace(network, output=output, output_bias=bias, blank_scores=blank)
    return Fitted(network, calibration.thresholds, calibration.probabilities)


def _for_length(recipe: Recipe, rows: int) -> Recipe:
    """A long run decays its weights no more, in all, than one of `_DECAY_STEPS`."""
    assert recipe.epochs
    assert recipe.batch_size
    steps = recipe.epochs * rows / recipe.batch_size
    return replace(recipe, weight_decay=recipe.weight_decay * min(1, _DECAY_STEPS / steps))
