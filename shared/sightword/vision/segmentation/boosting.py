"""Joint Boosting (Torralba, Murphy and Freeman 2004) over shape filters.

A shape filter counts a texton in a rectangle that is offset from the pixel. Each round adds a stump that a subset of
the classes share, a·[count > θ] + b, and a constant for each other class. Integral images are uint16 and wrap around,
which is exact while a rectangle has under 65,536 pixels.
"""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numba
import numpy as np
from numba import uint64  # as an index, it spares the check for a negative one

from sightword.errors import Invalid
from sightword.vision import threads
from sightword.vision.arrays import Floats, Pixels
from sightword.vision.estimator import Progress
from sightword.vision.segmentation.masks import VOID

STEP = 5  # training takes every fifth pixel, and rectangles' corners lie on that grid
REACH = 100  # pixels
SEARCHED = 30_000  # pixels, drawn by weight, that choose a round's stump. All of them then fit its values
PARTS = 4  # that the work is cut into, whatever the number of cores, so that it gives the same sums
_THRESHOLDS = np.unique(np.geomspace(1, 12_000, 18).astype(np.int64)) - 1
_BINS = np.searchsorted(_THRESHOLDS, np.arange(2**16)).astype(np.uint8)
_MARGIN = REACH + STEP // 2 + 1

compiled = numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")


def random_rectangles(count: int, random: np.random.Generator) -> Any:
    """As (left, top, right, bottom), in steps. Half are near the pixel."""
    reach = np.where(np.arange(count) % 2, REACH, REACH * 2 // 5)[:, None, None] // STEP
    ends = np.sort(np.floor(random.uniform(-1, 1, (count, 2, 2)) * reach), axis=1).astype(np.int64)
    return (ends + np.array([[0], [1]])).reshape(count, 4)


@compiled
def _integrate(textons: Any, sums: Any, start: int) -> None:
    rows, columns = -(-textons.shape[0] // STEP) + 1, -(-textons.shape[1] // STEP) + 1
    for y in range(textons.shape[0]):
        for x in range(textons.shape[1]):
            sums[textons[y, x], start + (y // STEP + 1) * columns + x // STEP + 1] += 1
    for plane in sums:
        for y in range(1, rows):
            run = 0
            for at in range(start + y * columns, start + (y + 1) * columns):
                run += plane[at]
                plane[at] = plane[at - columns] + run


@numba.njit(forceinline=True)
def _count(plane: Any, places: Any, n: int, box: tuple[int, int, int, int]) -> int:
    """A place is an image's start in `plane`, the cell's column and row, and the image's columns and rows."""
    start, x, y, columns, rows = places[n, 0], places[n, 1], places[n, 2], places[n, 3], places[n, 4]
    left, right = min(max(x + box[0], 0), columns), min(max(x + box[2], 0), columns)
    top = start + min(max(y + box[1], 0), rows) * (columns + 1)
    bottom = start + min(max(y + box[3], 0), rows) * (columns + 1)
    return (
        np.int64(plane[uint64(bottom + right)])
        - plane[uint64(bottom + left)]
        - plane[uint64(top + right)]
        + plane[uint64(top + left)]
    ) & 0xFFFF


@compiled
def best_subset(above: Any, total: Any, chosen: Any) -> float:
    """How much a shared stump lowers the squared error, with the classes that share it added greedily.

    `above` has Σw and Σwz for each class, over the pixels above the threshold. `total` is from `_totals`.
    """
    classes = above.shape[1]
    order = np.arange(classes)
    w_above = z_above = w_below = z_below = alone = best = 0.0
    size = 0
    for step in range(classes):
        pick, most = step, -1e300
        for place in range(step, classes):
            c = order[place]
            gain = (z_above + above[1, c]) ** 2 / (w_above + above[0, c] + 1e-12) - total[2, c]
            gain += (z_below + total[1, c] - above[1, c]) ** 2 / (abs(w_below + total[0, c] - above[0, c]) + 1e-9)
            if gain > most:
                pick, most = place, gain
        if most - alone > best:
            best, size = most - alone, step + 1
        elif step > size:
            break
        c = order[pick]
        order[pick], order[step] = order[step], c
        w_above, z_above, alone = w_above + above[0, c], z_above + above[1, c], alone + total[2, c]
        w_below, z_below = w_below + total[0, c] - above[0, c], z_below + total[1, c] - above[1, c]
    chosen[:] = False
    chosen[order[:size]] = True
    return best


@compiled
def _histogram(plane: Any, places: Any, truth: Any, weights: Any, box: Any, bins: Any) -> tuple[Any, Any]:
    """Σw, and Σw of the positives, for each level of the count and each class. Most counts are 0, and are skipped."""
    found, hits, count = np.empty(len(truth), np.uint8), np.empty(len(truth) + 1, np.uint32), 0
    for n in range(len(truth)):
        found[n] = bins[uint64(_count(plane, places, n, box))]
        hits[count] = n
        count += found[n] > 0
    every = np.zeros((bins[-1] + 1, weights.shape[1]), np.float32)
    positive = np.zeros_like(every)
    for hit in hits[:count]:
        row, own = every[found[hit]], weights[hit]
        for c in range(len(own)):
            row[c] += own[c]
        positive[found[hit], truth[hit]] += own[truth[hit]]
    return every, positive


@compiled
def _search(sums: Any, places: Any, truth: Any, weights: Any, total: Any, filters: Any, bins: Any) -> Any:
    """The best stump on these filters: its gain, its filter, its threshold's number and its classes."""
    classes = total.shape[1]
    best, best_filter, best_level = -1.0, 0, 0
    subset, chosen = np.zeros(classes, np.bool_), np.zeros(classes, np.bool_)
    for number in range(len(filters)):
        texton, left, top, right, bottom = filters[number]
        every, positive = _histogram(sums[texton], places, truth, weights, (left, top, right, bottom), bins)
        above = np.zeros((2, classes))
        for level in range(len(every) - 1, 0, -1):
            if every[level, 0] > 0:
                for c in range(classes):
                    above[0, c] += every[level, c]
                    above[1, c] += 2 * positive[level, c] - every[level, c]
                gain = best_subset(above, total, chosen)
                if gain > best:
                    best, best_filter, best_level = gain, number, level - 1
                    subset[:] = chosen
    return best, best_filter, best_level, subset


def _totals(truth: Any, weights: Any, classes: int) -> Any:
    """For each class: Σw, Σwz, and the gain of a constant."""
    every = weights.sum(axis=0, dtype=np.float64)[:classes]
    signed = 2 * np.bincount(truth, weights[np.arange(len(truth)), truth], classes) - every
    return np.stack([every, signed, signed**2 / (every + 1e-12)])


@compiled
def _split(plane: Any, places: Any, truth: Any, weights: Any, box: Any, threshold: int, sides: Any) -> Any:
    """Sets each pixel's side. Returns Σw, and Σw of the positives, for each side and class."""
    sums = np.zeros((2, 2, weights.shape[1]))
    for n in range(len(truth)):
        side = sides[n] = np.uint8(_count(plane, places, n, box) > threshold)
        for c in range(weights.shape[1]):
            sums[0, side, c] += weights[n, c]
        sums[1, side, truth[n]] += weights[n, truth[n]]
    return sums


@compiled
def _reweigh(truth: Any, weights: Any, sides: Any, factors: Any, masses: Any, scale: float) -> None:
    """w ← w · exp(−z h) · scale, where `factors` is exp(h) · scale for each side and class."""
    for n in range(len(truth)):
        side, mass = sides[n], np.float32(0)
        weights[n, truth[n]] *= (scale / factors[side, truth[n]]) ** 2
        for c in range(weights.shape[1]):
            weights[n, c] = value = weights[n, c] * factors[side, c] + np.float32(1e-20)
            mass += value
        masses[n] = mass


def _pixels(maps: Sequence[Any], targets: Sequence[Pixels], textons: int) -> tuple[Any, Any, Any]:
    """The integral images on the grid, and the place and class of each labelled pixel on it."""
    shapes = [(-(-each.shape[0] // STEP), -(-each.shape[1] // STEP)) for each in maps]
    starts = np.cumsum([0, *((rows + 1) * (columns + 1) for rows, columns in shapes)])
    sums, places, truth = np.zeros((textons, starts[-1]), np.uint16), [], []
    for each, mask, start, (rows, columns) in zip(maps, targets, starts, shapes, strict=False):
        _integrate(each, sums, start)
        centres = [
            np.minimum(np.arange(n) * STEP + STEP // 2, side - 1)
            for n, side in zip((rows, columns), mask.shape, strict=True)
        ]
        y, x = np.nonzero((classes := mask[np.ix_(*centres)]) != VOID)
        places.append(np.stack(np.broadcast_arrays(start, x, y, columns, rows), axis=1).astype(np.int32))
        truth.append(classes[y, x])
    return sums, np.concatenate(places), np.concatenate(truth)


def boost(
    maps: Sequence[Any],
    targets: Sequence[Pixels],
    classes: int,
    candidates: Any,
    rounds: int,
    share: float,
    shrinkage: float,
    random: np.random.Generator,
    progress: Progress,
) -> dict[str, Any]:
    """`candidates` are filters, as (texton, left, top, right, bottom), of which each round tries a `share`."""
    sums, places, truth = _pixels(maps, targets, candidates[:, 0].max() + 1)
    if not len(truth):
        raise Invalid("The masks' strokes are too thin for textonboost, which learns from every fifth pixel.")
    weights = np.zeros((len(truth), -(-classes // 8) * 8), np.float32)
    weights[:, :classes] = 1
    masses, sides = weights.sum(axis=1), np.zeros(len(truth), np.uint8)
    parts = [slice(len(truth) * n // PARTS, len(truth) * (n + 1) // PARTS) for n in range(PARTS)]
    stumps, steps, constants = (
        np.zeros((rounds, 6), np.int64),
        np.zeros((rounds, classes), np.float32),
        np.zeros(classes),
    )

    with ThreadPoolExecutor(threads.cores()) as pool:
        for round in range(rounds):
            progress(round / rounds)
            chances = (
                np.minimum(1, masses * np.float32(SEARCHED / (masses.sum() + 1e-30)))
                if len(truth) > SEARCHED
                else np.ones_like(masses)
            )
            drawn = np.flatnonzero(random.random(len(truth), np.float32) < chances)
            sample = (places[drawn], truth[drawn], weights[drawn] / chances[drawn, None])
            total = _totals(*sample[1:], classes)
            tried = np.sort(random.integers(len(candidates), size=max(2 * PARTS, int(share * len(candidates)))))
            groups = np.array_split(candidates[tried], PARTS)
            found = [
                each.result() for each in [pool.submit(_search, sums, *sample, total, group, _BINS) for group in groups]
            ]
            winner = int(np.argmax([each[0] for each in found]))
            _, number, level, subset = found[winner]
            stumps[round] = (*groups[winner][number], _THRESHOLDS[level])

            texton, *box, threshold = stumps[round]
            tasks = [
                pool.submit(_split, sums[texton], places[p], truth[p], weights[p], tuple(box), threshold, sides[p])
                for p in parts
            ]
            every, positive = np.sum([task.result() for task in tasks], axis=0)[..., :classes]
            signed, steady = (
                2 * positive - every,
                1e-5 * every.sum() / classes + 1e-30,
            )  # against a side with few pixels
            shared = signed[:, subset].sum(axis=1) / (every[:, subset].sum(axis=1) + steady)
            values = shrinkage * np.where(subset, shared[:, None], signed.sum(axis=0) / (every.sum(axis=0) + steady))
            steps[round], constants = values[1] - values[0], constants + values[0]
            factors = np.zeros((2, weights.shape[1]), np.float32)
            scale = np.float32(len(truth) / every.sum())  # the mean mass stays near 1
            factors[:, :classes] = np.exp(values) * scale
            for task in [
                pool.submit(_reweigh, truth[p], weights[p], sides[p], factors, masses[p], scale) for p in parts
            ]:
                task.result()
    order = np.argsort(stumps[:, 0], kind="stable")
    return {"stumps": stumps[order], "steps": steps[order], "constants": constants.astype(np.float32)}


@compiled
def _sum_stumps(textons: Any, stumps: Any, steps: Any, totals: Any) -> None:
    height, width = textons.shape
    sums = np.zeros((height + 2 * _MARGIN, width + 2 * _MARGIN), np.uint16)
    passes, current, is_there = np.empty(width, np.float32), -1, False
    for number in range(len(stumps)):
        if stumps[number, 0] != current:
            current = stumps[number, 0]
            for y in range(height):
                run, line = 0, sums[_MARGIN + y + 1]
                for x in range(width):
                    run += textons[y, x] == current
                    line[_MARGIN + x + 1] = run
                line[_MARGIN + width + 1 :] = run
                for x in range(len(line)):
                    line[x] += sums[_MARGIN + y, x]
            for y in range(_MARGIN + height + 1, len(sums)):
                for x in range(sums.shape[1]):
                    sums[y, x] = sums[y - 1, x]
            is_there = sums[_MARGIN + height].any()
        if not is_there:
            continue
        left, top, right, bottom = stumps[number, 1:5] * STEP - STEP // 2 + _MARGIN
        threshold, members = np.uint16(stumps[number, 5]), np.flatnonzero(steps[number])
        for y in range(height):
            a, b, c, d = sums[y + bottom, right:], sums[y + bottom, left:], sums[y + top, right:], sums[y + top, left:]
            count = np.float32(0)
            for x in range(width):
                passes[x] = flag = np.float32(np.uint16(a[x] - b[x] - c[x] + d[x]) > threshold)
                count += flag
            for member in members if count else members[:0]:
                row, step = totals[member, y], steps[number, member]
                for x in range(width):
                    row[x] += step * passes[x]


def scores(textons: Any, learnt: dict[str, Any]) -> Floats:
    """The sum of the stumps at every pixel, shaped (classes, height, width)."""
    totals = np.empty((len(learnt["constants"]), *textons.shape), np.float32)
    totals[:] = learnt["constants"][:, None, None]
    _sum_stumps(textons, learnt["stumps"], learnt["steps"], totals)
    return totals
