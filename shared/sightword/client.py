"""The API as Python calls."""

import itertools
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Self, TypeVar
from urllib.parse import quote

import httpx2
from pydantic import ValidationError

from sightword import schemas
from sightword.errors import Invalid, NotFound, Unavailable, for_status
from sightword.schemas import FINAL_STATES, Box, Job, Schema

StrPath = str | os.PathLike[str]
S = TypeVar("S", bound=Schema)


class Client:
    """Works on one collection. An image is named by its id, by 8 or more of the id's first digits, or by a path.

    Every call raises a `SightwordError` with a message for the user when it cannot be done.
    """

    def __init__(
        self,
        url: str,
        api_key: str | None = None,
        *,
        collection: str = "default",
        transport: httpx2.BaseTransport | None = None,
    ) -> None:
        if not re.fullmatch(schemas.COLLECTION_NAME, collection):
            raise Invalid("A collection's name has up to 64 letters, digits and '_', and may go on with '.' and '-'.")
        headers = {"Authorization": f"Bearer {api_key}"} if api_key else {}
        timeout = httpx2.Timeout(600, connect=10)
        self._http = httpx2.Client(
            base_url=url, headers=headers, timeout=timeout, transport=transport, trust_env=transport is None
        )
        self._collection = f"/v1/collections/{quote(collection, safe='')}"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def ingest(self, *sources: StrPath, prune: bool = False, wait: bool = True) -> Job:
        """Add files and folders of this machine, and return the finished job, or with `wait=False` the new one."""
        body = _json(schemas.IngestRequest, sources=[_absolute(source) for source in sources], prune=prune)
        job = self._call(Job, "POST", f"{self._collection}/ingest", **body)
        return self.wait(job.id) if wait else job

    def job(self, job_id: str, *, wait: float = 0) -> Job:
        """The job now, or as soon as it finishes within `wait` seconds."""
        return self._call(Job, "GET", f"/v1/jobs/{_segment(job_id)}", params={"wait": wait})

    def wait(self, job_id: str, on_progress: Callable[[Job], object] | None = None) -> Job:
        while (job := self.job(job_id, wait=0.5 if on_progress else 30)).state not in FINAL_STATES:
            if on_progress:
                on_progress(job)
        return job

    def jobs(self) -> Iterator[Job]:
        """The collection's jobs, newest first."""
        params: dict[str, str] = {}
        while True:
            page = self._call(schemas.JobPage, "GET", f"{self._collection}/jobs", params=params)
            yield from page.jobs
            if not page.cursor:
                return
            params["cursor"] = page.cursor

    def cancel(self, job_id: str) -> Job:
        return self._call(Job, "POST", f"/v1/jobs/{_segment(job_id)}/cancel")

    def retry(self, job_id: str, *, wait: bool = True) -> Job:
        job = self._call(Job, "POST", f"/v1/jobs/{_segment(job_id)}/retry")
        return self.wait(job.id) if wait else job

    def search(
        self,
        text: str | None = None,
        *,
        image: StrPath | None = None,
        box: Box | None = None,
        tags: Sequence[str] = (),
        limit: int = 20,
        cutoff: bool = True,
    ) -> list[schemas.Hit]:
        """Best first. `image` is any image file, or an image of the collection."""
        query: dict[str, Any] = {"text": text, "box": box, "tags": tags, "limit": limit, "cutoff": cutoff}
        if image is not None and Path(image).is_file():
            form = _valid(schemas.Query, **query).model_dump(exclude_none=True)
            form |= {"box": ",".join(map(str, box))} if box else {}
            with _uploads("file", [image]) as files:
                return self._call(schemas.Hits, "POST", f"{self._collection}/search/image", data=form, files=files).hits
        body = _json(schemas.SearchRequest, image_id=image and _reference(image), **query)
        return self._call(schemas.Hits, "POST", f"{self._collection}/search", **body).hits

    def show(self, image: StrPath) -> schemas.Image:
        body = _json(schemas.Selection, images=[_reference(image)])
        return self._call(schemas.Images, "POST", f"{self._collection}/lookup", **body).images[0]

    def thumbnail(self, image_id: str) -> bytes:
        """A JPEG of at most 320 pixels a side."""
        with self._stream("GET", f"{self._collection}/images/{_segment(image_id)}/thumbnail") as response:
            return response.read()

    def tag(self, *images: StrPath, add: Sequence[str] = (), remove: Sequence[str] = ()) -> list[schemas.Image]:
        """A removed word is stored as a rejection, so that no model puts it back."""
        body = _json(schemas.TagRequest, images=[_reference(image) for image in images], add=add, remove=remove)
        return self._call(schemas.Images, "POST", f"{self._collection}/tags", **body).images

    def delete(self, *images: StrPath) -> list[schemas.Deletion]:
        """Take images out of the collection, and keep them out of later scans. Their files are not touched."""
        body = _json(schemas.Selection, images=[_reference(image) for image in images])
        return self._call(schemas.Deletions, "POST", f"{self._collection}/deletions", **body).deletions

    def relocate(self, old: StrPath, new: StrPath) -> schemas.Relocation:
        body = _json(schemas.RelocateRequest, old=_absolute(old), new=_absolute(new))
        return self._call(schemas.Relocation, "POST", f"{self._collection}/relocate", **body)

    def export(self) -> Iterator[schemas.Image]:
        """Every image's record, streamed."""
        with self._stream("GET", f"{self._collection}/export") as response:
            rest = b""
            for chunk in response.iter_bytes():  # iter_lines() would also split at U+2028 within a name
                *lines, rest = (rest + chunk).split(b"\n")
                yield from (schemas.Image(**json.loads(line)) for line in lines)

    def predict(self, model: str, files: Iterable[StrPath], *, top: int | None = None) -> Iterator[schemas.Prediction]:
        """Labels for each file, in order, with nothing added to the collection. A bad file has an `error`."""
        route = f"{self._collection}/models/{_segment(model)}/predict"
        paths = (_absolute(file) for file in files)
        while some := list(itertools.islice(paths, 64)):
            unreadable: dict[StrPath, str] = {}
            with _uploads("files", some, unreadable) as uploads:
                form = {} if top is None else {"top": top}
                answers = iter(
                    self._call(schemas.Predictions, "POST", route, data=form, files=uploads).predictions
                    if uploads
                    else []
                )
            for path in some:
                if path in unreadable:
                    yield schemas.Prediction(path=path, labels=[], error=unreadable[path])
                else:
                    yield next(answers).model_copy(update={"path": path})

    def models(self) -> list[schemas.Model]:
        return self._call(schemas.Models, "GET", f"{self._collection}/models").models

    def fetch_weights(self, out: StrPath | None = None, *, force: bool = False) -> schemas.Weights:
        """Download the encoder if need be, and tune it to this CPU. `out` gets a copy for SIGHTWORD_WEIGHTS."""
        body = _json(schemas.FetchRequest, out=out and _absolute(out), force=force)
        return self._call(schemas.Weights, "POST", "/v1/weights", **body)

    def doctor(self) -> list[schemas.Check]:
        return self._call(schemas.Checks, "GET", "/v1/doctor").checks

    def _call(self, answer: type[S], method: str, route: str, **options: Any) -> S:
        with self._stream(method, route, **options) as response:
            return answer(**json.loads(response.read()))

    @contextmanager
    def _stream(self, method: str, route: str, **options: Any) -> Iterator[httpx2.Response]:
        try:
            with self._http.stream(method, route, **options) as response:
                if not response.is_success:
                    response.read()
                    is_problem = response.headers.get("content-type") == "application/problem+json"
                    detail = (
                        response.json()["detail"] if is_problem else f"{response.url} answered {response.status_code}."
                    )
                    raise for_status(response.status_code)(detail)
                yield response
        except httpx2.TransportError as error:
            raise Unavailable(f"Cannot reach the gateway at {self._http.base_url}: {error}.") from error


def _valid(schema: type[S], **fields: Any) -> S:
    try:
        return schema(**fields)
    except ValidationError as error:
        raise Invalid(schemas.explain(error.errors())) from None


def _json(schema: type[Schema], **fields: Any) -> dict[str, Any]:
    return {"content": _valid(schema, **fields).to_json(), "headers": {"content-type": "application/json"}}


def _segment(text: str) -> str:
    return quote(text, safe="", errors="replace").replace(".", "%2E")


def _absolute(path: StrPath) -> str:
    if not (text := os.fspath(path)):  # as from an unset shell variable; it must not mean the current folder
        raise Invalid("A path is empty.")
    if re.match(r"\w\w+://", text):
        raise Invalid(f"{text} is not a local path. Give a file or a folder of this machine.")
    return str(Path(os.path.expanduser(text) if not os.path.lexists(text) else text).absolute())


def _reference(image: StrPath) -> str:
    is_id = isinstance(image, str) and re.fullmatch(schemas.IMAGE_ID, image) and not os.path.lexists(image)
    return str(image) if is_id else _absolute(image)


@contextmanager
def _uploads(
    field: str, paths: Iterable[StrPath], unreadable: dict[StrPath, str] | None = None
) -> Iterator[list[tuple[str, tuple[str, Any]]]]:
    with ExitStack() as stack:
        files = []
        for path in paths:
            name = Path(path).name.encode(errors="replace").decode()
            try:
                files.append((field, (name, stack.enter_context(open(path, "rb")))))
            except OSError as error:
                if unreadable is None:
                    raise NotFound(f"Cannot read {path}: {error.strerror}.") from None
                unreadable[path] = f"cannot read the file: {error.strerror}"
        yield files
