"""`ingest` and `jobs`."""

import itertools
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from sightword.errors import NotFound
from sightword_services.cli import progress
from sightword_services.cli.connection import CollectionOption, JsonOption, connect
from sightword_services.cli.output import complain, emit, plain

if TYPE_CHECKING:
    from sightword import Client
    from sightword.schemas import Job

jobs = typer.Typer(help="List, show, cancel and retry jobs.", no_args_is_help=True)
JobArgument = Annotated[str | None, typer.Argument(metavar="[JOB]", help="By default, the newest that it applies to.")]


def ingest(
    sources: Annotated[
        list[str],
        typer.Argument(
            metavar="SOURCE...",
            help="Files, folders, zip or tar archives, s3://bucket/prefix, or s3://bucket/manifest.csv.",
        ),
    ],
    prune: Annotated[bool, typer.Option("--prune", help="Remove images whose files have vanished.")] = False,
    copy: Annotated[bool, typer.Option("--copy", help="Keep a copy of each new file in the library.")] = False,
    collection: CollectionOption = "default",
    as_json: JsonOption = False,
) -> None:
    """Add images, tag them and make them searchable.

    Run it again to take in what has changed, or to go on after an interruption. Originals are only read.
    """
    with connect(collection, starts_job=True) as client:
        job = progress.follow(client, partial(client.ingest, *sources, prune=prune, copy=copy))
    if job.state == "done" and job.missing and not as_json:
        advice = (
            "Nothing under an empty, unreadable or unmounted folder is pruned. `sightword delete` can remove it."
            if prune
            else "To remove missing files from the collection, add --prune."
        )
        complain(advice)
    conclude(job, as_json)


def conclude(job: "Job", as_json: bool) -> None:
    emit([job], as_json, progress.summary)
    if job.state != "done":
        complain(
            f"Error: {job.error}"
            + (" `sightword jobs retry` goes on with it." if job.state == "failed" and job.listed else "")
        )
        raise typer.Exit(1)
    if job.failed:
        raise typer.Exit(3)


def _line(job: "Job") -> str:
    started = f"{job.created_at.astimezone():%Y-%m-%d %H:%M}"
    return f"{job.id}  {started}  {job.state:9}  {progress.counts(job)}  {plain(' '.join(job.sources))[:200]}"


def _newest(client: "Client", description: str, *states: str) -> str:
    for job in client.jobs():
        if (
            not states
            or job.state in states
            or ("failed" in states and job.state == "done" and job.failed and job.task != "train")
        ):
            return job.id
    raise NotFound(f"The collection has no {description}.")


@jobs.command("list")
def list_jobs(
    limit: Annotated[int, typer.Option(min=1, metavar="N")] = 50,
    collection: CollectionOption = "default",
    as_json: JsonOption = False,
) -> None:
    """List the collection's jobs, newest first."""
    with connect(collection) as client:
        emit(itertools.islice(client.jobs(), limit), as_json, _line)


@jobs.command()
def show(job_id: JobArgument = None, collection: CollectionOption = "default", as_json: JsonOption = False) -> None:
    """Show a job, with the files that failed and why."""
    with connect(collection) as client:
        job = client.job(job_id or _newest(client, "job"))
    lines = (_line(job), progress.summary(job, all_failures=True), plain(job.error or ""))
    emit([job], as_json, lambda _: "\n".join(filter(None, lines)))


@jobs.command()
def files(job_id: JobArgument = None, collection: CollectionOption = "default", as_json: JsonOption = False) -> None:
    """List what became of each file that a job looked at."""
    with connect(collection) as client:
        found = client.job_files(job_id or _newest(client, "job"))
        emit(found, as_json, lambda f: plain(f"{f.outcome:9}  {f.id or '':12.12}  {f.ref or f.path}  {f.reason or ''}"))


@jobs.command()
def cancel(job_id: JobArgument = None, collection: CollectionOption = "default", as_json: JsonOption = False) -> None:
    """Stop a job. What it has done stays."""
    with connect(collection) as client:
        emit([client.cancel(job_id or _newest(client, "running job", "queued", "running"))], as_json, _line)


@jobs.command()
def retry(job_id: JobArgument = None, collection: CollectionOption = "default", as_json: JsonOption = False) -> None:
    """Take up whatever failed or was left unfinished."""
    with connect(collection, starts_job=True) as client:
        job_id = job_id or _newest(client, "job with anything to retry", "failed", "cancelled")
        job = progress.follow(client, partial(client.retry, job_id))
    conclude(job, as_json)
