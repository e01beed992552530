"""The object store. Keys are made from row numbers, never from users' names, and an object never changes."""

from collections.abc import Iterable
from pathlib import Path

from sightword.storage.files import replacing


def thumbnail_key(collection: int, image: int) -> str:
    return f"{collection}/thumbnails/{image // 4096}/{image}.jpg"


class FolderStore:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def put(self, key: str, parts: Iterable[bytes], *, durable: bool = False) -> None:
        with replacing(self._folder / key, durable=durable) as scratch, scratch.open("wb") as file:
            file.writelines(parts)

    def local_path(self, key: str) -> Path:
        """A file that can be read or mapped. Opening it raises `FileNotFoundError` if there is no such object."""
        return self._folder / key

    def keys(self, folder: str) -> list[str]:
        return [f"{folder}/{path.name}" for path in (self._folder / folder).glob("[!.]*")]

    def delete(self, keys: Iterable[str]) -> None:
        for key in keys:
            (self._folder / key).unlink(missing_ok=True)
