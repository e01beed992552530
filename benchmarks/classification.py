"""`linear` on Caltech-101, and `bow` with each of its features on three sets."""

import json
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from benchmarks import harness
from sightword.vision import splitting
from sightword.vision.arrays import Pixels
from sightword.vision.classification.bow import BagOfWords
from sightword.vision.estimator import take
from sightword.vision.features.local import describe_points


def box(left: float, top: float, right: float, bottom: float) -> list[tuple[float, float]]:
    return [(left, top), (right, top), (right, bottom), (left, bottom)]


# Our own drawings, as the paper's are lost. Each is closed outlines with 32 corners in all.
HOUSES = (
    [
        *(
            box(2, 5, 8, 9),
            [(1.5, 5), (3.5, 2.5), (6.5, 2.5), (8.5, 5)],
            box(4.4, 6.5, 5.6, 9),
            box(5.5, 1.3, 6.2, 2.5),
        ),
        *(box(2.6, 5.8, 3.7, 7), box(6.3, 5.8, 7.4, 7), box(4.4, 3.3, 5.6, 4.3), box(4, 9, 6, 9.4)),
    ],
    [
        *(box(3, 3.5, 7, 9), [(2.5, 3.5), (5, 1), (7.5, 3.5)], [(7, 5.5), (8, 5.5), (9, 6.5), (9, 9), (7, 9)]),
        *(
            box(3.5, 7, 4.6, 9),
            box(5.3, 7, 6.4, 8),
            box(3.5, 4.3, 4.6, 5.6),
            box(5.3, 4.3, 6.4, 5.6),
            box(7.4, 7, 8.6, 9),
        ),
    ],
    [
        *(
            box(1, 6, 6.5, 9),
            box(6.5, 3, 9, 9),
            [(6.2, 3), (7.75, 1), (9.3, 3)],
            box(7.2, 7, 8.3, 9),
            box(7.3, 3.8, 8.2, 5),
        ),
        *([(0.8, 6), (1.3, 5), (2.5, 4.4), (6.5, 4.4), (6.5, 6)], box(1.7, 6.8, 3.2, 8), box(4.2, 6.8, 5.7, 8)),
    ],
)


def house(number: int, random: np.random.Generator) -> Pixels:
    """Under a random affine map: turned by up to 45°, sheared, and scaled along each axis."""
    assert sum(map(len, HOUSES[number])) == 32
    angle, shear = random.uniform(-np.pi / 4, np.pi / 4), random.uniform(-0.3, 0.3)
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    mapping = turn @ [[1, shear], [0, 1]] * random.uniform(15, 24, 2)
    centre, picture = random.uniform(145, 175, 2), Image.new("RGB", (320, 320), "white")
    for outline in HOUSES[number]:
        points = (np.array(outline) - 5) @ mapping.T + centre
        ImageDraw.Draw(picture).polygon(points.ravel().tolist(), outline="black", width=2)
    return np.asarray(picture)


def compare(name: str, samples: list[Any], classes: np.ndarray, to_train: int) -> None:
    """The mean of 10 draws. Each is tuned on a share of its training images, as `train` does."""
    for variant, share in (("SIFT", 0), ("spectra", 1), ("both", 0.2)):
        accuracies = []
        for seed in range(10):
            random = np.random.default_rng(seed)
            own = np.concatenate(
                [random.permutation(np.flatnonzero(classes == c))[:to_train] for c in np.unique(classes)]
            )
            held = splitting.hold_out(classes[own, None], seed)
            whole, *parts, test = (
                (take(samples, rows), classes[rows])
                for rows in (own, own[~held], own[held], np.setdiff1d(np.arange(len(classes)), own))
            )
            model = BagOfWords(spectra_share=share, seed=seed).tune(*parts).fit(*whole)
            accuracies.append((model.probabilities(test[0]).argmax(axis=1) == test[1]).mean())
        print(f"bow, {name}, {variant}: {np.mean(accuracies):.1%} ± {np.std(accuracies):.1%}", flush=True)


def main() -> None:
    data = harness.parser(__doc__).parse_args().data
    with tempfile.TemporaryDirectory() as home:
        harness.sightword(Path(home), "train", "classifier", data / "caltech101/train", "--name", "m")
        report = json.loads(harness.sightword(Path(home), "evaluate", "m", data / "caltech101/test", "--json").output)
        print(f"linear, caltech101: {report['accuracy']:.1%} of {report['images']}; {report['unsure']} unsure")
        strangers = harness.sightword(Path(home), "predict", "m", data / "ukbench", "--json").output.splitlines()
        print(
            f"  unsure of {np.mean([json.loads(each)['unsure'] for each in strangers]):.0%} of UKBench's photos",
            flush=True,
        )
    for name, to_train in (("coil20", 8), ("caltech101", 6)):
        paths = sorted((data / name).glob("*/*/*"))
        classes = np.unique([path.parent.name for path in paths], return_inverse=True)[1]
        compare(name, [describe_points(harness.pixels(path)) for path in paths], classes, to_train)
    random, classes = np.random.default_rng(0), np.arange(300) % 3
    compare("houses", [describe_points(house(number, random)) for number in classes], classes, 5)


if __name__ == "__main__":
    main()
