"""From a model's predictions to its report."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from sightword.models.shelf import Scored, Trained, short_ids
from sightword.schemas import Confusion, Evaluation, Label, LabelScores, Mistake, TagScores
from sightword.training.examples import Labelled
from sightword.vision import scoring
from sightword.vision.arrays import best, blocks
from sightword.vision.estimator import Progress
from sightword.words import fold

MOST_MISTAKES, MOST_CONFUSIONS = 24, 100
UNSURE = "unsure"


def judge(kind: str, trained: Trained, examples: Sequence[Labelled], features: Any, progress: Progress) -> Evaluation:
    ranked: Scored = []
    chosen: Scored = []
    for some in blocks(len(examples), 500):
        progress(some.start / len(examples))
        ranked += trained.predict(features[some], 5)
        chosen += trained.predict(features[some])

    spellings = {fold(word): word for word in (*trained.labels, *(word for each in examples for word in each.labels))}
    names = sorted(spellings.values())
    number = {fold(name): place for place, name in enumerate(names)}
    truths = [set(map(fold, each.labels)) for each in examples]

    def counts(scored: Scored) -> scoring.Counts:
        said = [{fold(word) for word, _ in each} for each in scored]
        rights = [words & true for words, true in zip(said, truths, strict=True)]
        return scoring.Counts(*(_tally(sets, number) for sets in (rights, said, truths)))

    report = Evaluation(model="", kind=kind, held_out=False, images=len(examples))
    own, at_five = counts(chosen), counts(ranked)
    for place, name in enumerate(names):
        precision, recall = float(own.precisions[place]), float(own.recalls[place])
        scores = {"precision": precision, "recall": recall, "f1": float(scoring.f1(precision, recall))}
        report.labels.append(LabelScores(name=name, examples=int(own.true[place]), **scores))
    if kind == "tagger":
        report.at_five, report.at_thresholds = TagScores(**at_five.summary()), TagScores(**own.summary())
        for row, precision, recall in zip(report.labels, at_five.precisions, at_five.recalls, strict=False):
            row.precision_at_five, row.recall_at_five = float(precision), float(recall)
        add_thresholds(report, trained)
    else:
        pairs = Counter(
            (each.labels[0], said[0][0] if said else None) for each, said in zip(examples, chosen, strict=True)
        )
        report.accuracy, report.unsure = float(own.right.sum() / len(examples)), sum(not said for said in chosen)
        wrong = [(true, said, count) for (true, said), count in pairs.most_common() if true != said][:MOST_CONFUSIONS]
        report.confusions = [Confusion(true=true, predicted=said or UNSURE, count=count) for true, said, count in wrong]

    faults = np.array([_fault(said, true) for said, true in zip(chosen, truths, strict=True)])
    for place in (place for place in best(faults, MOST_MISTAKES) if faults[place] > 0):
        said, each = [Label(name=word, score=score) for word, score in chosen[place]], examples[place]
        report.mistakes.append(Mistake(id=each.id, path=each.path or "", true=each.labels, predicted=said))
    add_cautions(report, trained, examples, len(number.keys() - set(map(fold, trained.labels or names))))
    return report


def add_cautions(report: Evaluation, trained: Trained, examples: Sequence[Labelled], unknown: int) -> None:
    report.in_training = int(np.isin(short_ids(each.id for each in examples), trained.seen).sum())
    if report.in_training:
        report.notes.append(
            f"{report.in_training:,} of the {report.images:,} images were in the training set: the scores are too high."
        )
    if unknown:
        report.notes.append(f"Labels that the model has not learnt count as missed. There are {unknown:,}.")


def _tally(sets: Iterable[set[str]], number: dict[str, int]) -> Any:
    """The last place is for the built-in tagger's words that are not among the examples'."""
    places = [number.get(word, len(number)) for words in sets for word in words]
    return np.bincount(np.array(places, np.int64), minlength=len(number) + 1)


def _fault(said: list[tuple[str, float]], true: set[str]) -> float:
    """Confident wrong labels count most."""
    missed = true.difference(fold(word) for word, _ in said)
    return sum(score for word, score in said if fold(word) not in true) + 0.25 * len(missed) / len(true)


def add_thresholds(report: Evaluation, trained: Trained) -> None:
    learnt = getattr(trained.estimator, "learnt", {})
    rows = {fold(row.name): row for row in report.labels}
    for place, name in enumerate(trained.labels if "thresholds" in learnt else ()):
        if (row := rows.get(fold(name))) is None:
            report.labels.append(row := LabelScores(name=name, examples=0, precision=0, recall=0, f1=0))
        row.threshold, row.validated = round(float(learnt["thresholds"][place]), 4), bool(learnt["is_validated"][place])


def headline(report: Evaluation) -> dict[str, float]:
    scores = {"accuracy": report.accuracy, "mean_iou": report.mean_iou}
    if report.at_five and report.at_thresholds:
        scores |= {"precision": report.at_thresholds.overall_precision, "recall": report.at_thresholds.overall_recall}
        scores["f1_at_five"] = report.at_five.f1
    return {name: round(score, 4) for name, score in scores.items() if score is not None}
