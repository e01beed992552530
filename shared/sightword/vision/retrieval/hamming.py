"""Exact nearest neighbours, and k-means, among 64-bit codes."""

import time
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba.extending import intrinsic
from numpy.typing import NDArray

from sightword.vision import threads
from sightword.vision.arrays import Integers, blocks
from sightword.vision.estimator import Progress, quietly

Bits = NDArray[np.uint64]

PARTS, PART_BITS = 4, 16
MOST_CENTRES = 2**24
LEAST_TO_HASH = 2000  # with fewer centres, most buckets are empty and a scan always wins

# A match is one number, distance << 24 | centre, so that a minimum finds the nearest centre and, in a tie, the first.
_NO_MATCH = np.uint32(2**31 - 1)
_FLIPS = np.argsort(np.bitwise_count(np.arange(2**PART_BITS)), kind="stable")
_FLIPS_END = np.cumsum(np.bincount(np.bitwise_count(_FLIPS)))  # of those that flip up to r bits

compiled = numba.njit(cache=True, nogil=True)


@intrinsic
def _ones(_: Any, value: Any) -> Any:
    return value(value), lambda _, builder, __, arguments: builder.ctpop(arguments[0])


@numba.njit(inline="always")
def _match(low: Any, high: Any, centre_low: Any, centre_high: Any, centre: Any) -> Any:
    """In 32-bit halves, of which a vector instruction takes twice as many."""
    u = np.uint32
    return u(u(u(_ones(u(low ^ centre_low)) + _ones(u(high ^ centre_high))) << u(24)) | centre)


@compiled
def _scan(codes: Bits, centres: Bits, numbers: Any, matches: Any) -> None:
    """Lower `matches` by these centres. A block of codes stays in the cache while the centres go by, four at a time."""
    low, high = np.empty(1024, np.uint32), np.empty(1024, np.uint32)
    halves, last = centres.view(np.uint32), len(centres) - 1
    for start in range(0, len(codes), 1024):
        found, own = matches[start : start + 1024], codes[start : start + 1024].view(np.uint32)
        for n in range(len(found)):
            low[n], high[n] = own[2 * n], own[2 * n + 1]
        for a in range(0, len(centres), 4):
            b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
            first, second = (
                (halves[2 * a], halves[2 * a + 1], numbers[a]),
                (halves[2 * b], halves[2 * b + 1], numbers[b]),
            )
            third, fourth = (
                (halves[2 * c], halves[2 * c + 1], numbers[c]),
                (halves[2 * d], halves[2 * d + 1], numbers[d]),
            )
            for n in range(len(found)):
                x, y = low[n], high[n]
                one = min(_match(x, y, first[0], first[1], first[2]), _match(x, y, second[0], second[1], second[2]))
                two = min(_match(x, y, third[0], third[1], third[2]), _match(x, y, fourth[0], fourth[1], fourth[2]))
                found[n] = min(found[n], one, two)


@compiled
def _probe(codes: Bits, starts: Any, bucketed: Bits, numbers: Any, flips: Any, ends: Any, matches: Any) -> None:
    """Once part p has been searched to r bits, every centre within PARTS · r + p bits has been met."""
    for n, code in enumerate(codes):
        match = np.int64(matches[n])
        for step in range(65):
            radius, part = divmod(step, PARTS)
            own = np.int64(code >> np.uint64(PART_BITS * part)) & (2**PART_BITS - 1)
            for flip in flips[ends[radius - 1] if radius else 0 : ends[radius]]:
                for place in range(starts[part, own ^ flip], starts[part, (own ^ flip) + 1]):
                    match = min(match, np.int64(_ones(code ^ bucketed[part, place])) << 24 | numbers[part, place])
            if match >> 24 <= step:
                break
        matches[n] = match


class Centres:
    """`scan` and `by_hashing` give the same: each code's nearest centre."""

    def __init__(self, centres: Bits) -> None:
        self._centres = centres
        self._tables: tuple[Any, ...] = ()
        self._quicker: Callable[[Bits], Integers] | None = self.scan if len(centres) < LEAST_TO_HASH else None

    def scan(self, codes: Bits) -> Integers:
        matches = np.full(len(codes), _NO_MATCH)
        _scan(codes, self._centres, np.arange(len(self._centres), dtype=np.uint32), matches)
        return (matches % MOST_CENTRES).astype(np.int64)

    def by_hashing(self, codes: Bits) -> Integers:
        """Multi-index hashing (Norouzi, Punjani and Fleet 2012)."""
        if not self._tables:
            parts = self._centres.view(np.uint16).reshape(-1, PARTS).T
            order = np.argsort(parts, kind="stable")
            sizes = np.array([np.bincount(part, minlength=2**PART_BITS) for part in parts])
            starts = np.pad(sizes.cumsum(axis=1), [(0, 0), (1, 0)]).astype(np.int32)
            self._tables = (starts, self._centres[order], np.ascontiguousarray(order, np.int32))
        matches = np.full(len(codes), _NO_MATCH)
        _probe(codes, *self._tables, _FLIPS, _FLIPS_END, matches)
        return (matches % MOST_CENTRES).astype(np.int64)

    def quicker(self, codes: Bits) -> Callable[[Bits], Integers]:
        """It depends on the number of centres, on the CPU and on how near the codes lie, so it is tried, once."""

        def seconds(way: Callable[[Bits], Integers]) -> float:
            way(codes[:1])
            start = time.perf_counter()
            way(codes[:256])
            return time.perf_counter() - start

        if self._quicker is None and len(codes) >= 256:
            self._quicker = min(self.scan, self.by_hashing, key=seconds)
        return self._quicker or self.scan

    def nearest(self, codes: Bits) -> Integers:
        way = self.quicker(codes)
        return np.concatenate(threads.side_by_side(lambda some: way(codes[some]), blocks(len(codes) + 1, 2**15)))


@compiled
def _majorities(codes: Bits, nearest: Integers, centres: Bits) -> Bits:
    """A tied bit stays, and so does a centre with no code."""
    votes = np.zeros((len(centres), 64), np.int32)
    signs = np.array([[(byte >> bit & 1) * 2 - 1 for bit in range(8)] for byte in range(256)], np.int32)
    octets = codes.view(np.uint8)
    for n in range(len(codes)):
        own = votes[nearest[n]]
        for octet in range(8):
            row = signs[octets[8 * n + octet]]
            for bit in range(8):
                own[8 * octet + bit] += row[bit]
    moved = centres.copy()
    for centre in range(len(centres)):
        for bit in range(64):
            mask = np.uint64(1) << np.uint64(bit)
            if votes[centre, bit]:
                moved[centre] = moved[centre] | mask if votes[centre, bit] > 0 else moved[centre] & ~mask
    return moved


def k_means(
    codes: Bits, count: int, iterations: int, random: np.random.Generator, progress: Progress = quietly
) -> Bits:
    """Up to `count` different centres."""
    drawn = codes[random.choice(len(codes), min(len(codes), 2 * count), replace=False)]
    centres = drawn[np.sort(np.unique(drawn, return_index=True)[1])[:count]]
    for done in range(iterations):
        progress(done / iterations)
        centres = _majorities(codes, Centres(centres).nearest(codes), centres)
    return np.unique(centres)
