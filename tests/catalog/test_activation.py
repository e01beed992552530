"""Training and activation, stopped between any two batches."""

import pytest

from sightword.catalog import collections, ledger
from sightword.catalog.tables import collections as collections_table
from sightword.curation import editing, viewing
from sightword.ingestion import progress, submission
from sightword.models import methods
from sightword.schemas import DatasetRequest, Example, PageRequest, TrainRequest
from sightword.training import activation, requests
from sightword.vision.encoders.siglip import ImageEncoder
from tests.support import stages, themes
from tests.support.pictures import id_of
from tests.support.stages import LOCAL


def submit_training(library, paths, method, suffix=""):
    submission.submit_dataset(library, "default", DatasetRequest(paths=list(map(str, paths))), LOCAL)
    stages.drain(library)
    examples = [Example(id=id_of(path), labels=[theme + suffix]) for path, theme in paths.items()]
    request = TrainRequest(name="m", kind="tagger", method=method, examples=examples)
    return requests.train(library, "default", request, LOCAL, None)


def train(*arguments):
    job = submit_training(*arguments)
    stages.drain(arguments[0])
    assert progress.describe(arguments[0], job).state == "done"


def words(library):
    return {
        image.paths[0]: [tag.name for tag in image.tags if tag.source == "m"]
        for image in viewing.page(library, "default", PageRequest()).images
    }


@pytest.mark.parametrize("pause", range(5))
def test_the_old_version_serves_until_the_new_has_every_image_that_came_meanwhile(library, photos, pause):
    paths = themes.write(photos / "a", 3)
    stages.ingest(library, photos / "a")
    train(library, paths, "kernel")
    activation.activate(library, "default", "m", LOCAL)
    train(library, paths, "wdvrm", "2")

    paths |= themes.write(photos / "b", 2, first=10)
    stages.submit(library, photos / "b")
    for _ in range(pause):
        stages.run(library, stages.claim(library))
    activation.activate(library, "default", "m", LOCAL)
    while lease := stages.claim(library):
        is_active = activation.get(library, "default", "m@2").active
        assert words(library)[str(photos / "a/red/0.png")] == ["red2" if is_active else "red"]
        stages.run(library, lease)
    assert words(library) == {str(path): [f"{theme}2"] for path, theme in paths.items()}


def test_an_unreadable_original_is_counted_holds_nothing_up_and_is_tried_again(library, photos):
    train(library, themes.write(photos / "data", 3), "wdvrm")
    lost, *_ = themes.write(photos / "own", 1, first=10)
    stages.ingest(library, photos / "own")
    away = lost.rename(photos / "away.png")
    job = activation.activate(library, "default", "m", LOCAL)
    stages.drain(library)
    done = progress.describe(library, job)
    assert (done.state, done.originals, done.done, [each.path for each in done.failures]) == ("done", 3, 2, [str(lost)])
    assert all(counts.waiting == 0 for counts in done.stages.values())

    away.rename(lost)
    assert stages.ingest(library, photos / "own").total == 4
    assert words(library)[str(lost)] == ["red"]


def test_features_are_never_computed_twice(library, photos, monkeypatch):
    computed = []
    for kind in (ImageEncoder, methods.Extractor):
        call = kind.__call__
        count = len if kind is ImageEncoder else lambda _: 1
        monkeypatch.setattr(
            kind, "__call__", lambda self, x, call=call, count=count: computed.append(count(x)) or call(self, x)
        )
    library.encoders.trial()
    computed.clear()
    paths = themes.write(photos, 2)
    for _ in range(2):
        train(library, paths, "plsa-gmm")
    stages.ingest(library, photos)
    activation.activate(library, "default", "m", LOCAL)
    stages.drain(library)
    assert (sum(computed), len(words(library))) == (2 * len(paths), len(paths))


def test_cancelled_work_leaves_nothing_behind_and_can_be_retried(library, photos):
    paths = themes.write(photos, 2)
    stages.ingest(library, photos)
    job = submit_training(library, paths, "kernel")
    stages.run(library, stages.claim(library))
    training = stages.claim(library)
    submission.cancel(library, job)
    with pytest.raises(ledger.LeaseLost):
        stages.run(library, training)
    assert len(activation.listed(library, "default")) == 1
    submission.retry(library, job, LOCAL)
    stages.drain(library)

    job = activation.activate(library, "default", "m", LOCAL)
    stages.run(library, stages.claim(library))
    submission.cancel(library, job)
    assert not activation.get(library, "default", "m").pending
    submission.retry(library, job, LOCAL)
    stages.drain(library)
    assert (progress.describe(library, job).total, all(words(library).values())) == (6, True)


@pytest.mark.parametrize("end", ["expiry", "deletion"])
def test_a_dataset_s_objects_go_with_it(library, photos, end):
    train(library, themes.write(photos, 2), "wdvrm")
    with library.catalog.write() as db:
        own, dataset = collections.family(db, collections.named(db, "default"))
        db.execute(
            collections_table.update()
            .where(collections_table.c.key == dataset.key)
            .values(expires=1 if end == "expiry" else 1e12)
        )
    assert [each.name for each in viewing.summaries(library, bool)] == ["default"]
    assert list(library.objects.keys(f"{dataset.folder}/"))
    library.sweep() if end == "expiry" else editing.delete_collection(library, "default")
    assert [bool(list(library.objects.keys(f"{each.folder}/"))) for each in (own, dataset)] == [end == "expiry", False]
