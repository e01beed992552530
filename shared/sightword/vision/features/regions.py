"""Regions from normalized cuts (Shi and Malik 2000) over superpixels, and 36 numbers for each."""

import numpy as np
from scipy import linalg
from skimage.segmentation import slic

from sightword.vision.arrays import Floats, Integers, Pixels
from sightword.vision.features.texture import colour_planes, fitted, gabor_energies

SIDE, SUPERPIXELS = 128, 80
MOST_REGIONS, LEAST_AREA = 10, 0.02
COLOUR_SIGMA = 14  # in Lab


def cut_regions(lab: Floats) -> Integers:
    """Each pixel's region. The region with the cheapest normalized cut is split, until there are enough."""
    small = slic(lab, SUPERPIXELS, compactness=0.15, max_num_iter=3, convert2lab=False, start_label=0)
    count = small.max() + 1
    means = _sums(small, lab) / np.bincount(small.ravel())[:, None]
    borders = np.zeros((count, count))
    for first, second in ((small[1:], small[:-1]), (small[:, 1:], small[:, :-1])):
        borders += np.bincount((first * count + second).ravel(), minlength=count**2).reshape(count, count)
    distances = ((means[:, None] - means) ** 2).sum(axis=2)
    weights = (borders + borders.T) * (np.exp(-distances / COLOUR_SIGMA**2) + 1e-4)

    parts = [_best_cut(weights, np.arange(count))]
    while len(parts) < MOST_REGIONS and np.isfinite(min(part[0] for part in parts)):
        _, nodes, at = parts.pop(int(np.argmin([part[0] for part in parts])))
        parts += [_best_cut(weights, nodes[:at]), _best_cut(weights, nodes[at:])]
    regions = np.empty(count, np.int64)
    for number, (_, nodes, _) in enumerate(parts):
        regions[nodes] = number
    return regions[small]


def _best_cut(weights: np.ndarray, nodes: Integers) -> tuple[float, Integers, int]:
    """The cost of the best cut, the nodes in the order of the second eigenvector, and where to part them."""
    if len(nodes) < 4:
        return np.inf, nodes, 0
    inner = weights[np.ix_(nodes, nodes)]
    scale = inner.sum(axis=1) ** -0.5
    vector = linalg.eigh(inner * scale * scale[:, None], subset_by_index=(len(nodes) - 2,) * 2)[1][:, 0]
    order = np.argsort(vector * scale)
    sums = inner[np.ix_(order, order)].cumsum(axis=0).cumsum(axis=1)
    volume, total = sums[:-1, -1], sums[-1, -1]
    costs = (volume - sums.diagonal()[:-1]) * (1 / volume + 1 / (total - volume))
    at = int(costs[1:-1].argmin()) + 1
    return float(costs[at]), nodes[order], at + 1


def _sums(labels: Integers, planes: np.ndarray) -> np.ndarray:
    members = labels.ravel() == np.arange(labels.max() + 1)[:, None]
    return members.astype(np.float32) @ planes.reshape(labels.size, -1)


def describe_regions(pixels: Pixels) -> Floats:
    """Shaped (regions, 36): mean and spread of six colour channels, 18 Gabor energies, and six of shape and place."""
    colours = colour_planes(fitted(pixels, SIDE))
    regions = cut_regions(colours[..., 3:])
    y, x = np.meshgrid(*(np.linspace(0, 1, side, dtype=np.float32) for side in regions.shape), indexing="ij")
    is_border = np.any([np.diff(regions, axis=axis, prepend=-1) for axis in (0, 1)], axis=0)
    varying = np.dstack([colours, x, y])
    areas = np.bincount(regions.ravel())[:, None]
    sums = _sums(regions, np.dstack([varying, varying**2, gabor_energies(colours[..., 3], 6), is_border]))
    means, squares, energies, borders = np.split(sums / areas, [8, 16, 34], axis=1)
    spreads = np.sqrt((squares - means**2).clip(0))
    shape = [np.sqrt(areas / regions.size), means[:, 6:], spreads[:, 6:], np.log(borders * np.sqrt(areas) + 1)]
    described = np.hstack([means[:, :6], spreads[:, :6], np.log(energies + 0.1), *shape]).astype(np.float32)
    return described[areas[:, 0] >= LEAST_AREA * regions.size]
