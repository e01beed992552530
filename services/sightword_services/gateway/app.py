"""The application, and its OpenAPI schema."""

import functools
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.openapi.utils import get_openapi

from sightword import schemas
from sightword.library import Library
from sightword.search.querying import Searcher
from sightword_services.gateway import administration, images, ingestion, jobs, models, page, problems, search, teaching
from sightword_services.gateway.access import OPEN_PATHS, Gate
from sightword_services.gateway.context import Backend, Dispatcher


def create_app(library: Library, dispatcher: Dispatcher, *, in_process: bool, link_key: str | None = None) -> FastAPI:
    """A caller `in_process` needs no key, and is the only one who may have this machine's paths read.

    `link_key` is one more key, with the scope `write`, that this application alone knows.
    """
    app = FastAPI(
        docs_url=None,  # these pages load scripts from other hosts
        redoc_url=None,
        redirect_slashes=False,
        form_limits={"max_files": 64},  # for searches and predictions; uploads have a parser of their own
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.backend = Backend(library, dispatcher, Searcher(library), in_process)
    for routes in (search, jobs, ingestion, images, models, teaching, administration, page):
        app.include_router(routes.router)
    for kind in (*problems.EXPECTED, Exception):
        app.add_exception_handler(kind, _problem)
    app.add_middleware(Gate, library, in_process, link_key)
    app.openapi = functools.cache(lambda: _schema(app))  # type: ignore[method-assign]
    return app


async def _problem(_: Request, error: Exception) -> Response:
    return problems.problem(error)


def _schema(app: FastAPI) -> dict[str, Any]:
    schema = get_openapi(title="Sightword", version=version("sightword"), routes=app.routes)
    components = schema["components"]
    components["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    components["schemas"]["Problem"] = schemas.Problem.model_json_schema()
    for unused in ("HTTPValidationError", "ValidationError"):
        components["schemas"].pop(unused, None)
    problem = {
        "description": "A problem",
        "content": {problems.MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}},
    }
    for path, operations in schema["paths"].items():
        for operation in operations.values():
            operation["responses"].pop("422", None)
            operation["responses"] |= {"4XX": problem, "503": problem}
            operation["security"] = [] if path in OPEN_PATHS else [{"key": []}]
    return schema
