"""Things that are slow to derive from weights. Any of them may be deleted at any time."""

import hashlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from sightword.storage.files import replacing

SHIPPED = Path(__file__).with_name("data")


def keyed(kind: str, *recipe: object) -> str:
    """A file name that changes with anything that the contents depend on."""
    return f"{kind}-{hashlib.sha256(repr(recipe).encode()).hexdigest()[:16]}"


class Cache:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def file(self, name: str, write: Callable[[Path], object]) -> Path:
        """The named file. If it is not there yet, one process writes it while the others wait."""
        path = self.folder / name
        if not path.exists():
            with FileLock(self.folder / f"{name}.lock"):
                if not path.exists():
                    with replacing(path, durable=True) as scratch:
                        write(scratch)
        return path

    def arrays(self, name: str, compute: Callable[[], Mapping[str, Any]]) -> dict[str, NDArray[Any]]:
        """Those of the published weights ship with the package; others are computed on first use."""
        path = SHIPPED / f"{name}.npz"
        if not path.exists():
            path = self.file(path.name, lambda scratch: np.savez(scratch, **compute()))
        with np.load(path) as arrays:
            return dict(arrays)
