import subprocess
import sys

import pytest

from sentcnn.cli.app import COMMANDS
from sentcnn.cli.progress import reporting
from sentcnn.native import compile_listeners


def test_help_lists_every_command_and_imports_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "sentcnn", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert all(f"  {name} " in done.stdout for name in COMMANDS)
    assert not imported & {"numpy", "numba", "pyarrow", "rich", "sklearn", "chardet"}


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help(cli, name):
    outcome = cli(name, "--help")
    assert outcome.status == 0
    assert outcome.out.startswith(f"Usage: sentcnn {name}")


def test_a_mistake_is_one_safe_line_on_standard_error(cli):
    outcome = cli("inspect", "\x1b[2Jmissing.csv")
    assert (outcome.status, outcome.out) == (1, "")
    assert outcome.err == "Cannot read \\x1b[2Jmissing.csv: No such file or directory.\n"


def test_a_mistyped_command_gets_a_suggestion(cli):
    outcome = cli("predcit")
    assert outcome.status == 2
    assert "'predict'" in outcome.err


@pytest.mark.parametrize("terminal", [False, True])
def test_bars_appear_only_on_a_terminal_and_notes_everywhere(capsys, monkeypatch, terminal):
    monkeypatch.setattr("sys.stderr.isatty", lambda: terminal)
    monkeypatch.setenv("TERM", "xterm")
    with reporting() as progress:
        progress.update("Training [b]", 1, 2)
        compile_listeners[-1]()
    out, err = capsys.readouterr()
    assert (out, "Training [b]" in err) == ("", terminal)
    assert "Only the first run" in err
