"""Teaching a word."""

from pydantic import Field

from sightword.schemas.base import Request, Schema, Word
from sightword.schemas.search import Hit


class Lesson(Request):
    word: Word = Field(examples=["harbour"])
    description: Word | None = Field(None, description="What it looks like, where the word itself does not say.")


class SuggestionRequest(Lesson):
    limit: int = Field(20, ge=1, le=200)
    questions: int | None = Field(None, ge=1, le=200, description="The number of candidates. By default, `limit`.")


class Suggestions(Schema):
    accepted: int = Field(description="Images that people have given the word.")
    rejected: int
    candidates: list[Hit] = Field(description="Those most worth a yes or a no.")
    best: list[Hit] = Field(description="The likeliest that nobody has judged.")


class WordRequest(Lesson):
    threshold: float = Field(0.5, gt=0, lt=1, description="The probability above which an image gets the word.")


class WordCheck(Schema):
    """Of the images that a taught word's version would tag, and that nobody had judged when it was made."""

    images: int = Field(description="Those that are still unjudged.")
    is_exact: bool = Field(description="Else `images` is scaled up from a part of the collection.")
    expected: float | None = Field(description="The model's own guess at its precision, if it has had enough noes.")
    sample: list[Hit] = Field(description="The next to judge, at random. They count once all have an answer.")
    checked: int
    right: int
    precision: float | None = Field(description="The share of `checked` that is right.")
    interval: tuple[float, float] | None = Field(description="Wilson's, at 95%.")
