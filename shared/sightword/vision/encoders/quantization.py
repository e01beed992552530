"""int8 matrix products, with a scale for each token.

A transformer's activations have outliers, so one scale for a whole tensor ruins the result, and would make
it depend on the batch. Channels are first centred and evened out against the weights, as in SmoothQuant
(Xiao et al. 2023); then each token is divided by its own largest magnitude.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sightword.vision.arrays import Floats
from sightword.vision.encoders.runtime import Graph, Node, Session, floats, integers, ops
from sightword.vision.encoders.transformer import Affine, Projector, exact

# In SigLIP 2 these three of the 48 sites cause about three quarters of all the quantisation error.
SENSITIVE_SITES = frozenset({"0.mix", "0.contract", "1.mix"})


def calibrate(build: Callable[[Projector], Graph], batches: Iterable[Sequence[Any]], threads: int) -> dict[str, Floats]:
    """For each site, the least, mean and greatest activation of each channel, shaped (3, channels)."""
    summaries: dict[str, Node] = {}

    def watch(site: str, x: Node, *layers: Affine) -> list[Node]:
        reductions = (ops.reduce_min, ops.reduce_mean, ops.reduce_max)
        summaries[site] = ops.concat([reduce(x, integers(0, 1), True) for reduce in reductions], 1)
        return exact(site, x, *layers)

    graph = build(watch)
    graph.add_results([ops.result(summary) for summary in summaries.values()])
    session = Session(graph, threads=threads)
    outputs = [session(*batch)[1:] for batch in batches]
    statistics = {}
    for site, seen in zip(summaries, zip(*outputs, strict=True), strict=True):
        least, mean, greatest = np.concatenate(seen).swapaxes(0, 1)
        statistics[site] = np.stack([least.min(axis=0), mean.mean(axis=0), greatest.max(axis=0)])
    return statistics


def matmul(x: Node, weight: Node) -> Node:
    return ops.matmul(x, weight, False, True)


def convolution(x: Node, weight: Node) -> Node:
    """The same product, with the tokens as a picture's pixels. Without VNNI, only this has a quick int8 kernel."""
    picture = ops.transpose(ops.unsqueeze(x, integers(0)), integers(0, 3, 1, 2))
    kernel = ops.reshape(weight, integers(*weight.shape, 1, 1), False)
    product = ops.convolution(picture, kernel, [1, 1], [0, 0], [0, 0], [1, 1])
    return ops.squeeze(ops.transpose(product, integers(0, 2, 3, 1)), integers(0))


Product = Callable[[Node, Node], Node]


@dataclass(frozen=True)
class Quantized:
    """The int8 projector."""

    statistics: Mapping[str, Floats]
    product: Product = matmul

    def __call__(self, site: str, x: Node, *layers: Affine) -> list[Node]:
        if site in SENSITIVE_SITES:
            return exact(site, x, *layers)
        weight = np.concatenate([layer.weight for layer in layers])
        least, mean, greatest = self.statistics[site]
        alpha = 0.6
        if site.endswith("contract"):  # most of a GELU's outputs are near 0, where rounding costs nothing
            alpha, mean = 0.5, np.zeros_like(mean)
        bias = np.concatenate([layer.bias for layer in layers]) + weight @ mean

        reach = np.maximum(greatest - mean, mean - least).clip(1e-4)
        smoothing = reach**alpha / np.abs(weight).max(axis=0).clip(1e-6) ** (1 - alpha)
        weight *= smoothing
        step = np.abs(weight).max(axis=1, keepdims=True).clip(1e-12) / 127
        codes = np.rint(weight / step).astype(np.int8)

        x = ops.add(ops.multiply(x, floats(1 / smoothing)), floats(-mean / smoothing))
        peak = ops.reduce_max(ops.abs(x), integers(-1), True)
        low, high = floats(-128 / 127), floats(1)
        x = ops.fake_quantize(ops.divide(x, peak), low, high, low, high, 256)

        def apply(codes: NDArray[np.int8], step: Floats, bias: Floats) -> Node:
            product = self.product(x, ops.multiply(ops.convert(ops.constant(codes), "f32"), floats(step)))
            return ops.add(ops.multiply(product, peak), floats(bias))

        # One product for all the layers would have to be split again, which copies it.
        return list(map(apply, *(np.split(each, len(layers)) for each in (codes, step, bias))))
