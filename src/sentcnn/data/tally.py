"""A count of rows that need a user's attention, and where the first of them are."""

from collections.abc import Sequence
from dataclasses import dataclass

from sentcnn.data.table import Table

SPILLED = "cells beyond the named columns"
_SHOWN = 5


@dataclass(frozen=True)
class Tally:
    count: int = 0
    first: tuple[tuple[str, int], ...] = ()  # such as ("tickets.csv, line", 7)

    def plus(self, table: Table, lines: Sequence[int]) -> "Tally":
        room = _SHOWN - len(self.first)
        places = ((f"{table.name}, {table.unit}", int(line)) for line in lines[:room])
        return Tally(self.count + len(lines), (*self.first, *places))

    def describe(self, kind: str) -> str:
        """Such as "2 rows with no text (tickets.csv, lines 7, 9)"."""
        places: dict[str, list[str]] = {}
        for place, line in self.first:
            places.setdefault(place, []).append(str(line))
        where = "; ".join(
            f"{place}{'s' * (len(lines) > 1)} {', '.join(lines)}" for place, lines in places.items()
        )
        more = ", ..." if self.count > len(self.first) else ""
        return f"{self.count:,} {'row' if self.count == 1 else 'rows'} with {kind} ({where}{more})"
