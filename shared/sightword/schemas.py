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
MOST_REF_LENGTH = 500
MOST_NAME_BYTES = 2000  # PostgreSQL cannot index much more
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
    if not 0 < len(name.encode(errors="surrogateescape")) <= MOST_NAME_BYTES or "\0" in name:
        raise ValueError(f"it needs 1 to {MOST_NAME_BYTES} bytes, and no NUL character")
    return name


def _printable(ref: str) -> str:
    if not ref.isprintable():
        raise ValueError("it needs plain text, with no control characters")
    return ref


Word = Annotated[str, Field(max_length=200), AfterValidator(_tidy_words)]
Name = Annotated[str, AfterValidator(_no_nul)]
Ref = Annotated[str, Field(max_length=MOST_REF_LENGTH), AfterValidator(_printable)]
CollectionName = Annotated[str, Field(pattern=COLLECTION_NAME)]
Host = Annotated[str, Field(pattern=r"^[\w.-]{1,100}$")]
Count = Annotated[int, Field(ge=0, lt=2**63)]
Scope = Literal["read", "write", "admin"]
Presence = Literal["present", "missing", "removed"]
Box = tuple[NonNegativeInt, NonNegativeInt, PositiveInt, PositiveInt]


class Schema(BaseModel):
    def to_json(self) -> str:
        """One line. A file name's bytes that are not UTF-8 travel as `\\udcXX`, which pydantic would refuse."""
        text = json.dumps(self.model_dump(by_alias=True), ensure_ascii=False, default=datetime.isoformat)
        return text.encode(errors="backslashreplace").decode()


class Request(Schema):
    model_config = ConfigDict(extra="forbid")


class IngestRequest(Request):
    sources: list[Name] = Field(
        min_length=1,
        description="Prefixes, objects, and `.csv` manifests of `key,ref`.",
        examples=[["s3://catalogue/photos/2026"]],
    )
    prune: bool = Field(False, description="Remove images whose files have vanished.")
    copy_originals: bool = Field(False, alias="copy", description="Keep a copy of each new file in the library.")
    host: Host | None = Field(
        None,
        description="The client's name, if some sources are its own folders. The job then waits for its uploads.",
    )


class Failure(Schema):
    path: str
    ref: str | None = Field(None, exclude_if=lambda ref: ref is None)
    reason: str


class StageCounts(Schema):
    waiting: int
    done: int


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
    stages: dict[str, StageCounts]
    waiting_for: list[str] = Field(description="Roles that it needs and that have no worker.")
    notice: str | None = Field(description="What holds it up, in words.")
    listed: bool = Field(description="Whether `total` is final.")
    rate: float | None = Field(description="Files read a second.")
    seconds_left: float | None
    created_at: datetime
    finished_at: datetime | None


class JobPage(Schema):
    jobs: list[Job]
    cursor: str | None


class FileOutcome(Schema):
    path: str
    ref: str | None
    id: str | None = Field(description="Of its image.")
    outcome: Literal["pending", "done", "duplicate", "skipped", "failed"]
    reason: str | None


class FilePage(Schema):
    files: list[FileOutcome]
    cursor: str | None


class ClientFile(Request):
    """A file as its client found it."""

    path: Name
    size: Count
    modified_ns: Count
    changed_ns: Count
    inode: Count
    volume_depth: int | None = Field(ge=0, le=10_000)
    named: bool = False
    id: str | None = Field(None, pattern=IMAGE_ID)


class ClientFailure(Request):
    path: Name
    reason: Ref


class Unread(Request):
    total: int = Field(0, ge=0, le=10**12)
    duplicate: int = Field(0, ge=0, le=10**12)
    skipped: int = Field(0, ge=0, le=10**12)
    excluded: int = Field(0, ge=0, le=10**12)


class Report(Request):
    """What a client has to say of the folders that it is uploading. Sending one twice does no harm."""

    offers: list[ClientFile] = Field([], max_length=1000, description="With their ids, in case the bytes are known.")
    failures: list[ClientFailure] = []
    states: dict[Name, Presence] = Field({}, description="Of known paths whose files have vanished or come back.")
    unread: Unread | None = Field(None, description="All files so far that were unchanged or not images.")
    last: bool = False


class KnownName(Schema):
    path: str
    size: int | None
    modified_ns: int | None
    changed_ns: int | None
    volume_depth: int | None
    image: int | None = Field(description="Not null if the file is an image.")
    state: str


class Wanted(Schema):
    paths: list[str] = Field([], description="Of the offered files whose bytes are needed.")
    twins: list[KnownName] = Field([], description="The host's older files with the same bytes; they may have moved.")


class NamesRequest(Request):
    host: Host | None = None
    path: Name


class Label(Schema):
    name: str
    score: float


class Tag(Label):
    source: str = Field(description="`person`, or a model's name.")


class Image(Schema):
    id: str = Field(description="The SHA-256 of the file.", examples=["9f2c" * 16])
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


class Change(Image):
    deleted: Literal[False] = False


class Removal(Schema):
    id: str
    deleted: Literal[True] = True


class Changes(Schema):
    changes: list[Change | Removal]
    cursor: str = Field(description="Store it, and ask with it next time.")
    more: bool = Field(description="Whether to ask again at once.")


class ImagePage(Schema):
    images: list[Image]
    cursor: str | None


class Spellings(Request):
    """What one image may be called. The ref is tried first, then each path, then the id."""

    ref: Name | None = None
    paths: list[Name] = Field([], max_length=5)
    id: Name | None = None


Reference = Name | Spellings  # a string is tried as all three


class Selection(Request):
    images: list[Reference] = Field(min_length=1, description="Refs, paths or ids.", examples=[["listing-17"]])


class Images(Schema):
    images: list[Image]


class TagRequest(Selection):
    add: list[Word] = Field([], max_length=100, examples=[["summer collection"]])
    remove: list[Word] = Field([], max_length=100)


class Deletion(Schema):
    id: str
    paths: list[str] = Field(description="The names that were removed.")
    refs: list[str]
    deleted: bool = Field(description="False if the image stays under another name.")


class Deletions(Schema):
    deletions: list[Deletion]


class Move(Request):
    old: Name
    new: Name
    file: ClientFile | None = Field(description="As it is at the new path, if it is there.")


class RelocateRequest(Request):
    host: Host | None = None
    moves: list[Move]


class Relocation(Schema):
    relocated: int
    missing: int = Field(description="Those of `relocated` with no file at the new path.")


class Query(Request):
    text: Annotated[str, Field(max_length=2000), AfterValidator(_tidy_words)] | None = Field(
        None, examples=["a red bicycle by a wall"]
    )
    box: Box | None = Field(None, description="X, Y, width and height in the upright query image.")
    tags: list[Word] = Field([], max_length=50, description="All must match.")
    limit: int = Field(20, ge=1, le=1_000_000)
    cutoff: bool = Field(True, description="Leave out what is irrelevant to `text`.")


class SearchRequest(Query):
    image_id: Reference | None = Field(None, description="An id, a ref or a path.")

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


class Collection(Schema):
    name: str
    profile: str
    images: int


class Collections(Schema):
    collections: list[Collection]


class KeyRequest(Request):
    name: Ref = Field("", description="What the key is for.", examples=["shop backend"])
    scope: Scope = "read"
    collections: list[CollectionName] | None = Field(None, min_length=1, description="By default, all.")


class Key(Schema):
    id: str
    name: str
    scope: Scope
    collections: list[str] | None
    created_at: datetime
    revoked: bool


class NewKey(Key):
    key: str = Field(description="The secret. It is not stored, and is shown only now.")


class Keys(Schema):
    keys: list[Key]


class Problem(Schema):
    type: str = "about:blank"
    title: str = Field(examples=["Not Found"])
    status: int = Field(examples=[404])
    detail: str = Field(examples=["There is no job 3f6a. `sightword jobs list` shows them."])
