"""Writing masks and overlays to this machine's folders."""

import base64
import csv
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path

from sightword.datasets import layout
from sightword.datasets.tables import as_text
from sightword.images import overlays
from sightword.images.decoding import decode
from sightword.schemas import Image, MaskClass, Prediction
from sightword.settings import load_settings
from sightword.storage.files import replacing

MASK, OVERLAY, CLASSES = ".png", ".overlay.jpg", "classes.csv"


def _target(folder: Path, relative: str, suffix: str) -> Path:
    return folder / (os.path.splitext(relative)[0] + suffix)


def _write(target: Path, data: bytes) -> None:
    with replacing(target) as scratch:
        scratch.write_bytes(data)


def write_predictions(
    files: Mapping[str, str],
    predict: Callable[[Iterable[str]], Iterable[Prediction]],
    folder: Path,
    *,
    with_overlays: bool,
    force: bool,
) -> Iterator[Prediction]:
    """`files` has each one's path below the folder that it was found in."""
    suffixes = [MASK, *[OVERLAY] * with_overlays]
    layout.check(((_target(folder, files[path], each), path) for path in files for each in suffixes), force, files)
    for found in predict(files):
        if found.mask:
            _write(target := _target(folder, files[found.path], MASK), png := base64.b64decode(found.mask))
            found.mask = str(target)
            if with_overlays:
                with open(found.path, "rb") as file:
                    picture = decode(file, found.path, load_settings(), side=overlays.OVERLAY_SIDE // 2).picture
                _write(_target(folder, files[found.path], OVERLAY), overlays.overlay(picture, png, found.segments))
        yield found


def export(
    images: list[Image],
    classes: list[MaskClass],
    fetchers: Mapping[str, Callable[[str], bytes]],
    folder: Path,
    force: bool,
) -> None:
    """`fetchers` has, for each kind of file's suffix, what gets one by its image's id."""
    places = layout.Layout(image.paths[0] for image in images)
    plan = [(_target(folder, places.relative(image.paths[0]), end), image, end) for image in images for end in fetchers]
    outputs = [(folder / CLASSES, ""), *((target, f"{image.paths[0]} ({image.id[:8]})") for target, image, _ in plan)]
    layout.check(outputs, force, [path for image in images for path in image.paths])
    with replacing(folder / CLASSES) as scratch, scratch.open("w", encoding="utf-8-sig", newline="") as table:
        rows = ((as_text(each.name), *(each.colour or ()), number) for number, each in enumerate(classes))
        csv.writer(table).writerows([("name", "red", "green", "blue", "index"), *rows])
    for target, image, suffix in plan:
        _write(target, fetchers[suffix](image.id))
