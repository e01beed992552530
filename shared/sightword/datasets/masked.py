"""DATA for a segmenter: a folder with `images/`, `masks/` and `classes.csv`, or COCO JSON."""

import os
import re
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from pydantic import TypeAdapter, ValidationError

from sightword import words
from sightword.datasets import coco, labelled, mask_files
from sightword.datasets.labelled import Data
from sightword.errors import Invalid, TooLarge
from sightword.images import overlays
from sightword.images.decoding import decode
from sightword.images.folders import canonical, is_image, open_regular, walk
from sightword.images.formats import BadImage
from sightword.schemas import MASK_SIDE, MOST_CLASSES, Colour, Failure, MaskClass
from sightword.settings import load_settings
from sightword.vision.arrays import Pixels
from sightword.vision.segmentation.masks import VOID, within


def read(path: Path, encoding: str | None, background: str | None) -> Data:
    """With `background`, unlabelled pixels are of that class."""
    entries = {each.name.lower(): each for each in path.iterdir()} if path.is_dir() else {}
    documents = [each for name, each in entries.items() if name.endswith(".json") and not name.startswith(".")]
    table = next(
        (entries[name] for end in ("csv", "tsv", "xlsx", "txt") if (name := f"classes.{end}") in entries), None
    )
    reader = _Reader(background)
    if table and {"images", "masks"} <= entries.keys():
        reader.read_folders(entries["images"], entries["masks"], mask_files.read_classes(table, encoding))
    elif len(documents) == 1 or not path.is_dir():
        reader.read_coco(documents[0] if documents else path)
    else:
        raise Invalid(f"{path} needs images/, masks/ and classes.csv, or else one file of COCO JSON.")
    return reader.finish()


class _Reader:
    def __init__(self, background: str | None) -> None:
        self._data, self._limits = Data(), load_settings()
        self._background = words.distinct([background or ""])
        self._pixels = 0
        self._unlabelled: Counter[str] = Counter()

    def _name_classes(self, listed: list[tuple[str, Colour | None]]) -> list[str]:
        names = words.distinct([*(name for name, _ in listed), *self._background])
        if len(names) > MOST_CLASSES:
            raise TooLarge(f"There are over {MOST_CLASSES} classes, which is the limit.")
        colours = {words.fold(name): colour for name, colour in reversed(listed)}
        self._data.classes = [MaskClass(name=name, colour=colours.get(words.fold(name))) for name in names]
        return names

    def _fail(self, path: object, reason: str) -> None:
        self._data.failures.append(Failure(path=str(path), reason=reason))

    def _size(self, path: str) -> tuple[int, int] | None:
        try:
            with open_regular(path) as file:
                decoded = decode(file, path, self._limits, side=1)
        except (BadImage, OSError) as error:
            self._fail(path, getattr(error, "strerror", None) or str(error))
            return None
        return decoded.width, decoded.height

    def _add(self, image: str, mask: Pixels, unknown: dict[str, int]) -> None:
        names = [each.name for each in self._data.classes]
        if self._background:
            mask = np.where(
                mask == VOID, np.uint8(list(map(words.fold, names)).index(words.fold(self._background[0]))), mask
            )
        self._pixels += mask.size
        self._unlabelled.update(unknown)
        self._data.files[image] = [names[n] for n in np.flatnonzero(np.bincount(mask.ravel())[:VOID])]
        self._data.masks[image] = overlays.to_png(mask)

    def read_folders(self, images: Path, masks: Path, table: list[mask_files.Listed]) -> None:
        names = self._name_classes([(row.name, row.colour) for row in table if row.is_class])
        pictures, pairs = _by_stem(images), {}
        for stem, (path, *others) in _by_stem(masks).items():
            found = pictures.get(stem) or pictures.get(
                re.sub(r"([-_.](gt|mask|labels?|seg|l)|\.\w{3,4})$", "", stem), []
            )
            if len(found) == 1 and not others and found[0] not in pairs:
                pairs[found[0]] = path
            else:
                self._fail(path, "several images or masks have its name" if found else "there is no image of its name")
        if bare := [path for each in pictures.values() for path in each if path not in pairs]:
            self._data.notes.append(
                f"Images with no mask were left out: {len(bare):,}, such as {os.path.basename(bare[0])}."
            )

        def load(image: str) -> mask_files.Drawn | None:
            try:
                size = self._size(image)
                return mask_files.load(Path(pairs[image]), size, within(size, MASK_SIDE)) if size else None
            except (BadImage, OSError) as error:
                self._fail(pairs[image], getattr(error, "strerror", None) or str(error))
                return None

        with ThreadPoolExecutor(2) as pool:
            drawn = {image: mask for image, mask in zip(pairs, pool.map(load, pairs), strict=True) if mask}
        key = mask_files.Key(table, names, list(drawn.values()))
        for image, mask in drawn.items():
            self._add(canonical(image), *key.apply(mask))

    def read_coco(self, path: Path) -> None:
        document, shapes = coco.read(path)
        names = list(
            map(words.fold, self._name_classes([(each.name, _colour(each.color)) for each in document.categories]))
        )
        numbers = {str(each.id): names.index(words.fold(each.name)) for each in document.categories}
        pictures = {str(each.id): each for each in document.images}
        for id in sorted(shapes.keys() - pictures.keys())[:20]:
            self._fail(path, f"it has annotations for an image with the id {id[:50]}, and no such image")
        anchor = (
            path.absolute().parent if path.absolute().parent.name == "annotations" else path
        )  # as COCO itself has it
        places = labelled.locate(anchor, [each.file_name for each in pictures.values()])
        for id, picture in pictures.items():
            if not (shapes[id] or self._background):
                continue
            found = places[picture.file_name]
            if len(found := [each for each in found if "images" in Path(each).parts] or found) != 1:
                self._fail(picture.file_name, f"{path.name} names it, and {labelled.why_not_one(found)}")
            elif size := self._size(found[0]):
                try:
                    if size != (picture.width, picture.height):
                        raise ValueError(f"it is {size[0]}×{size[1]}, and not {picture.width}×{picture.height}")
                    mask = coco.draw(picture, shapes[id], numbers, within(size, MASK_SIDE))
                    self._add(canonical(found[0]), mask, {"no annotation": int((mask == VOID).sum())})
                except ValueError as error:
                    self._fail(found[0], f"by {path.name}, {error}")

    def finish(self) -> Data:
        shares = [f"{name} {count / self._pixels:.2%}" for name, count in (+self._unlabelled).most_common(10)]
        if shares:
            fate = f"taken as {self._background[0]}" if self._background else "unlabelled"
            self._data.notes.append(f"These pixels have no class, and are {fate}: {', '.join(shares)}.")
        self._data.failures.sort(key=lambda failure: failure.path)
        return self._data


def _colour(value: object) -> Colour | None:
    try:
        colour: Colour = TypeAdapter(Colour).validate_python(value)
    except ValidationError:
        return None
    return colour


def _by_stem(folder: Path) -> dict[str, list[str]]:
    found, top = defaultdict(list), canonical(folder)
    for path in (each.path for each in walk([top]) if each.stamp and is_image(each.path)):
        found[words.fold(os.path.splitext(os.path.relpath(path, top))[0])].append(path)
    return found
