"""One item's file on its way through a stage, wherever its bytes lie."""

import errno
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import BinaryIO, NamedTuple

from sightword import naming
from sightword.catalog.database import Row
from sightword.catalog.items import Outcome
from sightword.errors import Forbidden, TooLarge
from sightword.images import sidecars, xmp
from sightword.images.folders import Stamp, inode, open_regular
from sightword.images.formats import BadImage, NotAnImage
from sightword.library import Library
from sightword.vision.arrays import Floats

_OUR_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EMFILE, errno.ENOMEM)


class Features(NamedTuple):
    width: int
    height: int
    signature: bytes
    vector: Floats
    embedded: str | None


@dataclass
class Reading:
    item: Row
    stamp: Stamp | None = None
    inode: int | None = None
    id: str | None = None
    features: Features | None = None
    copy: str | None = None  # the object that a source's bytes were copied to
    problem: Outcome | None = None
    sidecar: str | None = None
    warning: str | None = None

    def __post_init__(self) -> None:
        self.sidecar, self.warning = self.item.sidecar, self.item.warning
        if self.item.kind == "upload" and self.item.modified_ns is not None:
            self.stamp = Stamp(self.item.size, self.item.modified_ns, self.item.changed_ns)
            self.inode = self.item.inode

    @property
    def name(self) -> str | None:
        return self.item.name or (self.id and naming.for_upload(self.id, self.item.path))

    @property
    def object(self) -> str | None:
        return self.copy or self.item.object

    @property
    def restores(self) -> bool:
        """Whether it brings back an image that a person deleted: it was asked for, not just come across."""
        return bool(self.item.named or self.item.ref)

    def needs_features(self, known: dict[str, Row]) -> bool:
        if self.id is None:
            return False
        image = known.get(self.id)
        return image is None or image.state == "gone" or (image.state == "deleted" and self.restores)

    def open(self, library: Library, stack: ExitStack) -> BinaryIO | None:
        """The file, or None with `problem` set."""
        item = self.item
        if item.object:
            with self.noting_errors(FileNotFoundError):  # any other trouble with our own store is not the file's
                return stack.enter_context(library.objects.open(item.object))
            return None
        with self.noting_errors():
            if item.kind == "object":
                most = library.settings.max_file_bytes if item.unpacked is None else None
                file, self.stamp = library.buckets.fetch(item.path, most)
                return stack.enter_context(file)
            assert item.kind == "file", "an upload's path is only a name"
            file = stack.enter_context(open_regular(item.path))
            status = os.fstat(file.fileno())
            self.stamp, self.inode = Stamp.of(status), inode(status)
            return file
        return None

    def read_sidecars(self, library: Library) -> None:
        """Those of an upload were read when it came in."""
        item = self.item
        if item.sidecar_stamp and item.kind != "upload":
            opener = open_regular if item.kind == "file" else lambda url: library.buckets.fetch(url, xmp.MOST_BYTES)[0]
            found, self.warning = sidecars.read(item.path, item.sidecar_stamp, opener)
            self.sidecar = found.compact() if found else None

    @contextmanager
    def noting_errors(self, *only: type[Exception]) -> Iterator[None]:
        kinds = only or (BadImage, OSError, Forbidden, TooLarge)
        try:
            yield
        except kinds as error:
            if isinstance(error, OSError) and error.errno in _OUR_FAULTS:
                raise
            reason = f"cannot read the file: {error.strerror}" if isinstance(error, OSError) else str(error)
            self.problem = Outcome("skipped" if isinstance(error, NotAnImage) else "failed", reason=reason)
