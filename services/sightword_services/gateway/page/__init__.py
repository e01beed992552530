"""The web page's files. They hold no data, so they need no key; the page gets all else from the public API."""

import functools
import hashlib
from importlib import resources
from typing import NamedTuple

from fastapi import APIRouter, Request, Response
from starlette.exceptions import HTTPException

# Not from `mimetypes`, which trusts the machine's own table: a browser refuses a module of the wrong type.
_MEDIA_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",  # so that an upgrade never mixes old modules with new
}

router = APIRouter(include_in_schema=False)


class File(NamedTuple):
    content: bytes
    media_type: str
    etag: str


@functools.cache
def files() -> dict[str, File]:
    """By their paths in a request. No such path is ever joined to a folder."""
    found = {}
    for each in (resources.files(__name__) / "static").iterdir():
        if media_type := _MEDIA_TYPES.get(each.name.rpartition(".")[2]):
            content = each.read_bytes()
            path = "/" if each.name == "index.html" else f"/page/{each.name}"
            found[path] = File(content, media_type, f'"{hashlib.sha256(content).hexdigest()[:16]}"')
    return found


@router.api_route("/", methods=["GET", "HEAD"])
@router.get("/page/{name}")
async def get_file(request: Request) -> Response:
    if not (file := files().get(request.scope["path"])):
        raise HTTPException(404)
    headers = _HEADERS | {"ETag": file.etag}
    if file.etag in request.headers.get("if-none-match", ""):
        return Response(None, 304, headers)
    return Response(file.content, 200, headers, file.media_type)
