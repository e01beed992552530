"""Errors as RFC 9457 problem documents."""

from http import HTTPStatus

from fastapi import Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from sightword.errors import Busy, Outage, SightwordError, Unauthorized, describe
from sightword.schemas import Problem, explain

EXPECTED = (SightwordError, OSError, RequestValidationError, HTTPException, ClientDisconnect)
MEDIA_TYPE = "application/problem+json"


def problem(error: Exception) -> Response:
    headers = {}
    if isinstance(error, RequestValidationError):
        status, detail = 422, explain(error.errors())
    elif isinstance(error, HTTPException):
        status, detail, headers = error.status_code, error.detail, dict(error.headers or {})
    elif isinstance(error, ClientDisconnect):
        status, detail = 400, "The request was cut off."
    elif isinstance(error, SightwordError | OSError):
        status, detail = error.status if isinstance(error, SightwordError) else 503, describe(error)
    else:
        status, detail = 500, "Something unexpected went wrong. The gateway's log has the details."
    if isinstance(error, Busy | Outage):
        headers["Retry-After"] = "30" if isinstance(error, Busy) else "5"
    if isinstance(error, Unauthorized):
        headers["WWW-Authenticate"] = "Bearer"
    document = Problem(title=HTTPStatus(status).phrase, status=status, detail=detail)
    return Response(document.to_json(), status, headers, MEDIA_TYPE)
