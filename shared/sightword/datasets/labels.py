"""Tables of images and their words, for importing tags and for training."""

import ast
import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

from sightword import words
from sightword.datasets import tables
from sightword.datasets.tables import Column, Record
from sightword.errors import Invalid
from sightword.images.formats import IMAGE_SUFFIXES

_PATH = Column(
    [
        "path paths",
        "filepath fullpath imagepath relativepath sourcefile pfad chemin ruta",
        "filename imagename imagefile photoname dateiname",
        "file datei fichier archivo",
        "image img photo picture bild foto",
        "ref key",
        "name",
        "id imageid",
    ]
)
_TAGS = Column(
    [
        "tags tag keywords keyword stichwörter schlagwörter schlagworte motsclés etiquetas",
        "labels label words word terms subjects hierarchicalsubject",
        "subject",
        "categories category classes class",
    ],
    is_list=True,
)
_CLASS = Column(["label", "class classname", "category", "labels classes categories tag tags target type kind"])


class Labels(NamedTuple):
    row: int
    image: str  # as the table has it
    words: list[str]


def read_tags(path: Path, *, encoding: str | None = None, separator: str | None = None) -> list[Labels]:
    """A row may have one tag or many, and an image may have many rows."""
    records = _records(path, {"path": _PATH, "tags": _TAGS}, encoding)
    separator = separator or _separator(records, path.name)
    return [
        _labels(record, path.name, [word for cell in record.cells["tags"] for word in _split(cell, separator)])
        for record in records
    ]


def read_classes(path: Path, *, encoding: str | None = None) -> list[Labels]:
    records = _records(path, {"path": _PATH, "label": _CLASS}, encoding)
    return [_labels(record, path.name, record.cells["label"]) for record in records]


def _records(path: Path, columns: dict[str, Column], encoding: str | None) -> list[Record]:
    def is_data(cell: str) -> bool:
        return PureWindowsPath(cell).suffix.lower() in IMAGE_SUFFIXES

    with tables.opened(path) as file:
        records = list(tables.read(file, path.name, columns, is_data, encoding))
    return [record for record in records if any(record.cells.values())]


def _labels(record: Record, table: str, found: list[Any]) -> Labels:
    image: Any = next(iter(record.cells["path"]), "")
    image = image[0] if isinstance(image, list) else image
    if not isinstance(image, str) or not 0 < len(image) < 500 or re.search("[\0\ud800-\udc7f\udd00-\udfff]", image):
        raise Invalid(f"Row {record.row} of {table} names no image.")
    for word in found:
        try:
            words.tidy(word if isinstance(word, str) else "")
        except ValueError as error:
            raise Invalid(f"Row {record.row} of {table} has the tag {str(word)[:60]!r}, and {error}.") from None
    return Labels(record.row, image, words.distinct(found))


def _as_list(cell: Any) -> list[Any] | None:
    """A list from JSON, or one that pandas or a script has written into a cell."""
    if isinstance(cell, str) and re.fullmatch(r"""\[\s*(["'].*["']\s*)?\]""", cell):
        with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            return list(ast.literal_eval(cell.replace("\\/", "/")))
    return cell if isinstance(cell, list) else None


def _split(cell: Any, separator: str) -> Iterator[Any]:
    if (entries := _as_list(cell)) is None:
        lines = re.split("[\r\n]", cell.replace("；", ";") if separator == ";" else cell)
        entries = [
            part for line in lines for part in next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        ]
    for entry in entries:
        if isinstance(entry, dict):  # from our own export, where a model's tag must not become a person's
            entry = entry.get("name") if entry.get("source", "person") in words.PEOPLE else ""
        entry = str(entry) if isinstance(entry, int) else entry
        if not isinstance(entry, str) or entry.strip(f" \t\xa0{words.LEVEL}"):
            yield entry


def _separator(records: list[Record], table: str) -> str:
    """A comma may part two tags, or belong to one, as in "Smith, John"."""
    cells = [(r.row, cell) for r in records for cell in r.cells["tags"] if _as_list(cell) is None]
    with_comma = [(row, cell) for row, cell in cells if "," in cell and cell[0] + cell[-1] != '""']
    if not with_comma or any(re.search("[;；\n]", cell) for _, cell in cells):
        return ";"
    lists = [[words.fold(part.strip()) for part in cell.split(",")] for _, cell in cells]
    if {parts[0] for parts in lists} & {part for parts in lists for part in parts[1:]}:
        return ","  # a word comes first or alone in one cell, and later in another
    rows_of_image = Counter(record.text("path") for record in records)
    if len(records) > 1.2 * len(rows_of_image) or any(record.cells["tags"][1:] for record in records):
        return ";"  # one tag in each cell
    if len(with_comma) > len(cells) / 2 and len({len(parts) for parts in lists if parts[1:]}) > 1:
        return ","
    row, cell = with_comma[0]
    raise Invalid(
        f"Row {row} of {table} has {cell[:60]!r}, which may be one tag or several. "
        "Pass --separator , if commas part the tags, or --separator ';' if they do not."
    )
