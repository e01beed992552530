"""The client's calls."""

import io
import itertools
import os
import re
import secrets
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote

import httpx2

from sightword import schemas
from sightword.client import moving
from sightword.client.uploading import Uploader, known_names
from sightword.client.wire import S, StrPath, Wire, absolute, body, file_name, segment, valid
from sightword.errors import Invalid, NotFound
from sightword.images.folders import canonical
from sightword.naming import is_bucket, this_host
from sightword.schemas import FINAL_STATES, Box, Job

OnProgress = Callable[[Job], object]


class Client:
    """Works on one collection. An image is named by a ref, a path, its id, or 8 or more of the id's first digits.

    Every call raises a `SightwordError` with a message for the user when it cannot be done. Ingesting and waiting
    ride out an outage of up to `patience` seconds.
    """

    def __init__(
        self,
        url: str,
        api_key: str | None = None,
        *,
        collection: str = "default",
        patience: float = 300,
        transport: httpx2.BaseTransport | None = None,
        shares_files: bool = False,
    ) -> None:
        """With `shares_files`, the workers read this machine's files where they lie, and nothing is uploaded."""
        if not re.fullmatch(schemas.COLLECTION_NAME, collection):
            raise Invalid("A collection's name has up to 64 letters, digits and '_', and may go on with '.' and '-'.")
        if not re.match("https?://", url):
            raise Invalid(f"The gateway's address {url!r} must start with http:// or https://.")
        if api_key and not (api_key.strip().isascii() and api_key.strip().isprintable()):
            raise Invalid("An API key has only ASCII letters, digits and signs. Check SIGHTWORD_API_KEY.")
        http = httpx2.Client(
            base_url=url,
            headers={"Authorization": f"Bearer {api_key.strip()}"} if api_key else {},
            timeout=httpx2.Timeout(600, connect=10),
            transport=transport,
            trust_env=transport is None,
        )
        self._wire = Wire(http, patience if transport is None else 0)
        self._collection = f"/v1/collections/{quote(collection, safe='')}"
        self._host = None if shares_files else this_host()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._wire.http.close()

    def ingest(
        self,
        *sources: StrPath,
        prune: bool = False,
        copy: bool = False,
        wait: bool = True,
        on_progress: OnProgress | None = None,
    ) -> Job:
        """Add files, folders, archives and s3:// sources. With `wait=False`, return once all is handed over."""
        places = [str(source) if is_bucket(str(source)) else canonical(absolute(source)) for source in sources]
        mine = [place for place in places if not is_bucket(place)] if self._host else []
        if absent := [place for place in mine if not os.path.exists(place)]:
            raise NotFound(f"Cannot read {absent[0]}. Mount its drive or, if it has moved, run `sightword relocate`.")
        known = {n.path: n for place in mine for n in known_names(self._wire, self._collection, self._host, place)}
        fields = {"sources": places, "prune": prune, "copy": copy, "host": self._host if mine else None}
        request = body(schemas.IngestRequest, _once(), **fields)
        job = self._wire.insist(Job, "POST", f"{self._collection}/ingest", **request)
        if on_progress:
            on_progress(job)
        if mine:
            Uploader(self._wire, job.id, known, lambda: on_progress and on_progress(self.job(job.id))).send(mine)
        return self.wait(job.id, on_progress) if wait else job

    def upload(
        self,
        files: Sequence[StrPath | tuple[str, bytes]],
        refs: Sequence[str] = (),
        *,
        idempotency_key: str | None = None,
        wait: bool = True,
    ) -> Job:
        """Send images or archives in one request, as paths or as (name, bytes), with a ref for each if you like."""
        with ExitStack() as stack:
            parts = [("files", _part(file, stack)) for file in files]
            options = {"data": {"refs": list(refs)}, "files": parts, "headers": _once(idempotency_key)}
            job = self._wire.insist(Job, "POST", f"{self._collection}/images", **options)
        return self.wait(job.id) if wait else job

    def job(self, job_id: str, *, wait: float = 0) -> Job:
        """The job now, or as soon as it finishes within `wait` seconds."""
        return self._wire.insist(Job, "GET", f"/v1/jobs/{segment(job_id)}", params={"wait": wait})

    def wait(self, job_id: str, on_progress: OnProgress | None = None) -> Job:
        while (job := self.job(job_id, wait=0.5 if on_progress else 30)).state not in FINAL_STATES:
            if on_progress:
                on_progress(job)
        return job

    def jobs(self) -> Iterator[Job]:
        """The collection's jobs, newest first."""
        return (job for page in self._pages(schemas.JobPage, f"{self._collection}/jobs") for job in page.jobs)

    def job_files(self, job_id: str, *, outcome: str | None = None) -> Iterator[schemas.FileOutcome]:
        """What became of each file. A folder's unchanged files are only counted."""
        params = {"outcome": outcome} if outcome else {}
        pages = self._pages(schemas.FilePage, f"/v1/jobs/{segment(job_id)}/files", limit=1000, **params)
        return (file for page in pages for file in page.files)

    def cancel(self, job_id: str) -> Job:
        return self._wire.call(Job, "POST", f"/v1/jobs/{segment(job_id)}/cancel")

    def retry(self, job_id: str, *, wait: bool = True, on_progress: OnProgress | None = None) -> Job:
        job = self._wire.call(Job, "POST", f"/v1/jobs/{segment(job_id)}/retry", repeatable=False)
        if on_progress:
            on_progress(job)
        return self.wait(job.id, on_progress) if wait else job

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
        if image is None or not os.path.isfile(image):
            request = body(schemas.SearchRequest, image_id=None if image is None else _spellings(image), **query)
            return self._wire.call(schemas.Hits, "POST", f"{self._collection}/search", **request).hits
        form = valid(schemas.Query, **query).model_dump(exclude_none=True)
        form |= {"box": ",".join(map(str, box))} if box else {}
        with ExitStack() as stack:
            options = {"data": form, "files": {"file": _part(image, stack)}}
            return self._wire.call(schemas.Hits, "POST", f"{self._collection}/search/image", **options).hits

    def show(self, image: StrPath) -> schemas.Image:
        request = body(schemas.Selection, images=[_spellings(image)])
        return self._wire.call(schemas.Images, "POST", f"{self._collection}/lookup", **request).images[0]

    def thumbnail(self, image_id: str) -> bytes:
        """A JPEG of at most 320 pixels a side."""
        return self._bytes(f"{self._collection}/images/{segment(image_id)}/thumbnail")

    def original(self, image_id: str) -> bytes:
        return self._bytes(f"{self._collection}/images/{segment(image_id)}/original")

    def tag(self, *images: StrPath, add: Sequence[str] = (), remove: Sequence[str] = ()) -> list[schemas.Image]:
        """A removed word is stored as a rejection, so that no model puts it back."""
        request = body(schemas.TagRequest, images=list(map(_spellings, images)), add=add, remove=remove)
        return self._wire.call(schemas.Images, "POST", f"{self._collection}/tags", **request).images

    def import_tags(
        self, table: StrPath, *, encoding: str | None = None, separator: str | None = None
    ) -> schemas.Imported:
        """Add people's tags from a table of `path,tags`. An ambiguous table changes nothing."""
        from sightword.client import exchange
        from sightword.datasets import labels

        if separator is not None and (len(separator) != 1 or separator in '" \r\n'):
            raise Invalid("The separator is one character, such as ';' or ','.")
        rows = labels.read_tags(path := Path(absolute(table)), encoding=encoding, separator=separator)
        return exchange.import_tags(self._wire, self._collection, path, rows, self.export)

    def delete(self, *images: StrPath) -> list[schemas.Deletion]:
        """Take images out of the collection, and keep them out of later scans. Their files are not touched."""
        request = body(schemas.Selection, images=list(map(_spellings, images)))
        route = f"{self._collection}/deletions"
        return self._wire.call(schemas.Deletions, "POST", route, repeatable=False, **request).deletions

    def relocate(self, old: StrPath, new: StrPath) -> schemas.Relocation:
        moves = moving.plan(
            absolute(old), absolute(new), partial(known_names, self._wire, self._collection, self._host)
        )
        total = schemas.Relocation(relocated=0, missing=0)
        for start in range(0, len(moves), 1000):
            request = body(schemas.RelocateRequest, host=self._host, moves=moves[start : start + 1000])
            done = self._wire.call(schemas.Relocation, "POST", f"{self._collection}/relocate", **request)
            total.relocated += done.relocated
            total.missing += done.missing
        return total

    def export(self, *, sources: Sequence[str] = (), **filters: Any) -> Iterator[schemas.Image]:
        """The records of the images that pass a search's filters, streamed. `sources` picks their tags."""
        return self._wire.lines(schemas.Image, "GET", **self._export(sources=sources, **filters))

    def export_csv(self, *, sources: Sequence[str] = (), **filters: Any) -> Iterator[bytes]:
        with self._wire.stream("GET", **self._export(format="csv", sources=sources, **filters)) as response:
            yield from response.iter_bytes()

    def export_xmp(
        self, out: StrPath | None, *, sources: Sequence[str] = (), force: bool = False, **filters: Any
    ) -> schemas.Sidecars:
        """Write sidecars under `out` or, with None, beside the originals. By default, without `default`'s tags."""
        from sightword.client import exchange
        from sightword.datasets.xmp_export import InPlace, Under

        with self._wire.stream("GET", **self._export(sources=sources, **filters)):
            pass  # an unknown source is an error, not an export of nothing
        layout = InPlace() if out is None else Under(Path(absolute(out)), self.export(**filters), sources, force)
        return exchange.write_sidecars(self._wire, self._collection, self.export(**filters), sources, layout)

    def _export(self, **fields: Any) -> dict[str, Any]:
        params = valid(schemas.ExportRequest, **fields).model_dump(mode="json", exclude_defaults=True)
        return {"route": f"{self._collection}/export", "params": params}

    def changes(self, cursor: str | None = None, *, limit: int = 500) -> schemas.Changes:
        """Records and deletions since `cursor`, in commit order. Apply them, then store the new cursor."""
        params = {"limit": limit} | ({"cursor": cursor} if cursor else {})
        return self._wire.call(schemas.Changes, "GET", f"{self._collection}/changes", params=params)

    def predict(self, model: str, files: Iterable[StrPath], *, top: int | None = None) -> Iterator[schemas.Prediction]:
        """Labels for each file, in order, with nothing added to the collection. A bad file has an `error`."""
        route = f"{self._collection}/models/{segment(model)}/predict"
        paths = map(absolute, files)
        while results := [schemas.Prediction(path=path, labels=[]) for path in itertools.islice(paths, 64)]:
            with ExitStack() as stack:
                parts = []
                for result in results:
                    try:
                        parts.append(("files", (file_name(result.path), stack.enter_context(open(result.path, "rb")))))
                    except OSError as error:
                        result.error = f"cannot read the file: {error.strerror}"
                options = {"data": {} if top is None else {"top": top}, "files": parts}
                answers = self._wire.call(schemas.Predictions, "POST", route, **options).predictions if parts else []
            for result, answer in zip([result for result in results if not result.error], answers, strict=True):
                result.labels, result.error = answer.labels, answer.error
            yield from results

    def models(self) -> list[schemas.Model]:
        return self._wire.call(schemas.Models, "GET", f"{self._collection}/models").models

    def collections(self) -> list[schemas.Collection]:
        """All that the key opens."""
        return self._wire.call(schemas.Collections, "GET", "/v1/collections").collections

    def delete_collection(self) -> None:
        """Remove this client's collection, with all its images, tags and jobs."""
        self._bytes(self._collection, "DELETE")

    def create_key(
        self, name: str = "", *, scope: str = "read", collections: Sequence[str] | None = None
    ) -> schemas.NewKey:
        request = body(schemas.KeyRequest, name=name, scope=scope, collections=collections)
        return self._wire.call(schemas.NewKey, "POST", "/v1/keys", repeatable=False, **request)

    def keys(self) -> list[schemas.Key]:
        return self._wire.call(schemas.Keys, "GET", "/v1/keys").keys

    def revoke_key(self, key_id: str) -> schemas.Key:
        return self._wire.call(schemas.Key, "DELETE", f"/v1/keys/{segment(key_id)}")

    def fetch_weights(self, out: StrPath | None = None, *, force: bool = False) -> schemas.Weights:
        """Download the encoder if need be, and tune it to the CPU. `out` gets a copy for SIGHTWORD_WEIGHTS."""
        request = body(schemas.FetchRequest, out=out and absolute(out), force=force)
        return self._wire.call(schemas.Weights, "POST", "/v1/weights", **request)

    def doctor(self) -> list[schemas.Check]:
        return self._wire.call(schemas.Checks, "GET", "/v1/doctor").checks

    def _bytes(self, route: str, method: str = "GET") -> bytes:
        with self._wire.stream(method, route) as response:
            return response.read()

    def _pages(self, page_type: type[S], route: str, **params: Any) -> Iterator[S]:
        while True:
            yield (page := self._wire.call(page_type, "GET", route, params=params))
            if not (cursor := dict(page)["cursor"]):
                return
            params["cursor"] = cursor


def _once(token: str | None = None) -> dict[str, str]:
    return {"Idempotency-Key": token or secrets.token_hex(16)}


def _spellings(image: StrPath) -> dict[str, Any]:
    """A string may be a ref, an id or a name given at upload. Like any path, it may also be a file from here."""
    text = os.fspath(image)
    paths = [] if "://" in text or "\0" in text else [absolute(text), canonical(absolute(text))]
    if isinstance(image, str):
        return {"ref": text, "id": text, "paths": list(dict.fromkeys([*paths, text]))}
    return {"paths": list(dict.fromkeys(paths))}


def _part(file: StrPath | tuple[str, bytes], stack: ExitStack) -> tuple[str, Any]:
    if isinstance(file, tuple):
        return file[0], io.BytesIO(file[1])
    try:
        return file_name(file), stack.enter_context(Path(file).open("rb"))
    except OSError as error:
        raise NotFound(f"Cannot read {file}: {error.strerror}.") from None
