"""The pre-norm transformer block. How its matrix products are computed is left to a `Projector`."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from sightword.vision.arrays import Floats
from sightword.vision.encoders.runtime import Node, floats, fused, integers, ops


class Affine(NamedTuple):
    """A linear layer, with `weight` shaped (outputs, inputs), or a layer norm's gain and shift."""

    weight: Floats
    bias: Floats

    @classmethod
    def named(cls, tensors: Mapping[str, Floats], name: str) -> "Affine":
        return cls(tensors[f"{name}.weight"], tensors[f"{name}.bias"])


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


@dataclass(frozen=True)
class Mlp:
    norm: Affine
    expand: Affine
    contract: Affine
    epsilon: float

    def __call__(self, x: Node, name: str, project: Projector) -> Node:
        (hidden,) = project(f"{name}.expand", layer_norm(x, self.norm, self.epsilon), self.expand)
        (change,) = project(f"{name}.contract", gelu(hidden), self.contract)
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

    def __call__(self, x: Node, name: str, project: Projector) -> Node:
        """`x` is shaped (batch, tokens, width). Every token sees every other."""
        width = len(self.query.bias)
        by_head = integers(0, 0, self.heads, width // self.heads)
        swap = integers(0, 2, 1, 3)
        normed = layer_norm(x, self.norm, self.epsilon)
        parts = project(f"{name}.qkv", normed, self.query, self.key, self.value)
        query, key, value = (ops.transpose(ops.reshape(part, by_head, True), swap) for part in parts)
        # Spelled out, this fuses into one kernel; the runtime's attention operation adds a transpose.
        scores = ops.multiply(ops.matmul(query, key, False, True), floats((width // self.heads) ** -0.5))
        attended = ops.matmul(ops.softmax(scores, 3), value, False, False)
        joined = ops.reshape(ops.transpose(attended, swap), integers(0, 0, width), True)
        (change,) = project(f"{name}.mix", fused(joined, "MultiHeadAttention", *parts, num_heads=self.heads), self.mix)
        return ops.add(x, change)
