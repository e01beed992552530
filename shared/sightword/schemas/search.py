"""Queries and hits."""

from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    model_validator,
)

from sightword import words
from sightword.schemas.base import Box, Name, Request, Schema, Word
from sightword.schemas.images import Reference

Moment = Annotated[str, Field(pattern=r"^[0-9]{4}(-[01][0-9](-[0-3][0-9](T[0-9]{2}(:[0-9]{2}){1,2})?)?)?$")]
Portion = Annotated[str, Field(pattern=r"^[^\x00-\x1f]{1,200}:(100|[0-9]{1,2}(\.[0-9]+)?)%$", examples=["sky:30%"])]


class Filters(Request):
    """All that are given must hold."""

    tags: list[Word] = Field([], max_length=50, description="All must match. A parent matches its children.")
    any_tags: list[Word] = Field([], max_length=50, description="At least one must match.")
    not_tags: list[Word] = Field([], max_length=50, description="None may match.")
    classes: list[Word] = Field([], max_length=50, description="An active classifier must give one of them.")
    segments: list[Portion] = Field([], max_length=50, description="Each class, with its least share of the image.")
    folder: Name | None = Field(None, description="The start of a path, in whole folders.")
    taken_from: Moment | None = Field(None, examples=["2019"])
    taken_to: Moment | None = Field(None, examples=["2021-06"], description="All of that year, month or day counts.")

    def least_shares(self) -> dict[str, float]:
        parts = (each.rpartition(":") for each in self.segments)
        return {name.strip(): float(percent[:-1]) / 100 for name, _, percent in parts}

    @property
    def has_filter(self) -> bool:
        return any(getattr(self, name) for name in Filters.model_fields)


class PageRequest(Filters):
    cursor: str | None = Field(None, pattern=r"^[0-9]{0,18}$")
    limit: int = Field(100, ge=1, le=1000)


class FacetRequest(Filters):
    limit: int = Field(50, ge=1, le=1000)


class Facet(Schema):
    name: str
    images: int


class Facets(Schema):
    images: int = Field(description="That pass the filters.")
    tags: list[Facet]


class Query(Filters):
    text: Annotated[str, Field(max_length=2000), AfterValidator(words.visible)] | None = Field(
        None, examples=["a red bicycle by a wall"]
    )
    box: Box | None = Field(None, description="X, Y, width and height in the upright query image.")
    limit: int = Field(20, ge=1, le=1_000_000)
    cutoff: bool = Field(True, description="Leave out what is irrelevant to `text`.")
    copies: bool = Field(False, description="Find where this very picture appears, even cropped or turned.")

    @model_validator(mode="after")
    def _copies_alone(self) -> Self:
        if self.copies and self.text:
            raise ValueError("copies are found by a picture alone, without words")
        return self


class SearchRequest(Query):
    image_id: Reference | None = Field(None, description="An id, a ref or a path.")

    @model_validator(mode="after")
    def _asks_something(self) -> Self:
        if not (self.text or self.image_id or self.has_filter):
            raise ValueError("give words, an image or a filter to search for")
        if (self.box or self.copies) and not self.image_id:
            raise ValueError("a box needs an image to crop" if self.box else "give the image whose copies are wanted")
        return self


class ExportRequest(Filters):
    format: Literal["jsonl", "csv", "coco"] = "jsonl"
    sources: list[Word] = Field([], max_length=50, description="Only the tags from these. By default, all.")


class Hit(Schema):
    id: str
    path: str
    paths: list[str]
    refs: list[str] = []
    missing: bool = Field(description="No file of this image is where it was.")
    width: int
    height: int
    score: float
    box: Box | None = Field(None, exclude_if=lambda box: not box, description="With `copies`, where the query lies.")
    corners: list[tuple[int, int]] = Field(
        [], exclude_if=lambda corners: not corners, description="The query's own, clockwise from its top left."
    )


class Hits(Schema):
    hits: list[Hit]


class Duplicate(Hit):
    bytes: int | None


class DuplicateGroup(Schema):
    keep: str = Field(description="The id of the one that is suggested. It comes first.")
    images: list[Duplicate]


class Duplicates(Schema):
    groups: list[DuplicateGroup]
    cursor: str | None
    pending: int = Field(description="Images that have yet to be compared.")
