"""Building a vocabulary from a million real SIFT descriptors, and how well its words rank images."""

import json
import shutil
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from pathlib import Path

import faiss
import numpy as np
from sklearn.cluster import KMeans
from threadpoolctl import threadpool_info

from benchmarks import harness
from sightword.machine import usable_cores
from sightword.vision import threads
from sightword.vision.arrays import Pixels
from sightword.vision.features.keypoints import describe_keypoints, unpacked
from sightword.vision.retrieval.vocabularies import BinaryVocabulary

ITERATIONS = 10


def seconds(work: Callable[[], object]) -> float:
    return float(harness.milliseconds(lambda _: work(), [None])[0]) / 1000


def building(descriptors: Pixels) -> None:
    """The float methods get their floats ready made. Hashing, and learning to hash, count for ours."""
    floats = unpacked(descriptors)
    print("BLAS:", ", ".join(f"{Path(e['filepath']).parent.name} {e.get('architecture')}" for e in threadpool_info()))
    BinaryVocabulary(words=3000, iterations=1).build(descriptors[:10_000])  # compiles
    faiss.omp_set_num_threads(usable_cores())
    rivals = {
        "scikit-learn": lambda k: KMeans(k, init="random", n_init=1, max_iter=ITERATIONS, tol=0).fit(floats),
        "faiss": lambda k: faiss.Kmeans(128, k, niter=ITERATIONS, max_points_per_centroid=10**6).train(floats),
    }
    for words in (1000, 10_000):
        ours = BinaryVocabulary(words=words, iterations=ITERATIONS)
        own = float(np.median([seconds(lambda: ours.build(descriptors)) for _ in range(3)]))  # noqa: B023
        theirs = {name: seconds(lambda: rival(words)) for name, rival in rivals.items()}  # noqa: B023
        times = ", ".join(f"{name} {each:.1f} s" for name, each in theirs.items())
        print(f"{words:,} words: binary {own:.2f} s, {times}: {min(theirs.values()) / own:.1f}x", flush=True)
    tracemalloc.start()
    start = time.perf_counter()
    BinaryVocabulary(iterations=ITERATIONS).build(descriptors)
    print(f"The default size: {time.perf_counter() - start:.1f} s")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    print(f"Memory: {descriptors.nbytes / 1e6:.0f} MB of input and {peak / 1e6:.0f} MB more;", end=" ")
    print(f"the float methods' input alone is {floats.nbytes / 1e6:.0f} MB")


def ranking(name: str, classes: Path, home: Path) -> None:
    """Through the commands. Each vocabulary is learnt, without labels, from the images that it then ranks."""
    for method, settings in (("kmeans", []), ("binary", ["--set", "words=10000"]), ("binary", [])):
        harness.sightword(home, "train", "vocabulary", classes, "--name", "v", "--method", method, *settings)
        report = json.loads(harness.sightword(home, "evaluate", "v", classes, "--json").output)
        words = json.loads(harness.sightword(home, "models", "list", "--json").output.splitlines()[-1])["labels"]
        print(f"{name}, {method}, {words:,} words: mAP {report['mean_average_precision']:.3f}", flush=True)


def main() -> None:
    arguments = harness.parser(__doc__)
    arguments.add_argument("--only", choices=["building", "ranking"])
    options = arguments.parse_args()
    if options.only != "ranking":
        with threads.using(usable_cores()):
            paths = harness.all_photos(options.data)[-2300:]
            found = threads.side_by_side(lambda path: describe_keypoints(harness.pixels(path))[0], paths)
            descriptors = np.random.default_rng(0).permutation(np.concatenate(found))[:1_000_000]
            print(f"{len(descriptors):,} descriptors, {ITERATIONS} iterations")
            building(descriptors)
    if options.only != "building":
        with tempfile.TemporaryDirectory() as scratch:
            for path in options.data.glob("ukbench/*.jpg"):
                (folder := Path(scratch, "ukbench", str(int(path.stem) // 4))).mkdir(parents=True, exist_ok=True)
                shutil.copy(path, folder)
            ranking("ukbench", Path(scratch, "ukbench"), Path(scratch, "home"))
            ranking("caltech101", options.data / "caltech101/train", Path(scratch, "home"))


if __name__ == "__main__":
    main()
