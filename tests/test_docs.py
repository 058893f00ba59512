"""Every `python` and `console` block of a page runs, in order, in a folder with the example."""

import io
import re
import shlex
import shutil
from pathlib import Path

import pytest

from sentcnn.cli.app import run

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(python|console)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def run_command(line, monkeypatch):
    """Run `sentcnn ...` or `echo TEXT | sentcnn ...` in this process."""
    words, typed = shlex.split(line, comments=True), ""
    if words[0] == "echo":
        typed, words = words[1] + "\n", words[3:]
    monkeypatch.setattr(
        "sys.stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(typed.encode())))
    )
    assert words[0] == "sentcnn", line
    assert run(words[1:]) == 0, line


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))], ids=lambda p: p.name
)
def test_the_examples_run(page, support_model, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples" / "support", tmp_path, dirs_exist_ok=True)
    support_model.save(tmp_path / "support.sentcnn")
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, block in BLOCK.findall(page.read_text("utf-8")):
        if language == "python":
            exec(compile(block, page.name, "exec"), names)
        else:
            for line in re.findall(r"^\$ (.*)", block.replace("\\\n", " "), re.MULTILINE):
                run_command(line, monkeypatch)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
