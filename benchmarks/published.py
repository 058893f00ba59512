"""The accuracy of the published networks, beside the published figures.

    SENTCNN_DATA=/path/to/data python benchmarks/published.py [--presets NAME...] [--sets NAME...]

Kim's protocol: 10-fold cross-validation over all the rows of a set that has no official test rows,
and early stopping on a tenth of the training rows. Other cells are the mean of three seeds on the
test rows. Everything together takes about half an hour of one core.
"""

import argparse
import time
from statistics import fmean, stdev

import corpora
import numpy as np
from sklearn.model_selection import KFold

import sentcnn

SETS = ("mr", "sst5", "sst2", "subj", "trec", "cr", "mpqa")
CROSS_VALIDATED = ("mr", "subj", "cr", "mpqa")
SEEDS = 3

KIM = {  # Kim 2014, table 2. He calls sst5 SST-1.
    "kim-rand": (76.1, 45.0, 82.7, 89.6, 91.2, 79.8, 83.4),
    "kim-static": (81.0, 45.5, 86.8, 93.0, 92.8, 84.7, 89.6),
    "kim-nonstatic": (81.5, 48.0, 87.2, 93.4, 93.6, 84.3, 89.5),
    "kim-multichannel": (81.1, 47.4, 88.1, 93.2, 92.2, 85.0, 89.4),
}
PUBLISHED = {
    "one-hot": {"trec": 90.0},
    "wildml": {"mr": None},  # the walkthrough gives no figure
    **{preset: dict(zip(SETS, row, strict=True)) for preset, row in KIM.items()},
}


def read(name, *splits):
    """The texts and the labels, as (2, rows)."""
    return np.array(corpora.read(name, *splits), object)


def accuracy(train, test, **options):
    """Published networks always answer, so take the top score even where `predict` would not."""
    model = sentcnn.train(*train, **options)
    answers = np.array(model.labels)[model.decision_function(test[0]).argmax(axis=1)]
    return 100 * np.mean(answers == test[1])


def accuracies(name, preset, **options):
    """One for each fold, or for each seed."""
    if preset in KIM and name in CROSS_VALIDATED:
        # His folds are random. `sentcnn crossval` is stricter: it keeps a text's copies together.
        rows = read(name, "train", "test")
        folds = KFold(10, shuffle=True, random_state=0).split(rows.T)
        return [accuracy(rows[:, a], rows[:, b], preset=preset, **options) for a, b in folds]
    train, test = read(name, "train"), read(name, "test")
    return [accuracy(train, test, preset=preset, seed=seed, **options) for seed in range(SEEDS)]


def print_table(results):
    """Kim's table in Markdown, with his figure in brackets."""
    names = [name for name in SETS if any((preset, name) in results for preset in KIM)]
    if not names:
        return
    print("\n| | " + " | ".join(names) + " |\n|" + "---|" * (len(names) + 1))
    for preset in (preset for preset in KIM if (preset, names[0]) in results):
        cells = [f"{results[preset, name]:.1f} ({PUBLISHED[preset][name]})" for name in names]
        print(f"| `{preset}` | " + " | ".join(cells) + " |")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--presets", nargs="+", choices=PUBLISHED, default=list(PUBLISHED))
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    parser.add_argument("--vectors", default="auto", help="for Kim's three pretrained variants")
    parser.add_argument("--threads", type=int, default=1)
    arguments = parser.parse_args()

    results = {}
    for name in arguments.sets:
        for preset in (preset for preset in arguments.presets if name in PUBLISHED[preset]):
            vectors = arguments.vectors if preset in KIM and preset != "kim-rand" else "none"
            start = time.process_time()
            runs = accuracies(name, preset, vectors=vectors, threads=arguments.threads)
            results[preset, name] = fmean(runs)
            print(
                f"{name:5} {preset:17} {fmean(runs):.2f}"
                f"  published {PUBLISHED[preset][name] or '-':4}"
                f"  deviation {stdev(runs):.1f} over {len(runs):2} runs"
                f"  {time.process_time() - start:4.0f} s CPU",
                flush=True,
            )
    print_table(results)


if __name__ == "__main__":
    main()
