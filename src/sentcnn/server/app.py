"""The routes."""

from collections.abc import Callable
from importlib.metadata import version
from typing import Any, TypeVar

from anyio import CapacityLimiter, to_thread
from fastapi import FastAPI, Request, Response
from fastapi.responses import HTMLResponse, JSONResponse
from starlette.exceptions import HTTPException

from sentcnn.errors import SentcnnError
from sentcnn.model import MinConfidence, Model
from sentcnn.server import pages, schemas
from sentcnn.server.access import Access
from sentcnn.server.answers import Answerer
from sentcnn.server.gate import BODY, Gate
from sentcnn.server.schemas import ExplainQuery, PredictQuery, Query, TraceQuery

Q = TypeVar("Q", bound=Query)

# Up to about a millisecond of work is done on the event loop, as a thread would cost more than it.
_QUICK_BYTES = 2**16
_QUICK_VALUES = 1024
_QUICK_BYTES_TO_EXPLAIN = 2048
_WORKERS = 4  # larger requests at work at once; more would only share the GIL and add memory

_QUERIES: dict[str, type[Query]] = {
    "/predict": PredictQuery,
    "/explain": ExplainQuery,
    "/trace": TraceQuery,
}
_Responses = dict[int | str, dict[str, Any]]
_REFUSALS: _Responses = {"4XX": {"model": schemas.Refusal, "description": "A refusal."}}


def create_app(
    model: Model, min_confidence: MinConfidence = 0.0, access: Access | None = None
) -> FastAPI:
    """The ASGI application. By default it takes its key, if any, from SENTCNN_API_KEY."""
    access = access or Access.from_environment()
    app = FastAPI(
        title="sentcnn",
        summary="A sentence classifier that shows which phrases decided each answer.",
        version=version("sentcnn"),
        docs_url=None,  # both of FastAPI's pages load their scripts from other sites
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        exception_handlers={SentcnnError: _unusable, 404: _lost, 405: _lost},
    )
    _add_answers(app, Answerer(model, min_confidence))
    _add_facts(app, model)
    pages.add_playground(app)
    public = {*pages.PLAYGROUND, "/health", "/openapi.json"}
    _complete_openapi(app.openapi(), public, access)
    app.add_middleware(
        Gate,
        access=access,
        public=public,
        limits={path: query.limit for path, query in _QUERIES.items()},
        other_strings=len(model.labels) + 8,  # the names of thresholds and of fields
    )
    return app


def _add_answers(app: FastAPI, answerer: Answerer) -> None:
    """These routes take a raw body and give raw bytes.

    FastAPI would parse and encode on the event loop however large the body, and its errors would
    quote the texts.
    """
    workers = CapacityLimiter(_WORKERS)

    async def aside(answer: Callable[[Q], bytes], kind: type[Q], body: bytearray) -> bytes:
        return await to_thread.run_sync(lambda: answer(kind.parse(body)), limiter=workers)

    @app.post("/predict", response_model=schemas.Predictions, responses=_REFUSALS)
    async def predict(request: Request) -> Response:
        """Each text's label and confidence."""
        body = request.scope[BODY]
        if len(body) <= _QUICK_BYTES:
            query = PredictQuery.parse(body)
            if len(query.texts) * answerer.values(query) <= _QUICK_VALUES:
                return _json(answerer.predict(query))
        return _json(await aside(answerer.predict, PredictQuery, body))

    @app.post("/explain", response_model=schemas.Explanations, responses=_REFUSALS)
    async def explain(request: Request) -> Response:
        """The phrases for and against each text's label, from most in favour to most against."""
        body = request.scope[BODY]
        if len(body) <= _QUICK_BYTES_TO_EXPLAIN:
            return _json(answerer.explain(ExplainQuery.parse(body)))
        return _json(await aside(answerer.explain, ExplainQuery, body))

    page: _Responses = {200: {"content": {"text/html": {"schema": {"type": "string"}}}}}

    @app.post("/trace", response_class=Response, responses=page | _REFUSALS)
    async def trace(request: Request) -> Response:
        """A page that follows the texts through each layer of the network."""
        content = await aside(answerer.trace, TraceQuery, request.scope[BODY])
        return HTMLResponse(content, headers=pages.headers())


def _add_facts(app: FastAPI, model: Model) -> None:
    @app.get("/model", responses=_REFUSALS)
    async def labels() -> schemas.Labels:
        """The model's labels, in the order of `probabilities`."""
        return schemas.Labels(labels=model.labels, multi_label=model.multi_label)

    @app.head("/health", include_in_schema=False)
    @app.get("/health", responses=_REFUSALS)
    async def health() -> schemas.Health:
        """Answers once the model is ready. It needs no key."""
        return schemas.Health(status="ok")


def _complete_openapi(document: dict[str, Any], public: set[str], access: Access) -> None:
    """Add what the gate does, which FastAPI cannot see."""
    for path, query in _QUERIES.items():
        document["paths"][path]["post"]["requestBody"] = query.request_body()
    if access.key is not None:
        document["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        for path in document["paths"].keys() - public:
            for operation in document["paths"][path].values():
                operation["security"] = [{"key": []}]


def _json(content: bytes) -> Response:
    return Response(content, media_type="application/json")


async def _unusable(request: Request, error: SentcnnError) -> Response:
    return JSONResponse({"detail": str(error)}, 422)


async def _lost(request: Request, error: HTTPException) -> Response:
    routes = f"POST {', '.join(_QUERIES)}; GET /, /model, /health, /openapi.json"
    detail = f"{error.detail}. The routes are {routes}."
    return JSONResponse({"detail": detail}, error.status_code, error.headers)
