"""The published weights. `reference.json` holds what `transformers` computes; benchmarks.agreement writes it."""

import importlib.metadata
import json
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from sightword.images.decoding import decode
from sightword.images.samples import sample_paths
from sightword.models.encoders import PROFILES, Encoders
from sightword.vision.arrays import unit
from sightword.vision.encoders.preprocessing import squash
from sightword_services.embedded import connect
from tests.support import themes
from tests.support.command import Command
from tests.support.namespaces import inside

pytestmark = [pytest.mark.real_encoder, pytest.mark.xdist_group("real")]
REFERENCE = json.loads(Path(__file__).with_name("reference.json").read_bytes())
SAMPLES = {path.name: path for path in sample_paths()}


def squares(settings, size=224):
    for name in REFERENCE["images"]:
        with SAMPLES[name].open("rb") as file:
            yield squash(decode(file, name, settings).picture, size)


@pytest.mark.parametrize(("precision", "least"), [("fp32", 0.9999), ("auto", 0.99)])
def test_image_vectors_agree_with_transformers(real, precision, least):
    encoder = Encoders(real.model_copy(update={"precision": precision})).image("standard")
    assert (encoder(list(squares(real))) * list(REFERENCE["images"].values())).sum(axis=1).min() > least


def test_the_fast_profile_stays_near_the_standard_one(real):
    vectors = Encoders(real).image("fast")(list(squares(real, PROFILES["fast"].size)))
    assert (vectors * list(REFERENCE["images"].values())).sum(axis=1).mean() > 0.92


@pytest.mark.parametrize(("precision", "least"), [("fp32", 0.9999), ("auto", 0.99)])
def test_patch_features_agree_with_transformers(real, precision, least):
    encoders = Encoders(real.model_copy(update={"precision": precision}))
    for name, expected in REFERENCE["patches"].items():
        with Image.open(SAMPLES[name]) as picture:
            assert unit(np.concatenate(encoders.patches()(np.asarray(picture.convert("RGB"))))[200]) @ expected > least


@pytest.mark.parametrize("profile", PROFILES)
def test_a_vector_is_the_same_whatever_its_batch(real, profile):
    encoders, batch = Encoders(real), list(squares(real, PROFILES[profile].size))
    together = encoders.image(profile, bulk=True)(batch)
    assert np.array_equal(encoders.image(profile, bulk=True)(batch[::-1])[::-1], together)
    assert encoders.image(profile)(batch) == pytest.approx(together, abs=1e-5)


def test_texts_in_bulk_get_the_vectors_that_they_get_alone(real):
    encoders, texts = Encoders(real), [f"a photo with {word} in it." for word in ("tundra", "kauai", "a jet", "mist")]
    assert (encoders.text(bulk=True)(texts) * encoders.text()(texts)).sum(axis=1).min() > 0.998


def test_tokens_and_text_vectors_agree_with_transformers(real):
    encoder = Encoders(real).text()
    for text, expected in REFERENCE["texts"].items():
        assert [token for token in encoder.tokenize(text) if token] == expected["tokens"]
        assert encoder([text])[0] @ expected["vector"] > 0.9999


def test_examples_of_one_word_and_nothing_else_do_not_make_it_fit_everything(real, tmp_path):
    with connect(real, "one-word") as client:
        themes.write(tmp_path, 16)
        (tmp_path / "reds.csv").write_text("\n".join(f"red/{seed}.png,our fabric" for seed in range(14)))
        client.train("tagger", tmp_path / "reds.csv", name="fabric")
        tried = [tmp_path / "red/15.png", SAMPLES["chelsea.png"], SAMPLES["rocket.jpg"]]
        assert [len(each.labels) for each in client.predict("fabric", tried)] == [1, 0, 0]


def test_first_use_computes_neither_keyword_vectors_nor_calibration(real, tmp_path):
    encoders = Encoders(real.model_copy(update={"cache": tmp_path}))
    encoders.meanings(["cat"])
    for profile in PROFILES:
        encoders.graphs(profile).statistics()
    assert list(tmp_path.iterdir()) == [], "run python -m benchmarks.shipped_arrays"


@pytest.mark.parametrize(
    ("name", "texts"),
    [
        ("chelsea.png", ["cat", "a cat looking at the camera", "猫", "Katze"]),
        ("coffee.png", ["A Cup Of Coffee", "一杯咖啡", "eine Tasse Kaffee"]),
        ("rocket.jpg", ["rocket", "火箭", "eine Rakete auf der Startrampe"]),
        ("motorcycle_left.png", ["a red motorbike", "摩托车", "Motorrad"]),
    ],
)
def test_text_finds_the_one_picture_in_english_chinese_and_german(samples, name, texts):
    assert [[Path(hit.path).name for hit in samples.search(text)] for text in texts] == [[name]] * len(texts)


@pytest.mark.parametrize("text", ["a giraffe", "pizza", "a sailing boat on a lake", "长颈鹿", "Flugzeug"])
def test_what_is_not_there_is_not_found(samples, text):
    assert (samples.search(text), len(samples.search(text, cutoff=False, limit=3))) == ([], 3)


@pytest.mark.parametrize(
    ("name", "word"),
    [("chelsea.png", "cat"), ("coffee.png", "coffee"), ("astronaut.png", "person"), ("rocket.jpg", "rocket")],
)
def test_a_photograph_gets_a_few_tags_and_its_subject_first(samples, name, word):
    tags = samples.show(SAMPLES[name]).tags
    assert (tags[0].name, tags[0].source) == (word, "default")
    assert len(tags) <= 4


def test_a_blank_picture_gets_no_tag(samples, tmp_path):
    for colour in ("white", "black", "grey", "red"):
        Image.new("RGB", (200, 100), colour).save(tmp_path / f"{colour}.png")
    assert [result.labels for result in samples.predict("default", tmp_path.iterdir())] == [[]] * 4


def test_no_face_is_given_an_animal_even_among_twenty_words(real):
    encoders = Encoders(real)
    faces = np.load(importlib.metadata.distribution("scikit-image").locate_file("skimage/data/lfw_subset.npy"))[:40]
    pictures = [Image.fromarray((face * 255).astype(np.uint8)).convert("RGB") for face in faces]
    vectors = encoders.image("standard")([squash(picture, 224) for picture in pictures])
    animals = {each.name for each in encoders.tagger().lexicon.keywords if each.section in ("animals", "primates")}
    for labels in encoders.tagger().predict(vectors, top=20):
        assert "person" in dict(labels)
        assert not animals & dict(labels).keys()


def test_ingest_and_search_attempt_no_connection(real, tmp_path):
    """In a namespace with no route at all, the kernel counts each attempt, from whatever code it comes."""
    command = Command(SIGHTWORD_HOME=tmp_path / "home", SIGHTWORD_CACHE=tmp_path / "cache")
    for opt_out in ("CI", "HF_HUB_OFFLINE", "HF_HUB_DISABLE_TELEMETRY", "DO_NOT_TRACK"):
        command.environment.pop(opt_out, None)

    def attempts(script):
        counters = "cat /proc/net/snmp /proc/net/snmp6 2>/dev/null || true"
        lines = command.run("demo", prefix=inside("-rn", f"{script} >/dev/null; {counters}")).stdout.splitlines()
        names, values = (line.split() for line in lines if line.startswith("Ip:"))
        over_ipv6 = sum(int(line.split()[1]) for line in lines if line.startswith("Ip6OutNoRoutes"))
        return int(values[names.index("OutNoRoutes")]) + over_ipv6

    control = f"{sys.executable} -c \"import socket; socket.socket().connect_ex(('127.0.0.1', 9))\""
    assert attempts(control) > 0
    assert attempts('"$@"') == 0
