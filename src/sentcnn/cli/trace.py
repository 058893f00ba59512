from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from sentcnn.cli.groups import Group
from sentcnn.cli.options import JsonFlag
from sentcnn.cli.outputs import check_output
from sentcnn.cli.progress import reporting
from sentcnn.errors import InputError
from sentcnn.files import atomic_path
from sentcnn.training.presets import PRESETS
from sentcnn.views.terminal import print_json, tell


def _changes(
    labels: Annotated[
        int | None, Option(metavar="N", help="With --preset: how many labels.  [default: 2]")
    ] = None,
    seed: Annotated[
        int | None, Option(metavar="N", help="With --preset: seeds the weights.  [default: 0]")
    ] = None,
    vectors: Annotated[
        str | None, Option(metavar="NAME", help="With --preset: none, a hub model's id or a file.")
    ] = None,
    dimensions: Annotated[
        int | None, Option(metavar="N", help="With --preset: the size of a token's vector.")
    ] = None,
    widths: Annotated[
        str | None, Option(metavar="N,N,...", help="With --preset: the filters' widths.")
    ] = None,
    filters: Annotated[
        int | None, Option(metavar="N", help="With --preset: the filters of each width.")
    ] = None,
    padding: Annotated[
        str | None, Option(metavar="NAME", help="With --preset: valid, same or wide.")
    ] = None,
) -> dict[str, Any]:
    given = {name: value for name, value in locals().items() if value is not None}
    if widths is not None:  # the recipe refuses what is not a number
        words = widths.replace(",", " ").split()
        given["widths"] = [int(word) if word.isdecimal() else word for word in words]
    return given


def trace(
    texts: Annotated[list[str], Argument(metavar="TEXT...", help="The texts, each in quotes.")],
    model_path: Annotated[
        Path | None, Option("--model", metavar="MODEL", help="A model file.", readable=False)
    ] = None,
    preset: Annotated[
        str | None, Option(metavar="NAME", help=f"An untrained network: {', '.join(PRESETS)}.")
    ] = None,
    pool_size: Annotated[
        int | None, Option(min=1, metavar="N", help="Also show the max of each run of N windows.")
    ] = None,
    html: Annotated[
        Path | None, Option(metavar="OUT", help="Write a page with heat maps to this file.")
    ] = None,
    as_json: JsonFlag = False,
    *,
    changes: Annotated[dict[str, Any], Group(_changes)],
) -> None:
    """Show what each layer of a network does to some texts."""
    if (model_path is None) == (preset is None):
        raise InputError("Give either --model MODEL or --preset NAME, such as --preset wildml.")
    if model_path and changes:
        raise InputError(f"--{next(iter(changes))} cannot change a trained model. Leave it out.")
    check_output(html, model_path, changes.get("vectors"))
    from sentcnn.analysis.trace import trace, untrained
    from sentcnn.model import load
    from sentcnn.views.trace import show_trace, trace_page

    with reporting() as progress:
        if model_path:
            model = load(model_path)
        else:
            model = untrained(texts, str(preset), progress=progress, **changes)
    result = trace(model, texts, pool_size)
    if html:
        page = trace_page(result)
        with atomic_path(html) as path:
            path.write_text(page, encoding="utf-8")
        tell(f"Wrote {html}.")
    if as_json:
        print_json(result.as_dict())
    elif not html:
        show_trace(result)
