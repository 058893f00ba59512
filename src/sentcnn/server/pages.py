"""The playground's files, and what a browser may do with them."""

import base64
import hashlib
from functools import cache
from importlib.resources import files

from fastapi import FastAPI, Response

from sentcnn.views.pages import render

PLAYGROUND = {
    "/": ("index.html", "text/html"),
    "/playground.css": ("playground.css", "text/css"),
    "/playground.js": ("playground.js", "text/javascript"),
}


def add_playground(app: FastAPI) -> None:
    for path, (name, media_type) in PLAYGROUND.items():
        _add_file(app, path, name, media_type)


@cache
def headers() -> dict[str, str]:
    """No outside assets, and no script but the playground's and that of the trace it embeds."""
    trace = base64.b64encode(hashlib.sha256(render("trace.js").encode()).digest()).decode()
    return {
        "Content-Security-Policy": f"default-src 'none'; script-src 'self' 'sha256-{trace}'; "
        "connect-src 'self'; style-src 'self' 'unsafe-inline'; img-src data:; base-uri 'none'; "
        "form-action 'none'; frame-ancestors 'none'",
        "X-Content-Type-Options": "nosniff",
        "Cache-Control": "no-cache",
    }


def _add_file(app: FastAPI, path: str, name: str, media_type: str) -> None:
    content = files("sentcnn.server").joinpath("playground", name).read_bytes()

    @app.api_route(path, methods=["GET", "HEAD"], include_in_schema=False)
    async def file() -> Response:
        return Response(content, headers=headers(), media_type=media_type)
