"""DATA for training and evaluation: this machine's files, each with its labels."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from sightword import words
from sightword.datasets import labels, paths
from sightword.errors import Invalid, NotFound
from sightword.images.folders import canonical, is_image, walk
from sightword.schemas import Failure


@dataclass
class Data:
    files: dict[str, list[str]] = field(default_factory=dict)
    failures: list[Failure] = field(default_factory=list)


def read(kind: str, path: Path, *, encoding: str | None = None, separator: str | None = None) -> Data:
    if not path.exists():
        raise NotFound(f"There is no file or folder {path}.")
    if path.is_dir():
        data = _class_folders(path)
    elif kind == "tagger":
        data = _located(path, labels.read_tags(path, encoding=encoding, separator=separator))
    else:
        data = _located(path, labels.read_classes(path, encoding=encoding))
    if not any(data.files.values()):
        cause = f" {data.failures[0].path}: {data.failures[0].reason}." if data.failures else ""
        shape = "a folder for each class" if path.is_dir() else "rows with a path from its own folder, and labels"
        raise Invalid(f"{path} has no labelled image. It needs {shape}.{cause}")
    return data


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


def _located(table: Path, rows: list[labels.Labels]) -> Data:
    places = {row.image: next(filter(os.path.isfile, paths.beside(table, row.image)), None) for row in rows}
    lost = [written for written, place in places.items() if place is None]
    near = (found.path for found in walk([canonical(table.absolute().parent)]) if found.stamp)
    matches = paths.match(lost, near) if lost else {}
    data = Data()
    for row in rows:
        found = matches.get(row.image, [places[row.image] or ""])
        if len(found) == 1:
            data.files.setdefault(canonical(found[0]), []).extend(row.words)
        else:
            cause = f"it may be any of {', '.join(found[:3])}" if found else "there is no such file"
            data.failures.append(Failure(path=row.image, reason=f"row {row.row} of {table.name}: {cause}"))
    return data
