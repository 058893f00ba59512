"""From tokens and targets to a calibrated network."""

from dataclasses import dataclass, replace

import numpy as np

from sentcnn.native.arrays import Floats, Longs
from sentcnn.network.weights import Network
from sentcnn.progress import Progress
from sentcnn.text.tokenizer import Tokenizer, Tokens
from sentcnn.training.calibration import fit_shares, fit_thresholds
from sentcnn.training.learner import Learner
from sentcnn.training.noise import make_noise
from sentcnn.training.recipe import Recipe
from sentcnn.training.schedule import Schedule
from sentcnn.training.targets import Targets, cross_entropy
from sentcnn.training.terms import TermLearner, choose_pairs

# The shares of the filters, naive Bayes and the SVM, where there are no rows to fit them on.
_USUAL_SHARES = np.array([0.8, 0.2, 0.3], np.float32)
_DECAY_STEPS = 1000  # a longer run decays its weights no more in all than one of this length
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
    examples = len(targets)
    if tokenizer.pieces and recipe.noise:  # without pieces, gibberish is unknown and no evidence
        noise_tokens, noise_targets = make_noise(tokenizer, targets, random)
        tokens, targets = tokens.followed_by(noise_tokens), targets.followed_by(noise_targets)
    noise = np.arange(examples, len(targets))
    assert recipe.epochs and recipe.batch_size  # noqa: PT018
    steps = recipe.epochs * len(split.learn) / recipe.batch_size
    recipe = replace(recipe, weight_decay=recipe.weight_decay * min(1, _DECAY_STEPS / steps))
    if targets.multi_label:  # start from each label's odds, so that rare ones need not earn them
        share = (np.bincount(targets.columns, targets.values, targets.label_count) + 1) / (
            examples + 2
        )
        network = replace(network, output_bias=np.log(share / (1 - share), dtype=np.float32))
    learner = Learner(network, recipe, random, threads)
    schedule = Schedule(learner, tokens, targets, noise, recipe, random, progress)
    train = schedule.train_then_join if split.join else schedule.train_until_best
    network, scores = train(split.learn, split.held)

    parts, usual, terms = scores[None], np.ones(1, np.float32), None
    room = max(_TERM_BYTES, _TERM_BYTES_A_ROW * len(split.quotable)) // (targets.label_count + 12)
    if recipe.terms and len(pairs := choose_pairs(tokens, split.quotable, room)):
        terms, seed = (
            TermLearner(tokens, network.token_count, pairs, targets),
            int(random.integers(2**62)),
        )
        models = terms.fit(split.learn, seed)
        parts, usual = np.concatenate([parts, terms.scores(models, split.held)]), _USUAL_SHARES
        if split.join and len(split.held):
            models = terms.fit(np.concatenate([split.learn, split.held]), seed)
    if targets.multi_label:  # sigmoids need an offset as well as a scale
        parts, usual = np.concatenate([parts, np.ones_like(parts[:1])]), np.append(usual, 0)

    wanted = targets.dense(split.held)
    importance = targets.importance(split.held, wanted)
    shares = fit_shares(parts, wanted, importance, usual, targets.multi_label)
    _, probabilities = cross_entropy(np.tensordot(shares, parts, 1), wanted, targets.multi_label)

    output, bias = shares[0] * network.output, shares[0] * network.output_bias
    if terms:
        blended, term_bias = terms.blend(models, shares[1:3])
        network, bias = replace(network, terms=blended), bias + term_bias
    if targets.multi_label:
        network = replace(network, output=output, output_bias=bias + shares[-1])
        return Fitted(network, fit_thresholds(probabilities, wanted), probabilities)
    # Softmax ignores what all labels share. Without it, a contribution means "for this label
    # rather than the others".
    output -= output.mean(axis=1, keepdims=True)
    return Fitted(
        replace(network, output=output, output_bias=bias - bias.mean()), None, probabilities
    )
