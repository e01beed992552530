"""Walking folders of originals, which are only ever read."""

import hashlib
import io
import os
import stat
from collections import deque
from collections.abc import Collection, Container, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, BinaryIO, Literal, NamedTuple, cast

from sightword.images import sidecars
from sightword.images.formats import BadImage, NotAnImage, identify

_CLUTTER_FOLDERS = {
    "__MACOSX",
    "@eaDir",
    "#recycle",
    "$RECYCLE.BIN",
    "System Volume Information",
    "lost+found",
}
_CLUTTER_FILES = {".DS_Store", "Thumbs.db", "desktop.ini"}


class Stamp(NamedTuple):
    """What changes whenever a file is written, even by a tool that keeps its size and its date."""

    size: int
    modified_ns: int
    changed_ns: int

    @classmethod
    def of(cls, status: os.stat_result) -> "Stamp":
        return cls(status.st_size, status.st_mtime_ns % 2**63, status.st_ctime_ns % 2**63)


def inode(status: os.stat_result) -> int:
    return status.st_ino % 2**63


def content_id(file: BinaryIO) -> str:
    file.seek(0)
    return hashlib.file_digest(cast(io.BufferedReader, file), "sha256").hexdigest()


def canonical(path: str | os.PathLike[str]) -> str:
    """The one spelling of a path that is stored: absolute, with links resolved, except a link to a file."""
    path = Path(path).absolute()
    return (
        os.path.realpath(path) if not os.path.isfile(path) else os.path.join(os.path.realpath(path.parent), path.name)
    )


@dataclass(frozen=True)
class Found:
    path: str
    stamp: Stamp | None = None  # none for clutter and for what cannot be read
    problem: str | None = None
    volume_depth: int | None = None  # how many levels below its mount point the file lies
    named: bool = False  # a source itself
    inode: int | None = None
    ref: str | None = None
    sidecar_stamp: str | None = None


def needs_reading(file: Found, name: Any) -> bool:
    """Whether a file differs from what the catalog has under its name, or a person wants it back."""
    if name is None or (name.state == "deleted" and file.named):
        return True
    if name.image and file.sidecar_stamp != name.sidecar_stamp:
        return True
    return (file.path, file.stamp) != (name.path, Stamp(name.size, name.modified_ns, name.changed_ns))


def unread_counts(name: Any) -> list[str]:
    """The job's counters that an unchanged file adds to. Clutter has no name."""
    is_image = name is not None and name.image is not None
    return ["total", "duplicate" if is_image else "skipped", *["excluded"] * (is_image and name.state == "deleted")]


def is_clutter(parts: Sequence[str]) -> bool:
    """Whether a relative path is of what systems and tools leave behind."""
    *folders, name = parts
    return any(map(_is_clutter_folder, folders)) or name.startswith("._") or name in _CLUTTER_FILES


def _is_clutter_folder(name: str) -> bool:
    return name.startswith(".") or name in _CLUTTER_FOLDERS


def open_regular(path: str) -> BinaryIO:
    if not stat.S_ISREG(os.stat(path).st_mode):  # opening a pipe would wait for ever
        raise NotAnImage("not a regular file")
    return open(path, "rb")


def is_image(path: str) -> bool:
    """A damaged or unreadable file counts, so that it gets reported."""
    try:
        with open_regular(path) as file:
            identify(file, path)
    except (BadImage, OSError) as error:
        return not isinstance(error, NotAnImage)
    return True


def volume_depth(path: str) -> int:
    folders = Path(path).parents
    return next((depth for depth, folder in enumerate(folders, 1) if _is_volume(folder)), 0)


def _is_volume(folder: Path) -> bool:
    return folder == folder.parent or folder.stat().st_dev != folder.parent.stat().st_dev


def walk(sources: Iterable[str], avoid: Collection[Path] = ()) -> Iterator[Found]:
    """Every file under the canonical `sources`, once. Links are followed last, so real paths win."""
    sources = dict.fromkeys(sources)
    avoided = {str(folder) for folder in avoid}
    visited: set[str] = set()
    entrances = deque(sources)
    while entrances:
        top = entrances.popleft()
        if not os.path.isdir(top):
            yield examine(top, None, named=True)
            continue
        stack = [(top, os.path.realpath(top), False)]
        while stack:
            folder, real, in_clutter = stack.pop()
            if real in visited or real in avoided:
                continue
            visited.add(real)
            try:
                with os.scandir(folder) as listing:
                    entries = sorted(listing, key=lambda entry: entry.name)
                depth = volume_depth(os.path.join(folder, "file"))
            except OSError as error:
                yield Found(folder, problem=None if in_clutter else f"cannot list the folder: {error.strerror}")
                continue
            below = []
            beside = {entry.path for entry in entries if sidecars.is_sidecar(entry.name)}
            for entry in entries:
                hidden = in_clutter or _is_clutter_folder(entry.name)
                if entry.path in sources or os.path.join(real, entry.name) in avoided:
                    continue
                if entry.is_dir(follow_symlinks=False):
                    below.append((entry.path, os.path.join(real, entry.name), hidden))
                elif entry.is_symlink() and os.path.isdir(entry.path):
                    # A link that leads back up would bring in everything beside the source.
                    if not hidden and not Path(real).is_relative_to(os.path.realpath(entry.path)):
                        entrances.append(entry.path)
                elif in_clutter or is_clutter([entry.name]):
                    yield Found(entry.path)
                else:
                    yield examine(entry.path, depth, named=False, beside=beside)
            stack.extend(reversed(below))


def image_files(sources: Iterable[str]) -> Iterator[str]:
    """The named files, the images in the named folders, and whatever could not be looked at."""
    return (f.path for f in walk(sources) if f.problem or (f.stamp and (f.named or is_image(f.path))))


def examine(path: str, depth: int | None, *, named: bool, beside: Container[str] | None = None) -> Found:
    """`beside` has the paths of the folder's sidecars, if they are known."""

    def sidecar(candidate: str) -> Stamp | None:
        with suppress(OSError):
            return Stamp.of(os.stat(candidate)) if beside is None or candidate in beside else None
        return None

    try:
        status = os.stat(path)
        stamp = Stamp.of(status) if stat.S_ISREG(status.st_mode) else None
        found = Found(path, stamp, volume_depth=depth or volume_depth(path), named=named, inode=inode(status))
        return found if beside == set() else replace(found, sidecar_stamp=sidecars.stamp(path, sidecar))
    except OSError as error:
        is_dead_link = os.path.islink(path) and not isinstance(error, PermissionError)
        return Found(path, problem=None if is_dead_link else f"cannot read the file: {error.strerror}")


class Absences:
    """Tells a file that was removed from one that is only out of reach, as on a drive that is not mounted."""

    def __init__(self) -> None:
        self._holds_files: dict[Path, bool] = {}

    def state(self, path: str, depth: int | None) -> Literal["present", "missing", "removed"]:
        return "present" if os.path.isfile(path) else "removed" if self._is_removed(path, depth) else "missing"

    def _is_removed(self, path: str, depth: int | None) -> bool:
        folders = Path(path).parents
        try:
            if depth and depth <= len(folders) and not _is_volume(folders[depth - 1]):
                return False
        except OSError:
            return False
        try:
            os.lstat(path)
        except (FileNotFoundError, NotADirectoryError):
            nearest = next(folder for folder in folders if os.path.lexists(folder))
            if nearest not in self._holds_files:
                files = (found for found in walk([str(nearest)]) if found.stamp)
                self._holds_files[nearest] = any(not Path(found.path).name.startswith(".") for found in files)
            return self._holds_files[nearest]
        except OSError:
            return False
        return False
