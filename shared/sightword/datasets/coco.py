"""COCO's JSON: reading polygons and run lengths as masks, and writing masks as run lengths."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from sightword.datasets import tables
from sightword.errors import Invalid
from sightword.schemas import Word, explain
from sightword.vision.arrays import Integers, Pixels
from sightword.vision.segmentation import masks

Side = Annotated[int, Field(ge=1, le=2**20)]
Coordinate = Annotated[float, Field(ge=-1e7, le=1e7)]


class Runs(BaseModel):
    size: tuple[Side, Side]  # height first
    counts: str | list[Annotated[int, Field(ge=0, le=2**40)]]


class Annotation(BaseModel):
    image_id: int | str
    category_id: int | str
    segmentation: Runs | list[list[Coordinate]] | list[Coordinate] | None = None


class Picture(BaseModel):
    id: int | str
    file_name: Annotated[str, Field(min_length=1, max_length=500, pattern="^[^\0]+$")]
    width: Side
    height: Side


class Category(BaseModel):
    id: int | str
    name: Word
    color: Any = None


class Document(BaseModel):
    images: list[Picture]
    annotations: list[Annotation]
    categories: list[Category]


def read(path: Path) -> tuple[Document, dict[str, list[Annotation]]]:
    """Also each image's annotations that have a shape, by its id as text."""
    with tables.opened(path) as file:
        text = tables.text_of(file, path.name, None)
    try:
        document = Document.model_validate_json(text)
    except ValidationError as error:
        raise Invalid(f"{path.name} is not COCO JSON. {explain(error.errors()[:1])}") from None
    shapes = defaultdict(list)
    for annotation in (each for each in document.annotations if each.segmentation):
        shapes[str(annotation.image_id)].append(annotation)
    return document, shapes


def draw(picture: Picture, annotations: list[Annotation], numbers: dict[str, int], size: tuple[int, int]) -> Pixels:
    """The mask at `size`. Where shapes overlap, the smaller lies on top. Raises `ValueError` with the cause."""
    x, y = ((np.arange(n) + 0.5) * whole / n for n, whole in zip(size, (picture.width, picture.height), strict=True))
    mask, areas = np.full(size[::-1], masks.VOID, np.uint8), np.full(size[::-1], np.inf)
    for annotation in annotations:
        if str(annotation.category_id) not in numbers:
            raise ValueError(f"an annotation has the category {annotation.category_id}, which is not listed")
        shape: Any = annotation.segmentation
        if isinstance(shape, Runs):
            counts = decode(shape.counts) if isinstance(shape.counts, str) else np.array(shape.counts, np.int64)
            if shape.size != (picture.height, picture.width) or counts.sum() != picture.height * picture.width:
                raise ValueError(f"its run lengths do not fill an image of {picture.width}×{picture.height}")
            places = x.astype(np.int64)[:, None] * picture.height + y.astype(np.int64)
            inside = np.searchsorted(np.cumsum(counts), places, "right").T % 2 == 1
        else:
            inside = np.zeros(mask.shape, bool)
            for polygon in shape if isinstance(shape[0], list) else [shape]:
                inside |= _inside(polygon, x, y)
        inside &= areas >= (area := inside.sum())
        mask[inside], areas[inside] = numbers[str(annotation.category_id)], area
    return mask


def _inside(polygon: list[float], x: Any, y: Any) -> Any:
    """Whether each point of the grid has an odd number of edges to its left."""
    if len(polygon) % 2:
        raise ValueError("a polygon has an odd number of coordinates")
    corners = np.reshape(polygon, (-1, 2))
    crossings = np.zeros((len(y), len(x) + 1), bool)
    for (x1, y1), (x2, y2) in zip(corners, np.roll(corners, 1, axis=0), strict=True):
        rows = np.arange(*np.searchsorted(y, sorted((y1, y2))))
        if len(rows):
            crossings[rows, np.searchsorted(x, x1 + (y[rows] - y1) / (y2 - y1) * (x2 - x1))] ^= True
    return np.logical_xor.accumulate(crossings[:, :-1], axis=1)


def decode(text: str) -> Integers:
    """Each count is in groups of five bits, low first, plus 48. From the fourth on, it is less the one two before."""
    if not re.fullmatch(r"(?:[P-o]{0,8}+[0-O])*+", text):
        raise ValueError("its run lengths are damaged")
    counts: list[int] = []
    for groups in re.findall(r"[P-o]*[0-O]", text):
        value = sum((ord(each) - 48 & 31) << 5 * place for place, each in enumerate(groups))
        value -= (ord(groups[-1]) - 48 >= 16) << 5 * len(groups)
        counts.append(value + (counts[-2] if len(counts) > 2 else 0))
        if not 0 <= counts[-1] <= 2**40:
            raise ValueError("its run lengths are damaged")
    return np.array(counts, np.int64)


def encode(counts: Integers) -> str:
    values, letters = counts.copy(), []
    values[3:] -= counts[1:-2]
    for value in values.tolist():
        while not -16 <= value < 16:
            letters.append(chr(80 + (value & 31)))
            value >>= 5
        letters.append(chr(48 + (value & 31)))
    return "".join(letters)


def annotations(mask: Pixels) -> Iterator[dict[str, Any]]:
    """One for each class in the mask. A category's id is its class's number plus 1."""
    height, flat = mask.shape[0], mask.ravel("F")
    starts = np.concatenate([[0], np.flatnonzero(flat[1:] != flat[:-1]) + 1])
    ends, classes = np.append(starts[1:], flat.size), flat[starts]
    for number in np.unique(classes).tolist():
        first, last = starts[classes == number], ends[classes == number]
        counts = np.diff(np.stack([first, last], axis=1).ravel(), prepend=0, append=flat.size)
        wraps = (first // height != (last - 1) // height).any()
        left, right = int(first[0] // height), int((last[-1] - 1) // height)
        top, bottom = (0, height - 1) if wraps else (int((first % height).min()), int(((last - 1) % height).max()))
        yield {
            "category_id": number + 1,
            "segmentation": {"size": mask.shape, "counts": encode(counts if counts[-1] else counts[:-1])},
            "area": int((last - first).sum()),
            "bbox": [left, top, right - left + 1, bottom - top + 1],
            "iscrowd": 0,
        }


def render(
    categories: list[dict[str, Any]], pictures: list[dict[str, Any]], drawn: Iterable[Pixels | None]
) -> Iterator[bytes]:
    """`drawn` has each picture's mask in turn, so that only one is in memory."""
    numbered = [{"id": number, **each} for number, each in enumerate(pictures, 1)]
    head = {"info": {}, "licenses": [], "categories": categories, "images": numbered}
    yield json.dumps(head)[:-1].encode() + b', "annotations": ['
    found = ((n, each) for n, mask in enumerate(drawn, 1) if mask is not None for each in annotations(mask))
    for id, (image, annotation) in enumerate(found, 1):
        yield b",\n"[id == 1 :] + json.dumps({"id": id, "image_id": image, **annotation}).encode()
    yield b"\n]}\n"
