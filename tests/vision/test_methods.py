"""Each method against its formulas, worked out another way."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, stats
from sklearn import metrics
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC

from sightword.vision import scoring, splitting, threads
from sightword.vision.arrays import unit
from sightword.vision.classification.bow import BagOfWords
from sightword.vision.classification.linear import LinearClassifier
from sightword.vision.features import blocks, local, regions, texture
from sightword.vision.tagging import feedback, kernel, plsa_gmm, wdvrm
from sightword.vision.tagging.kernel import KernelTagger
from tests.support.themes import THEMES, themed


def clusters(count, size, spread=0.5, seed=0):
    """Unit vectors around `count` directions, and each one's direction."""
    random, which = np.random.default_rng(seed), np.arange(count * size) % count
    return unit((np.eye(64)[which] + random.normal(0, spread / 8, (len(which), 64)) + 0.1).astype("f4")), which


def test_the_kernel_tagger_is_kernel_ridge_and_its_held_out_scores_are_those_of_leaving_one_out(monkeypatch):
    (samples, which), held = clusters(4, 10), []
    monkeypatch.setattr(
        KernelTagger, "_set_thresholds", lambda self, scores, *_: held.append(scores) or self._keep_thresholds(4)
    )
    tagger = KernelTagger().fit(samples, tags := np.eye(4)[which])
    centred = unit(samples - tagger.learnt["mean"])

    def reference(rows):
        return KernelRidge(alpha=0.15, kernel="rbf", gamma=2.5 / 2).fit(centred[rows], tags[rows]).predict(centred)

    assert tagger.scores(samples) == pytest.approx(reference(np.arange(40)), abs=1e-4)
    first = np.random.default_rng(0).permutation(40)[0]
    assert held[0][0] == pytest.approx(reference(np.arange(40) != first)[first], abs=1e-4)


def test_the_low_rank_tagger_is_close_to_the_exact_one_and_keeps_a_rare_word():
    samples, which = clusters(6, 100)
    keep = (which < 5) | (np.arange(600) < 18)
    exact, small = (KernelTagger(rank=rank).fit(samples[keep], np.eye(6)[which][keep]) for rank in (5000, 200))
    assert len(small.learnt["centres"]) < 200
    assert np.abs(exact.scores(samples) - small.scores(samples)).mean() < 0.03
    assert [labels[0][0] for labels in small.predict(samples, top=1)] == which.tolist()
    assert small.learnt["is_validated"].tolist() == [True] * 5 + [False]
    assert small.learnt["thresholds"] == pytest.approx(exact.learnt["thresholds"], abs=0.1)


def test_a_word_starts_from_its_text_and_a_rejection_counts_for_more_than_a_missing_tag():
    samples, which = clusters(3, 30)
    meanings = 20 * np.eye(3, 64, dtype="f4")
    untaught = KernelTagger(meanings=meanings, unlabelled=samples).fit(samples[:0], np.zeros((0, 3)))
    assert [[word for word, _ in labels] for labels in untaught.predict(samples)] == which[:, None].tolist()

    def score_of_word_0(said):
        tags = np.array([[said, 1, 0], [1, 0, 0]])
        return KernelTagger(meanings=meanings, unlabelled=samples).fit(samples[[0, 3]], tags).scores(samples[:1])[0, 0]

    assert score_of_word_0(1) > score_of_word_0(0) > score_of_word_0(-1) + 0.2


def test_examples_of_one_word_alone_tag_their_kind_and_not_everything():
    samples, which = clusters(5, 60, spread=1)
    examples = np.flatnonzero(which == 0)[:30]
    tagger = KernelTagger(unlabelled=np.delete(samples, examples, 0)).fit(samples[examples], np.ones((30, 1)))
    assert (
        np.mean([bool(labels) == (kind == 0) for labels, kind in zip(tagger.predict(samples), which, strict=True)])
        > 0.97
    )


def test_teaching_asks_about_the_doubtful_and_not_the_certain():
    samples, which = clusters(4, 20, spread=0.2)
    doubtful = unit(samples[0] + samples[1])[None]
    candidates = np.concatenate([samples[8:], doubtful])
    word = feedback.TaughtWord(meaning=np.zeros(64, "f4"), peak=0, background=samples[8:])
    word.fit(samples[:8], which[:8] == 0)
    assert word.questions(candidates, 3)[0][0] == len(candidates) - 1
    assert scoring.average_precision(word.scores(samples[8:]), which[8:] == 0) == 1
    assert kernel.similarity(samples[:1], samples[:1], 3) == pytest.approx(1, abs=1e-5)


def test_answers_overrule_a_text_that_means_something_else():
    samples, which = clusters(4, 20, spread=0.2)
    word = feedback.TaughtWord(meaning=20 * samples[1], peak=20, background=samples[8:])
    assert [bool(each) for each in word.fit(samples[:0], which[:0] == 0).predict(samples)] == list(which == 1)
    assert [bool(each) for each in word.fit(samples[:8], which[:8] == 0).predict(samples)] == list(which == 0)


def test_the_posterior_s_mode_is_that_of_penalised_logistic_regression():
    random = np.random.default_rng(0)
    features, answers, counts = 5 * random.normal(size=(40, 6)), random.random(40) < 0.4, random.random(40)
    weights = feedback._mode(features @ features.T, np.zeros(40), answers, counts)
    expected = LogisticRegression(fit_intercept=False, tol=1e-9).fit(features, answers, counts).coef_[0]
    assert features.T @ weights == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("falloff", [0, 0.3])
def test_the_relevance_model_s_likelihood_and_mbrm_s_votes_follow_the_paper(falloff):
    random = np.random.default_rng(0)
    known, query = random.normal(size=(200, 24, 30)), random.normal(size=(1, 24, 30))
    tags = np.eye(4)[np.arange(200) % 7 % 4]
    model = wdvrm.Wdvrm(**wdvrm.PLAIN | {"falloff": falloff}, bandwidth=3, temper=0.3, smoothing=50).fit(known, tags)
    weights = (1 - falloff) ** blocks.RINGS / ((1 - falloff) ** blocks.RINGS).mean()
    known, block = ((each - known.mean(axis=(0, 1))) / known.std(axis=(0, 1)) for each in (known, query[0]))
    densities = stats.multivariate_normal(np.zeros(30), 3).pdf(block[None, :, None] - known[:, None])
    posterior = np.exp(0.3 * (logs := np.log(densities @ weights) @ weights) - 0.3 * logs.max())
    votes = posterior @ ((50 * tags + tags.sum(axis=0)) / (50 + 200)) / posterior.sum()
    with threads.using(2):
        assert -np.log1p(-model.scores(query)[0]) == pytest.approx(votes, rel=1e-3)


@pytest.mark.parametrize("weight", ["fixed_weight", "frequency_weight", "tfidf_weight"])
def test_each_word_weight_favours_the_rare_foreground_word(weight):
    samples = np.random.default_rng(0).normal(size=(20, 24, 30))
    tags = np.stack([np.ones(20), np.arange(20) < 3], axis=1)
    plain, weighted = (
        wdvrm.Wdvrm(**wdvrm.PLAIN | {weight: share}, kinds=np.array([4, 0])).fit(samples, tags).scores(samples[:1])[0]
        for share in (0, 0.5)
    )
    assert plain[0] >= plain[1]
    assert weighted[1] > weighted[0]


def test_blocks_see_their_own_part_of_the_picture_whichever_way_it_stands():
    pixels = np.zeros((128, 192, 3), np.uint8)
    pixels[32:96, 64:128, 0] = 255
    for turned in (pixels, pixels.swapaxes(0, 1)):
        described = blocks.describe_blocks(np.ascontiguousarray(turned))
        assert described.shape == (24, 30)
        assert described[:, 0] == pytest.approx(100 * (blocks.RINGS == 0), abs=0.01)
    assert np.bincount(blocks.RINGS).tolist() == [4, 8, 8, 4]


def test_a_gabor_filter_answers_to_its_own_frequency_and_direction():
    stripes = np.sin(2 * np.pi * texture.FREQUENCIES[1] * np.arange(64, dtype="f4")) * np.ones((64, 1), "f4")
    assert [texture.gabor_energies(each, 4)[32, 32].argmax() for each in (stripes, stripes.T)] == [4, 6]


def test_normalized_cuts_never_join_different_colours():
    truth = (np.arange(128) // 43)[None] * np.ones((96, 1), int)
    pixels = np.uint8(list(THEMES.values()))[truth]
    found = regions.cut_regions(texture.colour_planes(pixels)[..., 3:])
    assert metrics.homogeneity_score(truth.ravel(), found.ravel()) > 0.99
    described = regions.describe_regions(pixels)
    assert (5 <= len(described) <= 10, described.shape[1]) == (True, 36)


def test_plsa_finds_the_topics_and_em_never_lowers_the_likelihood():
    counts = np.kron(np.eye(3), np.ones((10, 2)))
    fits = [plsa_gmm.plsa(sparse.csr_array(counts), 3, 0, rounds) for rounds in (0, 1, 2, 5, 50)]
    likelihoods = [(counts * np.log(of_document @ of_topic + 1e-30)).sum() for of_document, of_topic in fits]
    assert all(np.diff(likelihoods) > -1e-3)
    assert fits[-1][0] @ fits[-1][1] == pytest.approx(counts / 2, abs=1e-3)


def test_a_laplacian_spectrum_is_as_worked_by_hand_and_ignores_turning():
    pair, weight = np.float32([[0.1, 0.1], [0.4, 0.5]]), 0.25 / (0.25 + 0.25)
    assert local.spectra(pair, 1, 3, 0.5) == pytest.approx(np.array([[2 * weight, 0, 0]]), abs=1e-6)
    points = np.random.default_rng(0).random((6, 2), "f4")
    assert local.spectra(points, 1, 6, 0.5) == pytest.approx(local.spectra(1 - points[:, ::-1], 1, 6, 0.5), abs=1e-5)


def test_the_bag_s_machines_are_one_against_the_rest():
    samples = [local.describe_points(np.asarray(themed(theme, seed))) for seed in range(4) for theme in THEMES]
    model = BagOfWords(words=20).fit(samples, classes := [0, 1, 2] * 4)
    assert [len(model.learnt[kind]) for kind in ("sift", "spectra")] == [16, 4]
    histograms = model.histograms(samples)
    margins = OneVsRestClassifier(SVC(C=10, gamma=1)).fit(histograms, classes).decision_function(histograms)
    assert model._margins(histograms) == pytest.approx(margins, abs=5e-3)


def test_the_linear_classifier_is_calibrated_and_unsure_of_strangers():
    (samples, which), (others, truth) = (clusters(5, size, spread=3.5, seed=size) for size in (60, 400))
    probabilities = LinearClassifier().fit(samples, which).probabilities(others)
    accuracy = (probabilities.argmax(axis=1) == truth).mean()
    assert 0.6 < accuracy < 0.95
    assert probabilities.max(axis=1).mean() == pytest.approx(accuracy, abs=0.05)

    samples, which = clusters(6, 20)
    classifier = LinearClassifier().fit(samples[which < 4][:40], which[which < 4][:40])
    assert [not labels for labels in classifier.predict(samples)] == (which >= 4).tolist()


FLAGS = st.lists(st.lists(st.tuples(st.booleans(), st.booleans()), min_size=4, max_size=4), min_size=1, max_size=8)


@given(FLAGS.map(np.array).filter(lambda flags: flags[..., 1].any()))
def test_scores_agree_with_scikit_learn(flags):
    predicted, true = flags[..., 0], flags[..., 1]
    summary, present = scoring.Counts.of(predicted, true).summary(), np.flatnonzero(true.any(axis=0))
    macro = metrics.precision_recall_fscore_support(true, predicted, labels=present, average="macro", zero_division=0)
    micro = metrics.precision_recall_fscore_support(true, predicted, average="micro", zero_division=0)
    found = [summary[name] for name in ("precision", "recall", "overall_precision", "overall_recall")]
    assert found == pytest.approx([*macro[:2], *micro[:2]])


@given(st.lists(st.lists(st.integers(0, 5), unique=True, max_size=3), min_size=1, max_size=60), st.integers(0, 9))
def test_the_validation_split_leaves_each_label_at_least_half_of_its_images(labels, seed):
    is_held = splitting.hold_out(labels, seed)
    assert is_held.tolist() == splitting.hold_out(labels, seed).tolist()
    assert is_held.sum() <= len(labels) / 5
    for label in range(6):
        has = np.array([label in each for each in labels])
        assert (has & is_held).sum() <= has.sum() / 2
