"""Reading zip and tar archives. Nothing is ever written under an entry's own name."""

import lzma
import re
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import PurePath
from typing import IO, Any, BinaryIO, Self

from sightword.images.formats import BadImage
from sightword.settings import Settings

# What the standard library raises for data that is damaged, encrypted or in an unknown compression.
DAMAGE = (
    zipfile.BadZipFile,
    tarfile.TarError,
    zlib.error,
    lzma.LZMAError,
    EOFError,
    RuntimeError,
    ValueError,
    OSError,
    OverflowError,
)
ALWAYS_ALLOWED_BYTES = 64 * 2**20
_SUFFIXES = (".zip", ".tar", ".tgz", ".tbz2", ".txz", ".tar.gz", ".tar.bz2", ".tar.xz")


@dataclass(frozen=True)
class Entry:
    parts: list[str]  # of its path, with nothing that leads up or out
    size: int
    open: Callable[[], IO[bytes]] | None  # none for a link or a device


def is_archive(name: str, head: bytes = b"") -> bool:
    """By its suffix, as many documents are zip files too; or with none, by its first 512 bytes."""
    if PurePath(name).suffix:
        return name.lower().endswith(_SUFFIXES) and not head.startswith(b"\xff\xd8\xff")
    return head.startswith((b"PK\3\4", b"\x1f\x8b")) or head[257:262] == b"ustar"


def entries(file: BinaryIO, limits: Settings) -> Iterator[Entry]:
    """The archive's files, each to be read before the next. Raises `BadImage` if it is damaged or past a limit."""
    most_bytes = max(ALWAYS_ALLOWED_BYTES, file.seek(0, 2) * limits.max_archive_ratio)

    def check(count: int, size: int) -> None:
        if count > limits.max_archive_entries:
            raise BadImage(f"too many entries: SIGHTWORD_MAX_ARCHIVE_ENTRIES is {limits.max_archive_entries:,}")
        if size > most_bytes:
            raise BadImage(f"too large when unpacked: SIGHTWORD_MAX_ARCHIVE_RATIO is {limits.max_archive_ratio}")

    file.seek(0)
    is_zip = file.read(2) == b"PK" and file.read(2) in (b"\3\4", b"\5\6")
    file.seek(0)
    try:
        yield from _zip_entries(file, check) if is_zip else _tar_entries(file, check)
    except DAMAGE as error:
        raise BadImage(f"damaged or truncated archive: {error}") from None


def _zip_entries(file: BinaryIO, check: Callable[[int, int], None]) -> Iterator[Entry]:
    with zipfile.ZipFile(file) as archive:
        members = archive.infolist()
        check(len(members), sum(member.file_size for member in members))  # zipfile never gives more than is declared
        for member in (member for member in members if not member.is_dir()):
            name = member.filename
            if not member.flag_bits & 0x800:  # macOS and Linux write UTF-8 without saying so
                with suppress(UnicodeError):
                    name = name.encode("cp437").decode()
            is_link = stat.S_ISLNK(member.external_attr >> 16)
            yield Entry(confined(name[-300:]), member.file_size, None if is_link else partial(archive.open, member))


class _StrictHeader(tarfile.TarInfo):
    """tarfile takes a header that is cut short for the archive's end, which would lose the rest without a word."""

    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> Self:
        try:
            return super().fromtarfile(archive)
        except tarfile.HeaderError as error:
            if str(error) == "end of file header":
                raise
            raise tarfile.ReadError(str(error)) from None

    def _proc_member(self, archive: tarfile.TarFile) -> Any:
        if self.type in b"xgXLK" and self.size > 2**20:  # these are read whole into memory
            raise tarfile.ReadError("an extended header is too long")
        return super()._proc_member(archive)  # type: ignore[misc]


def _tar_entries(file: BinaryIO, check: Callable[[int, int], None]) -> Iterator[Entry]:
    with tarfile.open(fileobj=file, mode="r|*", tarinfo=_StrictHeader) as archive:
        size = 0
        for count, member in enumerate(archive, 1):
            check(count, size := size + member.size)
            if not member.isdir():
                opener: Any = partial(archive.extractfile, member) if member.isfile() else None
                yield Entry(confined(member.name[-300:]), member.size, opener)


def confined(name: str) -> list[str]:
    """The parts of a path that is not ours, with nothing that leads up or out."""
    parts = re.split(r"[/\\]", re.sub(r"^[A-Za-z]:|\0", "", name))
    return [part for part in parts if part not in ("", ".", "..")] or ["unnamed"]
