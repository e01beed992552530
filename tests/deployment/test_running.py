"""The containers' commands, variables and probes, run from the built wheel."""

import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from sightword import Client
from tests.support import deployments, sandbox
from tests.support.cluster import HOOK
from tests.support.pictures import album, draw, encoded, id_of, save
from tests.support.servers import eventually

pytestmark = pytest.mark.xdist_group("running deployments")
LEASE = 1


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """Its workers are slowed, and the picture of seed 666 deadlocks one, once."""
    folder = sandbox.install_wheel(tmp_path_factory.mktemp("wheel"))
    culprit = id_of(save(folder / "culprit.jpg", 666))
    once = f"id == '{culprit}' and not os.path.exists('/tmp/stuck') and not os.mkdir('/tmp/stuck')"
    (folder / "sitecustomize.py").write_text(HOOK.format(code=f"time.sleep(600 if {once} else 0.03)"))
    return folder


def connect(site, url=None, collection="default"):
    gateway = site.instances["gateway"]
    key = gateway.container.environment["SIGHTWORD_API_KEY"]
    return Client(url or f"http://127.0.0.1:{gateway.address[1]}", key, collection=collection)


def assert_it_works(site, photos):
    paths = album(photos, 5)
    with connect(site) as client:
        assert client.ingest(photos).done == 5
        assert client.search(image=paths[2])[0].id == id_of(paths[2])
        assert len(client.search("fox", cutoff=False)) == 5
    for instance in site.instances.values():
        if instance.container.is_ours:
            assert '"level": "error"' not in instance.log()
            assert "Traceback" not in instance.log()


def test_the_compose_services_ingest_and_search(installed, tiny, tmp_path, photos):
    deployments.make_secrets(tmp_path / "env")
    containers = deployments.from_compose(deployments.compose_config(tmp_path / "env"))
    with sandbox.Site(tmp_path, containers, installed, tiny["weights"]) as site:
        assert_it_works(site.start_all(), photos)


@pytest.fixture(scope="module")
def site(installed, tiny, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pods")
    secrets = deployments.make_secrets(folder / "env")
    containers = deployments.from_manifests(deployments.rendered("self-contained"), secrets)
    with sandbox.Site(folder, containers, installed, tiny["weights"], lease_seconds=LEASE) as site:
        yield site.start_all()


def test_the_pods_ingest_and_search_with_weights_from_the_store(site, photos):
    assert "Waiting to start. The weights are not in the object store yet" in site.instances["features"].log()
    assert_it_works(site, photos)
    assert "already in the object store" in site.start("weights").log()


def test_a_sandbox_is_as_closed_as_a_pod(site):
    checks = 'test "$(id -u)" = 10001; ! touch /file; ! mkdir -p "$HOME"; ! ls "$0"; touch /cache/file'
    assert site.instances["indexing"].passes(
        ["sh", "-ec", checks.replace("; ", " && "), str(deployments.ROOT / "shared")]
    )


def test_the_probe_notices_a_frozen_worker_and_a_deadlocked_batch(site):
    indexing, features = site.instances["indexing"], site.instances["features"]
    indexing.main().send_signal(signal.SIGSTOP)
    with connect(site, collection="stuck") as client:
        job = client.upload([("a.jpg", encoded(draw(666)))], wait=False)
        eventually(lambda: not (indexing.is_healthy() or features.is_healthy() or time.sleep(0.5)))
        assert site.instances["annotation"].is_healthy()
        assert client.wait(job.id).done == 1  # its lease is no longer renewed, so the other slot takes it

    indexing.main().send_signal(signal.SIGCONT)
    indexing.wait_until_healthy()
    os.killpg(features.process.pid, signal.SIGKILL)
    features.process.wait()
    features.start().wait_until_healthy()


def test_a_rolling_restart_loses_no_image_and_shows_the_client_no_error(site, photos):
    ids = set(map(id_of, album(photos, 1500, first=1000)))
    gateways = [site.instances["gateway"], site.start("gateway2").wait_until_healthy()]
    workers = [site.instances["features"], site.start("features2").wait_until_healthy()]
    rolled = threading.Event()

    def keep_searching():
        with connect(site, service.url, "rolling") as client:
            while not rolled.wait(0.05):
                assert client.search("fox", cutoff=False)

    with (
        sandbox.Service(gateways) as service,
        connect(site, service.url, "rolling") as client,
        ThreadPoolExecutor() as pool,
    ):
        ingest = pool.submit(client.ingest, photos)
        eventually(lambda: any(job.done for job in client.jobs()))
        searching = pool.submit(keep_searching)
        try:
            for gateway, worker in zip(gateways, workers, strict=True):
                assert not ingest.done()
                service.endpoints = [each for each in gateways if each is not gateway]
                assert list(pool.map(sandbox.Instance.stop, (gateway, worker))) == [0, 0]
                list(pool.map(lambda each: each.start().wait_until_healthy(), (gateway, worker)))
                service.endpoints = gateways
        finally:
            rolled.set()
        searching.result()
        job = ingest.result()
        assert (job.state, job.total, job.done) == ("done", len(ids), len(ids))
        assert {image.id for image in client.export()} == ids
