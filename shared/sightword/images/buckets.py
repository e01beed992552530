"""Source buckets: the parts that the operator has allowed, which are only ever listed and read."""

import csv
import hashlib
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, BinaryIO

from sightword.errors import Forbidden, Invalid, NotFound
from sightword.images.folders import Found, Stamp, is_clutter
from sightword.schemas import MOST_REF_LENGTH
from sightword.settings import Settings

if TYPE_CHECKING:
    from sightword.storage.s3 import Bucket, Listed

_HEADER = re.compile(r'(^|[,;\t]) *"? *key *"? *([,;\t]|$)', re.IGNORECASE)


def is_manifest(source: str) -> bool:
    return source.lower().endswith(".csv")


def _stamp(listed: "Listed") -> Stamp:
    """The ETag stands where a file's date does."""
    return Stamp(listed.size, int(hashlib.sha256(listed.etag.encode()).hexdigest()[:15], 16), 0)


class SourceBuckets:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._buckets: dict[str, Bucket] = {}

    def locate(self, url: str) -> tuple["Bucket", str]:
        """The bucket and the key of an s3:// address, or `Forbidden`."""
        from sightword.storage.s3 import Bucket

        settings = self._settings
        name, _, key = url.removeprefix("s3://").partition("/")
        allowed = [each for each in settings.sources if f"{url}/".startswith(f"{each.prefix.rstrip('/')}/")]
        if not allowed or {".", ".."} & set(key.replace("\\", "/").split("/")):
            raise Forbidden(f"{url} is not under a prefix that the operator has allowed in SIGHTWORD_SOURCES.")
        source = max(allowed, key=lambda each: len(each.prefix))
        endpoint = source.endpoint or settings.s3_url
        if not endpoint:
            raise Invalid(f"SIGHTWORD_SOURCES gives no endpoint for {source.prefix}.")
        if (endpoint, name) == (settings.s3_url, settings.s3_bucket):
            raise Forbidden("The library's own bucket holds every collection's images, so it cannot be a source.")
        if source.prefix not in self._buckets:
            own = (settings.s3_access_key, settings.s3_secret_key) if endpoint == settings.s3_url else (None, None)
            credentials = (source.access_key, source.secret_key) if source.access_key else own
            self._buckets[source.prefix] = Bucket(endpoint, *credentials, name)
        return self._buckets[source.prefix], key

    def fetch(self, url: str, most: int | None = None) -> tuple[BinaryIO, Stamp]:
        bucket, key = self.locate(url)
        file, listed = bucket.fetch(key, most)
        return file, _stamp(listed)

    def stamp(self, url: str) -> Stamp:
        bucket, key = self.locate(url)
        return _stamp(bucket.stat(key))

    def walk(self, url: str) -> Iterator[Found]:
        """The object of that name, and all in the folder of that name."""
        bucket, key = self.locate(url)
        if key:
            with suppress(FileNotFoundError):
                yield Found(url, _stamp(bucket.stat(key)), named=True)
        for listed in bucket.list(folder := f"{key}/" if key else ""):
            if not listed.key.endswith("/"):
                clutter = is_clutter(listed.key.removeprefix(folder).split("/"))
                yield Found(f"s3://{bucket.name}/{listed.key}", None if clutter else _stamp(listed))

    def manifest(self, url: str) -> Iterator[Found]:
        """The rows of a table of `key,ref`. They have a blank stamp, as their objects have not been looked at."""
        try:
            file, _ = self.fetch(url, self._settings.max_file_bytes)
        except FileNotFoundError:
            raise NotFound(f"There is no manifest {url}.") from None
        bucket = url.removeprefix("s3://").partition("/")[0]
        with file:
            for number, key, ref in read_manifest(file, url):
                path = key if key.startswith("s3://") else f"s3://{bucket}/{key.lstrip('/')}"
                problem = None
                if not key or len(ref) > MOST_REF_LENGTH or not ref.isprintable():
                    problem, ref = f"row {number} of the manifest needs a key, and a ref of plain text", ""
                yield Found(path, Stamp(0, 0, 0), problem, ref=ref or None)


def read_manifest(file: BinaryIO, name: str) -> Iterator[tuple[int, str, str]]:
    """Each row's number, key and ref. Without a header that names `key`, those are the table's only two columns."""
    import charset_normalizer

    decoded = charset_normalizer.from_bytes(file.read(), cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if decoded is None:
        raise Invalid(f"The manifest {name} is not text. Save it as CSV, in UTF-8.")
    text = str(decoded).removeprefix("\ufeff")
    start = text[:10_000].splitlines()[:20]
    header_at = next((number for number, line in enumerate(start, 1) if _HEADER.search(line)), 0)  # below any title
    sample = start[header_at - 1] if header_at else "".join(start)
    rows = csv.reader(io.StringIO(text, newline=None), delimiter=max(",;\t", key=sample.count), strict=True)
    header = ["key", "ref"]
    try:
        for cells in ([cell.strip() for cell in row] for row in rows):
            if rows.line_num == header_at:
                header = [cell.lower() for cell in cells]
                if "ref" not in header and sum(map(bool, header)) > 1:
                    raise Invalid(f"The manifest {name} has no column named `ref` among {', '.join(cells)}.")
            elif any(cells[len(header) :]) and rows.line_num > header_at:
                raise Invalid(f"Row {rows.line_num} of the manifest {name} has more cells than `{','.join(header)}`.")
            elif any(cells) and rows.line_num > header_at:
                row = dict(zip(header, cells, strict=False))
                yield rows.line_num, row.get("key", ""), row.get("ref", "")
    except csv.Error as error:
        raise Invalid(f"Row {rows.line_num} of the manifest {name} cannot be read: {error}.") from None
