"""Source buckets: the parts that the operator has allowed, which are only ever listed and read."""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, BinaryIO

from sightword.errors import Forbidden, Invalid
from sightword.images import sidecars
from sightword.images.folders import Found, Stamp, is_clutter
from sightword.settings import Settings

if TYPE_CHECKING:
    from sightword.storage.s3 import Bucket, Listed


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
                yield Found(url, _stamp(bucket.stat(key)), named=True, sidecar_stamp=sidecars.stamp(url, self._peek))
        for family in _families(bucket.list(folder := f"{key}/" if key else "")):
            stamps = {f"s3://{bucket.name}/{listed.key}": _stamp(listed) for listed in family}
            for (path, stamp), listed in zip(stamps.items(), family, strict=True):
                if is_clutter(listed.key.removeprefix(folder).split("/")):
                    yield Found(path)
                else:
                    yield Found(path, stamp, sidecar_stamp=sidecars.stamp(path, stamps.get))

    def _peek(self, url: str) -> Stamp | None:
        with suppress(OSError, Forbidden):
            return self.stamp(url)
        return None


def _families(listing: Iterable["Listed"]) -> Iterator[list["Listed"]]:
    """Runs of keys that are alike up to their name's first dot. A listing is sorted, so sidecars join their images."""
    family: list[Listed] = []
    start = ""
    for listed in (listed for listed in listing if not listed.key.endswith("/")):
        if family and not listed.key.startswith(start):
            yield family
            family = []
        if not family:
            folder, slash, name = listed.key.rpartition("/")
            start = f"{folder}{slash}{name.partition('.')[0]}."
        family.append(listed)
    yield family
