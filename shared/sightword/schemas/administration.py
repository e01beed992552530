"""Collections, keys and the installation."""

from datetime import datetime

from pydantic import (
    Field,
)

from sightword.schemas.base import CollectionName, Name, Ref, Request, Schema, Scope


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


class Copied(Schema):
    collections: int
    images: int
    unreadable: int = Field(0, description="Images that came without their originals.")


class KeyRequest(Request):
    name: Ref = Field("", description="What the key is for.", examples=["shop backend"])
    scope: Scope = "read"
    collections: list[CollectionName] | None = Field(None, min_length=1, description="By default, all.")


class Access(Schema):
    scope: Scope
    collections: list[str] | None = Field(description="Null for all.")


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
