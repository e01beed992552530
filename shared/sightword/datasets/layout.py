"""Where files that belong to images go, under a folder of their own."""

import os
from collections.abc import Collection, Iterable
from pathlib import Path

from sightword.datasets.paths import shared_start
from sightword.errors import Conflict
from sightword.images import archives
from sightword.naming import is_bucket


def _is_absolute(path: str) -> bool:
    return os.path.isabs(path) or is_bucket(path)


class Layout:
    """As the originals are laid out below their common parent."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._depth = shared_start({tuple(archives.confined(path)[:-1]) for path in paths if _is_absolute(path)})

    def relative(self, path: str) -> str:
        """It never leads up or out, whatever name an image was uploaded under."""
        return os.path.join(*archives.confined(path)[self._depth if _is_absolute(path) else 0 :])


def check(outputs: Iterable[tuple[Path, str]], force: bool, inputs: Collection[str] = ()) -> None:
    """Takes each output with the image that it is for. Raises if any could not rightly be written."""
    owners: dict[Path, str] = {}
    protected = set(map(os.path.realpath, inputs))
    for target, image in outputs:
        if (other := owners.setdefault(target, image)) != image:
            raise Conflict(f"Two images, {other} and {image}, would both have {target}. Take them apart.")
        if os.path.lexists(target) and os.path.realpath(target) in protected:
            raise Conflict(f"{target} is one of the images, and is never overwritten. Choose another --out.")
        if os.path.lexists(target) and not force:
            raise Conflict(f"{target} exists. Pass --force to write it anyway.")
