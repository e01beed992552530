"""Backing up, restoring, and moving a library between the two kinds of installation."""

import json
import shutil

import pytest

from tests.support.cluster import Cluster
from tests.support.command import Command
from tests.support.files import packet
from tests.support.pictures import PHOTOS, album, id_of, save, zipped


@pytest.fixture
def filled(command, photos, tmp_path):
    paths = album(photos, 4, first=20)
    (photos / "0020.xmp").write_bytes(packet(lr_hierarchicalSubject=["Places|Köln"]))
    (tmp_path / "more.zip").write_bytes(zipped([("packed.jpg", PHOTOS[0])]))
    command.run("ingest", photos, tmp_path / "more.zip")
    command.run("tag", paths[1], "--add", "mine", "--remove", "not this")
    command.run("delete", paths[3])
    return paths


def test_a_backup_restores_everything_and_can_be_brought_up_to_date(command, filled, photos, tmp_path):
    assert "other files" in command.run("backup", photos, "--force", status=1).stderr
    command.run("backup", backup := tmp_path / "backup")
    command.run("ingest", save(photos / "later.jpg", 30))
    command.run("delete", filled[2])
    assert "--force" in command.run("backup", backup, status=1).stderr
    assert command.json("backup", backup, "--force")[0]["images"] == 4
    assert len(list(backup.rglob("*.jpg"))) == 3
    assert "empty library" in command.run("restore", backup, status=1).stderr

    records, before = command.json("export"), {path: path.read_bytes() for path in backup.rglob("*.db")}
    command.run("collections", "delete", "default", "--yes")
    command.run("restore", backup)
    assert command.json("export") == records
    assert before == {path: path.read_bytes() for path in backup.rglob("*.db")}
    [job] = command.json("ingest", save(photos / "last.jpg", 31).parent)
    assert (job["done"], job["excluded"]) == (1, 2)


def test_an_embedded_library_moves_to_a_cluster_and_back(
    command, filled, photos, postgres, redis, minio, tiny, tmp_path
):
    key, records = command.json("keys", "create")[0]["key"], command.json("export")
    away = filled[2].rename(tmp_path / "away.jpg")
    with Cluster(tmp_path, postgres, redis, minio, **tiny) as cluster:
        cluster.start_all(["features", "annotation", "indexing"])
        assert "1 image had no readable original" in cluster.command.run("restore", tmp_path / "home", status=3).stderr
        with cluster.client(key=key) as client:
            assert [json.loads(image.to_json()) for image in client.export()] == records
            assert client.search(image=filled[1], tags=["mine"])[0].id == id_of(filled[1])
            assert [hit.id for hit in client.search(tags=["places"])] == [id_of(filled[0])]
            assert client.original(id_of(filled[0])) == filled[0].read_bytes()
            assert all(client.thumbnail(record["id"]) for record in records)

            away.rename(filled[2])
            [job] = cluster.remote_command().json("ingest", save(photos / "new.jpg", 40).parent)
            assert (job["done"], job["duplicate"], job["excluded"]) == (1, 4, 1)
            assert client.original(id_of(filled[2])) == filled[2].read_bytes()
            assert all(len(image.paths) == 1 for image in client.export())
        cluster.command.run("backup", tmp_path / "backup")
        records = cluster.remote_command().json("export")

    shutil.rmtree(photos)
    laptop = Command(**command.environment | {"SIGHTWORD_HOME": tmp_path / "laptop"})
    laptop.run("restore", tmp_path / "backup")
    assert laptop.json("export") == records
    assert laptop.json("search", "--image", records[0]["id"], "--box", "0,0,90,60")


def test_tags_go_out_as_a_table_and_come_in_again(command, filled, tmp_path):
    command.run("export", "--format", "csv", "--tag", "mine", "--out", table := tmp_path / "tags.csv")
    assert len(table.read_text().splitlines()) == 2
    table.write_text(table.read_text().replace("mine", "mine; edited") + "nowhere.jpg,x\n")
    assert "row 3: nowhere.jpg" in command.run("tag", "--from", table, status=3).stderr
    [record] = command.json("export", "--tag", "edited", "--source", "person")
    assert [tag["name"] for tag in record["tags"]] == ["edited", "mine"]
    command.run("export", "--format", "xmp", status=2)
    assert command.json("export", "--format", "xmp", "--in-place") == [{"written": 1, "unchanged": 1, "failures": []}]
