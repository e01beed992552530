"""What a second ingest makes of files that have changed, moved or vanished."""

import os
import shutil

import pytest
from PIL import Image

from sightword.errors import Invalid, NotFound
from tests.support.pictures import album, draw, encoded, id_of, rewrite_metadata, save


def peoples(client, image):
    return [tag.name for tag in client.show(image).tags if tag.source == "person"]


def paths_in(client):
    return sorted(path for record in client.export() for path in record.paths)


@pytest.fixture
def tagged(client, photos):
    """Three ingested photos. A person has tagged the first."""
    paths = album(photos, 3)
    client.ingest(photos)
    client.tag(paths[0], add=["Oma"], remove=["cat"])
    return paths


def test_only_new_files_are_added(client, photos, tagged):
    album(photos, 2, first=3)
    job = client.ingest(photos)
    assert (job.total, job.done, job.duplicate) == (5, 2, 3)


@pytest.mark.parametrize(
    "rewrite",
    [
        rewrite_metadata,
        lambda path: path.write_bytes(encoded(draw(0), quality=50)),
        lambda path: path.write_bytes(encoded(draw(0).transpose(Image.Transpose.ROTATE_90))),
    ],
    ids=["metadata", "saved again", "turned"],
)
def test_verdicts_follow_the_same_picture_into_new_bytes(client, photos, tagged, rewrite):
    old_id = id_of(tagged[0])
    rewrite(tagged[0])
    client.ingest(photos)
    record = client.show(tagged[0])
    assert (record.id, record.rejected, peoples(client, tagged[0])) == (id_of(tagged[0]), ["cat"], ["Oma"])
    assert len(paths_in(client)) == 3
    with pytest.raises(NotFound):
        client.show(old_id)


def test_a_rewrite_that_keeps_size_and_date_is_noticed(client, photos, tagged):
    rewrite_metadata(tagged[0], b"aaaa")
    client.ingest(photos)
    before = tagged[0].stat()
    tagged[0].write_bytes(tagged[0].read_bytes().replace(b"aaaa", b"bbbb", 1))
    os.utime(tagged[0], ns=(before.st_atime_ns, before.st_mtime_ns))
    client.ingest(photos)
    assert client.show(tagged[0]).id == id_of(tagged[0])


def test_another_picture_under_the_name_gets_no_verdicts_and_the_old_one_s_return_with_it(client, photos, tagged):
    save(tagged[0], seed=50)
    assert client.ingest(photos).replaced == 1
    assert (peoples(client, tagged[0]), client.search(tags=["Oma"]), len(paths_in(client))) == ([], [], 3)
    restored = save(photos / "from backup.jpg", seed=0)
    client.ingest(photos)
    assert peoples(client, restored) == ["Oma"]


def test_files_that_swap_names_keep_their_own_verdicts(client, photos, tagged):
    first, _, last = tagged
    first.rename(photos / "swap")
    last.rename(first)
    (photos / "swap").rename(last)
    client.ingest(photos)
    assert (peoples(client, first), peoples(client, last), len(paths_in(client))) == ([], ["Oma"], 3)


def test_a_file_that_was_damaged_keeps_its_image(client, photos, tagged):
    tagged[0].write_bytes(tagged[0].read_bytes()[:700])
    assert client.ingest(photos, prune=True).failed == 1
    assert peoples(client, tagged[0]) == ["Oma"]


@pytest.mark.parametrize("scan_only_the_new_folder", [False, True])
def test_a_moved_file_is_followed(client, photos, tagged, scan_only_the_new_folder):
    (photos / "new").mkdir()
    moved = tagged[0].rename(photos / "new" / "moved.jpg")
    job = client.ingest(moved.parent if scan_only_the_new_folder else photos)
    assert (job.done, job.moved, job.missing) == (0, 1, 0)
    record = client.show(moved)
    assert (record.paths, record.missing, peoples(client, moved)) == ([str(moved)], [], ["Oma"])


def test_a_file_moved_and_rewritten_at_once_keeps_its_verdicts_through_a_prune(client, photos, tagged):
    rewrite_metadata(moved := tagged[0].rename(photos / "renamed.jpg"))
    client.ingest(photos, prune=True)
    assert [hit.path for hit in client.search(tags=["Oma"])] == [str(moved)]


def test_a_vanished_file_is_only_marked_until_a_prune(client, photos, tagged):
    tagged[0].unlink()
    assert client.ingest(photos).missing == 1
    assert (client.show(tagged[0]).missing, peoples(client, tagged[0])) == ([str(tagged[0])], ["Oma"])
    assert client.search(tags=["Oma"])[0].missing
    job = client.ingest(photos, prune=True)
    assert (job.pruned, job.missing, paths_in(client)) == (1, 0, [str(path) for path in tagged[1:]])


def test_a_prune_stays_within_its_sources(client, photos):
    inside, outside = album(photos / "a", 2), album(photos / "a b", 2, first=2) + album(photos / "a0", 2, first=4)
    client.ingest(photos)
    for path in (inside[0], outside[0], outside[2]):
        path.unlink()
    assert client.ingest(photos / "a", prune=True).pruned == 1
    assert len(paths_in(client)) == 5


def test_a_prune_removes_a_folder_that_was_deleted(client, photos, tagged):
    album(photos / "trip" / "day 1", 2, first=3)
    client.ingest(photos)
    shutil.rmtree(photos / "trip")
    assert client.ingest(photos, prune=True).pruned == 2


@pytest.mark.parametrize("left_behind", ["empty folder", "hidden file", "dead link"])
@pytest.mark.parametrize("scan_the_parent", [False, True])
def test_a_prune_removes_nothing_from_a_drive_that_is_away(client, photos, tmp_path, left_behind, scan_the_parent):
    save(photos / "local.jpg", 9)
    disk, mount = tmp_path / "disk", photos / "drive"
    album(disk / "2020", 2)
    mount.symlink_to(disk) if left_behind == "dead link" else disk.rename(mount)
    client.ingest(photos)
    before = paths_in(client)

    (disk if left_behind == "dead link" else mount).rename(tmp_path / "away")
    if left_behind != "dead link":
        mount.mkdir()
    if left_behind == "hidden file":
        (mount / ".not-mounted").touch()
    job = client.ingest(photos if scan_the_parent or left_behind == "dead link" else mount, prune=True)
    assert (job.pruned, job.missing, paths_in(client)) == (0, 2, before)

    if left_behind != "dead link":
        shutil.rmtree(mount)
    (tmp_path / "away").rename(disk if left_behind == "dead link" else mount)
    job = client.ingest(photos)
    assert (job.duplicate, job.missing, [path for record in client.export() for path in record.missing]) == (3, 0, [])


@pytest.mark.parametrize(
    "change", [lambda path: None, os.utime, rewrite_metadata, lambda path: path.rename(path.with_name("moved.jpg"))]
)
def test_a_deleted_image_does_not_come_back_with_a_scan(client, photos, tagged, change):
    client.delete(tagged[0])
    change(tagged[0])
    for _ in range(2):
        job = client.ingest(photos)
        assert (job.done, job.duplicate, job.excluded, len(paths_in(client))) == (0, 3, 1, 2)


def test_naming_a_deleted_file_brings_it_back_without_its_verdicts(client, photos, tagged):
    client.delete(id_of(tagged[0]))
    assert client.ingest(tagged[0]).done == 1
    assert (client.ingest(photos).excluded, peoples(client, tagged[0])) == (0, [])


def test_a_new_picture_under_a_deleted_name_is_added(client, photos, tagged):
    client.delete(tagged[0])
    save(tagged[0], seed=50)
    assert client.ingest(photos).done == 1


def test_relocation_follows_a_folder_so_that_nothing_is_read_again(client, photos, tagged, tmp_path):
    client.delete(tagged[1])
    new = shutil.copytree(photos, tmp_path / "new disk")
    shutil.rmtree(photos)
    with pytest.raises(NotFound, match="relocate"):
        client.ingest(photos)
    (new / tagged[2].name).unlink()
    result = client.relocate(photos, new)
    assert (result.relocated, result.missing, peoples(client, new / tagged[0].name)) == (2, 1, ["Oma"])
    job = client.ingest(new)
    assert (job.duplicate, job.excluded, job.missing, list(client.job_files(job.id))) == (2, 1, 1, [])


def test_relocation_merges_with_a_folder_that_was_ingested_already(client, photos, tagged, tmp_path):
    new = shutil.copytree(photos, tmp_path / "new")
    rewrite_metadata(new / tagged[0].name)
    client.ingest(new)
    assert client.relocate(photos, new).relocated == 3
    assert paths_in(client) == [str(new / path.name) for path in tagged]
    assert peoples(client, new / tagged[0].name) == ["Oma"]


def test_relocation_to_the_wrong_folder_changes_nothing(client, photos, tagged, tmp_path):
    photos.rename(tmp_path / "moved")
    with pytest.raises(Invalid, match="Nothing was changed"):
        client.relocate(photos, tmp_path)
    assert paths_in(client) == list(map(str, tagged))
