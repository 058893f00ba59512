"""A model behind HTTP: its routes, their guards and limits, and a playground."""

from sentcnn.errors import require_extra

require_extra("serve", "fastapi", "httptools", "orjson", "uvicorn")

from sentcnn.server.access import Access  # noqa: E402
from sentcnn.server.app import create_app  # noqa: E402
from sentcnn.server.running import listen, run, url_of  # noqa: E402

__all__ = ["Access", "create_app", "listen", "run", "url_of"]
