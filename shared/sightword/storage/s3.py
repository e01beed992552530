"""Buckets on MinIO or any S3 server: the library's own, and those that it ingests from."""

import errno
import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, NamedTuple, cast
from urllib.parse import urlsplit

import certifi
import minio
import urllib3
from minio.deleteobjects import DeleteObject

from sightword.errors import Invalid, Outage, TooLarge, Unavailable
from sightword.storage.files import replacing

_IN_MEMORY = 2**20
_PART = 16 * 2**20


class Listed(NamedTuple):
    key: str
    size: int
    etag: str


class Bucket:
    """Raises `Outage` while the server is away, and `OSError` for an object that is absent or closed to us."""

    def __init__(self, url: str, access_key: str | None, secret_key: str | None, name: str) -> None:
        address = urlsplit(url)
        if address.scheme not in ("http", "https") or not address.netloc:
            raise Invalid(f"The S3 address {url!r} must look like http://127.0.0.1:9000.")
        self.name = name
        pool = urllib3.PoolManager(
            maxsize=32,
            timeout=urllib3.Timeout(connect=3, read=15),
            retries=urllib3.Retry(total=1, allowed_methods=None),  # for a kept connection that has gone stale
            ca_certs=os.environ.get("SSL_CERT_FILE") or certifi.where(),
        )
        self._client = minio.Minio(
            address.netloc, access_key, secret_key, secure=address.scheme == "https", http_client=pool
        )

    @contextmanager
    def _calling(self) -> Iterator[minio.Minio]:
        try:
            yield self._client
        except minio.S3Error as error:
            if error.code == "NoSuchKey":
                raise FileNotFoundError(errno.ENOENT, "No such object", error.object_name) from None
            if error.response.status == 507:
                raise Unavailable(f"The disk of bucket {self.name} is full. Make room on it.") from None
            if error.response.status >= 500 or error.response.status == 429:
                raise Outage(f"The server of bucket {self.name} is not ready ({error.code}).") from None
            raise PermissionError(errno.EACCES, f"Bucket {self.name} answers {error.code}: {error.message}") from None
        except (urllib3.exceptions.HTTPError, minio.ServerError, minio.InvalidResponseError) as error:
            raise Outage(f"The server of bucket {self.name} does not answer ({type(error).__name__}).") from error
        except ValueError as error:  # the client's own check of a name
            raise OSError(errno.EINVAL, str(error)) from None

    def download(self, key: str, target: BinaryIO, most: int | None = None) -> Listed:
        with self._calling() as client:
            response = client.get_object(self.name, key)
            try:
                size = int(response.headers["content-length"])
                if most is not None and size > most:
                    raise TooLarge(f"too large: {size:,} bytes, and the limit is {most:,}")
                target.writelines(response.stream(2**20, decode_content=False))
            finally:
                response.close()
                response.release_conn()
        return Listed(key, size, response.headers.get("etag", "").strip('"'))

    def fetch(self, key: str, most: int | None = None) -> tuple[BinaryIO, Listed]:
        """The object as a temporary file."""
        file = cast(BinaryIO, tempfile.SpooledTemporaryFile(_IN_MEMORY))  # noqa: SIM115
        try:
            listed = self.download(key, file, most)
        except BaseException:
            file.close()
            raise
        file.seek(0)
        return file, listed

    def stat(self, key: str) -> Listed:
        with self._calling() as client:
            found = client.stat_object(self.name, key)
        return Listed(key, found.size or 0, found.etag or "")

    def list(self, prefix: str) -> Iterator[Listed]:
        with self._calling() as client:
            for found in client.list_objects(self.name, prefix, recursive=True):
                yield Listed(found.object_name or "", found.size or 0, found.etag or "")


class BucketStore(Bucket):
    def __init__(self, url: str, access_key: str | None, secret_key: str | None, name: str, cache: Path) -> None:
        super().__init__(url, access_key, secret_key, name)
        self._cache = cache

    def prepare(self) -> None:
        with self._calling() as client:
            if not client.bucket_exists(self.name):
                try:
                    client.make_bucket(self.name)
                except minio.S3Error:
                    if not client.bucket_exists(self.name):  # else another process was quicker
                        raise

    def put(self, key: str, file: BinaryIO, size: int, *, durable: bool = True) -> None:
        with self._calling() as client:
            client.put_object(self.name, key, file, size, part_size=_PART, num_parallel_uploads=1)

    def open(self, key: str) -> BinaryIO:
        return self.fetch(key)[0]

    def local_path(self, key: str) -> Path:
        path = self._cache / key
        if not path.exists():
            with replacing(path, durable=True) as scratch, scratch.open("wb") as file:
                self.download(key, file)
        return path

    def prune_copies(self, folder: str, keep: Iterable[str]) -> None:
        for path in set((self._cache / folder).glob("[!.]*")) - {self._cache / key for key in keep}:
            path.unlink(missing_ok=True)

    def keys(self, folder: str) -> Iterable[str]:
        return (listed.key for listed in self.list(folder))

    def delete(self, keys: Iterable[str]) -> None:
        with self._calling() as client:
            for error in client.remove_objects(self.name, map(DeleteObject, keys)):
                raise Unavailable(f"Cannot remove {error.name} from bucket {self.name}: {error.message}")
