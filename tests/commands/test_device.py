"""Asking for a GPU that is not there."""

import os
import subprocess
import sys

import pytest

from sightword.vision.encoders.cuda import Card
from sightword_services.runtime.cluster_worker import default_slots
from tests.support.pictures import album

ABSENT = "SIGHTWORD_DEVICE is cuda, but no GPU was found"


@pytest.fixture
def asking(command):
    command.environment |= {"SIGHTWORD_DEVICE": "cuda", "CUDA_VISIBLE_DEVICES": ""}  # which hides any real card
    return command


def test_ingest_refuses_before_there_is_a_job(asking, photos):
    album(photos, 2)
    assert ABSENT in asking.run("ingest", photos, status=1).stderr
    del asking.environment["SIGHTWORD_DEVICE"]
    assert asking.json("ingest", photos)[0]["done"] == 2
    assert len(asking.json("jobs", "list")) == 1


@pytest.mark.parametrize("service", ["worker features", "worker segmentation", "serve --port 0"])
def test_a_service_does_not_start(asking, service):
    assert ABSENT in asking.run(*service.split(), status=1).stderr


def test_doctor_names_the_absent_card_and_the_absent_extra(asking, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules['onnxruntime'] = None")
    asking.environment["PYTHONPATH"] = os.pathsep.join([str(tmp_path), *sys.path])
    [fault] = [check for check in asking.json("doctor", status=1) if not check["ok"]]
    assert fault["name"] == "device"
    assert ABSENT in fault["detail"]
    assert "the `gpu` extra is not installed." in fault["detail"]


def test_the_cpu_needs_nothing_of_the_extra(command):
    script = """
import sys
import sightword_services.runtime.cluster_worker, sightword_services.server
from sightword.models.encoders import Encoders
from sightword.settings import Settings
encoders = Encoders(Settings(precision="fp32"))
encoders.image("standard"), encoders.patches()
print([name for name in sys.modules if name.startswith("onnx") or name.endswith("encoders.cuda")])
"""
    assert subprocess.check_output([sys.executable, "-c", script], env=command.environment, text=True) == "[]\n"


@pytest.mark.parametrize(
    ("role", "gigabytes", "slots"),
    [("features", 80, 16), ("features", 8, 5), ("segmentation", 8, 4), ("segmentation", 1, 1), ("indexing", 80, 1)],
)
def test_a_worker_has_a_process_for_each_core_that_the_card_has_room_for(role, gigabytes, slots):
    assert default_slots(role, 16, Card("any", gigabytes * 10**9, "any")) == slots
