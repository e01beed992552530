"""A 16×16 likeness, which tells whether two files hold the same picture."""

import numpy as np
from PIL import Image

from sightword.vision.arrays import Pixels

SIDE = 16


def signature(square: Pixels) -> bytes:
    return Image.fromarray(square).resize((SIDE, SIDE), Image.Resampling.BOX).tobytes()


def same_picture(first: bytes, second: bytes) -> bool:
    """True after new metadata, re-saving, resizing, turning or a change of brightness; not after a crop."""
    a, b = (np.frombuffer(each, np.uint8).reshape(SIDE, SIDE, 3).astype(np.float64) for each in (first, second))
    for turned in (np.rot90(side, quarter) for side in (b, b[::-1]) for quarter in range(4)):
        if np.mean((a - turned) ** 2) < 1:  # also for flat pictures, which have no correlation
            return True
        x, y = a - a.mean(axis=(0, 1)), turned - turned.mean(axis=(0, 1))
        if (x * y).sum() > 0.985 * np.sqrt((x * x).sum() * (y * y).sum()):
            return True
    return False
