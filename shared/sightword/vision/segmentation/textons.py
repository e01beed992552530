"""The bank of 17 filters, and textons: k-means on its responses under the Mahalanobis distance."""

import warnings

import cv2
import numpy as np

from sightword.vision.arrays import Floats, Pixels, blocks

cv2.setNumThreads(0)  # callers run side by side


def lab(pixels: Pixels) -> Floats:
    return np.asarray(cv2.cvtColor(pixels.astype(np.float32) / 255, cv2.COLOR_RGB2Lab), np.float32)


def _gaussian(sigma: float, order: int = 0) -> Floats:
    x = np.arange(-3 * sigma, 3 * sigma + 1) / sigma
    bell = np.exp(-(x**2) / 2) / np.exp(-(x**2) / 2).sum()
    return (bell * (1, x, x**2 - bell @ x**2)[order]).astype(np.float32)


def responses(pixels: Pixels) -> Floats:
    """Shaped (pixels, 17): 3 Gaussians on each Lab channel; on L, 4 Laplacians of Gaussians and 4 derivatives."""
    colours = lab(pixels)
    light = np.ascontiguousarray(colours[..., 0])

    def filtered(plane: Floats, sigma: float, across: int = 0, down: int = 0) -> Floats:
        return np.asarray(cv2.sepFilter2D(plane, -1, _gaussian(sigma, across), _gaussian(sigma, down)), np.float32)

    planes = [filtered(colours, sigma) for sigma in (1, 2, 4)]
    planes += [filtered(light, sigma, 2, 0) + filtered(light, sigma, 0, 2) for sigma in (1, 2, 4, 8)]
    planes += [filtered(light, sigma, *orders) for sigma in (2, 4) for orders in ((1, 0), (0, 1))]
    return np.dstack(planes).reshape(-1, 17)


def learn(sample: Floats, count: int, seed: int) -> Floats:
    """Shaped (18, textons): a response with a 1 appended, times this, is highest for its nearest texton."""
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    mean = sample.mean(axis=0, dtype=np.float64)
    variances, axes = np.linalg.eigh((sample - mean).T @ (sample - mean) / len(sample))
    whitener = axes / np.sqrt(variances.clip(1e-3))
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # fewer distinct pixels than that
        model = KMeans(min(count, len(sample)), n_init=1, max_iter=30, random_state=seed)
        centres = model.fit(((sample - mean) @ whitener).astype(np.float32)).cluster_centers_
    weights = whitener @ centres.T
    return np.vstack([weights, -mean @ weights - (centres**2).sum(axis=1) / 2]).astype(np.float32)


def assign(pixels: Pixels, table: Floats) -> np.ndarray:
    """Each pixel's texton."""
    found = np.pad(responses(pixels), ((0, 0), (0, 1)), constant_values=1)
    nearest = [(found[some] @ table).argmax(axis=1) for some in blocks(len(found), 512)]
    return np.concatenate(nearest).astype(np.int16).reshape(pixels.shape[:2])
