"""What every schema is built from."""

import json
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveInt,
)

from sightword import words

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


def as_reason(text: str) -> str:
    """Any message, in the form of a `Ref`."""
    return "".join(each if each.isprintable() else "?" for each in text[:MOST_REF_LENGTH])


def _no_nul(name: str) -> str:
    if not 0 < len(name.encode(errors="surrogateescape")) <= MOST_NAME_BYTES or "\0" in name:
        raise ValueError(f"it needs 1 to {MOST_NAME_BYTES} bytes, and no NUL character")
    return name


def _printable(ref: str) -> str:
    if not ref.isprintable():
        raise ValueError("it needs plain text, with no control characters")
    return ref


Word = Annotated[str, AfterValidator(words.tidy)]
Name = Annotated[str, AfterValidator(_no_nul)]
Ref = Annotated[str, Field(max_length=MOST_REF_LENGTH), AfterValidator(_printable)]
CollectionName = Annotated[str, Field(pattern=COLLECTION_NAME)]
Host = Annotated[str, Field(pattern=r"^[\w.-]{1,100}$")]
Count = Annotated[int, Field(ge=0, lt=2**63)]
Scope = Literal["read", "write", "admin"]
Presence = Literal["present", "missing", "removed"]
Level = Annotated[int, Field(ge=0, le=255)]
Colour = tuple[Level, Level, Level]
Box = tuple[NonNegativeInt, NonNegativeInt, PositiveInt, PositiveInt]


class Schema(BaseModel):
    def to_json(self) -> str:
        """One line. A file name's bytes that are not UTF-8 travel as `\\udcXX`, which pydantic would refuse."""
        text = json.dumps(self.model_dump(by_alias=True), ensure_ascii=False, default=datetime.isoformat)
        return text.encode(errors="backslashreplace").decode()


class Request(Schema):
    model_config = ConfigDict(extra="forbid")


class Problem(Schema):
    type: str = "about:blank"
    title: str = Field(examples=["Not Found"])
    status: int = Field(examples=[404])
    detail: str = Field(examples=["There is no job 3f6a. `sightword jobs list` shows them."])
