"""The object store: a folder, or a bucket. Keys never come from users' names, and an object never changes."""

import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO, Protocol

from sightword.storage.files import replacing


class ObjectStore(Protocol):
    def prepare(self) -> None:
        """Make the place for the objects if need be. Raises if it cannot be reached."""

    def put(self, key: str, file: BinaryIO, size: int, *, durable: bool = True) -> None:
        """Store the next `size` bytes, which are all that are left in `file`."""

    def open(self, key: str) -> BinaryIO:
        """A file that can seek. Raises `FileNotFoundError` if there is no such object."""

    def local_path(self, key: str) -> Path:
        """A file that can be mapped, or `FileNotFoundError`."""

    def prune_copies(self, folder: str, keep: Iterable[str]) -> None:
        """Remove this machine's copies of the folder's other objects."""

    def keys(self, folder: str) -> Iterable[str]:
        """All keys below `folder`, which ends in a slash."""

    def delete(self, keys: Iterable[str]) -> None: ...


class FolderStore:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def prepare(self) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)

    def put(self, key: str, file: BinaryIO, size: int, *, durable: bool = True) -> None:
        with replacing(self._folder / key, durable=durable) as scratch, scratch.open("wb") as target:
            shutil.copyfileobj(file, target)

    def open(self, key: str) -> BinaryIO:
        return (self._folder / key).open("rb")

    def local_path(self, key: str) -> Path:
        return (self._folder / key).resolve(strict=True)

    def prune_copies(self, folder: str, keep: Iterable[str]) -> None:
        pass

    def keys(self, folder: str) -> Iterable[str]:
        files = (path for path in (self._folder / folder).rglob("[!.]*") if path.is_file())
        return [path.relative_to(self._folder).as_posix() for path in files]

    def delete(self, keys: Iterable[str]) -> None:
        for key in keys:
            (self._folder / key).unlink(missing_ok=True)
