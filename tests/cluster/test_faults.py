"""Each fault strikes during an ingest. Every accepted image must end up done once, searchable and in the feed."""

import hashlib
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from sightword.errors import NotFound, Unavailable
from tests.support import servers
from tests.support.cluster import Cluster
from tests.support.namespaces import inside
from tests.support.pictures import album, draw, encoded, id_of
from tests.support.servers import eventually

LEASE = 3
ROLES = ("features", "annotation", "indexing")
pytestmark = pytest.mark.xdist_group("faults")


@pytest.fixture(scope="module")
def fragile(tiny, tmp_path_factory):
    """A cluster on servers of its own. Its workers are slowed, and the picture of seed 666 kills them."""
    culprit = hashlib.sha256(encoded(draw(666))).hexdigest()
    with (
        servers.Postgres() as postgres,
        servers.Redis() as redis,
        servers.Minio() as minio,
        Cluster(
            tmp_path_factory.mktemp("fragile"), postgres, redis, minio, lease_seconds=LEASE, cores=2, **tiny
        ) as cluster,
    ):
        cluster.on_hashing(f"os.kill(os.getpid(), 9) if id == '{culprit}' else time.sleep(0.025)")
        yield cluster.start_all(ROLES)


def mirrored(client, mirror=None, cursor=None):
    mirror = {} if mirror is None else mirror
    while True:
        page = client.changes(cursor, limit=50)
        for change in page.changes:
            mirror.pop(change.id, None) if change.deleted else mirror.update({change.id: change})
        cursor = page.cursor
        if not page.more:
            return mirror, cursor


def assert_whole(client, ids):
    assert sorted(hit.id for hit in client.search("fox", cutoff=False, limit=9999)) == sorted(ids)
    assert {id: record.pending for id, record in mirrored(client)[0].items()} == dict.fromkeys(ids, False)


def kill_a_pool_child(cluster):
    psutil.Process(cluster.processes["features"].pid).children()[0].kill()


def kill_a_worker(cluster):
    worker = psutil.Process(cluster.processes["features"].pid)
    children = worker.children()
    worker.kill()
    eventually(lambda: not any(each.is_running() and each.status() != psutil.STATUS_ZOMBIE for each in children))
    cluster.kill("features")
    cluster.start("features")


def kill_the_gateway(cluster):
    cluster.kill("gateway")
    cluster.start("gateway")
    cluster.wait_until_ready()


def freeze_a_worker(cluster):
    """It wakes after its batches have gone to another, and must then commit nothing."""
    frozen = cluster.processes["features"].pid
    os.killpg(frozen, signal.SIGSTOP)
    cluster.start("features2")
    lost = cluster.log_text("gateway").count("A lease ran out")
    eventually(lambda: cluster.log_text("gateway").count("A lease ran out") > lost)
    os.killpg(frozen, signal.SIGCONT)
    cluster.processes["features2"].terminate()


def flush_redis(cluster):
    for _ in range(20):
        cluster.redis.call("FLUSHALL")
        time.sleep(0.1)


def outage(server, seconds):
    server.stop()
    time.sleep(seconds)
    server.start()


def restart_redis(cluster):
    for seconds in (0.2, LEASE):
        outage(cluster.redis, seconds)


def take_minio_down(cluster):
    outage(cluster.minio, 4 * LEASE)  # long enough to use up three attempts, if it counted


def restart_postgres(cluster):
    outage(cluster.postgres, 2 * LEASE)


@pytest.mark.parametrize(
    "fault",
    [
        *(kill_a_pool_child, kill_a_worker, kill_the_gateway, freeze_a_worker),
        *(flush_redis, restart_redis, take_minio_down, restart_postgres),
    ],
)
def test_no_fault_loses_an_image_or_does_one_twice(fragile, photos, fault):
    ids = [id_of(path) for path in album(photos, 400)]
    with ThreadPoolExecutor(1) as pool, fragile.client(fault.__name__) as client:
        ingest = pool.submit(client.ingest, photos)
        job = eventually(lambda: next((job for job in client.jobs() if job.done), None))
        assert job.done < 200
        fault(fragile)
        done = client.job(job.id).done
        eventually(lambda: done == 400 or client.job(job.id).done > done, seconds=30)

        job = ingest.result(120)
        assert (job.state, job.total, job.done, job.failures) == ("done", 400, 400, [])
        assert sorted(file.id for file in client.job_files(job.id)) == sorted(ids)
        assert_whole(client, ids)
    if "features2" in fragile.processes:
        fragile.kill("features2")


def test_an_image_that_crashes_its_process_fails_alone(fragile):
    files = [(f"{seed}.jpg", encoded(draw(seed))) for seed in range(660, 700)]
    with fragile.client("crash") as client:
        job = client.upload(files)
    assert (job.state, job.done, [failure.path for failure in job.failures]) == ("done", 39, ["666.jpg"])


def test_a_reader_of_the_feed_misses_nothing_while_commits_overtake_each_other(fragile):
    files = [("a.jpg", encoded(draw(seed))) for seed in range(180)]
    with fragile.client("overtaking") as client:
        jobs = [client.upload(files[first::6], wait=False) for first in range(6)]
        mirror, cursor = {}, None
        while any(client.job(job.id).state != "done" for job in jobs):
            mirror, cursor = mirrored(client, mirror, cursor)
            client.search("fox")  # so that the gateway's index grows step by step
        assert mirrored(client, mirror, cursor)[0] == mirrored(client)[0]
        assert_whole(client, [hashlib.sha256(data).hexdigest() for _, data in files])


def test_a_delete_that_races_a_new_upload_of_the_same_bytes_loses_nothing(fragile):
    photo = encoded(draw(1))
    id = hashlib.sha256(photo).hexdigest()
    with fragile.client("race") as client:
        client.upload([("a.jpg", photo)], ["0"])
        for turn in range(1, 25):
            job = client.upload([("a.jpg", photo)], [str(turn)], wait=False)
            time.sleep(turn * 0.004)
            client.delete(str(turn - 1))
            client.wait(job.id)
            assert (client.show(id).refs, client.original(id)) == ([str(turn)], photo)
            assert client.thumbnail(id)
        assert_whole(client, [id])


def test_a_job_says_which_worker_it_waits_for_and_a_worker_stops_cleanly(fragile):
    worker = fragile.processes["annotation"]
    worker.terminate()
    assert worker.wait(30) == 0
    with fragile.client("waiting") as client:
        job = client.upload([("a.jpg", encoded(draw(1)))], wait=False)
        waiting = eventually(lambda: (now := client.job(job.id)).waiting_for and now)
        assert (waiting.waiting_for, waiting.stages["annotation"].waiting) == (["annotation"], 1)
        assert "No annotation worker" in waiting.notice
        assert fragile.metrics()['sightword_backlog_images{stage="annotation"}'] == 1
        fragile.start("annotation")
        assert client.wait(job.id).done == 1


def test_an_upload_that_is_cut_off_ends_its_job_and_the_same_command_resumes(fragile, photos):
    paths = album(photos, 300)
    command = fragile.remote_command()
    command.on_open(photos.parent / "hook", "path.endswith('0200.jpg') and time.sleep(99)")
    with fragile.client("cut") as client, command.start("ingest", photos, "--collection", "cut") as process:
        job = eventually(lambda: next((job for job in client.jobs() if job.done), None))
        process.kill()
        job = client.wait(job.id)
        assert (job.state, job.done) == ("failed", job.total)
        assert "cut off" in job.error
        again = client.ingest(photos)
        assert (again.duplicate, again.done) == (job.done, 300 - job.done)
        assert_whole(client, list(map(id_of, paths)))


def test_a_cancelled_upload_is_finished_by_retry(fragile):
    with fragile.client("cancelled") as client:
        job = client.upload([("a.jpg", encoded(draw(seed))) for seed in range(100)], wait=False)
        assert client.cancel(job.id).state == "cancelled"
        assert client.retry(job.id).done == 100


def test_a_full_object_store_is_named_and_the_job_goes_on_afterwards(postgres, redis, tiny, tmp_path):
    small_disk = inside("-rm", 'mkdir -p data; mount -t tmpfs -o size=64m none data; exec "$@"')
    with servers.Minio(small_disk) as minio, Cluster(tmp_path, postgres, redis, minio, **tiny) as cluster:
        cluster.start_all(["annotation"])
        ballast = f"/proc/{minio.process.pid}/cwd/data/ballast"
        with cluster.client() as client:
            job = client.upload([("a.jpg", encoded(draw(seed, (400, 300)))) for seed in range(20)], wait=False)
            with open(ballast, "wb", buffering=0) as file:
                file.write(bytes(64 * 2**20))
            with pytest.raises(Unavailable, match="is full"):
                client.upload([("a.jpg", encoded(draw(99)))])
            cluster.start("features")
            assert "is full" in client.wait(job.id).error
            os.remove(ballast)
            assert eventually(lambda: client.retry(job.id).done == 20)
            with pytest.raises(NotFound):
                client.show(hashlib.sha256(encoded(draw(99))).hexdigest())
