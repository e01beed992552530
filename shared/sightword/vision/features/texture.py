"""Colour planes and Gabor energies, which the block and region features summarise."""

import functools

import numpy as np
from PIL import Image
from scipy import fft
from skimage.color import rgb2lab

from sightword.vision.arrays import Floats, Pixels

FREQUENCIES = (0.3, 0.15, 0.075)  # cycles a pixel


def resized(pixels: Pixels, width: int, height: int) -> Pixels:
    return np.asarray(Image.fromarray(pixels).resize((width, height), Image.Resampling.BILINEAR))


def fitted(pixels: Pixels, side: int, least: int = 16) -> Pixels:
    """With its longer side at `side`."""
    scale = side / max(pixels.shape[:2])
    return resized(pixels, *(max(least, round(each * scale)) for each in pixels.shape[1::-1]))


def colour_planes(pixels: Pixels) -> Floats:
    """RGB and Lab, shaped (height, width, 6), each on a scale of about 100."""
    rgb = pixels.astype(np.float32) / 255
    return np.concatenate([100 * rgb, rgb2lab(rgb)], axis=2, dtype=np.float32)


@functools.lru_cache(maxsize=8)
def _bank(height: int, width: int, orientations: int) -> Floats:
    """In the frequency domain, a Gabor filter is a Gaussian around its frequency. Each spans an octave."""
    v, u = np.meshgrid(fft.fftfreq(height), fft.fftfreq(width), indexing="ij")
    angles = np.arange(orientations) * np.pi / orientations
    filters = [
        np.exp(-((u - f * np.cos(angle)) ** 2 + (v - f * np.sin(angle)) ** 2) / (2 * (0.3 * f) ** 2))
        for f in FREQUENCIES
        for angle in angles
    ]
    return (np.stack(filters) * (u**2 + v**2 > 0)).astype(np.float32)


def gabor_energies(lightness: Floats, orientations: int) -> Floats:
    """Shaped (height, width, 3 · orientations)."""
    padded = np.pad(lightness, 8, "symmetric")
    responses = fft.ifft2(fft.fft2(padded) * _bank(*padded.shape, orientations))
    return np.moveaxis(np.abs(responses[:, 8:-8, 8:-8]), 0, 2)
