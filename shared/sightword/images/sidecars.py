"""An image's XMP sidecars: `a.jpg.xmp` and `a.xmp`.

Their stamp says which of the `candidates` exist and changes whenever one is written, as in `0:9f2c…,2:41d0…`.
"""

import hashlib
import os
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from typing import IO

from sightword.errors import Forbidden, TooLarge
from sightword.images import archives, xmp
from sightword.images.formats import BadImage
from sightword.schemas import Metadata, as_reason

Opener = Callable[[], AbstractContextManager[IO[bytes]]]
_UNREADABLE = (xmp.BadXmp, BadImage, Forbidden, TooLarge, *archives.DAMAGE)


def is_sidecar(name: str) -> bool:
    return name[-4:].lower() == ".xmp"


def candidates(path: str) -> list[str]:
    """The closest match comes first."""
    stems = () if is_sidecar(path) else dict.fromkeys((path, os.path.splitext(path)[0]))
    return [stem + suffix for stem in stems for suffix in (".xmp", ".XMP")]


def stamp(path: str, look: Callable[[str], object]) -> str | None:
    """`look` gives what changes when a file is written, or None if there is no such file."""
    found = ((place, look(candidate)) for place, candidate in enumerate(candidates(path)))
    marks = (f"{place}:{hashlib.sha256(repr(seen).encode()).hexdigest()[:12]}" for place, seen in found if seen)
    return ",".join(marks) or None


def read(
    path: str, stamp: str | None, opener: Callable[[str], AbstractContextManager[IO[bytes]]]
) -> tuple[Metadata | None, str | None]:
    """What the image's sidecars say, or why one of them could not be read."""
    names = [candidates(path)[int(mark.partition(":")[0])] for mark in stamp.split(",")] if stamp else []
    return _combine(path, [_Parsed(name, lambda: opener(name)) for name in names])  # noqa: B023


class _Parsed:
    def __init__(self, name: str, opener: Opener) -> None:
        from sightword.images import metadata  # it imports Pillow, which a client may otherwise do without

        self.owners: list[str] = []
        self.metadata, self.problem = Metadata(), None
        try:
            with opener() as file:
                data = file.read(xmp.MOST_BYTES + 1)
            if data.strip():  # some tools leave empty ones behind
                packet = xmp.Packet(data)
                self.metadata, self.owners = metadata.of_packet(packet), packet.owners()
        except _UNREADABLE as error:
            cause = getattr(error, "strerror", None) or str(error)
            self.problem = as_reason(f"its sidecar {os.path.basename(name)} cannot be read: {cause}")


def _combine(path: str, sidecars: list[_Parsed]) -> tuple[Metadata | None, str | None]:
    if not sidecars:
        return None, None
    from sightword.images import metadata

    if problem := next((each.problem for each in sidecars if each.problem), None):
        return None, problem
    return metadata.merged([each.metadata for each in sidecars if is_for(path, each.owners)]), None


def is_for(path: str, owners: list[str]) -> bool:
    """Adobe's `a.xmp` says which of a.nef and a.jpg it describes."""
    return not owners or os.path.splitext(path)[1][1:].lower() in owners


class Loose:
    """Sidecars that came with their images in one request or one archive."""

    def __init__(self, names: Iterable[str] = ()) -> None:
        self._counts = Counter(names)
        self._parsed: dict[str, _Parsed] = {}

    def add(self, name: str, opener: Opener) -> None:
        self._parsed[name] = _Parsed(name, opener)

    def columns(self, name: str) -> dict[str, str | None]:
        """For the image's item."""
        found = [each for each in candidates(name) if each in self._parsed]
        if found and any(self._counts[each] > 1 for each in (name, *found)):
            return {"warning": "its sidecar was not read: several files in the request have its name"}
        said, warning = _combine(name, [self._parsed[each] for each in found])
        return {"sidecar": said.compact() if said else None, "warning": warning}
