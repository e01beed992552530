"""Every feature through the command line, HTTP and Python, embedded and on the cluster, at three sizes.

A library has 100 real photos, and synthetic rows for the rest. A tenth have people's tags, and the built-in tagger, a
classifier and a vocabulary are active. A question is asked of another word or image each time.
"""

import itertools
import os
import shutil
import statistics
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks import harness, synthetic
from sightword import Client
from sightword.library import Library
from sightword.settings import Settings
from sightword_services.embedded import connect
from tests.support import pictures, servers
from tests.support.cluster import Cluster
from tests.support.command import Command

REAL = 100
WORDS = ("sky", "water", "tree", "people", "grass")
FILTERS: dict[str, tuple[dict[str, Any], list[str]]] = {
    "not a tag": ({"not_tags": ["sky"]}, ["--not-tag", "sky"]),
    "a class": ({"classes": ["light"]}, ["--class", "light"]),
    "half the dates": ({"taken_to": "2012"}, ["--taken-to", "2012"]),
    "a month": ({"taken_from": "2012-01", "taken_to": "2012-01"}, ["--taken-from", "2012-01", "--taken-to", "2012-01"]),
}


class Feature(NamedTuple):
    name: str
    call: Callable[[Client, int], object] | None  # takes a number that no other call gets
    arguments: Callable[[int], list[object]] | None
    rounds: int = 5


def features(folder: Path, real: list[Path], strangers: list[Path], count: int) -> Iterator[Feature]:
    def word(n: int) -> str:
        return WORDS[n % len(WORDS)]

    def known(n: int) -> str:
        return str(real[n % len(real)])

    def id_of(n: int) -> str:
        return pictures.id_of(real[n % len(real)])

    def finished(job: Any) -> None:
        assert job.state == "done", job

    def new(n: int) -> Path:
        return strangers[n]

    added: list[Path] = []

    def adding(n: int) -> Path:
        added.append(new(n))
        return added[-1]

    deep = str(10**9 + 200) if count > REAL else None
    yield Feature("show", lambda c, n: c.show(known(n)), lambda n: ["show", known(n)])
    yield Feature("thumbnail", lambda c, n: c.thumbnail(id_of(n)), None)
    yield Feature("search by text", lambda c, n: c.search(f"{word(n)} {n}"), lambda n: ["search", f"{word(n)} {n}"])
    yield Feature("search by a tag's word", lambda c, n: c.search(word(n)), lambda n: ["search", word(n)])
    yield Feature("search by id", lambda c, n: c.search(image=id_of(n)), lambda n: ["search", "--image", id_of(n)])
    yield Feature("search by file", lambda c, n: c.search(image=new(n)), lambda n: ["search", "--image", new(n)])
    yield Feature(
        "search for copies",
        lambda c, n: c.search(image=known(n), copies=True),
        lambda n: ["search", "--copies", "--image", known(n)],
    )
    yield Feature("search by tag", lambda c, n: c.search(tags=[word(n)]), lambda n: ["search", "--tag", word(n)])
    yield Feature("first page", lambda c, n: c.page(), None)
    yield Feature("deep page", lambda c, n: c.page(deep), None)
    yield Feature("facets", lambda c, n: c.facets(), lambda n: ["facets"])
    yield Feature("facets in a tag", lambda c, n: c.facets(tags=[word(n)]), lambda n: ["facets", "--tag", word(n)])
    in_folder = ({"folder": str(folder)}, ["--folder", str(folder)])
    for name, (given, flags) in {**FILTERS, "a folder": in_folder}.items():
        yield Feature(
            f"search by id in {name}",
            lambda c, n, given=given: c.search(image=id_of(n), **given),
            lambda n, flags=flags: ["search", "--image", id_of(n), *flags],
        )
        yield Feature(f"search by {name}", lambda c, n, given=given: c.search(**given), None)
        yield Feature(f"deep page in {name}", lambda c, n, given=given: c.page(deep, **given), None)
        yield Feature(f"facets in {name}", lambda c, n, given=given: c.facets(**given), None)
    yield Feature("changes", lambda c, n: c.changes(limit=100), None)
    yield Feature("list models", lambda c, n: c.models(), lambda n: ["models", "list"])
    yield Feature("list collections", lambda c, n: c.collections(), lambda n: ["collections", "list"])
    yield Feature("tag", lambda c, n: c.tag(known(n), add=["mine"]), lambda n: ["tag", known(n), "--add", "mine"])
    yield Feature("suggest", lambda c, n: c.suggest(word(n)), lambda n: ["suggest", word(n)])
    yield Feature(
        "predict", lambda c, n: list(c.predict("default", [new(n)])), lambda n: ["predict", "default", new(n)]
    )

    yield Feature("ingest one", lambda c, n: finished(c.ingest(adding(n))), lambda n: ["ingest", adding(n)], 3)
    yield Feature("ingest again", lambda c, n: finished(c.ingest(folder)), lambda n: ["ingest", folder], 2)
    yield Feature("export", lambda c, n: sum(map(len, c.export_bytes("jsonl"))), lambda n: ["export"], 1)
    yield Feature(
        "train",
        lambda c, n: finished(c.train("tagger", name="house")),
        lambda n: ["train", "tagger", "--name", "house"],
        1,
    )
    yield Feature("backlog", lambda c, n: c.backlog("house"), lambda n: ["models", "activate", "house", "--dry-run"], 3)
    yield Feature("activate", lambda c, n: finished(c.activate("house")), lambda n: ["models", "activate", "house"], 1)
    yield Feature("deactivate", lambda c, n: c.deactivate("house"), lambda n: ["models", "deactivate", "house"], 1)
    yield Feature("duplicates", lambda c, n: list(c.duplicates()), lambda n: ["duplicates"], 1)
    yield Feature("duplicates again", lambda c, n: list(c.duplicates()), lambda n: ["duplicates"], 3)
    yield Feature("delete", lambda c, n: c.delete(added.pop()), lambda n: ["delete", added.pop()], 3)


@contextmanager
def running(backend: str, scratch: Path) -> Iterator[tuple[Cluster, Settings]]:
    with ExitStack() as stack:
        kinds = (lambda: servers.Postgres(durable=True), servers.Redis, servers.Minio) if backend == "cluster" else ()
        stores = [stack.enter_context(kind()) for kind in kinds]
        cluster = stack.enter_context(Cluster(scratch, *stores))
        cluster.start_all() if stores else cluster.start_all(())
        yield cluster, Settings(home=scratch / "gateway", **cluster.settings)


def stock(client: Client, settings: Settings, folder: Path, data: Path, rows: int, spread: synthetic.Spread) -> None:
    labelled = harness.corel(data, "train")
    real = list((folder / "real").iterdir())
    client.ingest(folder / "real")
    client.train("vocabulary", name="copies")
    client.activate("copies")
    for place, path in enumerate(real):
        client.tag(path, add=[("light", "dark")[place % 2]])
    client.train("classifier", name="shade", settings={"likeness": 0})
    client.activate("shade")
    client.tag(*real[:20], add=WORDS)
    with closing(Library(settings)) as library:
        words = [each if place % 10 == 0 else [] for place, each in enumerate(labelled.values())]
        synthetic.lend_keypoints(library, synthetic.add_rows(library, spread, rows, words, folder))
    job = client.ingest(folder)  # which labels and indexes the rows
    assert (job.state, job.duplicate) == ("done", rows + REAL), job


def measure(cluster: Cluster, settings: Settings, listed: list[Feature], interfaces: list[str]) -> dict[str, Any]:
    """Seconds, by feature and interface: the median, and for Python the first call's too."""
    command = cluster.remote_command() if cluster.postgres else Command(SIGHTWORD_HOME=settings.home)
    numbers, found = itertools.count(), defaultdict[str, dict[str, float]](dict)
    for interface in interfaces:
        start = time.perf_counter()
        with cluster.client() if interface != "Python" else connect(settings) as client:
            found["start-up"][interface] = time.perf_counter() - start
            if interface == "command":
                found["start-up"][interface] = harness.milliseconds(command.run, ["--help"])[0] / 1000
            for name, call, arguments, rounds in listed:
                if interface == "command" and arguments:
                    run, rounds = lambda n: command.run(*arguments(n)), min(rounds, 3)  # noqa: B023
                elif interface != "command" and call:
                    run = lambda n: call(client, n)  # noqa: B023, E731
                else:
                    continue
                times = harness.milliseconds(run, itertools.islice(numbers, rounds)) / 1000
                found[name][interface] = statistics.median_low(times)
                found[name] |= {"first use": times[0]} if interface == "Python" else {}
    return found


def main() -> None:
    arguments = harness.parser(__doc__)
    arguments.add_argument("--sizes", type=int, nargs="+", default=[100, 10_000, 100_000])
    arguments.add_argument("--backends", nargs="+", default=["embedded", "cluster"])
    arguments.add_argument("--interfaces", nargs="+", default=["Python", "command", "HTTP"])
    options = arguments.parse_args()
    photos, strangers = list(harness.corel(options.data, "train")), list(harness.corel(options.data, "test"))
    with harness.workspace(options.keep) as kept:
        spread = synthetic.Spread(synthetic.embeddings(kept / "real", photos))
    for backend, count in itertools.product(options.backends, options.sizes):
        with tempfile.TemporaryDirectory() as scratch, running(backend, Path(scratch)) as (cluster, settings):
            folder = Path(os.path.realpath(scratch), "photos")
            (folder / "real").mkdir(parents=True)
            real = [Path(shutil.copy(path, folder / "real")) for path in photos[:: len(photos) // REAL][:REAL]]
            with cluster.client() if cluster.postgres else connect(settings) as client:
                stock(client, settings, folder, options.data, count - REAL, spread)
            found = measure(cluster, settings, list(features(folder, real, strangers, count)), options.interfaces)
        columns = [*options.interfaces, "first use"]
        print(f"\n{f'{backend}, {count:,} images, in ms':36}", *(f"{each:>9}" for each in columns))
        for name, times in found.items():
            print(f"{name:36}", *(f"{1000 * times[c]:9,.0f}" if c in times else " " * 9 for c in columns), flush=True)


if __name__ == "__main__":
    main()
