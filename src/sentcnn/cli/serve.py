from typing import Annotated

from typer import Option

from sentcnn.cli.options import MinConfidence, ModelPath, Threads
from sentcnn.cli.progress import reporting


def serve(
    model_path: ModelPath,
    *,
    host: Annotated[
        str,
        Option(
            metavar="ADDRESS",
            help="Where to listen. Beyond this machine, put an API key in SENTCNN_API_KEY.",
        ),
    ] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, metavar="N", help="0 is any free port.")] = 8000,
    no_api_key: Annotated[
        bool, Option("--no-api-key", help="Answer anyone who can reach the address.")
    ] = False,
    thresholds: MinConfidence,
    threads: Threads = None,
) -> None:
    """Answer requests over HTTP, with a playground for the browser."""
    from sentcnn import server
    from sentcnn.model import load

    access = server.Access.from_environment(anyone=no_api_key)
    with server.listen(host, port, access) as listener:
        with reporting() as progress:
            model = load(model_path, threads=threads)
            app = server.create_app(model, thresholds.for_labels(model.labels), access)
            who = (
                "anyone"
                if access.anyone
                else "those with the key"
                if access.key
                else "this machine"
            )
            progress.note(
                f"Serving {model_path} to {who} at {server.url_of(listener)} (Ctrl-C ends)."
            )
        server.run(app, listener)
