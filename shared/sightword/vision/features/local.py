"""SIFT descriptors, corners, and the spectra of graphs on those corners."""

import cv2
import numpy as np

from sightword.vision.arrays import Floats, Pixels
from sightword.vision.features.texture import fitted

SIDE, STEP, MOST_CORNERS = 160, 8, 600

cv2.setNumThreads(0)  # callers run side by side, and OpenCV's own pool does not survive a fork


def describe_points(pixels: Pixels) -> tuple[Pixels, Floats]:
    """Dense SIFT, shaped (points, 128), and corners as (x, y) from 0 to 1, strongest first. Either may be empty."""
    grey = cv2.cvtColor(fitted(pixels, SIDE), cv2.COLOR_RGB2GRAY)
    height, width = grey.shape
    grid = [cv2.KeyPoint(x, y, 4, 0) for y in range(STEP // 2, height, STEP) for x in range(STEP // 2, width, STEP)]
    descriptors = np.asarray(cv2.SIFT.create().compute(grey, grid)[1]).astype(np.uint8)
    corners = cv2.goodFeaturesToTrack(grey, MOST_CORNERS, 0.01, 2)
    places = np.zeros((0, 2)) if corners is None else corners.reshape(-1, 2)
    return descriptors[descriptors.any(axis=1)], (places / (width, height)).astype(np.float32)


def spectra(corners: Floats, cells: int, points: int, reach: float) -> Floats:
    """For each of the cells × cells that has two corners, the Laplacian's eigenvalues, shaped (cells, points).

    The cell's `points` strongest corners are joined with weights d² / (d² + reach²), with d in cell widths. With
    fewer, the spectrum is padded with zeros.
    """
    scaled = corners * cells
    cell_of = scaled.astype(int).clip(0, cells - 1) @ (1, cells)
    found = []
    for cell in np.unique(cell_of):
        if len(inside := scaled[cell_of == cell][:points]) > 1:
            squares = ((inside[:, None] - inside) ** 2).sum(axis=2)
            weights = squares / (squares + reach**2)
            values = np.linalg.eigvalsh(np.diag(weights.sum(axis=1)) - weights)[::-1]
            found.append(np.pad(values, (0, points - len(values))))
    return np.array(found, np.float32).reshape(-1, points)
