"""Both segmenters on MSRC-21. They learn from `train`, are tuned on `val`, and are scored on `test`."""

import io
import json
import shutil
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks import harness
from sightword.catalog import collections, models
from sightword.datasets import labelled
from sightword.library import Library
from sightword.settings import Settings
from sightword.vision import threads
from sightword.vision.segmentation.segmenter import counts

TERMS = {
    "texture": ("location_weight", "colour_weight", "edge_weight", "potts_weight"),
    "and location": ("colour_weight", "edge_weight", "potts_weight"),
    "and edges": ("colour_weight",),
    "and colour": (),
}


def run(home: Path, name: str, data: Path, *options: object) -> None:
    trained = harness.sightword(home, "train", "segmenter", *options, "--name", name, "--json", watch_memory=True)
    report = json.loads(harness.sightword(home, "evaluate", name, data / "test", "--json").output)
    scores = ", ".join(f"{key} {report[key]:.1%}" for key in ("accuracy", "class_accuracy", "mean_iou"))
    print(f"{name}: {scores}; trained in {trained.seconds:.0f} s and {trained.peak_bytes / 1e9:.1f} GB")
    print("  ", json.loads(trained.output)["settings"], flush=True)


def few(source: Path, target: Path, count: int) -> Path:
    """Classes take turns to bring in an image that has them."""
    files = labelled.read("segmenter", source).files
    names, chosen = sorted({name for each in files.values() for name in each}), []
    order = np.random.default_rng(0).permutation(sorted(files))
    while len(chosen) < count:
        rarest = min(names, key=lambda name: sum(name in files[path] for path in chosen))
        chosen.append(next(path for path in order if rarest in files[path] and path not in chosen))
    for part, suffix in (("images", ".jpg"), ("masks", ".png")):
        (target / part).mkdir(parents=True)
        for path in chosen:
            shutil.copy(source / part / (Path(path).stem + suffix), target / part)
    shutil.copy(source / "classes.csv", target)
    return target


def on_one_core(home: Path, name: str, data: Path) -> None:
    test = labelled.read("segmenter", data / "test")
    pictures = [harness.pixels(Path(path)) for path in test.files]
    with closing(Library(Settings(home=home, cores=1))) as library:
        with library.catalog.read() as db:
            model = models.named(db, collections.named(db, "default").key, name)
        trained = library.models.get(model, "")
    with threads.using(1):
        trained.segment(pictures[-1], (1, 1))
        start = time.perf_counter()
        for picture in pictures[::4]:
            trained.segment(picture, (picture.shape[1], picture.shape[0]))
    print(f"   {(time.perf_counter() - start) / len(pictures[::4]) * 1e3:.0f} ms an image on one core", flush=True)

    if name == "textonboost":
        variants = [trained.estimator.but(**dict.fromkeys(left_out, 0)) for left_out in TERMS.values()]
        with threads.using(2):
            found = threads.side_by_side(
                lambda picture: [
                    each.infer(seen).mask for seen in [variants[0].evidence(picture)] for each in variants
                ],
                pictures,
            )
        truths = [np.asarray(Image.open(io.BytesIO(png))) for png in test.masks.values()]
        for term, masks in zip(TERMS, zip(*found, strict=True), strict=True):
            print(f"   {term}: {(each := counts(masks, truths)).right.sum() / each.true.sum():.1%}")


def main() -> None:
    arguments = harness.parser(__doc__)
    arguments.add_argument("--only", choices=["dense", "textonboost"])
    options = arguments.parse_args()
    data = options.data / "msrc21"
    with tempfile.TemporaryDirectory() as scratch:
        for method in [options.only] if options.only else ["dense", "textonboost"]:
            run(home := Path(scratch, method), method, data, data / "train", "--val", data / "val", "--method", method)
            on_one_core(home, method, data)
            if method == "dense":
                run(home, "dense-40", data, few(data / "train", Path(scratch, "few"), 40))


if __name__ == "__main__":
    main()
