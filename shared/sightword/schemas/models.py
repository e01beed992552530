"""Models: training, evaluating and applying them."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import Field

from sightword.schemas.base import Colour, Host, Name, Request, Schema, Word
from sightword.schemas.files import ClientFailure
from sightword.schemas.images import Label, Segment

Kind = Literal["tagger", "classifier", "segmenter", "vocabulary"]
MODEL_NAME = r"\w[\w.-]{0,63}"
MOST_LABELS, MOST_CLASSES, MASK_SIDE = 20_000, 255, 1024
MOST_FOR_A_VOCABULARY = 3000  # images. Those with the lowest ids are a fair sample, as an id is a hash
FullId = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]


class Example(Request):
    id: FullId = Field(description="Of an image in the collection, or in its dataset.")
    labels: list[Word] = Field([], max_length=1000, description="Its tags, or its one class.")
    path: Name | None = Field(None, description="What reports call it.")
    mask: str | None = Field(
        None,
        description="In base64, a PNG of places in `classes`, or 255 where it is unlabelled. "
        f"It has the image's shape, and up to {MASK_SIDE} pixels a side.",
    )


class MaskClass(Request):
    name: Word
    colour: Colour | None = None


class MaskClasses(Schema):
    source: str
    classes: list[MaskClass] = Field(description="In the order of their numbers in a mask.")


class Examples(Request):
    examples: list[Example] | None = Field(None, description="By default, the collection's images and people's tags.")
    failures: list[ClientFailure] = Field([], description="Examples that could not be sent, for the job to list.")
    classes: list[MaskClass] = Field([], max_length=MOST_CLASSES, description="Those of the masks.")
    notes: list[Name] = Field([], max_length=20, description="For the report.")


class ListedWord(Request):
    word: Word
    synonyms: list[Word] = Field([], max_length=100)
    is_parent: bool = Field(False, description="It is then learnt only if it has examples of its own.")


class TrainRequest(Examples):
    name: str = Field(pattern=f"^{MODEL_NAME}$", examples=["house"])
    kind: Kind
    method: str | None = Field(None, max_length=50, description="By default, the kind's first.")
    validation: list[Example] | None = Field(None, min_length=1, description="By default, a seeded share.")
    words: list[ListedWord] | None = Field(None, min_length=1, max_length=MOST_LABELS, description="A house list.")
    kinds: dict[Word, Annotated[int, Field(ge=0, le=4)]] = Field({}, description="For `wdvrm`: 0 to 4 for each word.")
    seed: int = Field(0, ge=0, lt=2**32)
    settings: dict[str, float | str] = Field({}, description="Those given are not tuned.")


class DatasetQuery(Request):
    ids: list[FullId] = Field(max_length=100_000)
    kind: Kind | None = None
    method: str | None = Field(None, max_length=50)
    model: Name | None = Field(None, description="Instead of `kind` and `method`.")


class Lacking(Schema):
    ids: list[str]


class DatasetRequest(Request):
    host: Host | None = Field(None, description="The job then waits for this client's uploads.")
    paths: list[Name] = Field([], description="Files of this machine, for a caller in the same process.")


class Training(Schema):
    """How a version was made."""

    settings: dict[str, Any] = {}
    seed: int = 0
    data_hash: str | None = Field(None, description="SHA-256 of the images' ids, their labels and the split.")
    examples: int = 0
    labels: int = 0
    scores: dict[str, float] = Field({}, description="The held-out report's headline figures.")
    created_at: datetime | None = None
    word: str | None = Field(None, description="If it is a taught word.")
    description: str | None = Field(None, description="That the word was taught with.")
    checked: int | None = Field(None, description="The random images on which the word's precision was measured.")


class Model(Training):
    name: str
    version: int
    kind: str
    method: str
    active: bool
    pending: bool = Field(False, description="It is being activated.")


class Models(Schema):
    models: list[Model]


class Backlog(Schema):
    images: int = Field(description="That the version has no result for.")
    originals: int = Field(description="Those of them that have to be read again.")


class Prediction(Schema):
    path: str
    labels: list[Label]
    unsure: bool = Field(False, description="A classifier finds it unlike every class.")
    mask: str | None = Field(None, description="A segmenter's palette PNG in base64 or, once it is written, its path.")
    segments: list[Segment] = []
    error: str | None = None


class Predictions(Schema):
    predictions: list[Prediction]


class TagScores(Schema):
    precision: float = Field(description="The mean over the words that occur.")
    recall: float
    f1: float = Field(description="Of the two means.")
    n_plus: int = Field(description="Words with a recall above 0.")
    overall_precision: float = Field(description="Over all tags.")
    overall_recall: float


class LabelScores(Schema):
    name: str
    examples: int
    precision: float
    recall: float
    f1: float
    precision_at_five: float | None = None
    recall_at_five: float | None = None
    threshold: float | None = None
    validated: bool | None = Field(None, description="Whether it had enough examples for a threshold of its own.")
    iou: float | None = None


class Confusion(Schema):
    true: str
    predicted: str
    count: int


class Mistake(Schema):
    id: str
    path: str
    true: list[str]
    predicted: list[Label]
    masks: list[str] = Field([], description="The predicted and the true one, as small PNGs in base64.")


class Evaluation(Schema):
    model: str
    kind: str
    held_out: bool = Field(description="It is the report from training.")
    images: int
    in_training: int = Field(0, description="Those of `images` that the model has learnt from.")
    at_five: TagScores | None = None
    at_thresholds: TagScores | None = None
    accuracy: float | None = Field(None, description="Of images, or of labelled pixels.")
    class_accuracy: float | None = None
    mean_iou: float | None = None
    mean_average_precision: float | None = Field(None, description="A vocabulary's, with each image as a query.")
    colours: dict[str, Colour] = {}
    unsure: int | None = None
    labels: list[LabelScores] = []
    confusions: list[Confusion] = []
    mistakes: list[Mistake] = Field([], description="The worst.")
    outside: dict[str, int] = Field({}, description="Keywords that are not on the house list, with their counts.")
    notes: list[str] = []

    def tables(self) -> list[list[list[str]]]:
        """The figures as text: the summary first, and each with its header."""

        def cells(*values: object) -> list[str]:
            return [f"{each:.3f}" if isinstance(each, float) else "" if each is None else str(each) for each in values]

        summary = [["", "precision", "recall", "F1", "N+", "precision of all tags", "recall of all tags"]]
        for name, scores in (("at five words", self.at_five), ("at its thresholds", self.at_thresholds)):
            summary += [cells(name, *dict(scores).values())] if scores else []
        if self.mean_iou is not None:
            summary = [["", "pixel accuracy", "class accuracy", "mean IoU"]]
            summary.append(cells("all classes", self.accuracy, self.class_accuracy, self.mean_iou))
        elif self.accuracy is not None:
            summary = [["", "accuracy", "unsure"], cells("all classes", self.accuracy, self.unsure)]
        elif self.mean_average_precision is not None:
            summary = [["", "mean average precision"], cells("all queries", self.mean_average_precision)]
        found = [summary]
        if self.kind == "tagger":
            found.append([["word", "images", "precision", "recall", "F1", "P at five", "R at five", "threshold", ""]])
            for row in self.labels:
                found[-1].append(cells(*list(dict(row).values())[:8], "unvalidated" * (row.validated is False)))
        else:
            found.append([["class", "images", "precision", "recall", "F1" if self.mean_iou is None else "IoU"]])
            for row in self.labels:
                found[-1].append(cells(*list(dict(row).values())[:4], row.f1 if row.iou is None else row.iou))
        found.append([["confusions", "taken for", "count"], *(cells(*dict(each).values()) for each in self.confusions)])
        found.append([["keywords outside the list", "images"], *(cells(*each) for each in self.outside.items())])
        return [rows for rows in found if rows[1:]]
