"""Whether explanations, confidences and thresholds can be acted on.

    SENTCNN_DATA=/path/to/data python benchmarks/trust.py [--only PART...] [--seeds N]

Every model has the default settings. A figure is the mean over the seeds, with their range in
brackets. Everything together takes about two minutes of one core.
"""

import argparse
from functools import cache
from itertools import compress
from statistics import fmean

import numpy as np
from corpora import read

import sentcnn
from sentcnn.analysis import evaluate

HALVINGS = 100
LABELS_HELD_OUT = 15


@cache
def trained(name, seed):
    return sentcnn.train(*read(name, "train"), seed=seed, threads=1)


def pick(pair, chosen):
    return [list(compress(column, chosen)) for column in pair]


def deletion(seed):
    """What deleting the top phrase costs the label, against a random run of as many words."""
    model, random = trained("sst2", seed), np.random.default_rng(seed)
    texts = read("sst2", "test")[0]
    columns, without_top, without_any = [], [], []
    for text, explanation in zip(texts, model.explain(texts, top=1), strict=True):
        (phrase,), words = explanation.phrases, text.split()
        length = len(phrase.text.split())
        start = random.integers(len(words) - length + 1)
        columns.append(model.labels.index(explanation.label))
        without_top.append(text[: phrase.start] + text[phrase.end :])
        without_any.append(" ".join(words[:start] + words[start + length :]))
    whole, top, other = (
        model.predict_proba(some)[np.arange(len(texts)), columns].mean()
        for some in (texts, without_top, without_any)
    )
    yield "sst2: probability lost with the top phrase", whole - top, None
    yield "sst2: probability lost with a random span", whole - other, None
    yield "sst2: the one over the other", (whole - top) / (whole - other), (5, np.inf)


def calibration(seed):
    for name in "mr", "sst2", "banking77", "swda":
        ece = evaluate(trained(name, seed), *read(name, "test")).ece
        yield f"{name}: expected calibration error", ece, (0, 0.03)


def refused(model, own, others):
    """The share of the others that get no label, at the threshold that keeps 95% of its own."""
    threshold = float(np.quantile(model.predict_proba(own).max(axis=1), 0.05))
    return fmean(label is None for label in model.predict(others, threshold))


def refusal(seed):
    model, train, test = (
        trained("banking77", seed),
        *(read("banking77", s) for s in ("train", "test")),
    )
    yield (
        "banking77: trec's questions refused",
        refused(model, test[0], read("trec", "test")[0]),
        (0.88, 1),
    )

    hidden = np.random.default_rng(seed).choice(model.labels, LABELS_HELD_OUT, replace=False)
    model = sentcnn.train(*pick(train, ~np.isin(train[1], hidden)), seed=seed, threads=1)
    new = np.isin(test[1], hidden)
    share = refused(model, pick(test, ~new)[0], pick(test, new)[0])
    yield f"banking77: rows of {LABELS_HELD_OUT} unseen labels refused", share, None


def thresholds(seed):
    """Pick a threshold for 95% precision on half of the test rows, and try it on the rest."""
    for name in "banking77", "sst2":
        model, test, random = trained(name, seed), read(name, "test"), np.random.default_rng(seed)
        tried = []
        for _ in range(HALVINGS):
            half = random.permutation(len(test[0])) % 2 == 0
            threshold = evaluate(model, *pick(test, half)).curve.at(0.95).threshold
            if threshold is not None:
                tried.append(evaluate(model, *pick(test, ~half), threshold))
        yield f"{name}: halves that gave a threshold", len(tried) / HALVINGS, None
        held = fmean(result.precision >= 0.95 for result in tried)
        yield f"{name}: thresholds that held on the other half", held, (0.9, 1)
        yield f"{name}: rows that they kept there", fmean(r.answered / r.rows for r in tried), None


def multi_label(seed):
    result = evaluate(trained("goemotions", seed), *read("goemotions", "test"))
    yield "goemotions: micro-F1", result.micro_f1, (0.58, 1)
    yield "goemotions: macro-F1", result.macro_f1, (0.49, 1)


PARTS = {part.__name__: part for part in (deletion, calibration, refusal, thresholds, multi_label)}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    for part in arguments.only:
        for runs in zip(*(list(PARTS[part](seed)) for seed in range(arguments.seeds)), strict=True):
            (name, _, goal), values = runs[0], [value for _, value, _ in runs]
            mean, verdict = fmean(values), ""
            if goal:
                wanted = f"at least {goal[0]}" if goal[0] else f"at most {goal[1]}"
                verdict = f"{'meets' if goal[0] <= mean <= goal[1] else 'MISSES'} {wanted}"
            spread = f"({min(values):.3f} to {max(values):.3f})"
            print(f"{name:<52} {mean:6.3f} {spread}  {verdict}".rstrip(), flush=True)


if __name__ == "__main__":
    main()
