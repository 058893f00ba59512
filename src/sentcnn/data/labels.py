"""From label cells to labels: flags, lists, separators, and spellings of one label."""

import ast
import csv
import json
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

Labels = tuple[str, ...]  # a row's; empty for a negative example

SEPARATORS = "|;,\n"
_FLAGS = {"true": True, "yes": True, "false": False, "no": False}
# In a column of its own: ticks, initials, and a spreadsheet's TRUE and FALSE in other languages.
_TICKED = "x ✓ ✔ t y ja oui sí si sim wahr vrai verdadero verdadeiro vero waar sant prawda истина"
_UNTICKED = "f n nein non não falsch faux falso onwaar falskt fałsz ложь"
_TICKS = dict.fromkeys(_TICKED.split(), True) | dict.fromkeys(_UNTICKED.split(), False)


def label_key(label: object) -> str:
    """What is the same for labels that differ in letter case or space, or as 1 and 1.0."""
    text = " ".join(unicodedata.normalize("NFC", str(label)).casefold().split())
    return re.sub(r"^(-?\d+)\.0+$", r"\1", text) if text.endswith("0") else text


def match_labels(names: Iterable[str], labels: Sequence[Any]) -> dict[str, Any]:
    """For each name that is one of a model's labels, that label as the model has it."""
    exact = {str(label): label for label in labels}
    alike = {label_key(label): label for label in labels}
    return {
        name: exact.get(name, alike[label_key(name)]) for name in names if label_key(name) in alike
    }


@lru_cache(maxsize=1024)
def as_flag(cell: str) -> bool | None:
    """A cell as yes or no, or None if it is neither. A fraction counts from a half."""
    word = cell.strip().casefold()
    try:
        number = float(word.replace(",", "."))
    except ValueError:
        return _FLAGS.get(word)
    return number >= 0.5 if 0 <= number <= 1 else None


def as_tick(cell: str) -> bool | None:
    """`as_flag`, for a cell in a column that is named for one label."""
    return _TICKS.get(cell.strip().casefold(), as_flag(cell))


def as_list(cell: str) -> Labels | None:
    """The labels in a cell such as ["a", "b"], ('a',) or c("a", "b"): a list that was printed."""
    if found := re.fullmatch(r"""(?:c?\(|\{)((?:['"].*)?)[)}]""", cell):
        cell = f"[{found[1]}]"
    if not (cell.startswith("[") and cell.endswith("]")):
        return None
    # NumPy prints no commas, and Python would then join the strings.
    spelled = re.sub(r"""(?<=['"\d])\s+(?=['"\d])""", ",", cell) if "," not in cell else cell
    for parse in (json.loads, ast.literal_eval):
        try:
            return tuple(str(item).strip() for item in parse(spelled))
        except (ValueError, SyntaxError, TypeError, RecursionError):
            continue
    return None


def bare_lists(cells: Iterable[str], multi_label: bool) -> dict[str, Labels]:
    """The labels in each of {a,b} and [a, b], if no cell is otherwise: [x] alone may be a label."""
    found = {cell: re.fullmatch(r"[\[{](.*)[\]}]", cell) for cell in cells}
    inner = {cell: match[1] for cell, match in found.items() if match}
    if len(inner) < len(found) or not (multi_label or any("," in cell for cell in inner)):
        return {}
    return {cell: tuple(next(csv.reader([text]))) for cell, text in inner.items()}


def find_separator(cells: Iterable[str]) -> str | None:
    """The mark that joins labels which mostly also occur alone, as | does in a, b and a|b."""
    cells = set(cells)
    alone = set(map(label_key, cells))
    for mark in SEPARATORS:
        joined = [cell for cell in cells if mark in cell]
        parts = {label_key(part) for cell in joined for part in cell.split(mark)}
        decimals = all(re.fullmatch(r"-?\d+,[05]0*", cell) for cell in joined)  # 3,5 stars
        if len(parts & alone) > len(parts) / 2 and not decimals:
            return mark
    return None


def merge_spellings(counts: Mapping[str, int]) -> dict[str, str]:
    """Each spelling's label: the commonest spelling of it, and 1 rather than 1.0."""
    groups: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for spelling, count in counts.items():
        groups[label_key(spelling)][spelling] = count
    chosen: dict[str, str] = {}
    for key, group in groups.items():
        whole = key in group and key.lstrip("-").isdecimal()
        label = key if whole else min(group, key=lambda spelling: (-group[spelling], spelling))
        chosen |= dict.fromkeys(group, label)
    return chosen
