"""Manifests: tables of `key,ref` in a source bucket."""

from collections.abc import Iterator
from typing import BinaryIO

from sightword.datasets import tables
from sightword.datasets.tables import Column
from sightword.errors import NotFound
from sightword.images.buckets import SourceBuckets
from sightword.images.folders import Found, Stamp
from sightword.schemas import MOST_REF_LENGTH

_COLUMNS = {"key": Column(["key"]), "ref": Column(["ref"], is_required=False, is_usual=True)}


def is_manifest(source: str) -> bool:
    return source.lower().endswith(".csv")


def rows(file: BinaryIO, name: str) -> Iterator[tuple[int, str, str]]:
    """Each row's number, key and ref."""
    for record in tables.read(file, name, _COLUMNS, is_data=bool):
        yield record.row, record.text("key"), record.text("ref")


def files(buckets: SourceBuckets, url: str) -> Iterator[Found]:
    """They have a blank stamp, as their objects have not been looked at."""
    try:
        file, _ = buckets.fetch(url, tables.MOST_BYTES)
    except FileNotFoundError:
        raise NotFound(f"There is no manifest {url}.") from None
    bucket = url.removeprefix("s3://").partition("/")[0]
    with file:
        for number, key, ref in rows(file, url):
            path = key if key.startswith("s3://") else f"s3://{bucket}/{key.lstrip('/')}"
            problem = None
            if not key or len(ref) > MOST_REF_LENGTH or not ref.isprintable():
                problem, ref = f"row {number} of the manifest needs a key, and a ref of plain text", ""
            yield Found(path, Stamp(0, 0, 0), problem, ref=ref or None)
