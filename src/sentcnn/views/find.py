"""What `find` shows in a terminal."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from rich.table import Column, Table
from rich.text import Text

from sentcnn.views.terminal import console, printable

if TYPE_CHECKING:
    from sentcnn.analysis.find import Match


def show_matches(matches: Sequence["Match"]) -> None:
    """A row for each sentence. Where there is no colour, its highlights are in brackets."""
    out = console()
    plain = out.color_system is None or out.no_color
    table = Table(
        Column("Line", justify="right", style="cyan", no_wrap=True),
        Column("Score", justify="right", style="dim", no_wrap=True),
        Column("Sentence", overflow="fold"),
        box=None,
        pad_edge=False,
    )
    for match in matches:
        marked, at = Text(), 0
        for start, end in match.highlights:
            phrase = printable(match.text[start:end])
            marked.append(printable(match.text[at:start]))
            marked.append(f"[{phrase}]" if plain else phrase, "bold green underline")
            at = end
        marked.append(printable(match.text[at:]))
        table.add_row(str(match.line), f"{match.score:.2f}", marked)
    out.print(table)
