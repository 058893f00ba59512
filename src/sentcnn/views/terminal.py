"""Writing to a terminal, so that users' text stays text."""

import json
import re
import sys
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rich.console import Console

# Control characters, the marks that reorder a line, and lone surrogates.
_UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: object, *, lines: bool = False) -> str:
    """Spell out each character that could drive a terminal. `lines` keeps line feeds and tabs."""
    kept = "\n\t" if lines else ""
    return _UNSAFE.sub(
        lambda found: found[0] if found[0] in kept else ascii(found[0])[1:-1], str(text)
    )


def console() -> "Console":
    """A console on standard output that reads no markup or emoji codes in the strings it is given.

    Pass users' text through `printable`, and style with `rich.text.Text` or a column's style.
    """
    from rich.console import Console

    width = None if sys.stdout.isatty() else 200  # nothing is cut short in a file or a pipe
    return Console(markup=False, emoji=False, highlight=False, width=width)


def tell(message: str) -> None:
    """Print a note or an error on standard error."""
    print(printable(message, lines=True), file=sys.stderr, flush=True)


def write_bytes(data: memoryview) -> None:
    """Send UTF-8 to standard output at once: unchanged to a pipe or file, printable to a screen."""
    if sys.stdout.isatty():
        sys.stdout.write(printable(bytes(data).decode(), lines=True))
    else:
        while data:  # an unbuffered stream may take only a part
            data = data[sys.stdout.buffer.write(data) :]
    sys.stdout.flush()


def print_json(value: Any) -> None:
    """Print a result as JSON. It is ASCII, and so safe on any terminal and in any locale."""
    print(json.dumps(value, indent=2))
