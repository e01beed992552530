import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from skimage import data

from sightword.errors import Invalid
from sightword.models.methods import METHODS
from sightword.storage import arrays
from sightword.vision import threads
from sightword.vision.features.keypoints import describe_keypoints
from sightword.vision.retrieval import geometry, hamming
from sightword.vision.retrieval.inverted_file import InvertedFile
from sightword.vision.retrieval.vocabularies import itq

codes = st.lists(st.integers(0, 2**64 - 1), min_size=1, max_size=40).map(lambda each: np.array(each, np.uint64))
PHOTOS = [data.astronaut(), data.coffee(), data.chelsea(), data.rocket()]


@given(codes, codes)
def test_hashing_and_the_scan_find_the_first_nearest_centre(points, centres):
    expected = [min(range(len(centres)), key=lambda n: int(point ^ centres[n]).bit_count()) for point in points]
    assert hamming.Centres(centres).scan(points).tolist() == expected
    assert hamming.Centres(centres).by_hashing(points).tolist() == expected


def test_assignment_is_exact_whichever_way_is_quicker():
    random = np.random.default_rng(0)
    centres = random.integers(2**64, size=3001, dtype=np.uint64)
    noise = np.bitwise_and.reduce(random.integers(2**64, size=(2, 2500), dtype=np.uint64))
    points = random.choice(centres, 2500) ^ noise
    expected = np.bitwise_count(points[:, None] ^ centres).argmin(axis=1)
    for way in ("scan", "by_hashing", "nearest"):
        assert np.array_equal(getattr(hamming.Centres(centres), way)(points), expected)


def test_a_centre_moves_to_the_majority_of_each_bit():
    points = np.array([0b0111, 0b1011, 0b1101, 0b1110, 2**63 + 0b1111], np.uint64)
    assert hamming.k_means(points, 1, 1, np.random.default_rng(0)).tolist() == [0b1111]


def test_itq_turns_a_cube_back_onto_its_axes():
    random = np.random.default_rng(0)
    corners = random.choice([-1.0, 1.0], (500, 3))
    points = (corners @ np.linalg.qr(random.normal(size=(5, 5)))[0][:3]).astype(np.float32)
    assert np.abs(points @ itq(points, 3, random)) == pytest.approx(np.ones((500, 3)), abs=1e-3)


@given(st.lists(st.sets(st.integers(0, 19)), max_size=8), st.lists(st.integers(0, 19), max_size=30))
def test_the_inverted_file_gives_the_cosines_of_dense_vectors(documents, query):
    idf = np.linspace(0.5, 3, 20, dtype=np.float32)
    vectors = np.array([np.isin(range(20), list(words)) * idf for words in (query, *documents)])
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9)
    index = InvertedFile.of([np.array(list(words), np.uint32) for words in documents], idf)
    stored = InvertedFile(*arrays.unpack(arrays.pack(index)))
    assert stored.cosines(np.array(query, np.int64), idf) == pytest.approx(vectors[1:] @ vectors[0], abs=1e-5)


@pytest.fixture(scope="module")
def keypoints():
    return list(map(describe_keypoints, PHOTOS))


@pytest.mark.parametrize("method", [m for m in METHODS if m.kind == "vocabulary"], ids=lambda method: method.name)
def test_a_vocabulary_is_its_arrays_and_its_seed_whatever_the_batch_or_the_cores(method, keypoints):
    first = method.estimator(words=300, seed=3).fit(keypoints)
    with threads.using(2):
        second = method.estimator(words=300, seed=3).fit(keypoints)
    np.savez(file := io.BytesIO(), allow_pickle=False, **second.learnt)
    file.seek(0)
    copy = method.estimator(learnt=dict(np.load(file)), **second.settings())
    blank = describe_keypoints(np.zeros((1, 1, 3), np.uint8))
    together = first.predict([blank, *keypoints])
    assert [len(words) for words in together] == [0, *(len(each[0]) for each in keypoints)]
    assert np.mean(copy.predict(keypoints[1:2])[0] == together[2]) > 0.99
    assert len(np.unique(np.concatenate(together))) > 280
    with pytest.raises(Invalid, match="too few"):
        method.estimator().fit([blank])


def test_a_turned_and_shrunk_part_is_placed_where_it_was_cut_and_nowhere_else(keypoints):
    part = Image.fromarray(PHOTOS[1]).crop((200, 100, 500, 300)).transpose(Image.Transpose.ROTATE_90).resize((140, 210))
    placements = [geometry.place(describe_keypoints(np.asarray(part)), each) for each in keypoints]
    assert [each is not None for each in placements] == [False, True, False, False]
    corners = geometry.corners(placements[1].affine, part.size, (600, 400))
    assert corners == pytest.approx(np.array([(500, 100), (500, 300), (200, 300), (200, 100)]), abs=3)
