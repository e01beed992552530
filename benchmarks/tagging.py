"""The three taggers on Corel5k. Settings are chosen on a ninth of the training split."""

import csv
import json
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks import harness
from sightword.datasets.word_lists import read_kinds
from sightword.machine import usable_cores
from sightword.vision import scoring, splitting, threads
from sightword.vision.features.blocks import describe_blocks
from sightword.vision.tagging.wdvrm import PLAIN, Wdvrm

KINDS = Path(__file__).with_name("corel_kinds.csv")


def line(name: str, scores: dict[str, float]) -> None:
    print(
        f"{name:52}", "  ".join(f"{key} {value:.3f}".removesuffix(".000") for key, value in scores.items()), flush=True
    )


class Corel:
    """Trains and evaluates through the command, as a user does."""

    def __init__(self, data: Path, folder: Path) -> None:
        self.data, self.folder = data, folder
        self.training = harness.corel(data, "train")
        self.words = sorted({word for words in self.training.values() for word in words})
        (folder / "words.txt").write_text("\n".join(self.words))

    def run(
        self, name: str, examples: dict[Path, list[str]] | None, *options: object, thresholds: bool = False
    ) -> None:
        with (table := self.folder / "table.csv").open("w", newline="") as file:
            csv.writer(file).writerows([("path", "tags"), *((p, ";".join(w)) for p, w in (examples or {}).items())])
        home = self.folder / "home"
        trained = harness.sightword(
            home, "train", "tagger", *[table] * bool(examples), "--name", "m", *options, "--json"
        )
        report = json.loads(harness.sightword(home, "evaluate", "m", self.data / "corel5k/test.csv", "--json").output)
        line(f"{name} ({trained.seconds:.1f} s)", report["at_five"])
        if thresholds:
            line("  at its thresholds", report["at_thresholds"])


def kernel(corel: Corel) -> None:
    random, listed = np.random.default_rng(0), ("--words", corel.folder / "words.txt")
    corel.run("kernel, 0 examples and no image", None, *listed)
    corel.run("kernel, with the embedding of its photos", corel.training)
    corel.run("kernel", corel.training, thresholds=True)
    paths = list(corel.training)
    for count in (1, 5, 20):
        having = {word: [path for path in paths if word in corel.training[path]] for word in corel.words}
        picked = {word: [each[n] for n in random.permutation(len(each))[:count]] for word, each in having.items()}
        whole = {path: corel.training[path] for each in picked.values() for path in each}
        corel.run(f"kernel, {count} a word, with all their tags", whole, *listed)
        alone = {path: [word for word in words if path in picked[word]] for path, words in whole.items()}
        corel.run(f"kernel, {count} a word, with that word alone", alone, *listed)
    sparse = {
        p: [w for w in words if random.random() < 0.5] * (random.random() < 0.2) for p, words in corel.training.items()
    }
    corel.run("kernel, 80% unlabelled and half the tags hidden", sparse, thresholds=True)
    harness.sightword(corel.folder / "home", "ingest", corel.data / "corel5k/train")
    corel.run("kernel, 0 examples, the photos in the collection", None, *listed)


def ablation(corel: Corel) -> None:
    """Each variant is tuned by itself, with the weights that it leaves out held at 0."""
    splits = []
    for labelled in (corel.training, harness.corel(corel.data, "test")):
        tags = np.array([[word in words for word in corel.words] for words in labelled.values()])
        splits.append((np.array([describe_blocks(harness.pixels(path)) for path in labelled]), tags))
    (samples, tags), test = splits
    held = splitting.hold_out([np.flatnonzero(row) for row in tags], 0)
    table = read_kinds(KINDS)
    kinds = np.array([table[word] for word in corel.words])
    with threads.using(usable_cores()):
        for name, free in {"MBRM": [], **{f"with {each} alone": [each] for each in PLAIN}, "with all": PLAIN}.items():
            start = Wdvrm(kinds=kinds, **{each: 0.0 for each in PLAIN if each not in free})
            chosen = start.tune((samples[~held], tags[~held]), (samples[held], tags[held]), PLAIN.keys() - free)
            chosen.fit(samples, tags)
            began = time.perf_counter()
            scores = chosen.scores(test[0])
            pace = f"{(time.perf_counter() - began) / len(scores) * 1e3:.1f} ms an image"
            line(f"  {name} ({pace})", scoring.Counts.of(scoring.five_best(scores), test[1]).summary())
            print("     ", chosen)


def main() -> None:
    data = harness.parser(__doc__).parse_args().data.resolve()
    with tempfile.TemporaryDirectory() as scratch:
        kernel(corel := Corel(data, Path(scratch)))
        corel.run("plsa-gmm", corel.training, "--method", "plsa-gmm")
        corel.run("wdvrm", corel.training, "--method", "wdvrm", "--set", f"kinds={KINDS}")
        ablation(corel)


if __name__ == "__main__":
    main()
