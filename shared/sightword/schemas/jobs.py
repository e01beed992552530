"""Jobs, and what became of their files."""

from datetime import datetime
from typing import Literal

from pydantic import (
    Field,
)

from sightword.schemas.base import Host, JobState, Name, Request, Schema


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
    task: Literal["ingest", "dataset", "train", "evaluate", "activate", "match"]
    sources: list[str]
    model: str | None = Field(description="That it trains, evaluates or activates. Once trained, it has its version.")
    step: str | None = Field(description="What training or evaluation is doing.")
    progress: float | None = Field(description="Of training or evaluation, from 0 to 1.")
    originals: int | None = Field(description="That an activation has to read.")
    state: JobState
    error: str | None = Field(description="Why the job as a whole failed or was cancelled.")
    total: int = Field(description="Files found so far.")
    done: int
    duplicate: int = Field(description="Bytes already known, unchanged files too.")
    skipped: int = Field(description="Not images.")
    failed: int
    failures: list[Failure] = Field(description="The first 1,000. Empty in a list of jobs.")
    warned: int = Field(description="Images that were taken in without a sidecar that could not be read.")
    warnings: list[Failure] = Field(description="The first 1,000 of those.")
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
