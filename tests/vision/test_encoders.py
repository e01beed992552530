import shutil

import numpy as np
import pytest

from sightword.errors import Unavailable
from sightword.models.encoders import Encoders
from sightword.models.graphs import Trial, winner
from sightword.models.weights import Checkpoint
from sightword.settings import Settings
from sightword.vision.encoders.preprocessing import squash
from tests.support import tiny_encoder
from tests.support.pictures import draw

SQUARES = [squash(draw(seed), 224) for seed in range(5)]


def by_the_book(tensors, square):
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
        weighted = [(np.exp(q @ k.T / q.shape[1] ** 0.5), v) for q, k, v in heads]
        return np.hstack([odds / odds.sum(1, keepdims=True) @ v for odds, v in weighted])

    side = tiny_encoder.PATCH
    corners = [(y, x) for y in range(0, 224, side) for x in range(0, 224, side)]
    patches = np.array([square[y : y + side, x : x + side].transpose(2, 0, 1).ravel() for y, x in corners])
    x = linear(patches / 127.5 - 1, *affine("embeddings.patch_embedding"))
    x += tensors["vision_model.embeddings.position_embedding.weight"]
    for layer in (f"encoder.layers.{depth}" for depth in range(tiny_encoder.LAYERS)):
        normed = norm(x, f"{layer}.layer_norm1")
        attended = attend(*(linear(normed, *affine(f"{layer}.self_attn.{part}_proj")) for part in "qkv"))
        x += linear(attended, *affine(f"{layer}.self_attn.out_proj"))
        x += mlp(norm(x, f"{layer}.layer_norm2"), layer)
    x = norm(x, "post_layernorm")
    weights, biases = (np.split(tensors[f"vision_model.head.attention.in_proj_{n}"], 3) for n in ("weight", "bias"))
    inputs = (tensors["vision_model.head.probe"][0], x, x)
    pooled = linear(attend(*map(linear, inputs, weights, biases)), *affine("head.attention.out_proj"))
    pooled += mlp(norm(pooled, "head.layernorm"), "head")
    return pooled[0] / np.linalg.norm(pooled)


@pytest.mark.parametrize(("arithmetic", "tolerance"), [("fp32", 1e-5), ("int8 by convolution", 0.01)])
def test_the_graph_computes_the_published_network(tiny, arithmetic, tolerance):
    encoders = Encoders(Settings(**tiny))
    vectors = encoders.graphs("standard").encoder(arithmetic, batch=2)(SQUARES)
    expected = np.array([by_the_book(encoders.checkpoint().tensors, square) for square in SQUARES])
    assert (vectors * expected).sum(axis=1) == pytest.approx(1, abs=tolerance)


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
        encoders.trial("standard"), encoders.tagger()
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
