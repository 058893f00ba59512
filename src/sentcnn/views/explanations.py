"""What `explain` shows in a terminal."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from rich.table import Column, Table
from rich.text import Text

from sentcnn.model import Explanation
from sentcnn.views.highlights import sides
from sentcnn.views.terminal import console, printable

if TYPE_CHECKING:
    from sentcnn.analysis.drivers import LabelDrivers

_STYLES = {1.0: "bold green underline", -1.0: "bold red underline", 0.0: ""}
_BRACKETS = {1.0: "[{}]", -1.0: "{{{}}}", 0.0: "{}"}  # where there is no colour


def show_explanation(
    text: str, explanation: Explanation, chances: dict[Any, float], versus: Any, answers: list[Any]
) -> None:
    """The label, the text with its phrases marked, and the sum that makes the score.

    `answers` are the labels that the model gives the text.
    """
    out = console()
    if not answers and not explanation.phrases:
        out.print(f'No label: "{_one_line(text[:200])}" has no token that the model knows.')
        return
    note = f"The answer is {', '.join(map(str, answers))}." if answers else "No label is given."
    note = "" if explanation.label in answers else note
    plain = out.color_system is None or out.no_color
    named = [explanation.label] + [versus] * (versus is not None)
    heading = " versus ".join(f"{printable(label)} ({chances[label]:.1%})" for label in named)
    out.print(Text.assemble((heading, "bold"), f"  {printable(note)}" if note else ""))
    marked = Text()
    for part, side in sides(text, explanation.phrases):
        marked.append((_BRACKETS[side] if plain else "{}").format(_one_line(part)), _STYLES[side])
    out.print(marked, soft_wrap=True)

    sums = Table.grid(
        Column(justify="right"), Column(overflow="fold"), padding=(0, 2), pad_edge=True
    )
    for phrase in explanation.phrases:
        amount = Text(f"{phrase.contribution:+.2f}", "green" if phrase.contribution > 0 else "red")
        sums.add_row(amount, _one_line(phrase.text))
    if explanation.remainder:
        sums.add_row(f"{explanation.remainder:+.2f}", "(the other phrases)", style="dim")
    sums.add_row(f"{explanation.bias:+.2f}", "(bias)", style="dim")
    sums.add_row(f"{explanation.score:+.2f}", "= score", style="bold")
    out.print(sums)


def show_drivers(found: Sequence["LabelDrivers"]) -> None:
    table = Table(
        Column("Label", style="bold", overflow="fold"),
        Column("Texts", justify="right"),
        Column("Strongest phrases (and in how many texts)", overflow="fold"),
        box=None,
        pad_edge=False,
    )
    for one in found:
        phrases = (
            Text.assemble(_one_line(p.text), (f" ({p.texts:,})", "dim")) for p in one.phrases
        )
        table.add_row(printable(one.label), f"{one.texts:,}", Text(", ").join(phrases))
    console().print(table)


def _one_line(text: str) -> str:
    return printable(re.sub(r"[\t\r\n]+", " ", text))
