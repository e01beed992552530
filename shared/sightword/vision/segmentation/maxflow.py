"""Minimum cuts on a pixel grid (the algorithm of Boykov and Kolmogorov 2004), and alpha-expansion on top of them.

A node's neighbours are, in order: right, left, down, up. So direction d's reverse is d ^ 1.
"""

from collections.abc import Iterable
from typing import Any

import numba
import numpy as np

from sightword.vision.arrays import Pixels

_FREE, _TERMINAL, _ORPHAN = -1, 4, 5  # what a node has in place of a direction to its parent
_FAR = 2**30

inlined = numba.njit(forceinline=True, _nrt=False)  # without reference counts, passing arrays costs nothing


@inlined
def _push(queue: Any, node: int) -> None:
    """A queue is a ring, with its head and its tail in its last two places."""
    queue[queue[-1]] = node
    queue[-1] = queue[-1] + 1 if queue[-1] < len(queue) - 3 else 0


@inlined
def _drop(queue: Any) -> None:
    queue[-2] = queue[-2] + 1 if queue[-2] < len(queue) - 3 else 0


@inlined
def _activate(active: Any, is_active: Any, node: int) -> None:
    if not is_active[node]:
        is_active[node] = True
        _push(active, node)


@inlined
def _augment(excess: Any, capacity: Any, parent: Any, orphans: Any, steps: Any, start: int, across: int) -> None:
    """Push all that fits along the path whose middle edge leaves `start`. Each edge that fills leaves an orphan."""
    end, flow = start + steps[across], capacity[start, across]
    for is_sink in (False, True):
        at = end if is_sink else start
        while parent[at] != _TERMINAL:
            up = parent[at]
            flow = min(flow, capacity[at, up] if is_sink else capacity[at + steps[up], up ^ 1])
            at += steps[up]
        flow = min(flow, abs(excess[at]))
    capacity[start, across] -= flow
    capacity[end, across ^ 1] += flow
    for is_sink in (False, True):
        at, sent = end if is_sink else start, flow if is_sink else -flow
        while parent[at] != _TERMINAL:
            up = parent[at]
            capacity[at, up] -= sent
            capacity[at + steps[up], up ^ 1] += sent
            if (capacity[at, up] if is_sink else capacity[at + steps[up], up ^ 1]) == 0:
                parent[at] = _ORPHAN
                _push(orphans, at)
            at += steps[up]
        excess[at] += sent
        if excess[at] == 0:
            parent[at] = _ORPHAN
            _push(orphans, at)


@inlined
def _distance(parent: Any, stamp: Any, depth: Any, steps: Any, node: int, time: int) -> int:
    """To the node's terminal, or `_FAR` if an orphan lies between. It is noted on the way, for this `time`."""
    at, walked = node, 0
    while stamp[at] != time and parent[at] < _TERMINAL:
        at, walked = at + steps[parent[at]], walked + 1
    if parent[at] == _ORPHAN:
        return _FAR
    if stamp[at] != time:
        stamp[at], depth[at] = time, 1
    total, at = walked + depth[at], node
    for taken in range(walked):
        stamp[at], depth[at] = time, total - taken
        at += steps[parent[at]]
    return total


@numba.njit(cache=True, nogil=True)
def _grow_and_augment(excess: Any, capacity: Any, width: int) -> Any:
    """Two search trees grow from the terminals. Where they meet, flow is pushed, and orphans seek new parents."""
    count, steps, time = len(excess), np.array([1, -1, width, -width]), 0
    parent, in_sink = np.where(excess != 0, _TERMINAL, _FREE).astype(np.int8), excess < 0
    stamp, depth, is_active = np.zeros(count, np.int32), np.ones(count, np.int32), np.zeros(count, np.bool_)
    active, orphans = np.zeros(count + 3, np.int64), np.zeros(count + 3, np.int64)
    for root in np.flatnonzero(excess):
        _activate(active, is_active, root)

    while active[-2] != active[-1]:
        node, meeting = active[active[-2]], -1
        for d in range(4 if parent[node] != _FREE else 0):
            other = node + steps[d]
            if (capacity[other, d ^ 1] if in_sink[node] else capacity[node, d]) == 0:
                continue
            if parent[other] == _FREE:
                in_sink[other], parent[other], stamp[other], depth[other] = (
                    in_sink[node],
                    d ^ 1,
                    stamp[node],
                    depth[node] + 1,
                )
                _activate(active, is_active, other)
            elif in_sink[other] != in_sink[node]:
                meeting = d
                break
            elif stamp[other] <= stamp[node] and depth[other] > depth[node]:  # a shorter way to the terminal
                parent[other], stamp[other], depth[other] = d ^ 1, stamp[node], depth[node] + 1
        if meeting < 0:
            is_active[node] = False
            _drop(active)
            continue

        time += 1
        if in_sink[node]:
            _augment(excess, capacity, parent, orphans, steps, node + steps[meeting], meeting ^ 1)
        else:
            _augment(excess, capacity, parent, orphans, steps, node, meeting)
        while orphans[-2] != orphans[-1]:
            orphan, best, least = orphans[orphans[-2]], _FREE, _FAR
            _drop(orphans)
            for way in range(4):
                near = orphan + steps[way]
                is_open = (capacity[orphan, way] if in_sink[orphan] else capacity[near, way ^ 1]) > 0
                if is_open and parent[near] != _FREE and in_sink[near] == in_sink[orphan]:
                    distance = _distance(parent, stamp, depth, steps, near, time)
                    if distance < least:
                        best, least = way, distance
            parent[orphan] = best
            if best != _FREE:
                stamp[orphan], depth[orphan] = time, least + 1
            for side in range(4 if best == _FREE else 0):
                kin = orphan + steps[side]
                if parent[kin] != _FREE and in_sink[kin] == in_sink[orphan]:
                    if (capacity[orphan, side] if in_sink[orphan] else capacity[kin, side ^ 1]) > 0:
                        _activate(active, is_active, kin)
                    if parent[kin] == side ^ 1:
                        parent[kin] = _ORPHAN
                        _push(orphans, kin)
    return in_sink & (parent != _FREE)


def min_cut(excess: Any, capacity: Any) -> Any:
    """Which pixels are on the sink's side of a least cut.

    `excess`, shaped (height, width), is the capacity from the source less that to the sink. `capacity`, shaped
    (height, width, 4), is to each neighbour, and 0 where there is none. Both are integers.
    """
    width = excess.shape[1]
    flat = np.pad(excess.astype(np.int32), ((1, 1), (0, 0))).ravel()  # so that no step leaves the array
    edges = np.pad(capacity.astype(np.int32, copy=False), ((1, 1), (0, 0), (0, 0))).reshape(-1, 4)
    return _grow_and_augment(flat, edges, width)[width:-width].reshape(excess.shape)


@numba.njit(cache=True, nogil=True)
def _move(costs: Any, weights: Any, labels: Any, alpha: int) -> tuple[Any, Any]:
    """The graph whose sink side takes the label alpha."""
    height, width = labels.shape
    excess, capacity = np.zeros((height, width), np.int32), np.zeros((height, width, 4), np.int32)
    for y in range(height):
        for x in range(width):
            own = labels[y, x]
            excess[y, x] += costs[alpha, y, x] - costs[own, y, x]
            for down in range(2):
                v, u = y + down, x + 1 - down
                if v == height or u == width:
                    continue
                other, weight = labels[v, u], weights[down, y, x]
                if own == other:
                    capacity[y, x, 2 * down] = capacity[v, u, 2 * down + 1] = weight if own != alpha else 0
                elif own == alpha:
                    excess[v, u] -= weight
                else:  # it is paid unless both end up as alpha
                    excess[y, x] -= weight
                    capacity[v, u, 2 * down + 1] = weight if other != alpha else 0
    return excess, capacity


def energy(costs: Any, weights: Any, labels: Pixels) -> int:
    """`costs` is shaped (labels, height, width). `weights` has the price of another label to the right, and below."""
    unary = np.take_along_axis(costs, labels[None], 0).sum(dtype=np.int64)
    return int(
        unary
        + weights[0, :, :-1][labels[:, 1:] != labels[:, :-1]].sum()
        + weights[1, :-1][labels[1:] != labels[:-1]].sum()
    )


def expand(costs: Any, weights: Any, labels: Pixels, alpha: int) -> Pixels:
    """The labelling of least `energy` among those that only change pixels to alpha (Boykov, Veksler and Zabih 2001)."""
    return np.where(min_cut(*_move(costs, weights, labels, alpha)), np.uint8(alpha), labels)


def minimise(costs: Any, weights: Any, labels: Pixels, candidates: Iterable[int], sweeps: int = 2) -> Pixels:
    order, unchanged = list(candidates), 0
    for alpha in order * sweeps:
        moved = expand(costs, weights, labels, alpha)
        labels, unchanged = moved, unchanged + 1 if np.array_equal(moved, labels) else 1
        if unchanged == len(order):
            break
    return labels
