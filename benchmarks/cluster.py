"""The cluster's figures, with every server and service on this machine. Needs the `test` extra."""

import json
import statistics
import tarfile
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil

from benchmarks.harness import copies, corel, parser, sightword
from sightword.catalog import jobs, ledger
from sightword.library import Library
from sightword.settings import Settings
from tests.support import servers, tiny_encoder
from tests.support.cluster import Cluster


@contextmanager
def new_cluster(scratch: Path, **settings: object) -> Iterator[Cluster]:
    with (
        servers.Postgres(durable=True) as postgres,
        servers.Redis() as redis,
        servers.Minio() as minio,
        Cluster(scratch, postgres, redis, minio, **settings) as cluster,
    ):
        yield cluster


def trivial(scratch: Path) -> dict[str, Path]:
    return {"weights": tiny_encoder.write(scratch / "weights"), "cache": scratch / "cache"}


def seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def against_embedded(data: Path, scratch: Path) -> None:
    photos = list(corel(data, "train"))
    folder = copies(photos, 1000, scratch / "photos")
    sightword(scratch / "warm", "models", "fetch")
    with new_cluster(scratch) as cluster:
        command = cluster.start_all().remote_command()
        command.run("ingest", *photos[-64:], "--collection", "warm")
        ratios = []
        for turn in range(3):
            embedded = 1000 / sightword(scratch / f"home-{turn}", "ingest", folder).seconds
            remote = 1000 / seconds(lambda: command.run("ingest", folder, "--collection", f"c{turn}"))  # noqa: B023
            ratios.append(remote / embedded)
            print(f"  embedded {embedded:.1f}/s, cluster {remote:.1f}/s", flush=True)
        print(f"Cluster against embedded: {statistics.median(ratios):.2f}x")

        with cluster.client("busy") as client:
            bulk = client.ingest(folder, wait=False)
            waits = [seconds(lambda: client.upload([photo])) for photo in photos[-7:]]  # noqa: B023
            assert client.job(bulk.id).state == "running"
        batch = statistics.median(
            entry["seconds"] for entry in cluster.log("features") if entry.get("stage") == "features"
        )
        print(
            f"One image during a bulk job: {statistics.median(waits):.2f} s, at most {max(waits):.2f} s; "
            f"a batch takes {batch:.2f} s"
        )


def pipeline(data: Path, scratch: Path, count: int = 50_000) -> None:
    folder = copies(corel(data, "train"), count, scratch / "photos")
    with new_cluster(scratch, **trivial(scratch)) as cluster, cluster.start_all().client() as client:
        with cluster.client("warm") as warm:
            warm.ingest(*sorted(folder.iterdir())[:64])
        gateway = psutil.Process(cluster.processes["gateway"].pid)
        processes = cluster.processes | {
            name: getattr(cluster, name).process for name in ("postgres", "minio", "redis")
        }
        before = {name: _cpu_seconds(process.pid) for name, process in processes.items()}
        start = time.perf_counter()
        with cluster.remote_command().start("ingest", folder, "--json") as ingest:
            job = servers.eventually(lambda: next(client.jobs(), None))
            for mark in range(count // 5, count + 1, count // 5):
                while (job := client.job(job.id, wait=0.5)).done < mark and not job.finished_at:
                    pass
                memory = f"gateway {gateway.memory_info().rss / 1e6:.0f} MB, "
                memory += f"Redis {cluster.redis.call('INFO')['used_memory'] / 1e6:.1f} MB"
                print(f"  {job.done} done after {time.perf_counter() - start:.0f} s; {memory}", flush=True)
            done = json.loads(ingest.communicate()[0])["done"]
        print(f"The pipeline with a trivial encoder: {done / (time.perf_counter() - start):.0f} images a second")
        spent = {name: (_cpu_seconds(process.pid) - before[name]) / done * 1e3 for name, process in processes.items()}
        print("CPU for an image, in ms:", ", ".join(f"{name} {ms:.2f}" for name, ms in spent.items()))


def _cpu_seconds(pid: int) -> float:
    parent = psutil.Process(pid)
    return sum(sum(each.cpu_times()[:4]) for each in (parent, *parent.children(recursive=True)))


def polling(data: Path, scratch: Path) -> None:
    """The jobs' rows are real, but name no bytes, so no worker runs."""
    with new_cluster(scratch, **trivial(scratch)) as cluster, cluster.start_all([]).client() as client:
        library = Library(Settings(**cluster.settings))
        collection = library.ensure_collection("default")
        ids = {}
        for count in (100, 1_000_000):
            with library.catalog.write() as db:
                job = jobs.create(db, collection.key, {"sources": []})
            for first in range(0, count, 1000):
                rows = [{"kind": "upload", "path": f"{n}.jpg"} for n in range(first, min(first + 1000, count))]
                with library.catalog.write() as db:
                    ledger.add_items(db, job.key, rows)
            ids[count] = job.id
        library.close()
        times = {count: [] for count in ids}
        for _ in range(300):
            for count, id in ids.items():
                times[count].append(seconds(lambda: client.job(id)))  # noqa: B023
        small, large = (statistics.median(each) * 1e3 for each in times.values())
        print(f"Polling a job of 100 items: {small:.2f} ms; of {client.job(ids[1_000_000]).total:,}: {large:.2f} ms")


def upload_memory(data: Path, scratch: Path) -> None:
    folder = copies(sorted(data.glob("camera/*.jpg")), 1010, scratch / "photos")
    with tarfile.open(archive := scratch / "photos.tar", "w") as tar:
        tar.add(folder, "photos")
    with new_cluster(scratch, **trivial(scratch)) as cluster, cluster.start_all([]).client() as client:
        gateway = psutil.Process(cluster.processes["gateway"].pid)
        at_rest = gateway.memory_info().rss
        for name, files in {"1,010 photos": sorted(folder.iterdir()), "one archive": [archive]}.items():
            upload = threading.Thread(target=client.upload, args=[files], kwargs={"wait": False})
            upload.start()
            peak = at_rest
            while upload.is_alive():
                peak = max(peak, gateway.memory_info().rss)
                time.sleep(0.02)
            size = sum(file.stat().st_size for file in files)
            print(f"{size / 1e9:.2f} GB as {name}: {(peak - at_rest) / 1e6:.0f} MB above {at_rest / 1e6:.0f} MB")
        assert len(list(client.jobs())) == 2


def main() -> None:
    parts = {part.__name__: part for part in (against_embedded, pipeline, polling, upload_memory)}
    arguments = parser(__doc__)
    arguments.add_argument("--only", choices=parts)
    options = arguments.parse_args()
    for part in [parts[options.only]] if options.only else parts.values():
        with tempfile.TemporaryDirectory() as scratch:
            part(options.data, Path(scratch))


if __name__ == "__main__":
    main()
