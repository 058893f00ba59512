"""What a command says on standard error while it works."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from sentcnn.native import compile_listeners, on_compile
from sentcnn.progress import Progress
from sentcnn.views.terminal import printable, tell

if TYPE_CHECKING:
    import rich.progress


class TerminalProgress(Progress):
    """Notes as lines, and on a terminal a bar for the stage in hand."""

    def __init__(self, bars: bool = True) -> None:
        self._wanted = bars and sys.stderr.isatty()
        self._bar: rich.progress.Progress | None = None
        self._stage = ""

    def update(self, stage: str, done: float, total: float | None) -> None:
        finished = total is not None and done >= total
        if finished or stage != self._stage:
            self.close()
        if self._wanted and not finished:
            if self._bar is None:
                self._bar, self._stage = _start_bar(stage, total), stage
            self._bar.update(self._bar.task_ids[0], completed=done, total=total)

    def note(self, message: str) -> None:
        if self._bar is None:
            tell(message)
        else:
            self._bar.console.out(printable(message, lines=True), highlight=False)

    def close(self) -> None:
        """Take the bar off the screen."""
        if self._bar is not None:
            self._bar.stop()
            self._bar = None


@contextmanager
def reporting(bars: bool = True) -> Iterator[Progress]:
    """The progress for one command. It also says why the first run ever is slow."""
    progress = TerminalProgress(bars)
    on_compile(lambda: progress.note("Compiling for this processor. Only the first run does this."))
    try:
        yield progress
    finally:
        compile_listeners.clear()
        progress.close()


def _start_bar(stage: str, total: float | None) -> "rich.progress.Progress":
    from rich import progress
    from rich.console import Console

    bar = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(compact=True),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    bar.add_task(printable(stage), total=total)
    bar.start()
    return bar
