"""The application: its routes, and its errors as RFC 9457 problem documents."""

import json
from http import HTTPStatus

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from sightword.errors import SightwordError, describe
from sightword.library import Library
from sightword.schemas import explain
from sightword.search.querying import Searcher
from sightword_services.gateway import images, jobs, local, models, search
from sightword_services.gateway.context import Backend, Dispatcher


def create_app(library: Library, dispatcher: Dispatcher, *, in_process: bool) -> FastAPI:
    """Only an application that is `in_process` has the routes that touch this machine's paths."""
    app = FastAPI(
        title="Sightword",
        docs_url=None,  # these pages load scripts from other hosts
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.backend = Backend(library, dispatcher, Searcher(library))
    for routes in (search, images, jobs, models, *[local] * in_process):
        app.include_router(routes.router)
    for kind in (SightwordError, OSError, RequestValidationError, HTTPException):
        app.add_exception_handler(kind, _problem)
    return app


async def _problem(_: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        status, detail = 422, explain(error.errors())
    elif isinstance(error, HTTPException):
        status, detail = error.status_code, error.detail
    else:
        status, detail = error.status if isinstance(error, SightwordError) else 503, describe(error)
    problem = {"type": "about:blank", "title": HTTPStatus(status).phrase, "status": status, "detail": detail}
    return Response(json.dumps(problem), status, media_type="application/problem+json")
