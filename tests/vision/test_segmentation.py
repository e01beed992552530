"""The segmenters' parts, against brute force and other libraries."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, sparse, spatial
from scipy.sparse.csgraph import maximum_flow

from sightword.vision.segmentation import masks
from tests.support.themes import scene

SEEDS = st.integers(0, 2**32 - 1).map(np.random.default_rng)
STEPS = ((0, 1), (0, -1), (1, 0), (-1, 0))


@pytest.fixture(scope="module")
def crf(tiny):
    """Imported only now, so that its kernels are cached where `tiny` says."""
    from sightword.vision import segmentation
    from sightword.vision.segmentation import textonboost  # noqa: F401

    return segmentation


@given(SEEDS, st.integers(1, 25), st.integers(1, 25), st.sampled_from([2, 9, 60]))
def test_a_cut_costs_scipy_s_maximum_flow(crf, random, height, width, most):
    excess, capacity = random.integers(-9, 10, (height, width)), random.integers(0, most, (height, width, 4))
    count = height * width
    graph = sparse.lil_array((count + 2, count + 2), dtype=np.int32)
    for y, x, d in np.ndindex(capacity.shape):
        if 0 <= (v := y + STEPS[d][0]) < height and 0 <= (u := x + STEPS[d][1]) < width:
            graph[y * width + x, v * width + u] = capacity[y, x, d]
        else:
            capacity[y, x, d] = 0
    graph[[count], :count], graph[:count, [count + 1]] = excess.clip(0).ravel(), (-excess).clip(0).reshape(-1, 1)
    in_sink = np.append(crf.maxflow.min_cut(excess, capacity), [False, True])
    assert graph.toarray()[~in_sink][:, in_sink].sum() == maximum_flow(graph.tocsr(), count, count + 1).flow_value


def problem(random, height, width):
    costs, weights = (random.integers(0, 20, (n, height, width)).astype("i4") for n in (3, 2))
    return costs, weights // 2, random.integers(0, 3, (height, width)).astype("u1")


@given(SEEDS, st.integers(1, 3), st.integers(1, 3), st.integers(0, 2))
def test_an_expansion_is_the_best_of_all_its_moves(crf, random, height, width, alpha):
    costs, weights, labels = problem(random, height, width)
    moves = (
        np.where(np.reshape(flags, labels.shape), alpha, labels)
        for flags in itertools.product([0, 1], repeat=labels.size)
    )
    least = min(crf.maxflow.energy(costs, weights, each) for each in moves)
    assert crf.maxflow.energy(costs, weights, crf.maxflow.expand(costs, weights, labels, alpha)) == least


@given(SEEDS)
def test_no_expansion_raises_the_energy(crf, random):
    costs, weights, labels = problem(random, 30, 40)
    energies = [crf.maxflow.energy(costs, weights, labels)]
    for alpha in (0, 1, 2, 1, 0):
        energies.append(crf.maxflow.energy(costs, weights, labels := crf.maxflow.expand(costs, weights, labels, alpha)))
    assert energies == sorted(energies, reverse=True)


def test_textons_are_nearest_under_the_mahalanobis_distance_and_flat_colour_has_no_edges(crf):
    pixels = np.random.default_rng(0).integers(0, 256, (30, 40, 3), "u1")
    responses = crf.textons.responses(pixels)
    found = crf.textons.assign(pixels, crf.textons.learn(responses, 5, 0)).ravel()
    centres = [responses[found == n].mean(axis=0) for n in range(5)]
    assert (spatial.distance.cdist(responses, centres, "mahalanobis").argmin(axis=1) == found).mean() > 0.97
    assert crf.textons.responses(np.full((9, 9, 3), 99, "u1"))[:, 9:] == pytest.approx(np.zeros((81, 8)), abs=1e-3)


@given(SEEDS)
def test_stumps_count_textons_in_their_rectangles_in_training_as_in_prediction(crf, random):
    boosting, textons = crf.boosting, random.integers(0, 2, (random.integers(3, 300), 262)).astype("i2")
    [box] = boosting.random_rectangles(2, random)[1:]
    stumps = np.array([[1, *box, threshold := int(random.integers(0, 1 + 13 * np.prod(box[2:] - box[:2])))]])
    found = boosting.scores(textons, {"stumps": stumps, "steps": np.float32([[2, 0]]), "constants": np.float32([1, 5])})
    sums, places, truth = boosting._pixels([textons], [np.zeros(textons.shape, "u1")], 2)
    boosting._split(
        sums[1], places, truth, np.ones((len(truth), 8), "f4"), tuple(box), threshold, sides := truth.copy()
    )
    for n in random.integers(len(places), size=20):
        x, y = 5 * places[n, 1:3]
        left, top, right, bottom = (5 * box + (x, y, x, y)).clip(0)
        passes = textons[top:bottom, left:right].sum() > threshold
        assert sides[n] == passes
        assert y + 2 >= len(textons) or x + 2 >= 262 or found[:, y + 2, x + 2].tolist() == [1 + 2 * passes, 5]


def test_classes_that_a_split_parts_alike_share_their_stump(crf):
    """Its gain is the fall in squared error, worked out directly."""
    truth, is_above = np.repeat(np.arange(4), 10), np.arange(40) < 20
    weights, z = np.ones((40, 4)), 2 * np.eye(4)[truth] - 1
    chosen = np.zeros(4, bool)
    above = np.stack([weights[is_above].sum(axis=0), z[is_above].sum(axis=0)])
    gain = crf.boosting.best_subset(above, crf.boosting._totals(truth, weights, 4), chosen)
    assert chosen.tolist() in ([True, True, False, False], [False, False, True, True])
    shared = z[:, chosen]
    before, after = (
        shared.var(axis=0).sum() * 40,
        sum(shared[side].var() * shared[side].size for side in (is_above, ~is_above)),
    )
    assert gain == pytest.approx(before - after)


def test_the_edge_and_colour_terms_mend_what_weak_texture_gets_wrong(crf):
    pictures, truths = zip(*map(scene, range(8)), strict=True)
    model = crf.textonboost.TextonBoost(rounds=30, textons=12).fit(pictures, truths)
    evidence, truth = model.evidence(scene(9)[0]), scene(9)[1]
    evidence.texture += np.random.default_rng(0).normal(0, 3, evidence.texture.shape).astype("f4")
    bare = model.but(edge_weight=0, potts_weight=0, colour_weight=0)
    right = [
        (each.infer(evidence).mask == truth).mean()
        for each in (bare, bare.but(colour_weight=1), bare.but(edge_weight=5))
    ]
    assert right[0] + 0.03 < min(right[1:])


def test_the_guided_filter_moves_a_blurred_border_to_the_picture_s_edge():
    from sightword.vision.segmentation.dense import guided

    is_left = np.arange(120) < 57
    picture = np.where(is_left[:, None], (200, 30, 30), (30, 30, 200)).astype("u1") * np.ones((60, 1, 1), "u1")
    [plane] = guided(picture, [np.float32([[1, 1, 1, 1, 1, 0, 0, 0, 0, 0]])], 12, 0.001)
    assert ((plane > 0.5) == is_left).all()


def test_enlarging_is_smooth_and_the_same_in_bands():
    mask = (np.add.outer(np.arange(30), np.arange(40)) // 25 * 100).astype("u1")
    large = masks.enlarged(mask, (2400, 1800))
    assert np.array_equal(masks.sampled(large, (40, 30)), mask)
    assert np.abs(np.diff((large[200:1200] == 0).sum(axis=1))).max() < 9  # and not 60, the width of a step


@given(SEEDS)
def test_boxes_are_those_of_the_regions(random):
    is_inside = random.random((6, 8)) < 0.25
    slices = ndimage.find_objects(ndimage.label(is_inside, np.ones((3, 3)))[0])
    expected = [(2 * x.start, 2 * y.start, 2 * (x.stop - x.start), 2 * (y.stop - y.start)) for y, x in slices]
    assert sorted(masks.boxes(is_inside, (16, 12))) == sorted(expected)
