"""Labels that are typed on the command line or read from a file, as a model has them."""

from collections.abc import Sequence
from difflib import get_close_matches
from typing import TYPE_CHECKING, Any

from sentcnn.errors import DataError, InputError

if TYPE_CHECKING:
    from sentcnn.data import Examples
    from sentcnn.model import Model


def known_label(name: str, labels: Sequence[Any], flag: str) -> Any:
    """The label that a flag names."""
    from sentcnn.data.labels import match_labels
    from sentcnn.data.texts import quoted

    for label in match_labels([name], labels).values():
        return label
    names = list(map(str, labels))
    close = get_close_matches(name, names, 1)
    hint = f'Did you mean "{close[0]}"?' if close else f"The labels are {quoted(names)}."
    raise InputError(f'{flag} names "{name}", which is not a label. {hint}')


def labels_for(model: "Model", examples: "Examples") -> list[Any]:
    """The examples' labels, to compare with this model's answers."""
    labels = examples.labels_as(model.labels)
    if not model.multi_label:
        check_single_labels(examples)
    elif not examples.multi_label:
        return [[label] for label in labels]
    return labels


def check_single_labels(examples: "Examples") -> None:
    """Refuse multi-label rows, for a model that gives each text one label."""
    if not examples.multi_label:
        return
    for file, line, row in zip(examples.files, examples.lines, examples.labels, strict=True):
        if len(row) != 1:
            raise DataError(
                f"{file}:{line} has {len(row)} labels, but the model gives each text exactly one. "
                "Give each row one label, or train on multi-label data."
            )
