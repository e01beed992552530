"""What the API takes and gives. The command line's `--json` prints these."""

import json
import unicodedata
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveInt,
    model_validator,
)

JobState = Literal["queued", "running", "done", "failed", "cancelled"]
FINAL_STATES = ("done", "failed", "cancelled")
COLLECTION_NAME = r"^\w[\w.-]{0,63}$"
IMAGE_ID = r"^[0-9a-f]{8,64}$"  # or its start


def explain(errors: Iterable[Mapping[str, Any]]) -> str:
    """Validation errors as a sentence each."""
    sentences = []
    for error in errors:
        field = ".".join(
            part for part in error["loc"] if isinstance(part, str) and part not in ("body", "query", "path")
        )
        message = error["msg"].removeprefix("Value error, ")
        sentences.append(f"{field}: {message}." if field else f"{message[0].upper()}{message[1:]}.")
    return " ".join(sentences)


def _tidy_words(word: str) -> str:
    word = " ".join(word.split())
    if not word or any(unicodedata.category(character) in ("Cc", "Cs") for character in word):
        raise ValueError("it needs visible text, and no control characters")
    return word


def _no_nul(name: str) -> str:
    if not name or "\0" in name:
        raise ValueError("it is empty, or holds a NUL character")
    return name


Word = Annotated[str, Field(max_length=200), AfterValidator(_tidy_words)]
Name = Annotated[str, AfterValidator(_no_nul)]
Box = tuple[NonNegativeInt, NonNegativeInt, PositiveInt, PositiveInt]


class Schema(BaseModel):
    def to_json(self) -> str:
        """One line. A file name's bytes that are not UTF-8 travel as `\\udcXX`, which pydantic would refuse."""
        text = json.dumps(self.model_dump(), ensure_ascii=False, default=datetime.isoformat)
        return text.encode(errors="backslashreplace").decode()


class Request(Schema):
    model_config = ConfigDict(extra="forbid")


class IngestRequest(Request):
    sources: list[Name] = Field(min_length=1, description="Absolute paths of files and folders.")
    prune: bool = False


class Failure(Schema):
    path: str
    reason: str


class Job(Schema):
    id: str
    collection: str
    sources: list[str]
    state: JobState
    error: str | None = Field(description="Why the job as a whole failed or was cancelled.")
    total: int = Field(description="Files found so far.")
    done: int
    duplicate: int = Field(description="Bytes already known, unchanged files too.")
    skipped: int = Field(description="Not images.")
    failed: int
    failures: list[Failure] = Field(description="The first 1,000. Empty in a list of jobs.")
    excluded: int = Field(description="Those of `duplicate` that stay out because a person deleted them.")
    replaced: int = Field(description="Known names that now hold a different picture.")
    moved: int
    missing: int = Field(description="Names under the sources whose files have vanished.")
    pruned: int
    listed: bool = Field(description="Whether `total` is final.")
    rate: float | None = Field(description="Files read a second.")
    seconds_left: float | None
    created_at: datetime
    finished_at: datetime | None


class JobPage(Schema):
    jobs: list[Job]
    cursor: str | None


class Label(Schema):
    name: str
    score: float


class Tag(Label):
    source: str = Field(description="`person`, or a model's name.")


class Image(Schema):
    id: str = Field(description="The SHA-256 of the file.")
    paths: list[str] = Field(description="Where its files are or, if all have vanished, where they were.")
    missing: list[str] = Field(description="Paths whose files have vanished.")
    refs: list[str] = []
    width: int
    height: int
    pending: bool = Field(description="An active model has yet to give its result.")
    tags: list[Tag]
    rejected: list[str] = Field(description="Words that a person has removed.")
    classes: list[Tag] = []
    segments: list[Tag] = []


class Selection(Request):
    images: list[Name] = Field(min_length=1, description="Ids, or absolute paths as ingested.")


class Images(Schema):
    images: list[Image]


class TagRequest(Selection):
    add: list[Word] = []
    remove: list[Word] = []


class Deletion(Schema):
    id: str
    paths: list[str] = Field(description="The names that were removed.")
    deleted: bool = Field(description="False if the image stays under another name.")


class Deletions(Schema):
    deletions: list[Deletion]


class RelocateRequest(Request):
    old: Name
    new: Name


class Relocation(Schema):
    relocated: int
    missing: int = Field(description="Those of `relocated` with no file at the new path.")


class Query(Request):
    text: Annotated[str, Field(max_length=2000), AfterValidator(_tidy_words)] | None = None
    box: Box | None = Field(None, description="X, Y, width and height in the upright query image.")
    tags: list[Word] = Field([], max_length=50, description="All must match.")
    limit: int = Field(20, ge=1, le=1_000_000)
    cutoff: bool = Field(True, description="Leave out what is irrelevant to `text`.")


class SearchRequest(Query):
    image_id: Name | None = Field(None, description="An id, or an absolute path as ingested.")

    @model_validator(mode="after")
    def _asks_something(self) -> Self:
        if not (self.text or self.image_id or self.tags):
            raise ValueError("give words, an image or a tag to search for")
        if self.box and not self.image_id:
            raise ValueError("a box needs an image to crop")
        return self


class Hit(Schema):
    id: str
    path: str
    paths: list[str]
    refs: list[str] = []
    missing: bool = Field(description="No file of this image is where it was.")
    score: float


class Hits(Schema):
    hits: list[Hit]


class Prediction(Schema):
    path: str
    labels: list[Label]
    error: str | None = None


class Predictions(Schema):
    predictions: list[Prediction]


class Model(Schema):
    name: str
    version: int
    kind: str
    method: str
    active: bool


class Models(Schema):
    models: list[Model]


class FetchRequest(Request):
    out: Name | None = Field(None, description="A folder to copy the weights to.")
    force: bool = False


class Weights(Schema):
    folder: str
    arithmetic: str


class Check(Schema):
    name: str
    ok: bool
    detail: str


class Checks(Schema):
    checks: list[Check]
