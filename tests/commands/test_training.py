"""The commands on models, and training beside other work."""

import subprocess

import pytest

from tests.support import themes
from tests.support.cluster import Cluster
from tests.support.pictures import PHOTOS
from tests.support.servers import eventually

# Training that never ends, and never asks whether it should.
ENDLESS = """
import sys, time
def hook(event, arguments):
    if event == "import" and arguments[0] == "sightword.vision.splitting":
        time.sleep(600)
sys.addaudithook(hook)
"""


def test_from_a_folder_to_a_report_and_classes(command, photos, tmp_path):
    paths = themes.write(photos, 5)
    (photos / "stray.jpg").write_bytes(PHOTOS[0])
    trained = command.run("train", "classifier", photos, "--name", "kinds", "--set", "strength=5", status=3)
    assert ("Trained kinds@1: 3 labels from 15 images" in trained.stdout, "stray.jpg" in trained.stderr) == (True, True)
    assert "3 held-out images" in command.run("evaluate", "kinds", "--html", page := tmp_path / "report.html").stdout
    assert page.read_text().startswith("<!doctype html>")
    assert "--force" in command.run("evaluate", "kinds", "--html", page, status=1).stderr

    found = command.json("predict", "kinds", photos / "red", "--top", 2)
    assert [(each["labels"][0]["name"], len(each["labels"])) for each in found] == [("red", 2)] * 5
    command.run("ingest", photos / "blue")
    assert "5 images to label, and 0 originals to read" in command.run("models", "activate", "kinds").stderr
    assert [each["name"] for each in command.json("show", list(paths)[-1])[0]["classes"]] == ["blue"]
    assert [model["active"] for model in command.json("models", "list")] == [True, True]


@pytest.mark.parametrize("is_cluster", [False, True])
def test_training_holds_up_no_ingest_and_can_be_cancelled(is_cluster, request, tiny, photos, tmp_path):
    stores = [request.getfixturevalue(name) for name in ("postgres", "redis", "minio")] * is_cluster
    themes.write(photos, 2)
    with Cluster(tmp_path, *stores, cores=1, **tiny) as cluster, cluster.client() as client:
        (tmp_path / "sitecustomize.py").write_text(ENDLESS)
        cluster.command.environment["PYTHONPATH"] = str(tmp_path)
        cluster.start_all(["features", "annotation"] * is_cluster)
        arguments = ("train", "tagger", photos / "tags.csv", "--name", "slow")
        with cluster.remote_command().start(*arguments, stdout=subprocess.DEVNULL) as training:
            job = eventually(
                lambda: next((j for j in client.jobs() if j.task == "train" and j.state == "running"), None)
            )
            second = client.train("tagger", name="next", words=["cat"], wait=False)
            for photo in PHOTOS[:3]:
                assert client.upload([("a.jpg", photo)]).done == 1
            assert [client.cancel(each.id).state for each in (second, job)] == ["cancelled"] * 2
            assert "Cancelled" in training.communicate(timeout=60)[1]
        assert len(client.models()) == 1
