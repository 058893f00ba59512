from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument

from sentcnn.cli.options import JsonFlag, Reading
from sentcnn.cli.progress import reporting
from sentcnn.views.terminal import print_json


def inspect(
    paths: Annotated[
        list[Path],
        Argument(metavar="DATA... | MODEL", help="Examples, or one model file.", readable=False),
    ],
    reading: Reading,
    as_json: JsonFlag = False,
) -> None:
    """Show what is in data or in a model file."""
    from sentcnn.data import read_examples
    from sentcnn.data.summary import summarise
    from sentcnn.model import is_model_file, load
    from sentcnn.views.summary import show_model, show_summary

    with reporting() as progress:
        if len(paths) == 1 and (paths[0].suffix == ".sentcnn" or is_model_file(paths[0])):
            (print_json if as_json else show_model)(load(paths[0]).describe())
            return
        summary = summarise(read_examples(paths, reading, progress))
    if as_json:
        print_json(asdict(summary))
    else:
        show_summary(summary)
