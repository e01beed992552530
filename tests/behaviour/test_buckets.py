import secrets

import pytest

from sightword.errors import Forbidden, NotFound
from tests.support.pictures import PHOTOS


@pytest.fixture
def folder(minio):
    """A prefix with three photos and a text."""
    folder = f"allowed/{secrets.token_hex(4)}"
    minio.put("sources", {f"{folder}/{n} é+.jpg": PHOTOS[n] for n in range(3)} | {f"{folder}/notes.txt": b"hello"})
    minio.put("sources", {f"{folder}-other/a.jpg": PHOTOS[4], "allowed-not/a.jpg": PHOTOS[4]})
    return folder


def remove(minio, key):
    with minio.client() as s3:
        s3.remove_object("sources", key)


def test_a_prefix_is_only_read_and_the_next_ingest_takes_only_what_changed(client, minio, folder):
    before, url = minio.contents("sources"), f"s3://sources/{folder}"
    job = client.ingest(url)
    assert (job.total, job.done, job.skipped) == (4, 3, 1)
    assert client.original(client.show(f"{url}/0 é+.jpg").id) == PHOTOS[0]
    client.delete(f"{url}/0 é+.jpg")
    assert minio.contents("sources") == before

    minio.put("sources", {f"{folder}/1 é+.jpg": PHOTOS[3]})
    job = client.ingest(f"{url}/")
    assert [(file.outcome, file.reason) for file in client.job_files(job.id)] == [
        ("duplicate", "a person deleted it"),
        ("done", None),
        ("duplicate", "unchanged"),
        ("skipped", "not an image"),
    ]
    remove(minio, f"{folder}/2 é+.jpg")
    assert (client.ingest(url).missing, client.ingest(url, prune=True).pruned) == (1, 1)


@pytest.mark.parametrize("copy", [False, True])
def test_originals_are_copied_only_when_asked(client, minio, folder, copy):
    key = f"{folder}/0 é+.jpg"
    client.ingest(f"s3://sources/{key}", copy=copy)
    remove(minio, key)
    (record,) = client.export()
    if copy:
        assert client.original(record.id) == PHOTOS[0]
    else:
        with pytest.raises(NotFound):
            client.original(record.id)


def test_a_manifest_gives_refs_and_its_bad_rows_fail_alone(client, minio, folder):
    rows = [f"{folder}/0 é+.jpg,a", f"{folder}/0 é+.jpg,b", f"{folder}/late.jpg,c", "allowed-not/a.jpg,d", ",e"]
    rows += [f"{folder}/1 é+.jpg,a", f"{folder}/../../allowed-not/a.jpg,f"]
    minio.put("sources", {f"{folder}.csv": "\r\n".join(["Key,Ref", *rows]).encode("utf-8-sig")})
    job = client.ingest(f"s3://sources/{folder}.csv")
    assert (job.total, job.done, job.duplicate, job.failed) == (7, 1, 1, 5)
    assert sorted(client.show("a").refs) == ["a", "b"]

    minio.put("sources", {f"{folder}/late.jpg": PHOTOS[3]})
    job = client.retry(job.id)
    assert (job.total, job.done, job.failed, client.show("c").refs) == (7, 2, 4, ["c"])
    job = client.ingest(f"s3://sources/{folder}.csv")
    assert [file.reason for file in client.job_files(job.id, outcome="duplicate")] == ["unchanged"] * 3


@pytest.mark.parametrize(
    "url", ["s3://sources", "s3://sources/allowed-not", "s3://sources/allowed/../x", "s3://other/a"]
)
def test_what_the_operator_has_not_allowed_is_refused(client, url):
    with pytest.raises(Forbidden, match="SIGHTWORD_SOURCES"):
        client.ingest(url)


def test_a_manifest_that_is_not_there_fails_its_job(client, folder):
    job = client.ingest(f"s3://sources/{folder}.csv")
    assert (job.state, job.error) == ("failed", f"There is no manifest s3://sources/{folder}.csv.")
