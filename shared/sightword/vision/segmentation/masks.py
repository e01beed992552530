"""Masks: a class number for each pixel, as uint8, or `VOID` where it is unlabelled."""

import numpy as np
from PIL import Image

from sightword.vision.arrays import Pixels, blocks

VOID = 255
LEAST_REGION, MOST_REGIONS = 0.001, 20  # the share of the image that gets a box, and boxes for one class

Box = tuple[int, int, int, int]


def within(size: tuple[int, int], side: int) -> tuple[int, int]:
    """The size with its longer side at most `side`."""
    scale = min(1, side / max(size))
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def sampled(mask: Pixels, size: tuple[int, int]) -> Pixels:
    return np.asarray(Image.fromarray(mask).resize(size, Image.Resampling.NEAREST))


def enlarged(mask: Pixels, size: tuple[int, int]) -> Pixels:
    """At any size, with smooth borders and not steps. It works in bands, so it needs little more than the result."""
    if size[0] <= mask.shape[1] or size[1] <= mask.shape[0]:
        return sampled(mask, size)
    result, scale = np.zeros(size[::-1], np.uint8), mask.shape[0] / size[1]
    for rows in blocks(size[1], max(1, 2**21 // size[0])):
        band = result[rows]
        top, bottom = rows.start * scale, min(len(mask), (rows.start + len(band)) * scale)
        near = mask[(first := max(0, int(top) - 2)) : int(bottom) + 3]
        most = np.zeros_like(band)
        for number in np.unique(near):
            plane = Image.fromarray((near == number) * np.uint8(255))
            box = (0, top - first, mask.shape[1], bottom - first)
            votes = np.asarray(plane.resize(band.shape[::-1], Image.Resampling.BILINEAR, box))
            np.copyto(band, number, where=votes > most)
            np.maximum(most, votes, out=most)
    return result


def boxes(is_inside: np.ndarray, size: tuple[int, int]) -> list[Box]:
    """Of the connected regions, largest first, in an image of `size`. A speck has none, unless it is alone."""
    import cv2

    found = cv2.connectedComponentsWithStats(is_inside.astype(np.uint8), connectivity=8)[2][1:]
    found = found[np.argsort(-found[:, 4], kind="stable")][:MOST_REGIONS]
    found = found[: max(1, (found[:, 4] >= LEAST_REGION * is_inside.size).sum())]
    scale = np.array(size) / is_inside.shape[::-1]
    starts, ends = np.floor(found[:, :2] * scale), np.ceil((found[:, :2] + found[:, 2:4]) * scale).clip(None, size)
    return [(x, y, width, height) for x, y, width, height in np.hstack([starts, ends - starts]).astype(int).tolist()]
