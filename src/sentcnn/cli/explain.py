from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from sentcnn.cli.labels import known_label
from sentcnn.cli.options import JsonFlag, ModelPath, Reading, Threads
from sentcnn.cli.progress import reporting
from sentcnn.errors import InputError
from sentcnn.views.terminal import print_json

if TYPE_CHECKING:
    from sentcnn.model import Model

_PHRASES_SHOWN, _DRIVERS_SHOWN = 5, 10


def explain(
    model_path: ModelPath,
    texts: Annotated[
        list[str] | None, Argument(metavar="TEXT...", help="The texts, each in quotes.")
    ] = None,
    *,
    label_name: Annotated[
        str | None, Option("--for", metavar="LABEL", help="Explain this label, not the top one.")
    ] = None,
    versus_name: Annotated[
        str | None, Option("--versus", metavar="LABEL", help="Explain the lead over this label.")
    ] = None,
    data: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="List the phrases that most drive each label in this file."),
    ] = None,
    top: Annotated[
        int | None,
        Option(
            min=1,
            metavar="N",
            help=f"Phrases to show. [default: {_PHRASES_SHOWN}; all with --json; "
            f"{_DRIVERS_SHOWN} with --data]",
        ),
    ] = None,
    as_json: JsonFlag = False,
    reading: Reading,
    threads: Threads = None,
) -> None:
    """Show the phrases for and against each text's label."""
    if bool(texts) == bool(data):
        raise InputError(
            'Give texts or --data FILE, as in: sentcnn explain MODEL "Where is my parcel?"'
        )
    from sentcnn.model import load

    with reporting() as progress:
        model = load(model_path, threads=threads)
        label, versus = (
            None if name is None else known_label(name, model.labels, flag)
            for name, flag in ((label_name, "--for"), (versus_name, "--versus"))
        )
        if label is not None and label == versus:
            raise InputError(f'--for and --versus both name "{label}". Give two labels.')
        if not data:
            return _explain_texts(model, texts or [], label, versus, top, as_json)
        from sentcnn.analysis.drivers import drivers
        from sentcnn.data import read_texts
        from sentcnn.views.explanations import show_drivers

        rows = read_texts(data, reading.for_model(model.info), progress)
        found = drivers(model, rows, label, versus, top or _DRIVERS_SHOWN, progress)
    return print_json(list(map(asdict, found))) if as_json else show_drivers(found)


def _explain_texts(
    model: "Model", texts: list[str], label: Any, versus: Any, top: int | None, as_json: bool
) -> None:
    from sentcnn.views.explanations import show_explanation
    from sentcnn.views.highlights import readable, strongest

    results, shown = [], 0
    for text, given, row in zip(
        texts, model.predict(texts), model.predict_proba(texts), strict=True
    ):
        chances = dict(zip(model.labels, row.tolist(), strict=True))
        (first,) = model.explain([text], label, versus)
        if first.label == versus:  # its lead over itself is nothing, so take the runner-up's
            rivals = [name for name in chances if name != versus] or [versus]
            (first,) = model.explain([text], max(rivals, key=chances.__getitem__), versus)
        if as_json:
            fields = asdict(first if top is None else strongest(first, top))
            results.append(fields | {"confidence": chances[first.label], "predicted": given})
            continue
        answers = given if model.multi_label else [given] * (given is not None)
        others = [name for name in answers if label is None and name not in (first.label, versus)]
        for one in first, *model.explain([text] * len(others), others, versus):
            print(end="\n" * (shown > 0))
            brief = readable(text, one, top or _PHRASES_SHOWN)
            show_explanation(text, brief, chances, versus, answers)
            shown += 1
    if as_json:
        print_json(results)
