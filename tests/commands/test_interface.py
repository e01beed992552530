"""The command line's names, fields and exit statuses."""

import json
import os
import pty
import subprocess
import sys

import pytest

from tests.support import tiny_encoder
from tests.support.pictures import album, id_of, save


def test_the_commands_print_the_documented_fields(command, photos, tmp_path):
    one, two, _ = album(photos, 3)
    (photos / "bad.jpg").touch()
    (job,) = command.json("ingest", "photos", cwd=tmp_path, status=3)
    expected = {"state": "done", "total": 4, "done": 3, "duplicate": 0, "skipped": 0, "failed": 1}
    assert job.items() >= expected.items()
    assert job["failures"] == [{"path": str(photos / "bad.jpg"), "reason": "the file is empty"}]
    assert command.json("jobs", "show", job["id"]) == [job]
    assert [each["id"] for each in command.json("jobs", "list")] == [job["id"]]

    command.run("tag", one.name, id_of(two), "--add", "a b", "--add", "c", "--remove", "d", cwd=photos)
    (hit,) = command.json("search", "fox", "--image", one, "--box", "0,0,96,64", "--tag", "a b", "--limit", 1)
    assert hit.keys() >= {"id", "path", "paths", "refs", "score"}
    (record,) = command.json("show", one)
    assert record.keys() >= {"id", "paths", "refs", "width", "height", "pending", "tags", "classes", "segments"}
    assert {"name": "a b", "score": 1, "source": "person"} in record["tags"]
    assert record in command.json("export", "--format", "jsonl")

    command.run("delete", two)
    moved = photos.rename(tmp_path / "moved")
    assert "Relocated 2 files" in command.run("relocate", photos, moved).stdout
    assert len(command.json("search", "fox", "--no-cutoff")) == 2


def test_predict_walks_folders_and_needs_no_collection(command, photos):
    paths = album(photos / "deep", 3)
    (photos / "notes.txt").write_text("hello")
    lines = command.json("predict", "default", photos, "--top", 4)
    assert [(line["path"], len(line["labels"])) for line in lines] == [(str(path), 4) for path in paths]
    assert "notes.txt: not an image" in command.run("predict", "default", photos / "notes.txt", status=3).stderr
    assert "sightword ingest" in command.run("search", "fox", status=1).stderr


@pytest.mark.parametrize(
    "arguments",
    [
        ["search"],
        ["search", "a", "--box", "1,1,1,1"],
        ["search", "--image", "a", "--box", "1,2"],
        ["tag", "a"],
        ["what"],
    ],
)
def test_wrong_usage_exits_with_2(command, arguments):
    assert command.run(*arguments, status=2).stdout == ""


def test_export_overwrites_only_with_force_and_never_an_image(command, photos, tmp_path):
    (photo,) = album(photos, 1)
    command.run("ingest", photos)
    out = tmp_path / "out.jsonl"
    out.write_text("mine")
    assert "--force" in command.run("export", "--out", out, status=1).stderr
    assert out.read_text() == "mine"
    command.run("export", "--out", out, "--force")
    command.run("export", "--out", photo, "--force", status=1)
    assert json.loads(out.read_text())["id"] == id_of(photo)


def test_a_name_cannot_steer_the_terminal(command, photos):
    save(photos / "[red]\x1b[2J.jpg", 1)
    (photos / "\x1b]0;x.jpg").touch()
    printed = command.run("ingest", photos, status=3).stdout + command.run("search", "a", "--no-cutoff").stdout
    assert "\x1b" not in printed
    assert "[red]\\x1b[2J.jpg" in printed


def test_a_terminal_gets_a_bar_with_rate_and_time_left(command, photos, tmp_path):
    album(photos, 40)
    command.on_open(tmp_path / "hook", "time.sleep(0.15)")
    command.environment |= {"TERM": "xterm", "COLUMNS": "120"}
    screen, terminal = pty.openpty()
    with command.start("ingest", photos, stderr=terminal) as process, open(screen, "rb", buffering=0) as reader:
        os.close(terminal)
        drawn = b""
        try:
            while chunk := reader.read(4096):
                drawn += chunk
        except OSError:  # Linux's way to say that the terminal has closed
            pass
        assert "40 files: 40 added" in process.stdout.read()
    assert b"of 40 files" in drawn
    assert b" a second" in drawn
    assert b" left" in drawn


def test_other_weights_are_refused_for_a_collection(command, photos, tmp_path):
    album(photos, 1)
    command.run("ingest", photos)
    command.environment["SIGHTWORD_WEIGHTS"] = str(tiny_encoder.write(tmp_path / "other", seed=1))
    for arguments in (["ingest", photos], ["search", "fox"]):
        assert "SIGHTWORD_WEIGHTS" in command.run(*arguments, status=1).stderr
    assert [check["name"] for check in command.json("doctor", status=1) if not check["ok"]] == ["collection default"]


def test_fetched_weights_work_from_their_new_folder(command, photos, tmp_path):
    album(photos, 1)
    command.run("ingest", photos)
    command.run("models", "fetch", "--out", tmp_path / "copy")
    command.run("models", "fetch", "--out", tmp_path / "copy", status=1)
    command.environment["SIGHTWORD_WEIGHTS"] = str(tmp_path / "copy")
    assert len(command.json("search", "fox", "--no-cutoff")) == 1
    assert all(check["ok"] for check in command.json("doctor"))


def test_missing_weights_offline_say_what_to_do(command, photos, tmp_path):
    command.environment |= {"SIGHTWORD_WEIGHTS": "", "HF_HUB_CACHE": str(tmp_path / "hub"), "HF_HUB_OFFLINE": "1"}
    assert "models fetch --out" in command.run("ingest", photos, status=1).stderr


def test_a_bad_setting_is_named(command):
    command.environment["SIGHTWORD_ENCODER"] = "huge"
    assert "SIGHTWORD_ENCODER" in command.run("search", "fox", status=1).stderr


def test_a_script_without_a_main_guard_can_open_a_library(command, photos, tmp_path):
    album(photos, 2)
    script = tmp_path / "script.py"
    script.write_text(
        "from sightword_services import open_library\n"
        "with open_library('library') as library:\n"
        "    print(library.ingest('photos').done, len(library.search('fox', cutoff=False)))\n"
    )
    run = subprocess.run(
        [sys.executable, "-W", "error", script], cwd=tmp_path, env=command.environment, capture_output=True
    )
    assert (run.stdout, run.stderr) == (b"2 2\n", b"")
