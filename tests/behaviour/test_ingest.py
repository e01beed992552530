import io
import os
import shutil

import pytest
from PIL import Image

from sightword.errors import Invalid, NotFound
from tests.support.pictures import album, draw, encoded, exif, id_of, save


def counts(job):
    assert job.state == "done"
    assert job.total == job.done + job.duplicate + job.skipped + job.failed
    return job.done, job.duplicate, job.skipped, job.failed


def test_every_image_gets_a_record_with_the_hash_of_its_bytes(client, photos):
    paths = album(photos, 21) + album(photos / "deep" / "er", 4, first=21)
    assert counts(client.ingest(photos)) == (25, 0, 0, 0)
    records = list(client.export())
    assert {record.id: record.paths for record in records} == {id_of(path): [str(path)] for path in paths}
    assert {(record.width, record.height, record.pending) for record in records} == {(96, 64, False)}


def test_copies_are_one_image_with_several_names(client, photos):
    paths = [save(photos / f"{number}.jpg", seed=1) for number in range(40)]
    assert counts(client.ingest(photos)) == (1, 39, 0, 0)
    assert sorted(client.show(paths[0]).paths) == sorted(map(str, paths))


def test_a_bad_file_fails_alone_with_its_reason(client, photos):
    album(photos, 3)
    whole = encoded(draw(9, (400, 300)))
    for name in ("cut.jpg", "cut again.jpg"):
        (photos / name).write_bytes(whole[: len(whole) // 2])
    (photos / "empty.png").touch()
    (photos / "page.jpg").write_text("<html>")
    job = client.ingest(photos)
    assert counts(job) == (3, 0, 0, 4)
    reasons = {os.path.basename(failure.path): failure.reason for failure in job.failures}
    assert "truncated" in reasons["cut.jpg"]
    assert "truncated" in reasons["cut again.jpg"]
    assert "empty" in reasons["empty.png"]
    assert "not in a known image format" in reasons["page.jpg"]


def test_a_file_that_failed_is_taken_up_once_it_is_mended(client, photos):
    album(photos, 3)
    (photos / "late.jpg").touch()
    job = client.ingest(photos)
    save(photos / "late.jpg", 7)
    again = client.ingest(photos)
    assert (counts(job), counts(again), again.failures) == ((3, 0, 0, 1), (1, 3, 0, 0), [])


def test_other_files_and_clutter_are_skipped_and_counted(client, photos):
    save(photos / "no suffix", 1)
    (photos / "notes.txt").write_text("hello")
    (photos / "._no suffix.jpg").write_bytes(b"\0\5\26\7")
    save(photos / "@eaDir" / "preview.jpg", 2)
    save(photos / ".trash" / "old.jpg", 3)
    os.mkfifo(photos / "pipe.jpg")
    assert counts(client.ingest(photos)) == (1, 0, 5, 0)
    assert counts(client.ingest(photos)) == (0, 1, 5, 0)


def test_overlapping_sources_and_link_loops_give_each_file_once(client, photos):
    paths = album(photos / "a", 2)
    (photos / "a" / "loop").symlink_to(photos)
    (photos / "0 alias").symlink_to(photos / "a")
    assert counts(client.ingest(photos, photos / "a", paths[0], f"{photos}/a/..")) == (2, 0, 0, 0)
    assert client.show(photos / "0 alias" / paths[1].name).paths == [str(paths[1])]


@pytest.mark.parametrize("name", ["上海 €.jpg", "a\nb\u2028c.jpg", "100% _'\"?#.jpg", os.fsdecode(b"caf\xe9.jpg")])
def test_any_name_comes_back_as_it_was(client, photos, name):
    path = save(photos / name / name, 1)
    client.ingest(path.parent)
    assert client.show(path).paths == [str(path)]
    assert [record.paths for record in client.export()] == [[str(path)]]
    assert client.search(image=path)[0].path == str(path)
    assert [each.path for each in client.predict("default", [path])] == [str(path)]


@pytest.mark.parametrize(("size", "thumbnail_size"), [((900, 600), (320, 213)), ((90, 60), (90, 60))])
def test_sizes_and_thumbnails_are_upright(client, photos, size, thumbnail_size):
    sideways = draw(1, size).transpose(Image.Transpose.ROTATE_90)
    (photos / "a.jpg").write_bytes(encoded(sideways, exif=exif(6)))
    client.ingest(photos)
    record = client.show(photos / "a.jpg")
    assert (record.width, record.height) == size
    thumbnail = Image.open(io.BytesIO(client.thumbnail(record.id)))
    assert (thumbnail.size, dict(thumbnail.getexif())) == (thumbnail_size, {})


def test_collections_share_nothing(new_client, photos):
    first, second = new_client(), new_client()
    one, two = album(photos, 2)
    first.ingest(one, two)
    assert counts(second.ingest(one)) == (1, 0, 0, 0)
    first.tag(one, add=["mine"])
    assert second.search(tags=["mine"]) == []
    assert [hit.path for hit in second.search(image=two)] == [str(one)]
    with pytest.raises(NotFound):
        second.show(id_of(two))


def test_originals_are_never_written_to(client, photos, tmp_path):
    paths = album(photos, 3)

    def state():
        return {path: (path.stat().st_ctime_ns, path.is_file() and id_of(path)) for path in [photos, *photos.iterdir()]}

    before = state()
    client.ingest(photos)
    client.tag(*paths, add=["x"])
    client.delete(paths[0])
    client.ingest(photos, prune=True)
    client.relocate(photos, shutil.copytree(photos, tmp_path / "copy"))
    assert state() == before


def test_an_empty_folder_is_a_finished_job(client, photos):
    assert counts(client.ingest(photos)) == (0, 0, 0, 0)
    assert client.search("anything") == []


def test_a_source_that_is_not_there_is_refused_before_anything_is_done(client, photos):
    album(photos, 1)
    with pytest.raises(NotFound, match="nowhere"):
        client.ingest(photos, photos / "nowhere")
    with pytest.raises(Invalid, match="empty"):
        client.ingest("")
    assert list(client.jobs()) == []


def test_prediction_gives_an_ingest_s_tags_and_adds_nothing(client, photos):
    known, *others = album(photos, 5)
    (photos / "bad.jpg").touch()
    client.ingest(known)
    first, bad, gone, *_ = client.predict("default", [known, photos / "bad.jpg", photos / "gone.jpg", *others])
    assert {label.name: label.score for label in first.labels} == pytest.approx(
        {tag.name: tag.score for tag in client.show(known).tags}, abs=0.01
    )
    assert (bad.error, gone.error) == ("the file is empty", "cannot read the file: No such file or directory")
    for result in client.predict("default", others, top=7):
        scores = [label.score for label in result.labels]
        assert (len(scores), scores) == (7, sorted(scores, reverse=True))
    assert len(list(client.export())) == 1
    with pytest.raises(NotFound, match="no model"):
        list(client.predict("mine", [known]))


def test_a_file_past_the_limit_is_refused_with_the_limit(client, photos):
    with save(photos / "huge.jpg", 1).open("ab") as file:
        file.truncate(2**30 + 1)
    [failure] = client.ingest(photos).failures
    assert failure.reason.startswith("too large")
    assert f"{2**30:,}" in failure.reason
