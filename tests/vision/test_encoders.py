import shutil

import numpy as np
import pytest

from sightword.errors import Unavailable
from sightword.models.cache import Cache
from sightword.models.encoders import Encoders
from sightword.models.graphs import ImageGraphs, Trial, winner
from sightword.models.weights import Checkpoint
from sightword.settings import Settings
from sightword.vision.encoders import merging, transformer
from sightword.vision.encoders.preprocessing import squash
from sightword.vision.encoders.runtime import Session, ops, ov
from tests.support import tiny_encoder
from tests.support.pictures import draw

SQUARES = [squash(draw(seed), 224) for seed in range(5)]


MERGES = ((0, 30), (1, 12))


def means_by_the_book(normed, notice, sizes, count):
    cosines = np.corrcoef(normed)
    nearest = np.array([row[notice > own].max(initial=-1) for row, own in zip(cosines, notice, strict=True)])
    odds = np.exp(merging.SHARPNESS * cosines[np.argsort((1 - nearest) * notice)[-count:]])
    shares = odds / odds.sum(0) * sizes
    return shares / shares.sum(1, keepdims=True), shares.sum(1)


def by_the_book(tensors, square, merges):
    """The image tower in plain NumPy, with nothing fused or folded."""

    def affine(name):
        return tensors[f"vision_model.{name}.weight"], tensors[f"vision_model.{name}.bias"]

    def linear(x, weight, bias):
        return x @ weight.reshape(len(weight), -1).T + bias

    def norm(x, name):
        gain, shift = affine(name)
        return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-6) * gain + shift

    def mlp(x, name):
        h = linear(x, *affine(f"{name}.mlp.fc1"))
        return linear(h / 2 * (1 + np.tanh((2 / np.pi) ** 0.5 * (h + 0.044715 * h**3))), *affine(f"{name}.mlp.fc2"))

    def attend(*parts):
        heads = zip(*(np.split(part, tiny_encoder.HEADS, axis=1) for part in parts), strict=True)
        weighted = [(np.exp(q @ k.T / q.shape[1] ** 0.5) * sizes, v) for q, k, v in heads]
        weighted = [(odds / odds.sum(1, keepdims=True), v) for odds, v in weighted]
        return np.hstack([shares @ v for shares, v in weighted]), sum(shares.sum(0) for shares, _ in weighted)

    side = tiny_encoder.PATCH
    corners = [(y, x) for y in range(0, 224, side) for x in range(0, 224, side)]
    patches = np.array([square[y : y + side, x : x + side].transpose(2, 0, 1).ravel() for y, x in corners])
    x = linear(patches / 127.5 - 1, *affine("embeddings.patch_embedding"))
    x += tensors["vision_model.embeddings.position_embedding.weight"]
    sizes = np.ones(len(x))
    for depth in range(tiny_encoder.LAYERS):
        layer = f"encoder.layers.{depth}"
        normed = norm(x, f"{layer}.layer_norm1")
        attended, notice = attend(*(linear(normed, *affine(f"{layer}.self_attn.{part}_proj")) for part in "qkv"))
        x += linear(attended, *affine(f"{layer}.self_attn.out_proj"))
        if depth in merges:
            means, sizes = means_by_the_book(normed, notice, sizes, merges[depth])
            x = means @ x
        x += mlp(norm(x, f"{layer}.layer_norm2"), layer)
    x = norm(x, "post_layernorm")
    weights, biases = (np.split(tensors[f"vision_model.head.attention.in_proj_{n}"], 3) for n in ("weight", "bias"))
    inputs = (tensors["vision_model.head.probe"][0], x, x)
    pooled = linear(attend(*map(linear, inputs, weights, biases))[0], *affine("head.attention.out_proj"))
    pooled += mlp(norm(pooled, "head.layernorm"), "head")
    return pooled[0] / np.linalg.norm(pooled)


@pytest.mark.parametrize("merges", [(), MERGES])
@pytest.mark.parametrize(("arithmetic", "tolerance"), [("fp32", 1e-5), ("int8 by convolution", 0.01)])
def test_the_graph_computes_the_published_network_with_or_without_merging(tiny, arithmetic, tolerance, merges):
    checkpoint = Checkpoint(tiny["weights"])
    vectors = ImageGraphs(checkpoint, 224, merges, Cache(tiny["cache"]), 1).encoder(arithmetic, batch=2)(SQUARES)
    expected = np.array([by_the_book(checkpoint.tensors, square, dict(merges)) for square in SQUARES])
    assert (vectors * expected).sum(axis=1) == pytest.approx(1, abs=tolerance)


def test_the_quick_gelu_is_the_tanh_form_even_far_from_zero():
    values = np.r_[np.linspace(-8, 8, 1601), -300, 300].astype(np.float32)
    x = ops.parameter(values.shape, np.float32)
    expected = values / 2 * (1 + np.tanh((2 / np.pi) ** 0.5 * (values + 0.044715 * values**3)))
    assert Session(ov.Model([transformer.quick_gelu(x)], [x]))(values)[0] == pytest.approx(expected, abs=3e-4, rel=1e-5)


def test_text_is_lower_cased_ended_and_padded_or_cut(tiny):
    encoder = Encoders(Settings(**tiny)).text()
    short, long = encoder.tokenize("A Dog"), encoder.tokenize("dog " * 99)
    assert short == encoder.tokenize("a dog")
    assert len(short) == len(long) == tiny_encoder.TOKENS
    assert (set(short[short.index(1) + 1 :]), long[-1]) == ({0}, 1)


def test_the_fast_profile_takes_fewer_patches_and_has_another_maker(tiny):
    encoders = Encoders(Settings(**tiny))
    assert encoders.image("fast")([squash(draw(1), 160)]).shape == (1, tiny_encoder.WIDTH)
    assert encoders.maker("fast") != encoders.maker("standard")


def test_a_slow_or_inexact_arithmetic_is_passed_over():
    fp32, saturating = Trial("fp32", 1, 1, 1), Trial("int8", 3, 0.9, 0.6)
    emulated, safe = Trial("bf16", 0.4, 1, 1), Trial("int8 by convolution", 1.6, 0.998, 0.99)
    assert winner([saturating, safe, emulated, fp32]) == safe
    assert winner([saturating, emulated, fp32]) == fp32
    assert winner([saturating]) is None


def test_a_damaged_cache_is_built_again(tiny, tmp_path):
    def vectors():
        encoders = Encoders(Settings(weights=tiny["weights"], cache=tmp_path))
        encoders.trial(), encoders.tagger()
        return encoders.graphs("standard").encoder("int8")(SQUARES)

    before = vectors()
    for path in tmp_path.iterdir():
        path.write_bytes(path.read_bytes()[:40])
    assert vectors() == pytest.approx(before, abs=1e-3)


def test_a_fingerprint_follows_the_weights_and_not_their_folder(tiny, tmp_path):
    same, other = shutil.copytree(tiny["weights"], tmp_path / "same"), tiny_encoder.write(tmp_path / "other", seed=1)
    assert Checkpoint(tiny["weights"]).fingerprint == Checkpoint(same).fingerprint != Checkpoint(other).fingerprint


@pytest.mark.parametrize("keep", [0, 5, 3000, -1000])
def test_truncated_weights_get_a_message(tiny, tmp_path, keep):
    file = shutil.copytree(tiny["weights"], tmp_path / "cut") / "model.safetensors"
    file.write_bytes(file.read_bytes()[:keep])
    with pytest.raises(Unavailable, match="models fetch"):
        Checkpoint(file.parent)
