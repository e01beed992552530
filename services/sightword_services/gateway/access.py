"""Who may do what, and how much they may send. Both are settled before any of a request's body is read."""

import logging
import re
import secrets
from dataclasses import dataclass

from fastapi.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sightword import schemas
from sightword.catalog import keys
from sightword.errors import Forbidden, SightwordError, Unauthorized, Unavailable
from sightword.library import Library
from sightword_services.gateway import page
from sightword_services.gateway.problems import problem

OPEN_PATHS = ("/healthz", "/readyz", "/metrics", "/openapi.json")
MOST_JSON_BYTES = 16 * 2**20
MOST_EXAMPLE_BYTES = 128 * 2**20
_TAKES_EXAMPLES = re.compile(r"/v1/collections/[^/]+/models(/[^/]+/evaluate)?")
_RANKS = ("read", "write", "admin")
_TAKES_FILES = re.compile(
    r"/v1/(collections/[^/]+/(images|refs/.*|search/image|models/[^/]+/predict)|jobs/[^/]+/files)"
)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Caller:
    scope: schemas.Scope = "admin"
    collections: list[str] | None = None

    def opens(self, collection: str) -> bool:
        return self.collections is None or collection in self.collections

    def require(self, scope: schemas.Scope, collection: str | None) -> None:
        """With no collection, the matter concerns them all."""
        if _RANKS.index(self.scope) < _RANKS.index(scope):
            raise Forbidden(f"This needs a key with the scope `{scope}`, and this key has `{self.scope}`.")
        if not (self.opens(collection) if collection else self.collections is None):
            raise Forbidden(f"This key opens only: {', '.join(self.collections or [])}.")


def is_open(path: str) -> bool:
    return path in OPEN_PATHS or path in page.files()


class Gate:
    def __init__(self, app: ASGIApp, library: Library, in_process: bool, link_key: str | None) -> None:
        self._app = app
        self._library = library
        self._in_process = in_process
        self._link_key = link_key

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or is_open(scope["path"]):
            return await self._app(scope, receive, send)
        if self._in_process:  # whoever can open the catalog needs no key
            scope["caller"] = Caller()
            return await self._app(scope, receive, send)

        headers = Headers(scope=scope)
        takes_files = _TAKES_FILES.fullmatch(scope["path"])
        most_json = MOST_EXAMPLE_BYTES if _TAKES_EXAMPLES.fullmatch(scope["path"]) else MOST_JSON_BYTES
        left = most = self._library.settings.max_request_bytes if takes_files else most_json
        too_large = HTTPException(413, f"The request is over the limit of {most:,} bytes. Send it in parts.")
        try:
            scope["caller"] = await run_in_threadpool(self._identify, headers.get("authorization", ""))
            if int(headers.get("content-length", 0)) > most:
                raise too_large
        except (SightwordError, HTTPException) as error:
            return await problem(error)(scope, receive, send)

        async def counting() -> Message:
            nonlocal left
            message = await receive()
            if (left := left - len(message.get("body", b""))) < 0:
                raise too_large
            return message

        return await self._app(scope, counting, send)

    def _identify(self, authorization: str) -> Caller:
        scheme, _, secret = authorization.partition(" ")
        if scheme.lower() != "bearer":
            raise Unauthorized(
                "Send a key, as `Authorization: Bearer KEY`. The commands take it from SIGHTWORD_API_KEY."
            )
        if self._link_key and secrets.compare_digest(secret.strip().encode(), self._link_key.encode()):
            return Caller("write")  # so it cannot make a key that outlives it
        try:
            with self._library.catalog.read() as db:
                key = keys.find(db, secret.strip())
        except Unavailable as error:  # its message has addresses, which are not for a caller still unknown
            log.warning("%s", error)
            raise type(error)("The catalog cannot be read just now. The gateway's log has the details.") from error
        if key is None:
            raise Unauthorized("The key is unknown or revoked. `sightword keys create` makes one.")
        return Caller(key.scope, key.collections)
