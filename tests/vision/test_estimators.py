"""The contract that every method keeps."""

import io
import json

import numpy as np
import pytest

from sightword.errors import Invalid
from sightword.models.encoders import Encoders
from sightword.models.methods import METHODS
from sightword.settings import Settings
from sightword.vision import threads
from sightword.vision.arrays import unit
from tests.support.themes import THEMES, themed


def embedding(pixels):
    return unit(np.float32([*pixels.mean(axis=(0, 1)) - 100, *pixels.std(axis=(0, 1)) / 4, 30]))


class Case:
    """A tagger's or a classifier's data. Each picture has one theme."""

    def __init__(self, method):
        self.method = method
        self.training, self.validation, self.test = (self.data(range(start, start + 8)) for start in (0, 10, 20))

    def new(self, **settings):
        return self.method.estimator(**settings)

    def fitted(self, **settings):
        return self.new(**settings).fit(*self.training)

    def features(self, pictures):
        found = [(self.method.extractor or embedding)(np.asarray(picture)) for picture in pictures]
        return found if self.method.extractor else np.array(found)

    def targets(self, classes):
        return np.array(classes) if self.method.kind == "classifier" else np.eye(3)[classes]

    def data(self, seeds):
        pairs = [(themed(theme, seed), number) for seed in seeds for number, theme in enumerate(THEMES)]
        return self.features([picture for picture, _ in pairs]), self.targets([number for _, number in pairs])

    def scores(self, estimator, samples):
        """Shaped (samples, anything)."""
        ranked = estimator.predict(samples, top=50)
        assert all(labels == sorted(labels, key=lambda label: -label[1]) for labels in ranked)
        return np.array([[score for _, score in sorted(labels)] for labels in ranked])

    def accuracy(self, estimator, samples):
        return np.mean(
            [[n for n, _ in labels] == [place % 3] for place, labels in enumerate(estimator.predict(samples))]
        )


class SegmenterCase(Case):
    def __init__(self, method, encoder):
        self._extra = {"encoder": encoder} if "encoder" in method.takes else {"rounds": 30, "textons": 12}
        self.method = method
        self.training, self.validation, self.test = (self.data(range(start, start + 2)) for start in (0, 10, 20))

    def new(self, **settings):
        return self.method.estimator(**self._extra | settings)

    def features(self, pictures):
        return list(map(np.asarray, pictures))

    def targets(self, classes):
        return [np.full((2, 3), number, np.uint8) for number in classes]

    def scores(self, estimator, samples):
        return np.array([[found.confidence.mean(), found.mask.mean() / 2] for found in map(estimator.segment, samples)])

    def accuracy(self, estimator, samples):
        assert [mask.shape for mask in estimator.predict(samples)] == [each.shape[:2] for each in samples]
        return np.mean([(mask == place % 3).mean() for place, mask in enumerate(estimator.predict(samples))])


@pytest.fixture(scope="module", params=[m for m in METHODS if m.kind != "vocabulary"], ids=lambda method: method.name)
def case(request, tiny):
    if request.param.kind == "segmenter":
        return SegmenterCase(request.param, Encoders(Settings(**tiny)).patches())
    return Case(request.param)


def test_it_learns_and_gives_scores_from_0_to_1(case):
    estimator = case.fitted()
    scores = case.scores(estimator, case.test[0])
    assert case.accuracy(estimator, case.test[0]) > 0.9
    assert 0 <= scores.min() <= scores.max() <= 1


def test_tuning_keeps_what_it_is_told_to_and_leaves_the_original_alone(case):
    name, values = next(iter(case.method.estimator.GRID.items()))
    start, shares = case.new(**{name: 1.01 * values[0]}), []
    tuned = start.tune(case.training, case.validation, keep=[name], progress=shares.append)
    assert (getattr(tuned, name), start.learnt) == (1.01 * values[0], {})
    assert shares == sorted(shares)
    assert 0 <= shares[0] <= shares[-1] <= 1
    assert case.accuracy(tuned, case.test[0]) > 0.9


def test_settings_and_arrays_are_the_whole_model(case):
    estimator = case.fitted()
    np.savez(file := io.BytesIO(), allow_pickle=False, **estimator.learnt)
    file.seek(0)
    copy = case.new(learnt=dict(np.load(file)), **json.loads(json.dumps(estimator.settings())))
    assert np.array_equal(case.scores(copy, case.test[0]), case.scores(estimator, case.test[0]))


def test_a_seed_decides_it_whatever_the_cores_and_a_result_does_not_depend_on_its_batch(case):
    first = case.fitted(seed=7)
    with threads.using(2):
        second = case.fitted(seed=7)
    together = case.scores(first, case.test[0])
    assert case.scores(second, case.test[0]) == pytest.approx(together, abs=1e-3)
    assert case.scores(first, case.test[0][4:5])[0] == pytest.approx(together[4], abs=1e-4)
    assert first.predict(case.test[0][:0]) == []


def test_progress_can_stop_it(case):
    def stop(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        case.new().tune(case.training, case.validation, progress=stop)


@pytest.mark.parametrize("shape", [(1, 1), (3, 900), (64, 64)])
def test_blank_and_odd_pictures_get_a_sound_result(case, shape):
    odd = case.features([np.full((*shape, 3), level, np.uint8) for level in (0, 128, 255)])
    for estimator in (case.fitted(), case.new().fit(odd, case.targets([0, 1, 2]))):
        assert np.isfinite(case.scores(estimator, odd)).all()


def test_one_example_a_label_is_enough(case):
    samples, targets = case.data([0])
    assert case.accuracy(case.new().fit(samples, targets), samples) > 0.9


def test_one_label_is_learnt_by_a_tagger_and_refused_by_the_others(case):
    samples = case.features([themed("red", seed) for seed in range(3)])
    if case.method.kind == "tagger":
        assert case.scores(case.new().fit(samples, np.ones((3, 1))), samples).min() > 0.5
    else:
        with pytest.raises(Invalid, match="two classes"):
            case.new().fit(samples, case.targets([0] * 3))
