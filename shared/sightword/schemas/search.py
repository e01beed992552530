"""Queries and hits."""

from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    model_validator,
)

from sightword import words
from sightword.schemas.base import Box, Request, Schema, Word
from sightword.schemas.images import Reference


class Filters(Request):
    tags: list[Word] = Field([], max_length=50, description="All must match. A parent matches its children.")


class Query(Filters):
    text: Annotated[str, Field(max_length=2000), AfterValidator(words.visible)] | None = Field(
        None, examples=["a red bicycle by a wall"]
    )
    box: Box | None = Field(None, description="X, Y, width and height in the upright query image.")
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


class ExportRequest(Filters):
    format: Literal["jsonl", "csv", "coco"] = "jsonl"
    sources: list[Word] = Field([], max_length=50, description="Only the tags from these. By default, all.")


class Hit(Schema):
    id: str
    path: str
    paths: list[str]
    refs: list[str] = []
    missing: bool = Field(description="No file of this image is where it was.")
    score: float


class Hits(Schema):
    hits: list[Hit]
