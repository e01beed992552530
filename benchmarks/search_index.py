"""The ten nearest of a million vectors: time, recall and memory, beside faiss's exact scan and its HNSW."""

import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import faiss
import numpy as np
import psutil
from threadpoolctl import threadpool_limits

from benchmarks import harness, synthetic
from sightword import samples
from sightword.catalog import filters, images
from sightword.library import Library
from sightword.machine import usable_cores
from sightword.models.default_tagger import phrase_vectors
from sightword.schemas import Filters
from sightword.search import index
from sightword.search.querying import Searcher
from sightword.settings import Settings
from sightword.vision.arrays import Floats, best, unit
from tests.support.cluster import Cluster

FILTERS = {
    "50%": Filters(taken_to="2012-09-08"),
    "1%": Filters(taken_from="2005-01-01", taken_to="2005-04-10"),
    "0.01%": Filters(taken_from="2005-01-01", taken_to="2005-01-01"),
}


def texts(data: Path, home: Path) -> Floats:
    """Caltech-101's class names, and as many phrases from pairs of Corel5k's words."""
    names = [folder.name.replace("_", " ").lower() for folder in sorted(data.glob("caltech101/test/*"))]
    pairs = [" and ".join(words[:2]) for words in harness.corel(data, "test").values() if words[1:]]
    with closing(Library(Settings(home=home))) as library:
        return unit(phrase_vectors(library.encoders.text(), names + list(dict.fromkeys(pairs))[:101]))


@contextmanager
def indexed(home: Path) -> Iterator[tuple[Library, index.EmbeddingIndex]]:
    with closing(Library(Settings(home=home))) as library:
        collection, start = library.ensure_collection("default"), time.perf_counter()
        for stale in library.objects.keys(f"{collection.folder}/index/"):
            library.objects.delete([stale])
        index.EmbeddingIndex(library, collection).write(collection.seq, 1)
        with library.catalog.read() as db:
            loaded = Searcher(library).index_of(db, collection)  # which builds again any shard that was there
        print(f"{len(loaded.keys):,} vectors, indexed in {time.perf_counter() - start:.0f} s on one core")
        yield library, loaded


def report(name: str, search: Callable[[Floats], Any], queries: dict[str, Floats], truths: dict[str, Any]) -> float:
    times, recalls = [], []
    for kind, vectors in queries.items():
        found: list[Any] = []
        times += list(harness.milliseconds(lambda query: found.append(search(query)), vectors))  # noqa: B023
        share = np.mean([np.isin(true, keys).mean() for true, keys in zip(truths[kind], found, strict=False)])
        recalls.append(f"{share:.3f} for {kind}")
    print(f"  {name}: {np.median(times):.2f} ms, recall {', '.join(recalls)}", flush=True)
    return float(np.median(times))


def compare(home: Path, queries: dict[str, Floats], *, is_large: bool, with_graph: bool = False) -> None:
    with indexed(home) as (library, loaded):
        collection, keys = library.ensure_collection("default"), loaded.keys
        vectors = samples.load(library, collection, collection.maker, keys.tolist())[1]
        cosines = {kind: each @ vectors.T for kind, each in queries.items()}
        truths = {kind: keys[best(each, 10)] for kind, each in cosines.items()}
        ours = report("Sightword", lambda query: loaded.nearest(query, 10, loaded.live)[0], queries, truths)
        if not is_large:
            return

        flat = faiss.IndexFlatIP(vectors.shape[1])
        flat.add(vectors)
        few = {kind: each[:30] for kind, each in queries.items()}
        exact = report("faiss's exact scan", lambda query: keys[flat.search(query[None], 10)[1][0]], few, truths)
        print(f"  {exact / ours:.1f}x")
        flat.reset()
        for name, wanted in FILTERS.items():
            with library.catalog.read() as db:
                passes = np.isin(keys, list(filters.matching(db, collection.key, wanted) or ()))
            among = {kind: keys[passes][best(each[:, passes], 10)] for kind, each in cosines.items()}
            report(f"Among {name}", lambda query: loaded.nearest(query, 10, passes)[0], queries, among)  # noqa: B023

        if with_graph:
            graph, start = faiss.IndexHNSWFlat(vectors.shape[1], 32, faiss.METRIC_INNER_PRODUCT), time.perf_counter()
            faiss.omp_set_num_threads(usable_cores())
            graph.add(vectors)
            size = (vectors.nbytes + 4 * graph.hnsw.neighbors.size()) / len(keys)
            print(f"  HNSW: built in {time.perf_counter() - start:.0f} s on all cores, {size:.0f} bytes an image")
            faiss.omp_set_num_threads(1)
            for graph.hnsw.efSearch in (64, 512, 4096):
                name = f"HNSW, efSearch {graph.hnsw.efSearch}"
                report(name, lambda query: keys[graph.search(query[None], 10)[1][0]], queries, truths)


def over_http(home: Path) -> None:
    with closing(Library(Settings(home=home))) as library, library.catalog.read() as db:
        keys = images.every(db, library.ensure_collection("default").key)
        ids = list(images.ids(db, keys[:: len(keys) // 300]).values())
    with Cluster(home.parent) as server, server.client() as client:
        gateway = psutil.Process(server.start(home.name).pid)
        server.wait_until_ready()
        client.show(ids[0])
        before = harness.private_bytes(gateway)
        first = harness.milliseconds(lambda id: client.search(image=id), ids[:1])[0]
        for name, wanted in {"no filter": Filters(), **FILTERS}.items():
            options = wanted.model_dump(exclude_defaults=True)
            times = harness.milliseconds(lambda id: client.search(image=id, limit=10, **options), ids)  # noqa: B023
            print(f"HTTP, {name}: median {np.median(times):.1f} ms, 95th percentile {np.percentile(times, 95):.1f} ms")
            grown = harness.private_bytes(gateway) - before
            print(f"  The gateway has grown by {grown / len(keys):.0f} bytes an image")
    print(f"The first search takes {first:.0f} ms")


def main() -> None:
    arguments = harness.parser(__doc__)
    arguments.add_argument("--count", type=int, default=1_000_000)
    arguments.add_argument("--no-hnsw", action="store_true", help="it takes minutes to build")
    options = arguments.parse_args()
    with harness.workspace(options.keep) as folder, tempfile.TemporaryDirectory() as scratch:
        real = synthetic.embeddings(folder / "real", harness.all_photos(options.data))
        real = np.random.default_rng(0).permutation(np.unique(real, axis=0))
        queries, rest = {"text": texts(options.data, folder / "real"), "images": real[:200]}, real[200:]
        if not (large := folder / f"gateway{options.count}").exists():
            synthetic.fill(large, synthetic.Spread(rest), options.count)
        synthetic.fill(Path(scratch), synthetic.AsTheyAre(rest), len(rest))
        with threadpool_limits(1):
            index.LEAST_TO_ENCODE, usual = 1, index.LEAST_TO_ENCODE  # so few would be searched exactly
            compare(Path(scratch), queries, is_large=False)
            index.LEAST_TO_ENCODE = usual
            compare(large, queries, is_large=True, with_graph=not options.no_hnsw)
        over_http(large)


if __name__ == "__main__":
    main()
