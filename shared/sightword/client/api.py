"""The client's calls."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from sightword import schemas
from sightword.client import moving
from sightword.client.learning import Learning
from sightword.client.session import OnProgress, file_part, once
from sightword.client.uploading import Uploader, known_names
from sightword.client.wire import StrPath, absolute, body, segment, valid
from sightword.errors import Invalid, NotFound, SightwordError
from sightword.images.folders import canonical
from sightword.naming import is_bucket
from sightword.schemas import Box, Job


class Client(Learning):
    """Works on one collection. An image is named by a ref, a path, its id, or 8 or more of the id's first digits.

    Every call raises a `SightwordError` with a message for the user when it cannot be done. Ingesting and waiting
    ride out an outage of up to `patience` seconds.
    """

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
        request = body(schemas.IngestRequest, once(), **fields)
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
            parts = [("files", file_part(file, stack)) for file in files]
            options = {"data": {"refs": list(refs)}, "files": parts, "headers": once(idempotency_key)}
            job = self._wire.insist(Job, "POST", f"{self._collection}/images", **options)
        return self.wait(job.id) if wait else job

    def search(
        self,
        text: str | None = None,
        *,
        image: StrPath | None = None,
        box: Box | None = None,
        limit: int = 20,
        cutoff: bool = True,
        copies: bool = False,
        **filters: Any,
    ) -> list[schemas.Hit]:
        """Best first. `image` is any image file, or an image of the collection. See `Filters` for the rest."""
        query: dict[str, Any] = {
            "text": text,
            "box": box,
            "limit": limit,
            "cutoff": cutoff,
            "copies": copies,
            **filters,
        }
        if image is None or not os.path.isfile(image):
            request = body(schemas.SearchRequest, image_id=None if image is None else _spellings(image), **query)
            return self._wire.call(schemas.Hits, "POST", f"{self._collection}/search", **request).hits
        form = valid(schemas.Query, **query).model_dump(exclude_none=True)
        form |= {"box": ",".join(map(str, box))} if box else {}
        with ExitStack() as stack:
            options = {"data": form, "files": {"file": file_part(image, stack)}}
            return self._wire.call(schemas.Hits, "POST", f"{self._collection}/search/image", **options).hits

    def page(self, cursor: str | None = None, *, limit: int = 100, **filters: Any) -> schemas.ImagePage:
        """The images that pass the filters, newest first. Its `cursor` leads to the next page."""
        params = valid(schemas.PageRequest, cursor=cursor, limit=limit, **filters).model_dump(exclude_defaults=True)
        return self._wire.call(schemas.ImagePage, "GET", f"{self._collection}/images", params=params)

    def facets(self, *, limit: int = 50, **filters: Any) -> schemas.Facets:
        """The commonest tags of the images that pass the filters."""
        params = valid(schemas.FacetRequest, limit=limit, **filters).model_dump(exclude_defaults=True)
        return self._wire.call(schemas.Facets, "GET", f"{self._collection}/facets", params=params)

    def duplicates(self, *, on_progress: OnProgress | None = None) -> Iterator[schemas.DuplicateGroup]:
        """Groups of re-saved and resized copies. New images are compared first, which needs a key that may write."""
        route = f"{self._collection}/duplicates"
        if self._wire.call(schemas.Duplicates, "GET", route, params={"limit": 1}).pending:
            job = self._follow(self._wire.insist(Job, "POST", route), True, on_progress)
            if job.state != "done":
                raise SightwordError(job.error)
        return (group for page in self._pages(schemas.Duplicates, route, limit=1000) for group in page.groups)

    def tell_apart(self, *images: StrPath) -> None:
        """Remember that these are not duplicates of one another."""
        request = body(schemas.Selection, images=list(map(_spellings, images)))
        with self._wire.stream("POST", f"{self._collection}/duplicates/apart", **request):
            pass

    def show(self, image: StrPath) -> schemas.Image:
        request = body(schemas.Selection, images=[_spellings(image)])
        return self._wire.call(schemas.Images, "POST", f"{self._collection}/lookup", **request).images[0]

    def thumbnail(self, image_id: str) -> bytes:
        """A JPEG of at most 320 pixels a side."""
        return self._bytes(f"{self._collection}/images/{segment(image_id)}/thumbnail")

    def original(self, image_id: str) -> bytes:
        return self._bytes(f"{self._collection}/images/{segment(image_id)}/original")

    def mask(self, image_id: str, *, source: str | None = None) -> bytes:
        """A palette PNG at the image's size. `source` names the segmenter, if several are active."""
        return self._bytes(f"{self._collection}/images/{segment(image_id)}/mask{_source(source)}")

    def overlay(self, image_id: str, *, source: str | None = None) -> bytes:
        """A JPEG of the picture under its mask, with a legend."""
        return self._bytes(f"{self._collection}/images/{segment(image_id)}/overlay{_source(source)}")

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

    def export_bytes(self, format: str, *, sources: Sequence[str] = (), **filters: Any) -> Iterator[bytes]:
        """The same as a file: `jsonl`, `csv`, or a segmenter's masks as `coco`."""
        with self._wire.stream("GET", **self._export(format=format, sources=sources, **filters)) as response:
            yield from response.iter_bytes()

    def export_masks(
        self, out: StrPath, *, source: str | None = None, overlays: bool = False, force: bool = False, **filters: Any
    ) -> int:
        """Write a palette PNG for each image that has a mask, and `classes.csv`. Returns how many."""
        from sightword.client import masking

        listed = self._wire.call(schemas.MaskClasses, "GET", f"{self._collection}/mask-classes{_source(source)}")
        images = [image for image in self.export(sources=[listed.source], **filters) if image.segments]
        fetchers = {masking.MASK: partial(self.mask, source=listed.source)}
        fetchers |= {masking.OVERLAY: partial(self.overlay, source=listed.source)} if overlays else {}
        masking.export(images, listed.classes, fetchers, Path(absolute(out)), force)
        return len(images)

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


def _source(name: str | None) -> str:
    return f"?source={segment(name)}" if name else ""


def _spellings(image: StrPath) -> dict[str, Any]:
    """A string may be a ref, an id or a name given at upload. Like any path, it may also be a file from here."""
    text = os.fspath(image)
    paths = [] if "://" in text or "\0" in text else [absolute(text), canonical(absolute(text))]
    if isinstance(image, str):
        return {"ref": text, "id": text, "paths": list(dict.fromkeys([*paths, text]))}
    return {"paths": list(dict.fromkeys(paths))}
