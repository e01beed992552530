"""Uploads, refs, archives and the change feed."""

from collections import Counter

import pytest

from sightword.errors import Invalid, NotFound
from tests.support.pictures import IDS, PHOTOS, tarred, zipped


def test_each_file_has_an_outcome_with_its_ref_and_its_image(client):
    files = [("a.jpg", PHOTOS[0]), ("b.jpg", PHOTOS[0]), ("c.txt", b"hello"), ("d.jpg", PHOTOS[1][:700])]
    job = client.upload(files, refs=["sku/1", "", "sku 3", "sku4"])
    assert [(file.path, file.ref, file.id, file.outcome) for file in client.job_files(job.id)] == [
        ("a.jpg", "sku/1", IDS[0], "done"),
        ("b.jpg", None, IDS[0], "duplicate"),
        ("c.txt", "sku 3", None, "skipped"),
        ("d.jpg", "sku4", None, "failed"),
    ]
    assert (job.total, [failure.ref for failure in job.failures]) == (4, ["sku4"])
    assert {name: (counts.waiting, counts.done) for name, counts in job.stages.items()} == {
        "features": (0, 4),
        "annotation": (0, 1),
        "segmentation": (0, 0),
        "indexing": (0, 1),
    }
    assert (client.show("sku/1").paths, client.original(IDS[0])) == (["a.jpg", "b.jpg"], PHOTOS[0])

    again = client.retry(job.id)
    assert (again.state, again.total, again.failed, again.failures) == ("done", 4, 1, job.failures)


def test_deleting_one_of_400_listings_leaves_the_rest(client):
    refs = [f"listing-{number}" for number in range(400)]
    job = client.upload([("photo.jpg", PHOTOS[0])] * 400, refs)
    assert (job.done, job.duplicate, len(list(client.job_files(job.id)))) == (1, 399, 400)
    assert not client.delete(refs[0])[0].deleted
    assert sorted(client.search(image=refs[1])[0].refs) == sorted(refs[1:])
    with pytest.raises(NotFound):
        client.show(refs[0])
    assert client.delete(*refs[1:])[0].deleted
    assert list(client.export()) == []
    assert client.upload([("photo.jpg", PHOTOS[0])], ["listing-new"]).done == 1


def test_a_ref_sent_again_takes_the_new_picture(client):
    jobs = [client.upload([("a.jpg", photo)], ["sku"], wait=False) for photo in PHOTOS[:6]]
    assert {client.wait(job.id).state for job in jobs} == {"done"}
    assert [(record.id, record.refs) for record in client.export()] == [(IDS[5], ["sku"])]


def test_two_pictures_under_one_file_name_both_arrive(client):
    client.upload([("a.jpg", PHOTOS[0])])
    assert client.upload([("a.jpg", PHOTOS[1]), ("a.jpg", PHOTOS[1])]).duplicate == 1
    assert {record.id for record in client.export()} == set(IDS[:2])
    with pytest.raises(Invalid, match="Several images"):
        client.delete("a.jpg")


@pytest.mark.parametrize("refs", [["one"], ["same", "same"], ["a", "b\n"]])
def test_refs_that_do_not_fit_the_files_are_refused_whole(client, refs):
    with pytest.raises(Invalid, match="ref"):
        client.upload([("a.jpg", PHOTOS[0]), ("b.jpg", PHOTOS[1])], refs)
    assert list(client.jobs()) == []


def test_a_request_repeated_with_its_key_makes_one_job(client):
    first, second = (client.upload([("a.jpg", PHOTOS[0])], idempotency_key="order 7") for _ in range(2))
    assert (first.id, second.done, len(list(client.jobs()))) == (second.id, 1, 1)
    with pytest.raises(Invalid, match="different request"):
        client.upload([("a.jpg", PHOTOS[1])], idempotency_key="order 7")


@pytest.mark.parametrize(("name", "pack"), [("in.zip", zipped), ("in.tar.gz", tarred), ("in", zipped)])
def test_entries_stay_in_their_archive_and_two_with_one_name_both_arrive(client, name, pack):
    names = ["a.jpg", "a.jpg", "../../up.jpg", "/etc/root.jpg", "C:\\win\\上海.jpg"]
    extras = [("__MACOSX/._a.jpg", b"\0"), ("notes.txt", b"hello"), ("empty.jpg", b"")]
    job = client.upload([(name, pack([*zip(names, PHOTOS, strict=False), *extras]))])
    assert (job.state, job.total, job.done, job.skipped, job.failed) == ("done", 8, 5, 2, 1)
    expected = ["a.jpg", "a.jpg", "up.jpg", "etc/root.jpg", "win/上海.jpg"]
    assert [client.show(id).paths for id in IDS[:5]] == [[f"{name}/{path}"] for path in expected]
    assert client.original(IDS[1]) == PHOTOS[1]


def test_an_archive_on_disk_is_a_source(client, tmp_path):
    (tmp_path / "many.tar").write_bytes(tarred([(f"{n}.jpg", PHOTOS[n % 12]) for n in range(300)], "w"))
    job = client.ingest(tmp_path / "many.tar")
    assert (job.total, job.done, job.duplicate, job.listed) == (300, 12, 288, True)
    assert f"{tmp_path}/many.tar/0.jpg" in client.show(IDS[0]).paths


@pytest.mark.parametrize(
    ("name", "data", "reason"),
    [
        ("cut.zip", zipped([("a.jpg", PHOTOS[0])])[:-30], "damaged or truncated"),
        ("cut.tar", tarred([("a.txt", b"a"), ("b.jpg", PHOTOS[0])], "w")[:1024], "damaged or truncated"),
        ("bomb.zip", zipped([("a.jpg", bytes(70 * 2**20))]), "too large when unpacked"),
        ("bomb.tgz", tarred([("a.jpg", bytes(70 * 2**20))]), "too large when unpacked"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_archive_fails_alone_with_its_reason(client, name, data, reason):
    job = client.upload([(name, data), ("good.jpg", PHOTOS[1])])
    assert (job.state, job.done, job.total - job.skipped, job.failures[0].path) == ("done", 1, 2, name)
    assert reason in job.failures[0].reason


def test_the_change_feed_keeps_a_mirror_and_the_facets_equal_to_the_collection(client):
    mirror, cursor = {}, None

    def catch_up():
        nonlocal cursor
        more = True
        while more:
            page = client.changes(cursor, limit=2)
            for change in page.changes:
                mirror[change.id] = None if change.deleted else change.model_dump(exclude={"deleted"})
            cursor, more = page.cursor, page.more
        assert {id: record for id, record in mirror.items() if record} == {
            r.id: r.model_dump() for r in client.export()
        }
        counts = Counter(tag.name for record in client.export() for tag in record.tags)
        assert {facet.name: facet.images for facet in client.facets(limit=1000).tags} == counts

    for step in (
        lambda: client.upload([("a.jpg", photo) for photo in PHOTOS[:7]], list("abcdefg")),
        lambda: client.tag("a", "b", add=["new"]),
        lambda: client.upload([("a.jpg", PHOTOS[2]), ("a.jpg", PHOTOS[8])], ["h", "d"]),
        lambda: client.delete("c", IDS[0]),
        lambda: (client.delete("b"), client.upload([("back.jpg", PHOTOS[1])])),
        lambda: (client.delete("e"), client.deactivate("default"), client.tag("f", add=["NEW"])),
        lambda: (client.tag("g", add=["old"]), client.activate("default"), client.delete("f")),
    ):
        step()
        catch_up()
    assert client.changes(cursor).changes == []


def test_a_deleted_collection_is_gone_and_its_name_is_free(new_client):
    doomed, kept = new_client(), new_client()
    job = doomed.upload([("a.jpg", PHOTOS[0])])
    kept.upload([("a.jpg", PHOTOS[0])])
    doomed.tag(IDS[0], add=["mine"])
    doomed.delete_collection()
    assert job.collection not in [collection.name for collection in kept.collections()]
    assert kept.original(IDS[0]) == PHOTOS[0]
    assert (doomed.upload([("a.jpg", PHOTOS[0])]).done, doomed.search(tags=["mine"])) == (1, [])
