"""The 4×6 blocks of the weighted relevance model."""

import numpy as np

from sightword.vision.arrays import Floats, Pixels
from sightword.vision.features.texture import colour_planes, gabor_energies, resized

ROWS, COLUMNS, SIDE = 4, 6, 32
# 0 for the 4 central blocks, 1 for the 8 that share an edge with them, 2 for 8 others, 3 for the corners.
RINGS = np.array([[3, 2, 1, 1, 2, 3], [2, 1, 0, 0, 1, 2], [2, 1, 0, 0, 1, 2], [3, 2, 1, 1, 2, 3]]).ravel()


def describe_blocks(pixels: Pixels) -> Floats:
    """Shaped (24, 30): three moments of six colour channels, and 12 Gabor energies.

    An upright picture has 6×4 blocks, listed by column, so that `RINGS` holds for it too.
    """
    is_upright = pixels.shape[0] > pixels.shape[1]
    size = (ROWS * SIDE, COLUMNS * SIDE)
    colours = colour_planes(resized(pixels, *(size if is_upright else size[::-1])))
    planes = np.concatenate([colours, gabor_energies(colours[..., 3], 4)], axis=2)
    planes = planes.swapaxes(0, 1) if is_upright else planes
    cut = planes.reshape(ROWS, SIDE, COLUMNS, SIDE, -1).transpose(0, 2, 4, 1, 3).reshape(ROWS * COLUMNS, -1, SIDE**2)
    means = cut.mean(axis=2)
    offsets = cut[:, :6] - means[:, :6, None]
    squares = offsets * offsets
    moments = [means[:, :6], np.sqrt(squares.mean(axis=2)), np.cbrt((squares * offsets).mean(axis=2))]
    return np.concatenate([*moments, np.log(means[:, 6:] + 0.1)], axis=1)
