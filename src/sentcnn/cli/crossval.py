from dataclasses import replace
from typing import Annotated

from typer import Option

from sentcnn.cli.options import DataPaths, JsonFlag, Reading
from sentcnn.cli.progress import reporting
from sentcnn.cli.training_options import Training
from sentcnn.views.terminal import print_json


def crossval(
    data: DataPaths,
    *,
    folds: Annotated[int, Option(min=2, metavar="K", help="How many parts to test on.")] = 10,
    group: Annotated[
        str | None, Option(metavar="COLUMN", help="Keep rows that share this cell in one fold.")
    ] = None,
    as_json: JsonFlag = False,
    reading: Reading,
    training: Training,
) -> None:
    """Score a recipe by stratified cross-validation. Copies of a text stay in one fold."""
    from sentcnn import analysis
    from sentcnn.data import read_examples
    from sentcnn.views.evaluation import show_cross_validation

    with reporting() as progress:
        examples = read_examples(data, replace(reading, group=group), progress)
        options = training.for_labels(sorted(examples.label_counts))
        result = analysis.crossval(
            examples.texts, examples.labels, folds, examples.groups, progress=progress, **options
        )
    if as_json:
        print_json(result.as_json())
    else:
        show_cross_validation(result)
