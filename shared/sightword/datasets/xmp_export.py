"""The `xmp` export: where each image's sidecar goes, and what changes in it."""

import functools
import os
import shutil
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from sightword.datasets import layout
from sightword.errors import describe
from sightword.images import sidecars, xmp
from sightword.images.folders import content_id, open_regular
from sightword.images.formats import IMAGE_SUFFIXES, RAW_SUFFIXES, BadImage
from sightword.schemas import Image
from sightword.storage.files import replacing
from sightword.words import PEOPLE, fold


class Skipped(Exception):
    """One image's sidecar cannot be written. The message is the reason."""


def chosen(image: Image, sources: Collection[str]) -> dict[str, xmp.Origin]:
    """By default all tags but the built-in tagger's."""
    tags = [
        tag for tag in (*image.tags, *image.classes) if (tag.source in sources if sources else tag.source != "default")
    ]
    found = {fold(tag.name): tag for tag in reversed(tags)}
    return {tag.name: "copied" if tag.source in PEOPLE else "predicted" for tag in reversed(found.values())}


def _is_raw(path: str) -> bool:
    return os.path.splitext(path)[1].lower() in RAW_SUFFIXES


def _usual(path: str) -> str:
    """Lightroom looks for `a.xmp` beside a RAW file. Other tools take `a.jpg.xmp`, which no other image can claim."""
    return f"{os.path.splitext(path)[0] if _is_raw(path) else path}.xmp"


class Under:
    """Sidecars in a folder of their own, laid out as the originals are below their common parent."""

    def __init__(self, folder: Path, images: Iterable[Image], sources: Collection[str], force: bool) -> None:
        """Goes through all the images, so that a conflict is raised before anything is written."""
        paths = [(path, image.id, bool(chosen(image, sources))) for image in images for path in image.paths]
        self._folder, self._layout = folder, layout.Layout(path for path, _, _ in paths)
        self._raws = Counter(self._plain(path).lower() for path, _, _ in paths if _is_raw(path))
        targets = ((self.target(path, id), id, has_tags) for path, id, has_tags in paths)
        layout.check(((target, id[:12]) for target, id, has_tags in targets if has_tags or target.exists()), force)

    def _plain(self, path: str) -> str:
        return _usual(self._layout.relative(path))

    def target(self, path: str, id: str) -> Path:
        name = self._plain(path)
        is_shared = self._raws[name.lower()] > 1 and _is_raw(path)
        return self._folder / (f"{name[:-4]}{os.path.splitext(path)[1]}.xmp" if is_shared else name)

    def check(self, path: str, id: str) -> None:
        pass


class InPlace:
    """Sidecars beside the originals."""

    def __init__(self) -> None:
        self._siblings = functools.lru_cache(1000)(_images_by_stem)

    def target(self, path: str, id: str) -> Path:
        if not os.path.isabs(path) or not os.path.isfile(path):
            raise Skipped("its file is not on this machine; --out writes such sidecars")
        folder, name = os.path.split(path)
        siblings = self._siblings(folder).get(os.path.splitext(name)[0].lower(), [])
        rivals = [each for each in siblings if each != name and (_is_raw(each) or not _is_raw(name))]
        own = [each for each in sidecars.candidates(path) if each.startswith(f"{path}.") or not rivals]
        return Path(next(filter(os.path.exists, own), own[0] if rivals else _usual(path)))

    def check(self, path: str, id: str) -> None:
        with open_regular(path) as file:
            if content_id(file) != id:
                raise Skipped("the file has changed since it was ingested; ingest it again")


def _images_by_stem(folder: str) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for name in os.listdir(folder):
        stem, suffix = os.path.splitext(name.lower())
        if suffix in IMAGE_SUFFIXES:
            found.setdefault(stem, []).append(name)
    return found


@dataclass(frozen=True)
class Change:
    path: str  # of the image
    target: Path
    data: bytes
    predicted: list[str]  # the models' words that it holds

    def write(self) -> None:
        with replacing(target := self.target.resolve()) as scratch:
            with scratch.open("wb") as file:
                file.write(self.data)
                if is_there := target.exists():  # a power cut must not cost what it had
                    file.flush()
                    os.fsync(file.fileno())
            if is_there:
                shutil.copymode(target, scratch)


def changes(
    image: Image, sources: Collection[str], places: Under | InPlace, on_failure: Callable[[str, str], object]
) -> Iterator[Change | None]:
    """For each of the image's paths that has or needs a sidecar. None stands for one that is up to date."""
    wanted = chosen(image, sources)
    for path in image.paths:
        try:
            target = places.target(path, image.id)
            before = _read(target)
            if not (wanted or before):
                continue
            packet = xmp.Packet(before or xmp.EMPTY)
            if not sidecars.is_for(path, packet.owners()):
                raise Skipped(f"{target.name} is the sidecar of another file")
            if not before and _is_raw(path) and target.suffixes[-2:-1] != [Path(path).suffix]:
                packet.set_owner(Path(path).suffix[1:])
            if not packet.update(wanted, (tag.name for tag in (*image.tags, *image.classes))):
                yield None
                continue
            places.check(path, image.id)
            yield Change(path, target, packet.to_bytes(), [w for w, o in packet.marks().items() if o == "predicted"])
        except xmp.BadXmp as error:
            if wanted:
                on_failure(path, f"its sidecar is left as it is, as {error}")
        except (Skipped, BadImage, OSError) as error:
            if wanted:
                on_failure(path, describe(error) if isinstance(error, OSError) else str(error))


def _read(sidecar: Path) -> bytes:
    try:
        with open_regular(str(sidecar)) as file:
            data = file.read(xmp.MOST_BYTES + 1)
    except (FileNotFoundError, NotADirectoryError):
        return b""
    return data if data.strip() else b""
