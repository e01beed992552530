"""DINOv2 (Oquab et al. 2023): a feature for each patch of a picture."""

import functools
from collections.abc import Mapping
from typing import Any

import cv2
import numpy as np
from PIL import Image

from sightword.vision.arrays import Floats, Pixels
from sightword.vision.encoders.runtime import Compiled, Graph, floats, integers, ops, ov
from sightword.vision.encoders.transformer import Affine, Attention, Mlp, Projector, Tokens, exact, layer_norm, linear

# A picture is resized to the nearest of these. They have the same number of patches, so one static graph serves all.
GRIDS = ((18, 24), (24, 18), (16, 27), (27, 16), (12, 36), (36, 12))
PATCHES = 432
_MEAN, _SPREAD = 255 * np.array([0.485, 0.456, 0.406]), 255 * np.array([0.229, 0.224, 0.225])


def patch_graph(tensors: Mapping[str, Floats], config: Mapping[str, Any], project: Projector = exact) -> Graph:
    """From the results of `Patcher` to features shaped (1, patches, d)."""
    epsilon, heads = config["layer_norm_eps"], config["num_attention_heads"]

    def affine(name: str, scale: str | None = None) -> Affine:
        weight, bias = Affine.named(tensors, name)
        return Affine(weight * tensors[scale][:, None], bias * tensors[scale]) if scale else Affine(weight, bias)

    kernel, bias = affine("embeddings.patch_embeddings.projection")
    width = len(bias)
    pixels, positions = (
        ops.parameter([1, PATCHES, kernel[0].size], np.uint8),
        ops.parameter([1, PATCHES, width], np.float32),
    )
    centred = ops.subtract(ops.convert(pixels, "f32"), floats(np.tile(_MEAN, kernel[0].size // 3)))
    x = ops.add(linear(centred, Affine((kernel.transpose(0, 2, 3, 1) / _SPREAD).reshape(width, -1), bias)), positions)
    x = ops.concat([floats(tensors["embeddings.cls_token"] + tensors["embeddings.position_embeddings"][:, :1]), x], 1)
    for depth in range(config["num_hidden_layers"]):
        name = f"encoder.layer.{depth}"
        query, key, value = (affine(f"{name}.attention.attention.{each}") for each in ("query", "key", "value"))
        mix = affine(f"{name}.attention.output.dense", f"{name}.layer_scale1.lambda1")
        attend = Attention(affine(f"{name}.norm1"), query, key, value, mix, heads, epsilon)
        x = attend(Tokens(x), str(depth), project).values
        layers = affine(f"{name}.mlp.fc1"), affine(f"{name}.mlp.fc2", f"{name}.layer_scale2.lambda1")
        x = Mlp(affine(f"{name}.norm2"), *layers, epsilon)(x, str(depth), project)
    x = ops.slice(
        layer_norm(x, affine("layernorm"), epsilon), integers(1), integers(PATCHES + 1), integers(1), integers(1)
    )
    return ov.Model([x], [pixels, positions])


class Patcher:
    """From a picture to the graph's inputs."""

    def __init__(self, tensors: Mapping[str, Floats]) -> None:
        self._side = tensors["embeddings.patch_embeddings.projection.weight"].shape[2]
        self._trained = tensors["embeddings.position_embeddings"][0, 1:]
        self._positions = functools.cache(self._resample)

    @staticmethod
    def grid(pixels: Pixels) -> tuple[int, int]:
        return min(GRIDS, key=lambda grid: abs(np.log(grid[0] * pixels.shape[1] / (grid[1] * pixels.shape[0]))))

    def _resample(self, rows: int, columns: int) -> Floats:
        """OpenCV's bicubic kernel is PyTorch's, and Pillow's is not."""
        planes = self._trained.T.reshape(-1, *[round(len(self._trained) ** 0.5)] * 2).copy()
        resized = [cv2.resize(plane, (columns, rows), interpolation=cv2.INTER_CUBIC).ravel() for plane in planes]
        return np.stack(resized, axis=1)[None].astype(np.float32)

    def __call__(self, pixels: Pixels) -> tuple[Pixels, Floats]:
        (rows, columns), side = self.grid(pixels), self._side
        resized = np.asarray(Image.fromarray(pixels).resize((columns * side, rows * side), Image.Resampling.BICUBIC))
        patches = resized.reshape(rows, side, columns, side * 3).swapaxes(1, 2).reshape(1, PATCHES, -1)
        return patches, self._positions(rows, columns)


class PatchEncoder:
    def __init__(self, session: Compiled, patcher: Patcher) -> None:
        self._patcher = patcher
        self._session = session

    def __call__(self, pixels: Pixels) -> Floats:
        """Shaped (rows, columns, d)."""
        return self._session(*self._patcher(pixels))[0].reshape(*self._patcher.grid(pixels), -1)
