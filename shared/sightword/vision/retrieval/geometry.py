"""Whether a query's keypoints lie in an image as one picture, and where."""

from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from sightword.vision.features.keypoints import Keypoints, unpacked

LEAST_POINTS = 10
RATIO = 0.85  # of the distances to the nearest descriptor and to the next
REACH = 0.01  # in the image's longer side, by which a point may miss its place


class Placement(NamedTuple):
    points: int  # that agree
    affine: NDArray[Any]  # 2×3, from the query's frames to the image's


def place(query: Keypoints, image: Keypoints) -> Placement | None:
    if min(len(query[0]), len(image[0])) < LEAST_POINTS:
        return None
    ours, theirs = _matches(query, image)
    if len(ours) < LEAST_POINTS:
        return None

    # Each pair by itself says how the query is turned and scaled. Those near the commonest answer are fitted.
    changes = np.log(theirs[:, 2] / ours[:, 2]) + 1j * (theirs[:, 3] - ours[:, 3])
    agree = _alike(changes[:, None], changes)
    kept = agree[agree.sum(axis=1).argmax()]
    if kept.sum() < LEAST_POINTS:
        return None
    ours, theirs, changes = ours[kept, :2], theirs[kept, :2], changes[kept]
    affine, fits = cv2.estimateAffine2D(ours, theirs, ransacReprojThreshold=REACH, maxIters=1000)
    if affine is None or np.linalg.det(affine[:, :2]) <= 0 or np.linalg.cond(affine[:, :2]) > 3:
        return None

    (a, b), (c, d) = affine[:, :2]
    change = np.log(a * d - b * c) / 2 + 1j * np.arctan2(c - b, a + d)
    fits = (fits.ravel() > 0) & _alike(changes, change)
    # SIFT gives one spot several times, at different angles and sizes.
    points = min(len(np.unique((each[fits] / REACH).round(), axis=0)) for each in (ours, theirs))
    return Placement(points, affine) if points >= LEAST_POINTS else None


def _matches(query: Keypoints, image: Keypoints) -> tuple[NDArray[Any], NDArray[Any]]:
    """The frames of the pairs that are each other's nearest, and clearly so."""
    ours, theirs = unpacked(query[0]), unpacked(image[0])
    own, other = ((each**2).sum(axis=1, keepdims=True) for each in (ours, theirs))
    # Squared distances in one product, as each further pass over them costs about as much.
    squares = np.hstack([ours, own, np.ones_like(own)]) @ np.hstack([-2 * theirs, np.ones_like(other), other]).T
    rows, nearest = np.arange(len(ours)), squares.argmin(axis=1)
    least = squares[rows, nearest]
    squares[rows, nearest] = np.inf
    clear = np.flatnonzero(least < RATIO**2 * squares.min(axis=1))
    squares[rows, nearest] = least
    kept = clear[least[clear] <= squares[:, nearest[clear]].min(axis=0)]
    return query[1][kept].astype(np.float32), image[1][nearest[kept]].astype(np.float32)


def _alike(first: Any, second: Any) -> Any:
    """Changes are complex: the logarithm of the scale, and the angle."""
    difference = first - second
    return (abs(difference.real) < 0.45) & (np.cos(difference.imag) > np.cos(0.5))


def corners(affine: NDArray[Any], query_size: tuple[int, int], image_size: tuple[int, int]) -> NDArray[Any]:
    """The query's corners in the image's pixels, clockwise from its top left. They may lie outside the image."""
    own = np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * query_size / max(query_size)
    return (own @ affine[:, :2].T + affine[:, 2]) * max(image_size)
