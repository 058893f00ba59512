"""What is in a set of examples: labels, lengths, duplicates and conflicts."""

from collections import Counter, defaultdict
from dataclasses import dataclass

import numpy as np

from sentcnn.data.examples import Examples
from sentcnn.data.options import Columns

_SHOWN = 10


@dataclass(frozen=True)
class Conflict:
    """A text whose copies carry different labels."""

    text: str
    labels: dict[str, int]
    file: str  # of the first copy
    line: int


@dataclass(frozen=True)
class Summary:
    rows: int  # all that were read
    examples: int  # those that can be trained on
    columns: Columns
    multi_label: bool
    labels: dict[str, int]
    negatives: int  # multi-label examples with no label
    skipped: dict[str, int]
    spilled: int
    characters: dict[str, int]  # in a text: shortest, median, p95 and longest
    duplicates: int  # examples whose text came before
    conflicts: int  # texts
    first_conflicts: list[Conflict]  # those with the most copies


def summarise(examples: Examples) -> Summary:
    texts = examples.texts
    lengths = np.quantile(list(map(len, texts)), [0, 0.5, 0.95, 1], method="nearest").tolist()
    copies = Counter(texts)
    spelt = (row if isinstance(row, str) else "|".join(sorted(row)) for row in examples.labels)
    repeats = Counter(pair for pair in zip(texts, spelt, strict=True) if copies[pair[0]] > 1)
    labels: defaultdict[str, dict[str, int]] = defaultdict(dict)
    for (text, label), count in repeats.items():
        labels[text][label] = count
    conflicts = sorted((t for t in labels if len(labels[t]) > 1), key=lambda text: -copies[text])
    return Summary(
        rows=examples.rows,
        examples=len(texts),
        columns=examples.columns,
        multi_label=examples.multi_label,
        labels=dict(examples.label_counts),
        negatives=sum(not label for label in examples.labels),
        skipped={reason: tally.count for reason, tally in examples.skipped.items()},
        spilled=examples.spilled.count,
        characters=dict(zip(("shortest", "median", "p95", "longest"), lengths, strict=True)),
        duplicates=len(texts) - len(copies),
        conflicts=len(conflicts),
        first_conflicts=[
            Conflict(
                texts[at],
                dict(Counter(labels[texts[at]]).most_common()),
                examples.files[at],
                int(examples.lines[at]),
            )
            for at in map(texts.index, conflicts[:_SHOWN])
        ],
    )
