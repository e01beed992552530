"""SIFT keypoints that are spread over the picture, so that any part of it can be recognised."""

import cv2
import numpy as np
from numpy.typing import NDArray

from sightword.vision.arrays import Floats, Pixels

PIXELS, MOST_POINTS, CELLS = 640 * 480, 1000, 4
Keypoints = tuple[Pixels, NDArray[np.float16]]

cv2.setNumThreads(0)  # callers run side by side, and OpenCV's own pool does not survive a fork


def describe_keypoints(pixels: Pixels) -> Keypoints:
    """Descriptors for `unpacked`, and frames: x, y and size in units of the longer side, and the angle in radians."""
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    if (scale := (PIXELS / grey.size) ** 0.5) < 1:
        size = [max(1, round(side * scale)) for side in grey.shape[::-1]]
        grey = cv2.resize(grey, size, interpolation=cv2.INTER_AREA)
    sift = cv2.SIFT.create(contrastThreshold=0.01)  # low, as pale parts need points too
    points, descriptors = sift.detectAndCompute(grey, None)
    if not points:
        return np.zeros((0, 64), np.uint8), np.zeros((0, 4), np.float16)

    # Each cell gives its best in turn. Large points count for more, as they outlast shrinking.
    facts = np.array([(*point.pt, point.size, point.angle, point.response) for point in points])
    order = np.argsort(-facts[:, 4] * facts[:, 2], kind="stable")
    cells = (facts[order, :2] * CELLS // grey.shape[::-1]).clip(0, CELLS - 1) @ (1, CELLS)
    turns = (cells[:, None] == np.arange(CELLS**2)).cumsum(axis=0)[np.arange(len(cells)), cells.astype(int)]
    chosen = order[np.argsort(turns, kind="stable")[:MOST_POINTS]]
    descriptors = np.asarray(descriptors)[chosen]

    # Square roots (RootSIFT) match better, and four bits of each are enough.
    levels = (50 * np.sqrt(descriptors / descriptors.sum(axis=1, keepdims=True).clip(1))).round().clip(0, 15)
    packed = (levels[:, :64] + 16 * levels[:, 64:]).astype(np.uint8)
    frames = np.column_stack([facts[chosen, :3] / max(grey.shape), np.radians(facts[chosen, 3])])
    return packed, frames.astype(np.float16)


def unpacked(descriptors: Pixels) -> Floats:
    """Shaped (points, 128)."""
    return np.concatenate([descriptors & 15, descriptors >> 4], axis=1).astype(np.float32)
