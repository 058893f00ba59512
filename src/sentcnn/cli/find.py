from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sentcnn.cli.labels import known_label
from sentcnn.cli.options import JsonFlag, Threads
from sentcnn.cli.progress import reporting
from sentcnn.errors import DataError, InputError
from sentcnn.views.terminal import print_json

_MARKDOWN = {".md", ".markdown", ".mdx", ".qmd", ".rmd"}


def find(
    document: Annotated[
        Path,
        Argument(
            metavar="DOCUMENT", help="A text or Markdown file; - is standard input.", readable=False
        ),
    ],
    like: Annotated[
        list[str] | None,
        Option(metavar="TEXT", help="A phrase or an example sentence. Repeat for several."),
    ] = None,
    model_path: Annotated[
        Path | None,
        Option("--model", metavar="MODEL", help="Rank by this model instead.", readable=False),
    ] = None,
    label_name: Annotated[
        str | None, Option("--label", metavar="LABEL", help="The model's label to rank by.")
    ] = None,
    top: Annotated[int, Option(min=1, metavar="N", help="Sentences to show.")] = 10,
    fragments: Annotated[
        bool, Option("--all", help="Rank headings, notes, captions and table rows too.")
    ] = False,
    markdown: Annotated[
        bool | None,
        Option("--markdown/--plain", help="How to read the file. [default: by its name]"),
    ] = None,
    vectors: Annotated[
        str, Option(metavar="SOURCE", help="For --like: auto, none, a hub model's id or a file.")
    ] = "auto",
    encoding: Annotated[
        str | None, Option(metavar="NAME", help="The file's encoding, as utf-8 or cp1252.")
    ] = None,
    as_json: JsonFlag = False,
    threads: Threads = None,
) -> None:
    """Find the sentences about one subject in a long document."""
    if bool(like) == (model_path is not None) or (model_path is None) != (label_name is None):
        raise InputError('Give either --like "a phrase", or both --model MODEL and --label LABEL.')
    from threadpoolctl import threadpool_limits

    from sentcnn.analysis.find import find as find_sentences
    from sentcnn.data import read_document
    from sentcnn.views.find import show_matches

    with reporting() as progress, threadpool_limits(threads, "blas"):
        text = read_document(document, encoding, progress)
        model = label = None
        if model_path is not None and label_name is not None:
            from sentcnn.model import load

            model = load(model_path, threads=threads)
            label = known_label(label_name, model.labels, "--label")
        if markdown is None:
            markdown = not _MARKDOWN.isdisjoint(map(str.lower, document.suffixes))
        matches = find_sentences(
            text,
            like or (),
            model=model,
            label=label,
            top=top,
            markdown=markdown,
            fragments=fragments,
            vectors=vectors,
            progress=progress,
        )
    if not matches:
        name = "Standard input" if str(document) == "-" else document
        known = " with a token that the model knows" if model and text.strip() else ""
        raise DataError(f"{name} has no sentence{known}. Check that it is the right document.")
    return print_json(list(map(asdict, matches))) if as_json else show_matches(matches)
