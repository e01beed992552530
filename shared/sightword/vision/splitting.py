"""The seeded validation split that every method tunes on."""

from collections.abc import Sequence

import numpy as np

from sightword.vision.scoring import Flags

SHARE, LEAST_SHARE_SMALL, MOST = 1 / 9, 0.2, 5000


def hold_out(labels: Sequence[Sequence[int]], seed: int) -> Flags:
    """Which images to validate on: a ninth, or a fifth of a small set. Each label keeps half of its images."""
    size = min(MOST, max(round(len(labels) * SHARE), min(100, int(len(labels) * LEAST_SHARE_SMALL))))
    spare = np.bincount([label for each in labels for label in each]) // 2
    order = np.random.default_rng(seed).permutation(len(labels))
    if all(len(each) == 1 for each in labels):  # classes take turns, in proportion to their sizes
        classes = np.array([labels[place][0] for place in order], int)
        turns = np.zeros(len(order))
        for number in np.unique(classes):
            members = classes == number
            turns[members] = (np.arange(members.sum()) + 0.5) / members.sum()
        order = order[np.argsort(turns, kind="stable")]
    is_held = np.zeros(len(labels), bool)
    for place in order:
        if size and len(own := list(labels[place])) and spare[own].all():
            spare[own] -= 1
            is_held[place], size = True, size - 1
    return is_held
