"""Images' records, and changes to them."""

from typing import Literal

from pydantic import (
    Field,
)

from sightword.schemas.base import Box, Colour, Name, Request, Schema, Word
from sightword.schemas.jobs import Failure


class Label(Schema):
    name: str
    score: float


class Tag(Label):
    source: str = Field(description="`person`, `metadata`, or a model's name.")


class Segment(Tag):
    """`score` is the mean probability of its pixels."""

    share: float = Field(description="Of the image's area.")
    colour: Colour
    boxes: list[Box] = Field(description="Of its regions, largest first, as X, Y, width and height.")


class Image(Schema):
    id: str = Field(description="The SHA-256 of the file.", examples=["9f2c" * 16])
    paths: list[str] = Field(description="Where its files are or, if all have vanished, where they were.")
    missing: list[str] = Field(description="Paths whose files have vanished.")
    refs: list[str] = []
    width: int
    height: int
    taken: str | None = Field(description="By the camera's clock.", examples=["2024-01-07T11:02:59"])
    camera: str | None
    pending: bool = Field(description="An active model has yet to give its result.")
    tags: list[Tag]
    rejected: list[str] = Field(description="Words that a person has removed.")
    classes: list[Tag] = []
    segments: list[Segment] = []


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


class Labelled(Request):
    image: Reference
    words: list[Word] = Field(max_length=1000)


class LabelRequest(Request):
    rows: list[Labelled] = Field(min_length=1, max_length=10_000)


class RowFailure(Schema):
    row: int = Field(description="From 0 in a request; in a table, as a spreadsheet numbers it.")
    reason: str
    unknown: bool = Field(False, description="It names no image of the collection.")


class Imported(Schema):
    rows: int = Field(description="That were taken.")
    tags: int
    failures: list[RowFailure]


class Sidecars(Schema):
    written: int = 0
    unchanged: int = 0
    failures: list[Failure] = []


class Deletion(Schema):
    id: str
    paths: list[str] = Field(description="The names that were removed.")
    refs: list[str]
    deleted: bool = Field(description="False if the image stays under another name.")


class Deletions(Schema):
    deletions: list[Deletion]
