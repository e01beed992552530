"""Real processes, killed, crashed and run side by side."""

import json
import os
import signal

import psutil
import pytest

from tests.support.namespaces import inside
from tests.support.pictures import album, save
from tests.support.servers import eventually


def assert_complete(command, count):
    assert [record["pending"] for record in command.json("export")] == [False] * count


def start_slowly(command, photos, tmp_path):
    """An ingest that stalls at the 60th photo until the file `go` exists. Returns once it has committed some."""
    album(photos, 100)
    stall = f"while path.endswith('0060.jpg') and not os.path.exists('{tmp_path}/go'): time.sleep(0.05)"
    command.on_open(tmp_path / "hook", stall)
    as_in_a_terminal = ["env", "--default-signal=INT"]  # tests that run in the background inherit an ignored Ctrl-C
    process = command.start("ingest", photos, "--json", prefix=as_in_a_terminal, start_new_session=True)
    eventually(lambda: any(job["done"] for job in command.json("jobs", "list")))
    return process


def test_unchanged_files_are_not_opened_again(command, photos, tmp_path):
    album(photos, 5)
    command.run("ingest", photos)
    new = save(photos / "new.jpg", 9)
    command.on_open(tmp_path / "hook", f"with open('{tmp_path}/opened', 'a') as log: print(path, file=log)")
    command.run("ingest", photos)
    assert (tmp_path / "opened").read_text() == f"{new}\n"


@pytest.mark.parametrize("interruption", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
@pytest.mark.parametrize("resume", ["ingest", "retry"])
def test_an_interrupted_ingest_leaves_no_process_and_resumes(command, photos, tmp_path, interruption, resume):
    with start_slowly(command, photos, tmp_path) as process:
        workers = psutil.Process(process.pid).children()
        os.killpg(process.pid, interruption) if interruption == signal.SIGINT else process.send_signal(interruption)
        assert "Traceback" not in process.communicate()[1]
    assert workers
    eventually(lambda: not any(each.is_running() and each.status() != psutil.STATUS_ZOMBIE for each in workers))
    (stopped,) = command.json("jobs", "list")
    assert stopped["state"] == "cancelled"

    (tmp_path / "go").touch()
    (job,) = command.json(*(["ingest", photos] if resume == "ingest" else ["jobs", "retry"]))
    assert (job["total"], job["done"] + job["duplicate"]) == (100, 100)
    assert job["duplicate"] >= stopped["done"] if resume == "ingest" else job["id"] == stopped["id"]
    assert_complete(command, 100)


def test_a_killed_worker_loses_nothing(command, photos, tmp_path):
    with start_slowly(command, photos, tmp_path) as process:
        for worker in psutil.Process(process.pid).children():
            worker.kill()
        (tmp_path / "go").touch()
        assert json.loads(process.communicate()[0])["done"] == 100
    assert_complete(command, 100)


def test_an_image_that_kills_its_process_fails_alone(command, photos, tmp_path):
    culprit = album(photos, 40)[5]
    command.on_open(tmp_path / "hook", f"path == '{culprit}' and os.kill(os.getpid(), 9)")
    (job,) = command.json("ingest", photos, status=3)
    assert (job["done"], [failure["path"] for failure in job["failures"]]) == (39, [str(culprit)])


def test_two_ingests_of_one_folder_add_each_image_once(command, photos):
    album(photos, 120)
    with command.start("ingest", photos, "--json") as first, command.start("ingest", photos, "--json") as second:
        jobs = [json.loads(process.communicate()[0]) for process in (first, second)]
    assert [(job["state"], job["done"] + job["duplicate"]) for job in jobs] == [("done", 120)] * 2
    assert sum(job["done"] for job in jobs) == 120
    assert_complete(command, 120)


def test_a_waiting_command_takes_over_when_the_runner_is_killed(command, photos, tmp_path):
    with start_slowly(command, photos, tmp_path) as runner, command.start("ingest", photos, "--json") as waiting:
        eventually(lambda: len(command.json("jobs", "list")) == 2)
        runner.kill()
        (tmp_path / "go").touch()
        assert json.loads(waiting.communicate()[0])["state"] == "done"
    assert_complete(command, 100)


def test_another_command_can_search_and_cancel_during_an_ingest(command, photos, tmp_path):
    with start_slowly(command, photos, tmp_path) as process:
        assert command.json("search", "fox", "--no-cutoff")
        command.run("jobs", "cancel")
        assert (json.loads(process.communicate()[0])["state"], process.returncode) == ("cancelled", 1)


def test_a_library_inside_the_scanned_folder_does_not_ingest_its_thumbnails(command, photos):
    album(photos, 3)
    command.environment["SIGHTWORD_HOME"] = str(photos / "library")
    assert [command.json("ingest", photos)[0]["total"] for _ in range(2)] == [3, 3]


def test_a_full_disk_is_named_and_the_ingest_goes_on_afterwards(command, photos, tmp_path):
    album(photos, 60)
    objects = tmp_path / "home" / "objects"
    objects.mkdir(parents=True)
    small_disk = inside("-rm", f'mount -t tmpfs -o size=64k none {objects}; "$@"')
    assert "No space left" in command.run("ingest", photos, prefix=small_disk, status=1).stderr
    command.run("ingest", photos)
    assert_complete(command, 60)


def test_a_prune_spares_a_drive_whose_mount_point_went_with_it(command, photos, tmp_path):
    save(photos / "local.jpg", 9)
    album(tmp_path / "disk", 2)
    drive = photos / "drive"
    mount = f"mkdir {drive}; mount -t tmpfs none {drive}; cp -r {tmp_path}/disk {drive}"
    assert command.json("ingest", photos, prefix=inside("-rm", f'{mount}; "$@"'))[0]["done"] == 3
    drive.rmdir()
    (job,) = command.json("ingest", photos, "--prune")
    assert (job["missing"], job["pruned"]) == (2, 0)


def test_a_prune_spares_an_unreadable_folder(command, photos):
    save(photos / "open.jpg", 9)
    album(photos / "closed", 2)
    command.run("ingest", photos)
    (photos / "closed").chmod(0)
    try:
        without_privilege = inside("-U", '"$@"') if os.geteuid() == 0 else ()
        (job,) = command.json("ingest", photos, "--prune", prefix=without_privilege, status=3)
    finally:
        (photos / "closed").chmod(0o755)
    assert (job["pruned"], [failure["path"] for failure in job["failures"]]) == (0, [str(photos / "closed")])


def test_a_library_on_a_network_file_system_is_refused_and_photos_on_one_are_not(command, photos, tmp_path):
    album(photos, 1)
    table = tmp_path / "proc" / "self" / "mounts"  # the kernel's table, with a share on the photos' folder
    table.parent.mkdir(parents=True)
    table.write_text(f"/dev/sda / ext4 rw 0 0\nnas:/photos {photos} nfs4 rw 0 0\n")
    (tmp_path / "hook").mkdir()
    (tmp_path / "hook" / "sitecustomize.py").write_text(f"import psutil; psutil.PROCFS_PATH = '{tmp_path}/proc'")
    command.environment["PYTHONPATH"] = str(tmp_path / "hook")
    assert command.json("ingest", photos)[0]["done"] == 1
    command.environment["SIGHTWORD_HOME"] = str(photos / "library")
    assert "network file system (nfs4)" in command.run("ingest", photos, status=1).stderr
    assert not (photos / "library").exists()
