import pytest
from hypothesis import given
from hypothesis import strategies as st

from sightword.catalog import jobs, ledger
from sightword.catalog.ledger import BATCH_SIZE, batch_bounds
from sightword.curation import editing, viewing
from sightword.errors import Conflict, NotFound
from sightword.ingestion import progress, submission
from sightword.schemas import ExportRequest
from tests.support.pictures import album
from tests.support.stages import LOCAL, claim, drain, ingest, run, submit


def records(library):
    return [record for page in viewing.export(library, "default", ExportRequest()) for record in page]


def thumbnails(library):
    return list(library.settings.home.glob("objects/*/thumbnails/*/*"))


def test_a_worker_whose_lease_was_taken_commits_nothing(library, photos):
    album(photos, 2)
    job = submit(library, photos)
    run(library, claim(library))
    stale = claim(library)
    with library.catalog.write() as db:
        ledger.release_local(db)
    fresh = claim(library)
    assert (fresh.batch, fresh.attempt) == (stale.batch, stale.attempt + 1)
    with pytest.raises(ledger.LeaseLost):
        run(library, stale)
    assert records(library) == []

    run(library, fresh)
    drain(library)
    assert (progress.describe(library, job).done, len(thumbnails(library))) == (2, 2)


@pytest.mark.parametrize("batches_before", range(9))
def test_a_job_cancelled_after_any_batch_is_finished_by_retry(library, photos, batches_before):
    album(photos, 2)
    ingest(library, photos)
    album(photos, 6, first=2)
    (photos / "notes.txt").touch()
    job = submit(library, photos)
    for _ in range(batches_before):
        run(library, claim(library))
    submission.cancel(library, job)
    assert progress.describe(library, job).state == "cancelled"
    assert claim(library) is None

    submission.retry(library, job, LOCAL)
    drain(library)
    done = progress.describe(library, job)
    assert (done.state, done.total, done.done, done.duplicate, done.skipped) == ("done", 9, 6, 2, 1)
    assert [record.pending for record in records(library)] == [False] * 8


def test_the_next_ingest_tags_what_a_cancelled_one_left_pending(library, photos):
    album(photos, 2)
    job = submit(library, photos)
    assert [run(library, claim(library)).stage for _ in range(2)] == ["listing", "features"]
    submission.cancel(library, job)
    assert [record.pending for record in records(library)] == [True, True]
    assert ingest(library, photos).duplicate == 2
    assert [record.pending for record in records(library)] == [False, False]


def test_an_image_deleted_before_its_annotation_stays_deleted(library, photos):
    gone, kept = album(photos, 2)
    job = submit(library, photos)
    for _ in ("listing", "features"):
        run(library, claim(library))
    editing.delete(library, "default", [str(gone)])
    drain(library)
    assert progress.describe(library, job).state == "done"
    assert ([record.paths for record in records(library)], len(thumbnails(library))) == ([[str(kept)]], 1)


def test_a_small_job_is_not_stuck_behind_a_bulk_one(library, photos):
    album(photos / "bulk", 150)
    bulk = submit(library, photos / "bulk")
    for _ in range(3):
        run(library, claim(library))
    small = submit(library, album(photos / "small", 1, first=150)[0])
    while progress.files_left(library, small) is not None:
        run(library, claim(library))
    assert progress.describe(library, bulk).done <= 4 * BATCH_SIZE


def test_a_stage_that_keeps_killing_its_process_fails_the_job(library, photos):
    job = submit(library, photos)
    for _ in range(ledger.MOST_CRASHES):
        lease = claim(library)
        with library.catalog.write() as db:
            ledger.crashed(db, lease, "signal 9")
    failed = progress.describe(library, job)
    assert (failed.state, claim(library)) == ("failed", None)
    assert "signal 9" in failed.error


@given(st.integers(0, 1000))
def test_batches_cover_each_file_once(count):
    bounds = list(batch_bounds(count))
    assert [place for start, end in bounds for place in range(start, end)] == list(range(count))
    assert all(0 < end - start <= BATCH_SIZE for start, end in bounds)


def test_retry_reads_a_file_that_has_been_mended(library, photos):
    album(photos, 3)
    (photos / "0003.jpg").touch()
    job = submit(library, photos)
    drain(library)
    album(photos, 1, first=3)
    submission.retry(library, job, LOCAL)
    drain(library)
    again = progress.describe(library, job)
    assert (again.total, again.done, again.failures) == (4, 4, [])


def test_an_original_is_given_only_while_its_file_has_the_same_bytes(library, photos):
    (path,) = album(photos, 1)
    ingest(library, photos)
    with viewing.original(library, "default", str(path)) as file:
        assert file.read() == path.read_bytes()
    path.write_bytes(b"a secret")
    with pytest.raises(NotFound, match="vanished or changed"):
        viewing.original(library, "default", str(path))


def test_an_old_job_keeps_its_counts_and_its_images_but_not_its_files(library, photos):
    album(photos, 3)
    old = submit(library, photos)
    drain(library)
    album(photos, 2, first=3)
    recent = submit(library, photos)
    drain(library)
    with library.catalog.write() as db:
        jobs.update(db, old, finished_at=1e9)
    library.sweep()
    assert [len(progress.files(library, job, None, 9, None).files) for job in (old, recent)] == [0, 2]
    assert (progress.describe(library, old).done, viewing.summary(library, "default").images) == (3, 5)
    with pytest.raises(Conflict, match="30 days"):
        submission.retry(library, old, LOCAL)
