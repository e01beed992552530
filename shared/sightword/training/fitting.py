"""The training and evaluation stages. They run in a process of their own, with all the cores."""

import time
from collections import Counter
from datetime import UTC, datetime
from typing import Any

import numpy as np
from scipy import sparse

from sightword import samples
from sightword.catalog import collections, images, jobs, ledger, models, names
from sightword.catalog.database import Row
from sightword.catalog.ledger import Lease
from sightword.errors import Invalid, TooLarge
from sightword.images import overlays
from sightword.library import Library
from sightword.models import methods
from sightword.models.shelf import REPORT, Trained, put_bytes, short_ids
from sightword.schemas import MOST_LABELS, Colour, Evaluation, Training, TrainRequest
from sightword.training import examples as labelled
from sightword.training import judging, pixels, versions, vocabularies
from sightword.training.examples import Labelled
from sightword.vision import splitting, threads
from sightword.vision.estimator import Progress, take
from sightword.words import distinct, fold

LEAST_UNLABELLED, MOST_UNLABELLED = 50, 20_000


def run(library: Library, lease: Lease) -> None:
    with threads.using(library.encoders.cores):
        work = _Work(library, lease)
        if not isinstance(work.request, TrainRequest):
            work.evaluate()
        elif work.request.kind == "vocabulary":
            work.train_vocabulary(work.request)
        else:
            work.train(work.request)


class _Work:
    def __init__(self, library: Library, lease: Lease) -> None:
        self._library, self._lease, self._told_at = library, lease, 0.0
        self._step("reading the examples", 0, 0.1)(0)
        with library.catalog.read() as db:
            self._job = jobs.get(db, lease.job)
            self._collection = collections.get(db, self._job.collection)
            self.request = labelled.request_of(library, self._job)
            self._examples = labelled.collect(db, self._job, self.request)
        self._kind: str = self._job.request["kind"]
        self._notes = list(self.request.notes)
        if self._kind == "segmenter":
            pixels.name_classes(self._examples, self.request.classes)

    def _step(self, step: str, start: float, end: float) -> Progress:
        """Telling is also how a cancellation is noticed."""

        def tell(share: float) -> None:
            if time.monotonic() - self._told_at > 0.5:
                with self._library.catalog.write() as db:
                    job = ledger.hold(db, self._lease)
                    jobs.update(db, job.key, step=step, progress=round(start + share * (end - start), 3))
                self._told_at = time.monotonic()

        return tell

    def _load(self, estimator: Any) -> tuple[list[Labelled], Any]:
        """The examples that can be used, and their features. One with no label at all is not an example."""
        usable = [each for each in self._examples if each.labels or (each.rejected and self._kind == "tagger")]
        if self._kind == "classifier" and (several := sum(len(each.labels) > 1 for each in usable)):
            self._notes.append(f"Images with more than one class were left out: {several:,}.")
            usable = [each for each in usable if len(each.labels) == 1]
        if self._kind == "segmenter":
            read = pixels.load(
                self._library, self._collection, usable, estimator, self._step("reading the images", 0, 0.1)
            )
            if lost := len(usable) - len(read[0]):
                self._notes.append(f"Images whose originals have vanished or changed were left out: {lost:,}.")
            return read
        keys, features = samples.load(
            self._library, self._collection, self._job.request["maker"], (e.image for e in usable)
        )
        by_key = {each.image: each for each in usable}
        return [by_key[key] for key in keys], features

    def _judge(self, trained: Trained, examples: list[Labelled], features: Any, progress: Progress) -> Evaluation:
        if self._kind == "segmenter":
            return pixels.judge(trained, examples, features, self.request.classes, progress)
        if self._kind == "vocabulary":
            return vocabularies.judge(trained, examples, features, progress)
        return judging.judge(self._kind, trained, examples, features, progress)

    def evaluate(self) -> None:
        with self._library.catalog.read() as db:
            model = models.named(db, self._collection.key, self._job.model)
        trained = self._library.models.get(model, self._collection.maker)
        outside = labelled.rename(self._examples, trained.aliases, trained.labels)
        examples, features = self._load(trained.estimator)
        rows = [place for place, each in enumerate(examples) if each.labels]
        if not rows:
            raise Invalid(
                "There is no labelled image to evaluate on." + " None has a word of the house list." * bool(outside)
            )
        report = self._judge(trained, take(examples, rows), take(features, rows), self._step("predicting", 0.1, 1))
        self._complete(report, outside).model = self._job.model
        put_bytes(self._library.objects, self._job.object + REPORT, report.to_json().encode())
        with self._library.catalog.write() as db:
            jobs.update(db, ledger.hold(db, self._lease).key, step=None, progress=1)
            ledger.finish(db, self._lease)

    def train_vocabulary(self, request: TrainRequest) -> None:
        method, keys = methods.find(request.kind, request.method), (each.image for each in self._examples)
        found, keypoints = samples.load(self._library, self._collection, self._job.request["maker"], keys)
        if not found:
            raise Invalid("There is no image to learn from. Give DATA, or ingest some first.")
        estimator = method.estimator(seed=request.seed, **method.parse(request.settings))
        estimator.fit(keypoints, None, self._step("clustering", 0.1, 1))
        facts = self._facts(estimator, self._examples, len(found), len(estimator.learnt["centres"]))
        report = Evaluation(model="", kind=self._kind, held_out=True, images=0, notes=self._notes)
        self._commit(request, method, Trained(estimator), report, facts)

    def _facts(self, estimator: Any, examples: list[Labelled], learnt_from: int, labels: int) -> Training:
        return Training(
            settings={name: value for name, value in estimator.settings().items() if name != "seed"},
            seed=estimator.seed,
            data_hash=labelled.digest(examples),
            examples=learnt_from,
            labels=labels,
            created_at=datetime.now(UTC),
        )

    def train(self, request: TrainRequest) -> None:
        method = methods.find(request.kind, request.method)
        aliases = labelled.aliases_of(request.words) if request.words else None
        outside = labelled.rename(self._examples, aliases, distinct(each.name for each in request.classes))
        examples, features = self._load(method.estimator)
        labels = self._labels(request, method, examples, aliases if method.name == "kernel" else None)
        number = {label: place for place, label in enumerate(labels)}
        colours: list[Colour] = []
        if self._kind == "segmenter":
            listed = {fold(each.name): each.colour for each in reversed(request.classes)}
            colours = overlays.distinct_colours([listed[fold(label)] for label in labels])
        targets = (
            pixels.targets(examples, request.classes, labels) if colours else _targets(self._kind, examples, number)
        )

        if not request.validation:
            is_held = splitting.hold_out([[number[word] for word in each.labels] for each in examples], request.seed)
            for each, flag in zip(examples, is_held.tolist(), strict=True):
                each.is_held_out = flag
        held = [place for place, each in enumerate(examples) if each.is_held_out and each.labels]
        rest = [place for place, each in enumerate(examples) if not each.is_held_out]
        if examples and not rest:
            raise Invalid("Every example is also in the validation data, so none is left to learn from.")
        absent = set(labels).difference(word for place in rest for word in examples[place].labels)
        if absent and self._kind == "classifier":
            raise Invalid(f"The class {min(absent)} is only in the validation data. Give it images to learn from too.")

        settings = method.parse(request.settings)
        estimator: Any = method.estimator(
            seed=request.seed, **settings, **self._context(method.takes, request, labels, examples)
        )
        # The user's own validation data is never learnt from.
        refits = not held or (method.refits and not request.validation)
        report = Evaluation(model="", kind=self._kind, held_out=True, images=0)
        if held:
            training, validation = ((take(features, rows), take(targets, rows)) for rows in (rest, held))
            estimator = estimator.tune(
                training, validation, settings, self._step("tuning", 0.2, 0.6 if refits else 0.9)
            )
            report = self._judge(
                Trained(estimator, labels, colours=colours), take(examples, held), validation[0], lambda _: None
            )
            del training
        else:
            self._notes.append("There were too few examples to hold any out, so nothing was tuned or measured.")
        if refits:
            estimator.fit(features, targets, self._step("fitting", 0.6 if held else 0.2, 1))
            judging.add_thresholds(report, Trained(estimator, labels))

        report.held_out = True
        seen = short_ids(each.id for each in examples if refits or not each.is_held_out)
        facts = self._facts(estimator, examples, len(seen), len(labels))
        facts.scores = judging.headline(report)
        self._commit(
            request, method, Trained(estimator, labels, aliases, seen, colours), self._complete(report, outside), facts
        )

    def _labels(
        self, request: TrainRequest, method: methods.Method, examples: list[Labelled], aliases: dict[str, str] | None
    ) -> list[str]:
        """With `aliases`, the house list's words count even without examples."""
        used = {word for each in examples for word in each.labels}
        listed = {each.word for each in request.words or () if not each.is_parent}
        labels = sorted(used | {aliases[fold(word)] for word in listed} if aliases else used)
        if self._kind == "segmenter":  # a class keeps its number in the masks, even if it has no pixel
            labels = distinct([each.name for each in request.classes]) if used else []
        if not aliases and (unused := set(map(fold, listed)) - set(map(fold, used))):
            self._notes.append(
                f"{method.name} cannot learn a word with no example. Left out of the list: {len(unused):,}."
            )
        if not labels:
            advice = "Give DATA, tag some images, or give --words." if self._kind == "tagger" else "Give DATA."
            raise Invalid(f"There is no labelled image to learn from. {advice}")
        if len(labels) > MOST_LABELS:
            raise TooLarge(f"There are {len(labels):,} labels, and the limit is {MOST_LABELS:,}. --words picks some.")
        if len(examples) > method.most_examples:
            raise TooLarge(
                f"There are {len(examples):,} examples, and {method.name} takes up to {method.most_examples:,}."
            )
        return labels

    def _context(
        self, takes: set[str], request: TrainRequest, labels: list[str], examples: list[Labelled]
    ) -> dict[str, Any]:
        """What the method can use beside the examples."""
        context: dict[str, Any] = {}
        if "meanings" in takes:
            context["meanings"] = self._library.encoders.meanings(labels, self._step("reading the words", 0.1, 0.2))
        if "unlabelled" in takes:
            with self._library.catalog.read() as db:
                keys = {*images.every(db, self._collection.key), *(each.image for each in self._examples)}
            others = sorted(keys.difference(each.image for each in examples))
            some = np.random.default_rng(request.seed).permutation(others)[:MOST_UNLABELLED].tolist()
            found = samples.load(self._library, self._collection, self._collection.maker, sorted(some))[1]
            commonest = max(Counter(word for each in examples for word in each.labels).values(), default=0)
            if len(found) < LEAST_UNLABELLED and 2 * commonest > len(examples):  # else that word would fit anything
                found = np.array([*found, *self._library.encoders.strangers(self._collection.profile)])
            context["unlabelled"] = found if len(found) else None
        if "encoder" in takes:
            context["encoder"] = self._library.encoders.patches()
        if "kinds" in takes:
            kinds = {fold(word): kind for word, kind in request.kinds.items()}
            context["kinds"] = np.array([kinds.get(fold(label), -1) for label in labels])
        return context

    def _complete(self, report: Evaluation, outside: Counter[str]) -> Evaluation:
        report.outside = dict(outside.most_common(1000))
        report.notes += self._notes
        key_of = {each.id: each.image for each in self._examples}
        with self._library.catalog.read() as db:
            named = names.of_images(db, (key_of[mistake.id] for mistake in report.mistakes))
        for mistake in report.mistakes:
            mistake.path = mistake.path or next((name.path for name in named[key_of[mistake.id]]), "")
        return report

    def _commit(
        self, request: TrainRequest, method: methods.Method, trained: Trained, report: Evaluation, facts: Training
    ) -> None:
        library, collection = self._library, self._collection
        folder = versions.put(library, collection, trained, report)
        with library.catalog.write() as db:
            job: Row = ledger.hold(db, self._lease)
            collections.lock(db, collection.key)
            model = versions.add(db, collection.key, request.name, method, job.request["maker"], folder, facts)
            jobs.update(db, job.key, model=models.title(model), step=None, progress=1)
            ledger.finish(db, self._lease)


def _targets(kind: str, examples: list[Labelled], number: dict[str, int]) -> Any:
    if kind == "classifier":
        return np.array([number[each.labels[0]] for each in examples], np.int64)
    cells = [
        (row, number[word], value)
        for row, each in enumerate(examples)
        for words, value in ((each.labels, 1), (each.rejected, -1))
        for word in words
        if word in number
    ]
    rows, columns, values = np.array(cells, np.int64).reshape(-1, 3).T
    return sparse.csr_array((values.astype(np.float32), (rows, columns)), (len(examples), len(number)))
