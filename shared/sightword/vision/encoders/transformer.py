"""The pre-norm transformer block. How its matrix products are computed is left to a `Projector`."""

import functools
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from sightword.vision.arrays import Floats
from sightword.vision.encoders.merging import merger
from sightword.vision.encoders.runtime import Node, floats, fused, integers, ops

GELU_REACH = 3.875  # beyond it, a GELU is 0 or its input


class Affine(NamedTuple):
    """A linear layer, with `weight` shaped (outputs, inputs), or a layer norm's gain and shift."""

    weight: Floats
    bias: Floats

    @classmethod
    def named(cls, tensors: Mapping[str, Floats], name: str) -> "Affine":
        return cls(tensors[f"{name}.weight"], tensors[f"{name}.bias"])


class Tokens(NamedTuple):
    values: Node  # (batch, tokens, width)
    sizes: Node | None = None  # (batch, 1, tokens): the patches that each stands for, once some are merged


class Projector(Protocol):
    def __call__(self, site: str, x: Node, *layers: Affine) -> list[Node]:
        """Apply each layer to `x`. `site` names the place in the network, as in "3.expand"."""


def linear(x: Node, layer: Affine) -> Node:
    return ops.add(ops.matmul(x, floats(layer.weight), False, True), floats(layer.bias))


def exact(site: str, x: Node, *layers: Affine) -> list[Node]:
    """The projector that keeps the checkpoint's own weights."""
    return [linear(x, layer) for layer in layers]


def layer_norm(x: Node, norm: Affine, epsilon: float) -> Node:
    standardised = ops.mvn(x, integers(-1), True, epsilon, "inside_sqrt")
    gain, shift = floats(norm.weight), floats(norm.bias)
    normed = ops.add(ops.multiply(standardised, gain), shift)
    return fused(normed, "LayerNormalization", x, gain, shift, epsilon=epsilon)


def gelu(x: Node) -> Node:
    """The tanh form, as x / (1 + exp(−2√(2/π) (x + 0.044715 x³))), which is quicker than the runtime's own."""
    slope = -2 * math.sqrt(2 / math.pi)
    exponent = ops.multiply(x, ops.add(ops.multiply(ops.multiply(x, x), floats(0.044715 * slope)), floats(slope)))
    return fused(ops.divide(x, ops.add(ops.exp(exponent), floats(1))), "FastGelu", x)


@functools.cache
def _gelu_series() -> Floats:
    """The coefficients of t, t³, … t¹³ in tanh(√(2/π) (t + 0.044715 t³)) / 2, made to end on 1/2."""
    t = np.linspace(0, GELU_REACH, 200)
    halves = np.r_[np.tanh((2 / np.pi) ** 0.5 * (t + 0.044715 * t**3))[:-1] / 2, 0.5]
    weights, powers = np.r_[t[:-1], 1e4], np.arange(1, 14, 2)
    fitted = np.linalg.lstsq((t[:, None] / GELU_REACH) ** powers * weights[:, None], halves * weights)[0]
    return fitted / GELU_REACH**powers


def quick_gelu(x: Node) -> Node:
    """`gelu` to within 0.0003 in half the time, by a polynomial.

    It is only for graphs of a fixed shape that a trial checks: with a free shape, bf16 ruins it.
    """
    t = ops.clamp(x, -GELU_REACH, GELU_REACH)
    square, (*lower, series) = ops.multiply(t, t), map(floats, _gelu_series())
    for coefficient in reversed(lower):
        series = ops.add(ops.multiply(square, series), coefficient)
    return fused(ops.multiply(x, ops.add(ops.multiply(series, t), floats(0.5))), "FastGelu", x)


@dataclass(frozen=True)
class Mlp:
    norm: Affine
    expand: Affine
    contract: Affine
    epsilon: float
    activation: Callable[[Node], Node] = gelu

    def __call__(self, x: Node, name: str, project: Projector) -> Node:
        (hidden,) = project(f"{name}.expand", layer_norm(x, self.norm, self.epsilon), self.expand)
        (change,) = project(f"{name}.contract", self.activation(hidden), self.contract)
        return ops.add(x, change)


@dataclass(frozen=True)
class Attention:
    norm: Affine
    query: Affine
    key: Affine
    value: Affine
    mix: Affine
    heads: int
    epsilon: float

    def __call__(self, tokens: Tokens, name: str, project: Projector, keep: int | None = None) -> Tokens:
        """Every token sees every other. They are then merged into `keep`, if that is given."""
        (x, sizes), width = tokens, len(self.query.bias)
        by_head = integers(0, 0, self.heads, width // self.heads)
        swap = integers(0, 2, 1, 3)
        normed = layer_norm(x, self.norm, self.epsilon)
        parts = project(f"{name}.qkv", normed, self.query, self.key, self.value)
        query, key, value = (ops.transpose(ops.reshape(part, by_head, True), swap) for part in parts)
        # Spelled out, this fuses into one kernel; the runtime's attention operation adds a transpose.
        scores = ops.multiply(ops.matmul(query, key, False, True), floats((width // self.heads) ** -0.5))
        if sizes is not None:
            scores = ops.add(scores, ops.reshape(ops.log(sizes), integers(0, 1, 1, -1), True))
        attention = ops.softmax(scores, 3)
        attended = ops.matmul(attention, value, False, False)
        joined = ops.reshape(ops.transpose(attended, swap), integers(0, 0, width), True)
        if keep:
            to_unit = Affine(np.full(width, width**-0.5, np.float32), np.zeros(width, np.float32))
            means, sizes = merger(layer_norm(normed, to_unit, self.epsilon), attention, sizes, keep)
            x, joined = (ops.matmul(means, each, False, False) for each in (x, joined))
        elif sizes is None:
            fused(joined, "MultiHeadAttention", *parts, num_heads=self.heads)
        (change,) = project(f"{name}.mix", joined, self.mix)
        return Tokens(ops.add(x, change), sizes)
