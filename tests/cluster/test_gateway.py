"""The gateway on a socket: keys, limits, probes and logs."""

import hashlib
import re
import secrets
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import psycopg
import pytest

from sightword.errors import Forbidden, NotFound, Unauthorized
from tests.support.cluster import Cluster
from tests.support.pictures import IDS, PHOTOS, album, draw, encoded, id_of, zipped
from tests.support.servers import eventually


@pytest.fixture
def name():
    return secrets.token_hex(4)


def test_every_route_but_the_probes_needs_a_key(cluster):
    for path, operations in cluster.request("GET", "/openapi.json", key="").json()["paths"].items():
        for method in operations:
            response = cluster.request(method, re.sub("{.*?}", "0" * 64, path), key="")
            assert response.status_code == (401 if path.startswith("/v1") else 200), (method, path)
    with cluster.client(key="wrong") as client, pytest.raises(Unauthorized):
        client.collections()


def test_a_key_does_what_its_scope_allows_until_it_is_revoked(cluster, name):
    with cluster.client(name) as admin:
        job = admin.upload([("a.jpg", PHOTOS[0])])
        read, write = (admin.create_key(scope=scope) for scope in ("read", "write"))
        with cluster.client(name, read.key) as reader, cluster.client(name, write.key) as writer:
            assert reader.job(job.id).done == len(reader.search(image=IDS[0])) == len(writer.tag(IDS[0], add=["x"]))
            for refused in (
                lambda: reader.tag(IDS[0], add=["y"]),
                lambda: reader.delete(IDS[0]),
                lambda: reader.upload([("a.jpg", PHOTOS[1])]),
                lambda: reader.retry(job.id),
                writer.delete_collection,
                writer.create_key,
                writer.keys,
                writer.doctor,
            ):
                with pytest.raises(Forbidden):
                    refused()
            admin.revoke_key(read.id)
            with pytest.raises(Unauthorized):
                reader.show(IDS[0])
    with psycopg.connect(cluster.settings["database_url"]) as db:
        stored = str(db.execute("SELECT * FROM keys").fetchall())
    assert write.id in stored
    assert write.key not in stored
    assert cluster.key not in stored


def test_a_closed_collection_shows_through_neither_a_hash_nor_a_job_id(cluster, name, photos):
    (photo,) = album(photos, 1)
    with cluster.client(name) as owner:
        job = owner.ingest(photo)
        key = owner.create_key(scope="admin", collections=[f"{name}-mine"]).key

    def answer(route, secret):
        response = cluster.request("GET", route.format(secret), key)
        return response.status_code, response.text.replace(secret, "")

    assert answer("/v1/jobs/{}", job.id) == answer("/v1/jobs/{}", "0" * 16)
    assert answer("/v1/collections/{}/changes", name)[0] == answer("/v1/collections/{}/changes", "absent")[0] == 403
    with cluster.client(f"{name}-mine", key) as other:
        with pytest.raises(NotFound) as unknown:
            other.show(id_of(photo))
        assert str(unknown.value).count(name) == 1
        assert other.ingest(photo).done == 1
        assert [each.name for each in other.collections()] == [f"{name}-mine"]
        with pytest.raises(Forbidden):
            other.create_key(scope="admin")


def test_no_caller_can_have_the_server_read_its_disk_or_fetch_an_address(cluster, name, photos):
    (photo,) = album(photos, 1)
    route = f"/v1/collections/{name}"
    for source in (str(photo), f"file://{photo}", f"{cluster.url}/healthz", f"s3://{cluster.bucket}"):
        assert cluster.request("POST", f"{route}/ingest", json={"sources": [source]}).status_code == 403
    assert cluster.request("POST", "/v1/weights", json={"out": str(photos / "out")}).status_code == 403
    with cluster.client(name) as client:
        client.upload([(str(photo), PHOTOS[5])])
        assert [client.original(record.id) for record in client.export()] == [PHOTOS[5]]


def test_the_documented_routes_answer_in_the_documented_form(cluster, name):
    route = f"/v1/collections/{name}"
    files = [("files", ("a.jpg", PHOTOS[0])), ("files", ("b.jpg", PHOTOS[1]))]
    accepted = cluster.request("POST", f"{route}/images", files=files, data={"refs": ["a", "b"]})
    assert accepted.status_code == 202
    assert cluster.request("GET", accepted.headers["location"], params={"wait": 60}).json()["done"] == 2
    put = cluster.request("PUT", f"{route}/refs/shop/7", content=PHOTOS[2])
    cluster.request("GET", put.headers["location"], params={"wait": 60})
    assert (
        cluster.request("GET", f"{route}/refs/shop/7").json()
        == cluster.request("GET", f"{route}/images/{IDS[2]}").json()
    )

    by_id = cluster.request("POST", f"{route}/search", json={"image_id": IDS[1], "limit": 1})
    form = {"limit": 1, "box": "0,0,96,64"}
    by_file = cluster.request("POST", f"{route}/search/image", files={"file": ("q", PHOTOS[1])}, data=form)
    assert [hit["refs"] for response in (by_id, by_file) for hit in response.json()["hits"]] == [["b"], ["b"]]
    original = cluster.request("GET", f"{route}/images/{IDS[0]}/original")
    assert (original.headers["content-type"], original.content) == ("image/jpeg", PHOTOS[0])

    assert cluster.request("DELETE", f"{route}/refs/shop/7").json()["deleted"]
    assert cluster.request("DELETE", f"{route}/images/{IDS[0]}").json()["refs"] == ["a"]
    assert [image["id"] for image in cluster.request("GET", f"{route}/images").json()["images"]] == [IDS[1]]


@pytest.mark.parametrize(
    ("method", "route", "options", "status"),
    [
        ("GET", "/v1/jobs/unknown", {}, 404),
        ("GET", "/v1/jobs/%00", {}, 422),
        ("GET", "/nowhere", {}, 404),
        ("GET", "/v1/collections/unknown/export", {}, 404),
        ("GET", "/v1/collections/unknown/changes?cursor=x", {}, 422),
        ("POST", "/v1/collections/unknown/search", {"json": {}}, 422),
        ("POST", "/v1/collections/unknown/search", {"content": b"{" * 17 * 2**20}, 413),
        ("POST", "/v1/collections/unknown/images", {"files": {"file": ("a.jpg", b"x")}}, 422),
        ("POST", "/v1/collections/unknown/images", {"json": {}}, 422),
    ],
)
def test_errors_are_problem_documents(cluster, method, route, options, status):
    response = cluster.request(method, route, **options)
    assert response.headers["content-type"] == "application/problem+json"
    assert (response.status_code, response.json()["status"]) == (status, status)
    assert response.json()["detail"]


def test_only_live_images_have_objects(cluster, name):
    before = set(cluster.minio.contents(cluster.bucket))

    def added():
        return {etag for key, etag in cluster.minio.contents(cluster.bucket).items() if key not in before}

    with cluster.client(name) as client:
        gone, kept = (encoded(draw(seed, (400, 300))) for seed in range(2))
        files = [("a.jpg", gone), ("b.jpg", gone), ("c.zip", zipped([("c.jpg", kept), ("small.jpg", PHOTOS[2])]))]
        client.upload(files)
        client.delete("a.jpg", "b.jpg")
        thumbnail = client.thumbnail(client.show("c.zip/c.jpg").id)
        expected = {hashlib.md5(data).hexdigest() for data in (kept, thumbnail, PHOTOS[2])}
        eventually(lambda: added() == expected, 10)
        client.delete_collection()
    assert added() == set()


def test_the_commands_work_against_a_gateway_and_send_only_what_it_lacks(cluster, name, photos):
    command, collection = cluster.remote_command(), ["--collection", name]
    one, _ = album(photos, 2)
    assert command.json("ingest", photos, *collection)[0]["done"] == 2
    uploads = cluster.log_text("gateway").count('/files"')
    moved = one.rename(photos / "moved.jpg")
    assert command.json("ingest", photos, *collection)[0]["moved"] == 1
    assert cluster.log_text("gateway").count('/files"') == uploads
    command.run("tag", moved.name, "--add", "mine", *collection, cwd=photos)
    assert [hit["path"] for hit in command.json("search", "--tag", "mine", *collection)] == [str(moved)]
    assert len(command.json("predict", "default", photos, "--top", 2)) == 2
    assert all(check["ok"] for check in command.json("doctor") if not check["name"].startswith("collection"))
    (key,) = command.json("keys", "create", "--scope", "write", *collection)
    assert command.json("keys", "revoke", key["id"])[0]["revoked"]
    assert not (cluster.folder / "unused").exists()


def test_logs_are_json_with_job_ids_and_no_key_and_metrics_count_files(cluster, name):
    before = cluster.metrics()['sightword_files_total{outcome="failed"}']
    with cluster.client(name) as client:
        job = client.upload([("a.jpg", PHOTOS[0]), ("b.jpg", b"")])
    assert cluster.metrics()['sightword_files_total{outcome="failed"}'] == before + 1
    assert any(name.startswith("sightword_request_seconds_count") and "/images" in name for name in cluster.metrics())
    for service in ("gateway", "features", "annotation"):
        eventually(lambda: job.id in [entry.get("job") for entry in cluster.log(service)], 5)  # noqa: B023
        assert cluster.key not in cluster.log_text(service)


def test_limits_refuse_a_request_whole(postgres, redis, minio, tiny, tmp_path):
    limits = {"max_request_bytes": 50_000, "max_request_files": 3, "max_backlog": 4, "max_archive_entries": 2}
    with Cluster(tmp_path, postgres, redis, minio, **limits, **tiny) as cluster, cluster.client() as client:
        cluster.start_all([])

        def post(count, **options):
            files = [("files", ("a.jpg", photo)) for photo in PHOTOS[:count]]
            return cluster.request("POST", "/v1/collections/default/images", files=files, **options)

        archive = client.upload([("a.zip", zipped([("a.jpg", photo) for photo in PHOTOS[:3]]))], wait=False)
        endless = (bytes(1000) for _ in range(60))
        assert cluster.request("PUT", "/v1/collections/default/refs/a", content=endless).status_code == 413
        assert post(4).status_code == 413
        assert [post(3, headers={"Idempotency-Key": token}).status_code for token in "abb"] == [202] * 3
        full = post(1)
        assert (full.status_code, int(full.headers["retry-after"]) > 0, len(list(client.jobs()))) == (429, True, 3)

        with ThreadPoolExecutor(1) as pool:
            patient = pool.submit(client.upload, [("a.jpg", PHOTOS[9])])
            for role in ("features", "annotation"):
                cluster.start(role)
            assert patient.result(60).done == 1
        assert "too many entries" in client.wait(archive.id).failures[0].reason


def test_serve_alone_is_a_closed_library_on_loopback_that_stops_cleanly(tiny, tmp_path, photos):
    (photo,) = album(photos, 1)
    with Cluster(tmp_path, api_key="", **tiny) as embedded:
        embedded.start_all([])
        server = embedded.processes["gateway"]
        (embedded.key,) = re.findall(r"SIGHTWORD_API_KEY=(\S+)", embedded.log_text("gateway"))
        listening = [each.laddr.ip for each in psutil.Process(server.pid).net_connections() if each.status == "LISTEN"]
        assert listening == ["127.0.0.1"]
        (local,) = embedded.command.json("ingest", photos)
        with embedded.client() as client, ThreadPoolExecutor(1) as pool:
            assert client.upload([("a.jpg", PHOTOS[5])]).done == 1
            assert client.original(id_of(photo)) == photo.read_bytes()
            with pytest.raises(Forbidden):
                client.retry(local["id"])
            job = embedded.request("POST", "/v1/collections/default/ingest", json={"sources": ["/a"], "host": "h"})
            polling = pool.submit(client.job, job.json()["id"], wait=60)
            time.sleep(0.5)
            server.terminate()
            assert (server.wait(10), polling.result().state) == (0, "running")
        embedded.start_all([])
        assert embedded.log_text("gateway").count("SIGHTWORD_API_KEY=") == 1


def test_no_request_that_the_schema_suggests_gets_a_500(postgres, redis, minio, tiny, tmp_path):
    with Cluster(tmp_path, postgres, redis, minio, **tiny) as cluster, cluster.client() as client:
        cluster.start_all(["features", "annotation"])
        job = client.upload([("a.jpg", PHOTOS[0])], ["listing-17"])
        open_job = cluster.request(
            "POST", "/v1/collections/default/ingest", json={"sources": ["/a"], "host": "h"}
        ).json()
        (tmp_path / "schemathesis.toml").write_text(
            f"""
            [[operations]]
            include-path-regex = "/jobs/.*/(report|files)"
            parameters = {{ id = "{open_job["id"]}" }}
            [[operations]]
            include-path-regex = "/jobs/.id.(/cancel|/retry)?$"
            parameters = {{ id = "{job.id}" }}
            [[operations]]
            include-path-regex = "/collections/.name./"
            parameters = {{ name = "default" }}
            """
        )
        arguments = [
            f"{cluster.url}/openapi.json",
            "-H",
            f"Authorization: Bearer {cluster.key}",
            "--seed",
            "1",
            "-n",
            "25",
        ]
        arguments += ["--checks", "not_a_server_error,response_schema_conformance", "--phases", "examples,fuzzing"]
        arguments += ["--exclude-operation-id-regex", "^(revoke_key|delete_collection)"]
        run = subprocess.run(
            [Path(sys.executable).with_name("schemathesis"), "run", *arguments],
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )
        assert run.returncode == 0, run.stdout + run.stderr
        assert "Traceback" not in cluster.log_text("gateway")


def test_a_small_job_waits_neither_for_a_long_archive_nor_for_its_images(postgres, redis, minio, tiny, tmp_path):
    with Cluster(tmp_path, postgres, redis, minio, cores=1, **tiny) as cluster, cluster.client() as client:
        cluster.start_all(["features", "annotation"])
        client.upload([("a.jpg", PHOTOS[1])])
        bulk = client.upload([("a.zip", zipped((f"{n}.jpg", PHOTOS[0]) for n in range(30_000)))], wait=False)
        eventually(lambda: client.job(bulk.id).total)
        assert client.upload([("b.jpg", PHOTOS[2])]).done == 1
        assert not client.job(bulk.id).listed
