"""A segmenter's examples, and the report on its masks."""

import base64
import io
from collections.abc import Sequence

import numpy as np
from PIL import Image

from sightword.catalog import collections, images
from sightword.catalog.database import Row
from sightword.errors import Invalid
from sightword.images import overlays
from sightword.images.formats import BadImage
from sightword.ingestion.extraction import pixels_of
from sightword.library import Library
from sightword.models.shelf import Trained
from sightword.schemas import MASK_SIDE, Confusion, Evaluation, Label, LabelScores, MaskClass, Mistake
from sightword.training import judging
from sightword.training.examples import Labelled
from sightword.vision import scoring, threads
from sightword.vision.arrays import Pixels, best
from sightword.vision.estimator import Progress
from sightword.vision.segmentation import masks
from sightword.vision.segmentation.segmenter import Segmenter
from sightword.words import fold

MOST_MISTAKES, MISTAKE_SIDE = 12, 320


def _decoded(example: Labelled) -> Pixels:
    try:
        picture = Image.open(io.BytesIO(base64.b64decode(example.mask or "", validate=True)), formats=["PNG"])
        if picture.mode in ("L", "P") and max(picture.size) <= MASK_SIDE:
            return np.asarray(picture)
    except Exception:  # decoders raise nearly anything on damaged data
        pass
    raise Invalid(
        f"The mask of {example.path or example.id} must be a PNG of class numbers, of up to {MASK_SIDE} a side."
    )


def name_classes(examples: Sequence[Labelled], classes: Sequence[MaskClass]) -> None:
    """Set each example's labels to the classes in its mask."""
    for each in examples:
        each.labels = [
            classes[n].name for n in np.flatnonzero(np.bincount(_decoded(each).ravel())[: len(classes)]).tolist()
        ]


def targets(examples: Sequence[Labelled], classes: Sequence[MaskClass], labels: Sequence[str]) -> list[Pixels]:
    """The masks, with the numbers of `labels`."""
    number = {fold(label): place for place, label in enumerate(labels)}
    table = np.full(256, masks.VOID, np.uint8)
    table[: len(classes)] = [number.get(fold(each.name), masks.VOID) for each in classes]
    return [table[_decoded(each)] for each in examples]


def load(
    library: Library, collection: Row, examples: list[Labelled], kind: type[Segmenter], progress: Progress
) -> tuple[list[Labelled], list[Pixels]]:
    """Those of the examples whose originals can be read, and their pictures at the working size."""
    with library.catalog.read() as db:
        twins = images.live_by_id(db, collections.family(db, collection), (each.id for each in examples))

    def read(place: int) -> Pixels | None:
        progress(place / len(examples))
        try:
            picture = kind.working(pixels_of(library, twins.get(examples[place].id, []), kind.SIDE * 3 // 4))
        except BadImage:
            return None
        (height, width), (rows, columns) = picture.shape[:2], _decoded(each := examples[place]).shape
        if abs(height * columns - width * rows) > 2 * (height + width + rows + columns):
            raise Invalid(f"The mask of {each.path or each.id} is {columns}×{rows}, which is not its image's shape.")
        return picture

    found = [
        pair
        for pair in zip(examples, threads.side_by_side(read, range(len(examples))), strict=True)
        if pair[1] is not None
    ]
    return [each for each, _ in found], [picture for _, picture in found if picture is not None]


def judge(
    trained: Trained,
    examples: Sequence[Labelled],
    pictures: Sequence[Pixels],
    classes: Sequence[MaskClass],
    progress: Progress,
) -> Evaluation:
    """Only labelled pixels count."""
    known = set(map(fold, trained.labels))
    names = [*trained.labels, *sorted({word for each in examples for word in each.labels if fold(word) not in known})]
    colours = overlays.distinct_colours([*trained.colours, *[None] * (len(names) - len(trained.labels))])

    def compare(place: int) -> tuple[Pixels, np.ndarray]:
        progress(place / len(examples))
        [true], mask = targets([examples[place]], classes, names), trained.estimator.segment(pictures[place]).mask
        said = masks.enlarged(mask, (true.shape[1], true.shape[0]))
        return mask, scoring.confusions(true[true != masks.VOID], said[true != masks.VOID], len(names)).astype(np.int32)

    found, each_confusions = zip(*threads.side_by_side(compare, range(len(examples))), strict=True)
    confusions = sum(each_confusions, np.zeros((len(names), len(names) + 1), np.int64))
    counts = scoring.Counts.of_confusions(confusions)
    report = Evaluation(model="", kind="segmenter", held_out=False, images=len(examples))
    report.accuracy = float(counts.right.sum() / max(1, counts.true.sum()))
    report.class_accuracy, report.mean_iou = counts.mean(counts.recalls), counts.mean(counts.overlaps)
    for name, precision, recall, iou in zip(names, counts.precisions, counts.recalls, counts.overlaps, strict=True):
        scores = {"precision": precision, "recall": recall, "f1": scoring.f1(precision, recall), "iou": iou}
        report.labels.append(LabelScores(name=name, examples=sum(name in each.labels for each in examples), **scores))
    wrong = confusions[:, :-1] * (1 - np.eye(len(names), dtype=int))
    for true, said in zip(*np.unravel_index(best(wrong.ravel(), judging.MOST_CONFUSIONS), wrong.shape), strict=True):
        report.confusions += [Confusion(true=names[true], predicted=names[said], count=wrong[true, said])] * bool(
            wrong[true, said]
        )

    def shown(mask: Pixels) -> str:
        small = masks.sampled(mask, masks.within((mask.shape[1], mask.shape[0]), MISTAKE_SIDE))
        return base64.b64encode(overlays.to_png(small, colours)).decode()

    errors = np.array([1 - each.trace() / max(1, each.sum()) for each in each_confusions])
    for place in (place for place in best(errors, MOST_MISTAKES) if errors[place] > 0):
        each, shares = examples[place], np.bincount(found[place].ravel()) / found[place].size
        said = [Label(name=names[n], score=round(shares[n], 4)) for n in best(shares, 5) if shares[n]]
        pair = [shown(found[place]), shown(targets([each], classes, names)[0])]
        report.mistakes.append(Mistake(id=each.id, path=each.path or "", true=each.labels, predicted=said, masks=pair))
    report.colours = dict(zip(names, colours, strict=True))
    judging.add_cautions(report, trained, examples, len(names) - len(trained.labels))
    return report
