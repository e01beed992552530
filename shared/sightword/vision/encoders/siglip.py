"""SigLIP 2 (Tschannen et al. 2025): an image tower and a text tower that meet in one vector space."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sentencepiece import SentencePieceProcessor

from sightword.vision.arrays import Floats, Pixels, unit
from sightword.vision.encoders.runtime import Compiled, Graph, Node, Session, floats, integers, ops, ov
from sightword.vision.encoders.transformer import (
    Affine,
    Attention,
    Mlp,
    Projector,
    Tokens,
    exact,
    gelu,
    layer_norm,
    linear,
    quick_gelu,
)

Merges = tuple[tuple[int, int], ...]  # layers, each with the number of tokens that leave it


@dataclass(frozen=True)
class Tower:
    """One tower's part of a checkpoint. What the configuration leaves out has the base model's value."""

    tensors: Mapping[str, Floats]
    prefix: str
    config: Mapping[str, Any]
    activation: Callable[[Node], Node] = gelu

    @property
    def heads(self) -> int:
        return int(self.config.get("num_attention_heads", 12))

    @property
    def epsilon(self) -> float:
        return float(self.config.get("layer_norm_eps", 1e-6))

    def tensor(self, name: str) -> Floats:
        return self.tensors[f"{self.prefix}.{name}"]

    def affine(self, name: str) -> Affine:
        return Affine.named(self.tensors, f"{self.prefix}.{name}")

    def mlp(self, name: str, norm: str) -> Mlp:
        expand, contract = self.affine(f"{name}.mlp.fc1"), self.affine(f"{name}.mlp.fc2")
        return Mlp(self.affine(f"{name}.{norm}"), expand, contract, self.epsilon, self.activation)

    def encode(self, x: Node, project: Projector, merges: Merges = ()) -> Tokens:
        sizes, kept = None, dict(merges)
        for depth in range(self.config.get("num_hidden_layers", 12)):
            name = f"encoder.layers.{depth}"
            query, key, value, mix = (self.affine(f"{name}.self_attn.{p}_proj") for p in ("q", "k", "v", "out"))
            norm = self.affine(f"{name}.layer_norm1")
            attend = Attention(norm, query, key, value, mix, self.heads, self.epsilon)
            x, sizes = attend(Tokens(x, sizes), str(depth), project, kept.get(depth))
            x = self.mlp(name, "layer_norm2")(x, str(depth), project)
        return Tokens(x, sizes)


def image_graph(tower: Tower, size: int, merges: Merges = (), project: Projector = exact) -> Graph:
    """From pixels shaped (batch, size, size, 3) to vectors of any length."""
    tower = replace(tower, activation=quick_gelu)
    kernel, bias = tower.affine("embeddings.patch_embedding")
    width, _, patch, _ = kernel.shape
    grid = size // patch
    pixels = ops.parameter([-1, size, size, 3], np.uint8)
    rows = ops.reshape(pixels, integers(0, grid, patch, grid, patch * 3), True)
    patches = ops.reshape(ops.transpose(rows, integers(0, 1, 3, 2, 4)), integers(0, grid * grid, -1), True)
    centred = ops.subtract(ops.convert(patches, "f32"), floats(127.5))
    positions = _fewer(tower.tensor("embeddings.position_embedding.weight"), grid)
    x = linear(centred, Affine(kernel.transpose(0, 2, 3, 1).reshape(width, -1) / 127.5, bias + positions))
    x, sizes = tower.encode(x, project, merges)
    pooled = _pool(tower, layer_norm(x, tower.affine("post_layernorm"), tower.epsilon), sizes)
    return ov.Model([tower.mlp("head", "layernorm")(pooled, "head", exact)], [pixels])


def _fewer(positions: Floats, grid: int) -> Floats:
    """Position embeddings for a smaller grid: those of the trained one, less a band of rows and one of columns.

    The edges stay edges, and nearly all neighbours stay neighbours. Interpolated ones are less faithful.
    """
    trained, before = round(len(positions) ** 0.5), round(0.6 * grid)
    kept = np.r_[:before, trained - grid + before : trained]
    return positions[(trained * kept[:, None] + kept).ravel()]


def _pool(tower: Tower, x: Node, sizes: Node | None) -> Node:
    """Attention from one learned probe.

    The probe is constant, so it folds into the key weights; and as attention weights sum to 1, tokens can be
    averaged before the value projection. Neither keys nor values are then computed for each token.
    """
    probe = tower.tensor("head.probe").ravel()
    width = len(probe)
    by_head = (3, tower.heads, width // tower.heads)
    query, key, value = tower.tensor("head.attention.in_proj_weight").reshape(*by_head, width)
    query_bias, _, value_bias = tower.tensor("head.attention.in_proj_bias").reshape(by_head)
    probes = np.einsum("hd,hdw->hw", query @ probe + query_bias, key) / by_head[2] ** 0.5
    scores = ops.matmul(x, floats(probes), False, True)
    if sizes is not None:
        scores = ops.add(scores, ops.reshape(ops.log(sizes), integers(0, -1, 1), True))
    attention = ops.softmax(scores, 1)
    means = ops.reshape(ops.matmul(attention, x, True, False), integers(0, tower.heads, 1, width), True)
    values = ops.reshape(ops.matmul(means, floats(value), False, True), integers(0, width), True)
    return linear(ops.add(values, floats(value_bias.ravel())), tower.affine("head.attention.out_proj"))


class ImageEncoder:
    """Runs an image graph at one fixed batch size, which compiles to faster kernels than a free one."""

    def __init__(self, session: Compiled, size: int, batch: int) -> None:
        self.size = size
        self.batch = batch
        self._session = session

    def __call__(self, squares: Sequence[Pixels]) -> Floats:
        """Unit vectors for one or more results of `squash`. None depends on its neighbours."""
        padded = [*squares, *[squares[0]] * (-len(squares) % self.batch)]
        starts = range(0, len(padded), self.batch)
        vectors = [self._session(np.stack(padded[start : start + self.batch]))[0] for start in starts]
        return unit(np.concatenate(vectors)[: len(squares)])


class TextEncoder:
    """The text tower. Its 786 MB token table stays outside the graph, so only used rows are read."""

    def __init__(self, tower: Tower, tokenizer: bytes, threads: int, floats: str = "f32") -> None:
        self._table = tower.tensor("embeddings.token_embedding.weight")
        self._positions = tower.tensor("embeddings.position_embedding.weight")
        tokens = ops.parameter([-1, *self._positions.shape], np.float32)
        last = ops.gather(tower.encode(tokens, exact).values, np.int64(-1), np.int64(1))
        vector = linear(layer_norm(last, tower.affine("final_layer_norm"), tower.epsilon), tower.affine("head"))
        self._session = Session(ov.Model([vector], [tokens]), floats=floats, threads=threads)
        self._tokenizer = SentencePieceProcessor(model_proto=tokenizer)

    def tokenize(self, text: str) -> list[int]:
        """As in training: lower case, an end mark, and padding to the full length, which the tower reads."""
        length = len(self._positions)
        tokens = [*self._tokenizer.encode(text.lower())[: length - 1], self._tokenizer.eos_id()]
        return tokens + [self._tokenizer.pad_id()] * (length - len(tokens))

    def __call__(self, texts: Sequence[str]) -> Floats:
        tokens = np.array([self.tokenize(text) for text in texts])
        batches = np.array_split(tokens, -(-len(tokens) // 16))
        return unit(np.concatenate([self._session(self._table[ids] + self._positions)[0] for ids in batches]))
