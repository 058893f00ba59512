from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sentcnn.cli.options import ModelPath, Reading, Threads
from sentcnn.cli.progress import reporting


def export(
    model_path: ModelPath,
    folder: Annotated[Path, Argument(metavar="DIR", help="The folder to write.", readable=False)],
    *,
    check: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="Also check the export on these texts.", readable=False),
    ] = None,
    reading: Reading,
    threads: Threads = None,
) -> None:
    """Write a model as ONNX, to run without sentcnn."""
    from sentcnn.data import read_texts
    from sentcnn.export import export_onnx
    from sentcnn.model import load

    with reporting() as progress:
        model = load(model_path, threads=threads)
        texts = read_texts(check, reading.for_model(model.info), progress) if check else []
        agreement = export_onnx(model, folder, texts)
        progress.note(
            f"Wrote {folder}. On {agreement.texts:,} texts it gives the model's tokens, and its "
            f"probabilities to within {agreement.largest_difference:.2g}."
        )
