"""The contract that every method keeps."""

import io
import json

import numpy as np
import pytest

from sightword.errors import Invalid
from sightword.models.methods import METHODS
from sightword.vision.arrays import unit
from tests.support.themes import THEMES, themed


def embedding(pixels):
    return unit(np.float32([*pixels.mean(axis=(0, 1)) - 100, *pixels.std(axis=(0, 1)) / 4, 30]))


class Case:
    def __init__(self, method):
        self.method = method
        self.training, self.validation, self.test = (self.data(range(start, start + 8)) for start in (0, 10, 20))

    def features(self, pictures):
        found = [(self.method.extractor or embedding)(np.asarray(picture)) for picture in pictures]
        return found if self.method.extractor else np.array(found)

    def targets(self, classes):
        return np.array(classes) if self.method.kind == "classifier" else np.eye(3)[classes]

    def data(self, seeds):
        pairs = [(themed(theme, seed), number) for seed in seeds for number, theme in enumerate(THEMES)]
        return self.features([picture for picture, _ in pairs]), self.targets([number for _, number in pairs])

    def fitted(self, **settings):
        return self.method.estimator(**settings).fit(*self.training)


@pytest.fixture(scope="module", params=[m for m in METHODS if m.kind in ("tagger", "classifier")], ids=lambda m: m.name)
def case(request):
    return Case(request.param)


def firsts(estimator, samples):
    return [labels[0][0] for labels in estimator.predict(samples, top=1)]


def test_it_learns_and_ranks_with_scores_from_0_to_1(case):
    estimator = case.fitted()
    assert firsts(estimator, case.test[0]) == [0, 1, 2] * 8
    for labels in estimator.predict(case.test[0], top=50):
        scores = [score for _, score in labels]
        assert (len(scores), scores) == (3, sorted(scores, reverse=True))
        assert 0 <= scores[-1] <= scores[0] <= 1


def test_tuning_keeps_what_it_is_told_to_and_gives_usable_thresholds(case):
    name, values = next(iter(case.method.estimator.GRID.items()))
    start, shares = case.method.estimator(**{name: 1.01 * values[0]}), []
    tuned = start.tune(case.training, case.validation, keep=[name], progress=shares.append)
    assert (getattr(tuned, name), start.learnt) == (1.01 * values[0], {})
    assert shares == sorted(shares)
    assert 0 <= shares[0] <= shares[-1] <= 1
    said = [[label for label, _ in labels] for labels in tuned.predict(case.test[0])]
    assert sum(labels == [place % 3] for place, labels in enumerate(said)) >= 22


def test_settings_and_arrays_are_the_whole_model(case):
    estimator = case.fitted()
    np.savez(file := io.BytesIO(), allow_pickle=False, **estimator.learnt)
    file.seek(0)
    copy = case.method.estimator(learnt=dict(np.load(file)), **json.loads(json.dumps(estimator.settings())))
    assert copy.predict(case.test[0], top=3) == estimator.predict(case.test[0], top=3)


def test_a_seed_decides_it_and_a_result_does_not_depend_on_its_batch(case):
    first, second = (case.fitted(seed=7) for _ in range(2))
    together = first.predict(case.test[0], top=3)
    assert together == second.predict(case.test[0], top=3)
    assert dict(first.predict(case.test[0][4:5], top=3)[0]) == pytest.approx(dict(together[4]), abs=1e-4)
    assert first.predict(case.test[0][:0]) == []


def test_progress_can_stop_it(case):
    def stop(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        case.method.estimator().tune(case.training, case.validation, progress=stop)


@pytest.mark.parametrize("shape", [(1, 1), (3, 900), (64, 64)])
def test_blank_and_odd_pictures_get_a_sound_result(case, shape):
    odd = case.features([np.full((*shape, 3), level, np.uint8) for level in (0, 128, 255)])
    for estimator in (case.fitted(), case.method.estimator().fit(odd, case.targets([0, 1, 2]))):
        assert np.isfinite([score for labels in estimator.predict(odd, top=3) for _, score in labels]).all()


def test_one_example_a_label_is_enough(case):
    samples, targets = case.data([0])
    assert firsts(case.method.estimator().fit(samples, targets), samples) == [0, 1, 2]


def test_one_label_is_learnt_by_a_tagger_and_refused_by_a_classifier(case):
    samples = case.features([themed("red", seed) for seed in range(3)])
    if case.method.kind == "tagger":
        assert firsts(case.method.estimator().fit(samples, np.ones((3, 1))), samples) == [0] * 3
    else:
        with pytest.raises(Invalid, match="two classes"):
            case.method.estimator().fit(samples, [0] * 3)
