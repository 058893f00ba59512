"""The table of commands, and how every command starts and ends."""

import gc
import io
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from sentcnn.cli.groups import with_groups
from sentcnn.errors import SentcnnError
from sentcnn.views.terminal import tell

# Each is the function of that name in the module of that name. `--help` imports them all, so a
# command imports the library inside its body.
COMMANDS = (
    "train",
    "predict",
    "evaluate",
    "crossval",
    "inspect",
    "explain",
    "find",
    "trace",
    "serve",
    "export",
)
_READERS = {"train", "predict", "evaluate", "crossval", "inspect", "explain"}


def main() -> None:
    """Run the command line as a process of its own."""
    signal.signal(signal.SIGTERM, _stop)
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        signal.signal(signal.SIGHUP, _stop)
    # Imports and rows make many objects and few cycles, so collecting as often as usual is waste.
    gc.set_threshold(100_000)
    for name, mode in ("stdin", "r"), ("stdout", "w"), ("stderr", "w"):
        if getattr(sys, name) is None:  # closed by whatever started this process
            setattr(sys, name, Path(os.devnull).open(mode))  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    if _READERS.intersection(sys.argv[1:2]) and not any("--teacher" in word for word in sys.argv):
        sys.meta_path.insert(0, _WithoutPandas())  # a teacher's libraries may really want it
    status = run(sys.argv[1:])
    if status:  # what could not be written must not be tried again at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    gc.freeze()  # which spares the interpreter a last search for garbage
    sys.exit(status)


def run(arguments: Sequence[str]) -> int:
    """Run one command and return its exit status. A user's mistake becomes one message."""
    names = [name for name in COMMANDS if name in arguments[:1]] or COMMANDS
    try:
        try:
            build(names)(list(arguments), prog_name="sentcnn")
        finally:
            sys.stdout.flush()
    except SystemExit as stop:
        return int(stop.code or 0)
    except BrokenPipeError:
        pass
    except SentcnnError as error:
        tell(str(error))
    except OSError as error:
        tell(f"Cannot use {error.filename or 'the output'}: {error.strerror or error}.")
    except MemoryError:
        tell("There is not enough memory for this. Try fewer rows or a smaller network.")
    return 1


def build(names: Sequence[str] = COMMANDS) -> typer.Typer:
    """The Typer application for these commands."""
    app = typer.Typer(
        add_completion=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    app.callback()(_sentcnn)
    for name in names:
        app.command(name)(with_groups(getattr(import_module(f"sentcnn.cli.{name}"), name)))
    return app


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print("sentcnn", version("sentcnn"))
        raise typer.Exit


def _sentcnn(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """A fast sentence classifier that shows which phrases decided each answer."""


class _WithoutPandas:
    """Makes importing pandas fail, as it does where pandas is not installed.

    Arrow imports it to ask whether any Python value that it is given, even a separator, is a
    Series. That has no switch, and would be a quarter of the time to the first answer.
    """

    def find_spec(self, name: str, path: object, target: object = None) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name=name)


def _stop(number: int, frame: object) -> None:
    """Unwind as Ctrl-C does, so that half-written files are removed."""
    sys.exit(128 + number)
