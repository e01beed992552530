"""Teaching a word."""

from pydantic import Field

from sightword.schemas.base import Request, Schema, Word
from sightword.schemas.search import Hit


class SuggestionRequest(Request):
    word: Word
    limit: int = Field(20, ge=1, le=200)


class Suggestions(Schema):
    accepted: int = Field(description="Images that people have given the word.")
    rejected: int
    candidates: list[Hit] = Field(description="Those most worth a yes or a no.")
    best: list[Hit] = Field(description="The likeliest that nobody has judged.")
