"""Masks as pictures: palette PNGs, and overlays with a legend."""

import colorsys
import io
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from sightword.schemas import Colour, Segment
from sightword.vision.arrays import Pixels
from sightword.vision.segmentation import masks

OVERLAY_SIDE, _LEAST_WIDTH, _LINE, _MOST_LINES = 1024, 320, 24, 30


def distinct_colours(given: Sequence[Colour | None]) -> list[Colour]:
    """Fills in those that are missing, with hues a golden angle apart."""
    made = (colorsys.hsv_to_rgb(n * 0.618034 % 1, 0.9 - n % 2 * 0.35, 0.95 - n % 3 * 0.2) for n in range(9999))
    spare = (colour for r, g, b in made if (colour := (int(255 * r), int(255 * g), int(255 * b))) not in given)
    return [colour or next(spare) for colour in given]


def to_png(mask: Pixels, colours: Sequence[Colour] = ()) -> bytes:
    """A pixel's value is its class's number. With `colours`, it has them as its palette."""
    picture = Image.fromarray(mask)
    if colours:
        picture.putpalette(np.array(colours, np.uint8).tobytes().ljust(768, b"\0"))
    picture.save(file := io.BytesIO(), "PNG", compress_level=3)
    return file.getvalue()


def _opened(png: bytes) -> tuple[Pixels, list[Colour]]:
    picture = Image.open(io.BytesIO(png), formats=["PNG"])
    levels = picture.getpalette() or []
    return np.asarray(picture), list(zip(levels[::3], levels[1::3], levels[2::3], strict=True))


def numbers(png: bytes, size: tuple[int, int]) -> Pixels:
    return masks.enlarged(_opened(png)[0], size)


def renumbered(png: bytes, new: Sequence[int]) -> bytes:
    return to_png(np.array([*new, *[masks.VOID] * 256]).clip(0, masks.VOID).astype(np.uint8)[_opened(png)[0]])


def at_size(png: bytes, size: tuple[int, int]) -> bytes:
    mask, colours = _opened(png)
    return png if mask.shape[::-1] == size else to_png(masks.enlarged(mask, size), colours)


def overlay(picture: Image.Image, png: bytes, segments: Sequence[Segment]) -> bytes:
    """A JPEG of the picture tinted by its mask, with each class's colour, name and share below it."""
    scale = min(max(1, _LEAST_WIDTH / max(picture.size)), OVERLAY_SIDE / max(picture.size))
    size = (max(1, round(picture.width * scale)), max(1, round(picture.height * scale)))
    mask, colours = numbers(png, size), np.array(_opened(png)[1], np.uint8)
    tinted = np.array(Image.blend(picture.resize(size), Image.fromarray(colours[mask]), 0.45))
    tinted[(np.diff(mask, axis=0, prepend=mask[:1]) | np.diff(mask, axis=1, prepend=mask[:, :1])) > 0] = 255

    shown = segments[:_MOST_LINES]
    sheet = Image.new("RGB", (max(size[0], _LEAST_WIDTH), size[1] + _LINE * len(shown) + 10), "white")
    sheet.paste(Image.fromarray(tinted))
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(15)
    for line, segment in enumerate(shown):
        top = size[1] + 8 + _LINE * line
        pen.rectangle((8, top, 25, top + 17), segment.colour, "black")
        pen.text((34, top), f"{segment.share:.1%}  {segment.name}", "black", font)
    sheet.save(file := io.BytesIO(), "JPEG", quality=88, subsampling=0)
    return file.getvalue()
