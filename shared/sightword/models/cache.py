"""Things that are slow to derive from weights. Any of them may be deleted at any time."""

import hashlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from sightword.storage.files import replacing

SHIPPED = Path(__file__).with_name("data")

T = TypeVar("T")


def keyed(kind: str, *recipe: object) -> str:
    """A file name that changes with anything that the contents depend on."""
    return f"{kind}-{hashlib.sha256(repr(recipe).encode()).hexdigest()[:16]}"


class Cache:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def load(self, name: str, read: Callable[[Path], T], write: Callable[[Path], object]) -> T:
        """Read the named file. If it is absent or damaged, one process writes it while the others wait."""
        path = self.folder / name
        with FileLock(self.folder / f"{name}.lock"):
            with suppress(Exception):
                return read(path)
            with replacing(path, durable=True) as scratch:
                write(scratch)
            return read(path)

    def arrays(self, name: str, compute: Callable[[], Mapping[str, Any]]) -> dict[str, NDArray[Any]]:
        """Those of the published weights ship with the package; others are computed on first use."""
        shipped = SHIPPED / f"{name}.npz"
        if shipped.exists():
            return _read_arrays(shipped)
        return self.load(shipped.name, _read_arrays, lambda scratch: np.savez(scratch, **compute()))


def _read_arrays(path: Path) -> dict[str, NDArray[Any]]:
    with path.open("rb") as file:
        return dict(np.load(file))
