"""Telling re-saved and resized copies of a picture from pictures that are only alike."""

import numpy as np
from PIL import Image

from sightword.vision.arrays import Floats, Integers
from sightword.vision.features.signature import SIDE

BANDS, BAND_BITS = 4, 20
MOST_SKETCH_ERROR = 8.0  # root mean square, in levels of the 16×16 signature
DETAIL, BLOCK, MOST_DETAIL_ERROR = 48, 6, 9.0  # the last is in the worst block

_COSINES = np.cos(np.pi * np.arange(9)[:, None] * (np.arange(SIDE) + 0.5) / SIDE)


def sketches(signatures: list[bytes]) -> Floats:
    return np.frombuffer(b"".join(signatures), np.uint8).reshape(-1, SIDE, SIDE, 3).astype(np.float32)


def bands(sketched: Floats) -> Integers:
    """Shaped (images, BANDS): the signs of the 80 lowest frequencies, dealt into numbers. Copies share at least one."""
    spectra = (_COSINES @ (sketched @ (0.3, 0.59, 0.11)) @ _COSINES.T).reshape(len(sketched), -1)[:, 1:]
    bits = (spectra > 8).reshape(-1, BAND_BITS, BANDS)  # not 0, around which a flat picture's would be noise
    return (bits << np.arange(BAND_BITS)[:, None]).sum(axis=1) + (np.arange(BANDS) << BAND_BITS)


def sketch_errors(one: Floats, others: Floats) -> Floats:
    return np.sqrt(((others - one) ** 2).mean(axis=(1, 2, 3)))


def have_one_shape(first: tuple[int, int], second: tuple[int, int]) -> bool:
    """To within the rounding of a side."""
    return abs(first[0] * second[1] - first[1] * second[0]) <= max(sum(first), sum(second))


def detail_error(first: Image.Image, second: Image.Image) -> float:
    """In the block where they differ most, so that a moved hand or another line of text shows."""
    side = max(1, min(DETAIL, *(each // 2 for each in (*first.size, *second.size))) // BLOCK) * BLOCK
    a, b = (
        np.asarray(each.convert("L").resize((side, side), Image.Resampling.HAMMING), np.float32)
        for each in (first, second)
    )
    return float(np.sqrt(((a - b) ** 2).reshape(-1, BLOCK, side // BLOCK, BLOCK).mean(axis=(1, 3)).max()))
