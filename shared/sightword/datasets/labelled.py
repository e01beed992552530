"""DATA for training and evaluation: this machine's files, each with its labels."""

import os
import random
from dataclasses import dataclass, field
from pathlib import Path

from sightword import words
from sightword.datasets import labels, paths
from sightword.errors import Invalid, NotFound
from sightword.images.folders import canonical, image_files, is_image, walk
from sightword.schemas import MOST_FOR_A_VOCABULARY, Failure, MaskClass


@dataclass
class Data:
    files: dict[str, list[str]] = field(default_factory=dict)
    failures: list[Failure] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    classes: list[MaskClass] = field(default_factory=list)
    masks: dict[str, bytes] = field(default_factory=dict)  # PNGs of places in `classes`


def read(
    kind: str, path: Path, *, encoding: str | None = None, separator: str | None = None, background: str | None = None
) -> Data:
    if not path.exists():
        raise NotFound(f"There is no file or folder {path}.")
    if kind == "segmenter":
        from sightword.datasets import masked

        data = masked.read(path, encoding, background)
    elif path.is_dir():
        data = _class_folders(path)
    elif kind == "tagger":
        data = _located(path, labels.read_tags(path, encoding=encoding, separator=separator))
    else:
        data = _located(path, labels.read_classes(path, encoding=encoding))
    if not any(data.files.values()):
        cause = f" {data.failures[0].path}: {data.failures[0].reason}." if data.failures else ""
        shape = "a folder for each class" if path.is_dir() else "rows with a path from its own folder, and labels"
        shape = "masks with pixels of the listed classes" if kind == "segmenter" else shape
        raise Invalid(" ".join([f"{path} has no labelled image. It needs {shape}.{cause}", *data.notes]))
    return data


def read_pictures(folder: Path) -> Data:
    """Images with no labels, however deep they lie."""
    if not folder.is_dir():
        raise NotFound(f"There is no folder {folder}. A vocabulary learns from a folder of images.")
    if not (files := list(image_files([canonical(folder)]))):
        raise Invalid(f"{folder} has no image.")
    return Data({path: [] for path in random.Random(0).sample(sorted(files), min(len(files), MOST_FOR_A_VOCABULARY))})


def _class_folders(folder: Path) -> Data:
    """An image's class is the folder at the top, however deep it lies."""
    data, top = Data(), canonical(folder)
    for found in walk([top]):
        first, *rest = Path(found.path).relative_to(top).parts or [""]
        if found.problem:
            data.failures.append(Failure(path=found.path, reason=found.problem))
        elif found.stamp and is_image(found.path):
            if rest and (label := words.distinct([first])):
                data.files[canonical(found.path)] = label
            else:
                data.failures.append(Failure(path=found.path, reason="it is not in the folder of a class"))
    return data


def locate(table: Path, written: list[str]) -> dict[str, list[str]]:
    """The files that each path may mean: the one where it leads, or else those near the table that end like it."""
    found = {each: list(filter(os.path.isfile, paths.beside(table, each)))[:1] for each in written}
    if lost := [each for each in found if not found[each]]:
        near = walk([canonical(table.absolute().parent)])
        found |= paths.match(lost, (file.path for file in near if file.stamp))
    return found


def why_not_one(found: list[str]) -> str:
    return f"it may be any of {', '.join(found[:3])}" if found else "there is no such file"


def _located(table: Path, rows: list[labels.Labels]) -> Data:
    data, places = Data(), locate(table, [row.image for row in rows])
    for row in rows:
        if len(found := places[row.image]) == 1:
            data.files.setdefault(canonical(found[0]), []).extend(row.words)
        else:
            data.failures.append(Failure(path=row.image, reason=f"row {row.row} of {table.name}: {why_not_one(found)}"))
    return data


def unite_classes(parts: list[Data]) -> list[MaskClass]:
    """One list for them all. Masks whose own list differs are numbered anew."""
    united: dict[str, MaskClass] = {}
    for data in parts:
        united |= {name: each for each in data.classes if (name := words.fold(each.name)) not in united}
        numbers = [list(united).index(words.fold(each.name)) for each in data.classes]
        if numbers != list(range(len(numbers))):
            from sightword.images import overlays

            data.masks = {path: overlays.renumbered(png, numbers) for path, png in data.masks.items()}
    return list(united.values())
