"""Teaching 20 Corel5k words, with the training split as the collection and its labels as the answers.

The words are a seeded draw from those with 50 or more training photos. Rankings are judged on the test split.
"""

import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np

from benchmarks import harness, synthetic
from sightword.catalog import images
from sightword.curation import editing
from sightword.library import Library
from sightword.schemas import Lesson, SuggestionRequest, TagRequest, WordRequest
from sightword.search import teaching
from sightword.search.querying import Searcher
from sightword.settings import Settings
from sightword.training import taught
from sightword.vision.arrays import Floats
from sightword.vision.scoring import average_precision

WORDS, ROUNDS, QUESTIONS, RANDOM_DRAWS = 20, 3, 10, 5
COLUMNS = ("before", "random", "taught", "guessed", "checked", "true")


class Simulation:
    def __init__(self, library: Library, labels: list[list[str]], vectors: Floats) -> None:
        self.library, self.searcher, self.vectors, self.seconds = library, Searcher(library), vectors, []
        with library.catalog.read() as db:
            ids = images.ids(db, keys := sorted(images.every(db, library.ensure_collection("default").key)))
        self.labels = {ids[key]: words for key, words in zip(keys, labels, strict=True)}

    def answer(self, word: str, tag: str, ids: list[str]) -> None:
        for verb, fits in (("add", True), ("remove", False)):
            if some := [id for id in ids if (word in self.labels[id]) == fits]:
                editing.tag(self.library, "default", TagRequest(images=some, **{verb: [tag]}))

    def ranking(self, word: str, tag: str, vectors: Floats) -> Floats:
        lesson = Lesson(word=tag, description=word)
        return teaching.learn(self.library, self.searcher, "default", lesson).word.logits(vectors)

    def at_random(self, word: str, seed: int, vectors: Floats) -> Floats:
        drawn = np.random.default_rng([seed, *word.encode()]).choice(list(self.labels), ROUNDS * QUESTIONS, False)
        self.answer(word, tag := f"{word} {seed}", drawn.tolist())
        return self.ranking(word, tag, vectors)

    def teach(self, word: str, vectors: Floats) -> Floats:
        for _ in range(ROUNDS):
            start = time.perf_counter()
            asked = teaching.suggest(
                self.library, self.searcher, "default", SuggestionRequest(word=word, limit=QUESTIONS)
            )
            self.seconds.append(time.perf_counter() - start)
            self.answer(word, word, [hit.id for hit in asked.candidates])
        return self.ranking(word, word, vectors)

    def precisions(self, word: str) -> tuple[float, float, float, bool]:
        """The model's guess, the measure from one sample, the truth, and whether the sample's interval holds it."""
        learnt = teaching.learn(self.library, self.searcher, "default", Lesson(word=word))
        with self.library.catalog.read() as db:
            judged = set(images.ids(db, learnt.said).values())
        scores = dict(zip(self.labels, learnt.word.scores(self.vectors), strict=True))
        if not (fits := [word in self.labels[id] for id in scores if scores[id] > 0.5 and id not in judged]):
            return np.nan, np.nan, np.nan, False
        model = taught.store(self.library, self.searcher, "default", WordRequest(word=word))
        first = taught.check(self.library, self.searcher, "default", model)
        self.answer(word, word, [hit.id for hit in first.sample])
        check = taught.check(self.library, self.searcher, "default", model)
        (low, high), true = check.interval, np.mean(fits)
        return first.expected or np.nan, check.precision, true, low - 1e-9 <= true <= high + 1e-9


def main() -> None:
    options = harness.parser(__doc__).parse_args()
    training, test = (harness.corel(options.data, split) for split in ("train", "test"))
    names, counts = np.unique([word for words in training.values() for word in words], return_counts=True)
    words = sorted(np.random.default_rng(0).choice(names[counts >= 50], WORDS, replace=False).tolist())
    with harness.workspace(options.keep) as folder, tempfile.TemporaryDirectory() as scratch:
        known, unseen = (synthetic.embeddings(folder / "real", list(each)) for each in (training, test))
        synthetic.fill(Path(scratch), synthetic.AsTheyAre(known), len(known))
        print(f"{'':12}{'average precision':^27}{'precision of its tags':^27}\n{'':12}", *(f"{n:>8}" for n in COLUMNS))
        with closing(Library(Settings(home=Path(scratch)))) as library:
            simulation, rows = Simulation(library, list(training.values()), known), []
            for word in words:
                true = np.array([word in labels for labels in test.values()])
                before = average_precision(unseen @ library.encoders.meanings([word])[0], true)
                random = [average_precision(simulation.at_random(word, n, unseen), true) for n in range(RANDOM_DRAWS)]
                after = average_precision(simulation.teach(word, unseen), true)
                rows.append((before, np.mean(random), after, *simulation.precisions(word)))
                print(f"{word:12}", *(f"{each:8.3f}".replace("nan", "  -") for each in rows[-1][:6]), flush=True)
    table = np.array(rows, float)
    print(f"{'mean':12}", *(f"{each:8.3f}" for each in np.nanmean(table, axis=0)[:6]))
    guess, sample = np.nanmean(np.abs(table[:, 3:5] - table[:, 5:6]), axis=0)
    print(f"Mean error of the guess: {guess:.3f}, and of one sample of {taught.SAMPLE}: {sample:.3f}")
    print(f"The interval holds the truth for {table[:, 6].sum():.0f} of {np.isfinite(table[:, 5]).sum()} words")
    print(f"Words that would tag no further image: {np.isnan(table[:, 5]).sum()}")
    print(f"A round takes a median of {np.median(simulation.seconds):.2f} s")


if __name__ == "__main__":
    main()
