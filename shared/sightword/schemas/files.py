"""What the command line and a gateway tell each other about the files of the client's machine."""

from pydantic import (
    Field,
)

from sightword.schemas.base import IMAGE_ID, Count, Host, Name, Presence, Ref, Request, Schema, Word

MOST_KEYWORDS = 1000


class Metadata(Request):
    """What a file, or its sidecars, say of the picture."""

    keywords: list[Word] = Field([], max_length=MOST_KEYWORDS)
    predicted: list[Word] = Field([], max_length=MOST_KEYWORDS, description="Marked as a model's by an export.")
    taken: str | None = Field(None, pattern=r"^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}$")
    camera: Ref | None = None

    def compact(self) -> str | None:
        """As the catalog keeps it."""
        return self.model_dump_json(exclude_defaults=True) if self != Metadata() else None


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
    sidecar_stamp: str | None = Field(None, pattern=r"^[0-9a-f:,]{1,100}$")
    sidecar: Metadata | None = None
    warning: Ref | None = Field(None, description="Why its sidecar could not be read.")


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
    sidecar_stamp: str | None
    image: int | None = Field(description="Not null if the file is an image.")
    state: str


class Wanted(Schema):
    paths: list[str] = Field([], description="Of the offered files whose bytes are needed.")
    twins: list[KnownName] = Field([], description="The host's older files with the same bytes; they may have moved.")


class NamesRequest(Request):
    host: Host | None = None
    path: Name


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
