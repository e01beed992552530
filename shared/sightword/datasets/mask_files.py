"""Masks as pictures, in colours, with a palette or as class numbers, and the table that names their classes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from sightword import words
from sightword.datasets import tables
from sightword.datasets.tables import Column
from sightword.errors import Invalid
from sightword.images.formats import BadImage, identify
from sightword.schemas import Colour
from sightword.vision.arrays import Integers, Pixels
from sightword.vision.segmentation.masks import VOID

CLEAR = -1  # in place of a colour: a transparent pixel
_NOTHING = {"void", "unlabelled", "unlabeled", "ignore", "__ignore__"}
_COLUMNS = {
    "name": Column(["name classname", "class label labelname", "category"]),
    **{name: Column([f"{name} {name[0]}"], is_required=False) for name in ("red", "green", "blue")},
    "colour": Column(["colour color hex rgb"], is_required=False),
    "index": Column(["index idx value pixelvalue", "id classid labelid number"], is_required=False),
}


class Listed(NamedTuple):
    name: str
    colour: Colour | None
    value: int | None  # its pixels' in a mask of numbers

    @property
    def is_class(self) -> bool:
        return self.name.lower() not in _NOTHING


def read_classes(path: Path, encoding: str | None) -> list[Listed]:
    found = []
    with tables.opened(path) as file:
        for record in tables.read(file, path.name, _COLUMNS, lambda _: False, encoding):
            levels = [record.text(name) for name in ("red", "green", "blue") if record.text(name)]
            try:
                if re.fullmatch(r"#?[0-9a-fA-F]{6}", text := record.text("colour")):
                    levels = list(map(str, bytes.fromhex(text[-6:])))
                red, green, blue = (
                    bytes(map(int, levels := levels or re.findall(r"\w+", text))) if levels or text else b"\0\0\0"
                )
                index = int(record.text("index")) if record.text("index") else None
                found.append(Listed(words.tidy(record.text("name")), (red, green, blue) if levels else None, index))
            except ValueError:
                need = "a name, and a colour of three numbers from 0 to 255 or a whole-number index"
                raise Invalid(f"Row {record.row} of {path.name} needs {need}.") from None
            for other in (each for each in found[:-1] if words.fold(each.name) != words.fold(found[-1].name)):
                if (levels and other.colour == found[-1].colour) or (index is not None and other.value == index):
                    raise Invalid(f"Row {record.row} of {path.name} has the same colour or index as {other.name}.")
            if len(found) > 2 * VOID:
                break
    return found


def packed(colour: Colour) -> int:
    return colour[0] << 16 | colour[1] << 8 | colour[2]


@dataclass(frozen=True)
class Drawn:
    """A mask's distinct values, both as colours and, if its kind of file has them, as numbers."""

    places: np.ndarray  # for each pixel, of its value
    colours: Integers
    numbers: Integers | None


def load(path: Path, size: tuple[int, int], reduced: tuple[int, int]) -> Drawn:
    """`size` is its image's. Raises `BadImage` with the cause."""
    with path.open("rb") as file:
        if (format := identify(file, path.name)) not in ("PNG", "BMP", "GIF", "TIFF"):
            raise BadImage(f"a {format} file blurs a mask's colours; save it as PNG")
        try:
            picture = Image.open(file, formats=[format])
            if picture.size != size:
                hint = " when upright" * (picture.size == size[::-1])
                raise BadImage(f"it is {picture.width}×{picture.height}, and its image is {size[0]}×{size[1]}{hint}")
            small = picture.resize(reduced, Image.Resampling.NEAREST)
            is_number = small.mode in ("P", "L") or small.mode.startswith(("I", "F"))
            rgba = np.asarray(small.convert("RGBA")).astype(np.int64)
            colours = np.where(rgba[..., 3] == 0, CLEAR, rgba[..., :3] @ (1 << 16, 1 << 8, 1)).ravel()
            values = np.asarray(small.convert("I") if small.mode == "F" else small).ravel() if is_number else colours
        except BadImage:
            raise
        except Exception as error:  # decoders raise nearly anything on damaged data
            raise BadImage(f"damaged or truncated {format}: {error}") from None
    distinct, first, places = np.unique(values, return_index=True, return_inverse=True)
    colours = colours[first]
    greys = (
        np.where(colours == CLEAR, CLEAR, colours & 255) if (colours[colours != CLEAR] % 0x010101 == 0).all() else None
    )
    places = places.astype(np.min_scalar_type(len(distinct))).reshape(reduced[::-1])
    return Drawn(places, colours, distinct.astype(np.int64) if is_number else greys)


class Key:
    """How one folder's masks name their classes. It is settled for all at once: one mask alone may be ambiguous."""

    def __init__(self, table: list[Listed], names: list[str], masks: list[Drawn]) -> None:
        number = {words.fold(name): place for place, name in enumerate(names)}
        classes = [number[words.fold(row.name)] if row.is_class else VOID for row in table]
        self._by_colour = {packed(row.colour): each for row, each in zip(table, classes, strict=True) if row.colour}
        plain = [mask for mask in masks if mask.numbers is not None]
        colours = {colour for mask in plain for colour in mask.colours.tolist()} - {0, CLEAR}
        used = {value for mask in plain if mask.numbers is not None for value in mask.numbers.tolist()} - {CLEAR}
        has_values = any(row.value is not None for row in table)
        is_matched = 2 * len(colours & self._by_colour.keys()) >= len(colours) + (not self._by_colour)
        self._uses_numbers = not is_matched and (
            has_values or not self._by_colour or max(used - {VOID}, default=0) <= len(table)
        )

        values: Sequence[int | None]
        if has_values:
            values = [row.value for row in table]
        elif used <= {0, 255} and len(table) <= 2:  # black and white
            values = [0, 255][-len(table) :]
        else:  # the rows in order, from 1 if the numbers go that high
            values = [place + (len(table) in used) for place in range(len(table))]
        self._by_number = dict(zip(values, classes, strict=True))

    def apply(self, mask: Drawn) -> tuple[Pixels, dict[str, int]]:
        """The mask, and how many pixels have each colour or number that is not in the table."""
        is_number = self._uses_numbers and mask.numbers is not None
        values = (mask.numbers if is_number and mask.numbers is not None else mask.colours).tolist()
        known = self._by_number if is_number else self._by_colour
        counts = np.bincount(mask.places.ravel()).tolist()
        unknown = sorted(((counts[n], value) for n, value in enumerate(values) if value not in known), reverse=True)
        named = {
            "transparent" if value == CLEAR else f"value {value}" if is_number else f"#{value:06x}": count
            for count, value in unknown[:50]
        }
        return np.array([known.get(value, VOID) for value in values], np.uint8)[mask.places], named
