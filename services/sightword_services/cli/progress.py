"""Showing a job while it runs, and what it came to."""

import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from datetime import timedelta
from typing import TYPE_CHECKING, TypeVar

from sightword_services.cli.output import complain, counted, plain

if TYPE_CHECKING:
    from sightword import Client
    from sightword.schemas import Job

LOG_SECONDS = 5  # between lines, where there is no terminal to draw a bar on
SHOWN_FAILURES = 20

T = TypeVar("T")


def follow(client: "Client", run: Callable[..., T]) -> T:
    """Call `run`, which takes `on_progress` and waits for a job. Ctrl-C cancels that, keeping what is done."""
    seen: list[Job] = []
    with ExitStack() as stack:
        draw = _bar(stack) if sys.stderr.isatty() else _lines()

        def on_progress(job: "Job") -> None:
            seen[:] = [job]
            draw(job)

        try:
            return run(on_progress=on_progress)
        except KeyboardInterrupt:
            stack.close()
            for job in map(client.cancel, [job.id for job in seen]):
                complain(
                    f"\nStopped after {_settled(job):,} of {job.total:,} files. Run the same command to go on."
                    if job.total
                    else "\nStopped."
                )
            raise


def _bar(stack: ExitStack) -> Callable[["Job"], None]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn

    columns = (BarColumn(), TextColumn("{task.description}", markup=False))
    bar = Progress(*columns, console=Console(stderr=True), transient=True, auto_refresh=False)
    task = bar.add_task("", total=None)

    def draw(job: "Job") -> None:
        if not bar.live.is_started:  # not sooner: a download may be drawing its own
            stack.enter_context(bar)
        total = job.total if job.listed and job.rate else None
        done, total = (int(100 * (job.progress or 0)), 100) if job.step else (_settled(job), total)
        bar.update(task, description=status(job), completed=done, total=total, refresh=True)

    return draw


def _lines() -> Callable[["Job"], None]:
    shown_at = time.monotonic()

    def draw(job: "Job") -> None:
        nonlocal shown_at
        if time.monotonic() - shown_at > LOG_SECONDS:
            shown_at = time.monotonic()
            complain(status(job))

    return draw


def _settled(job: "Job") -> int:
    return job.done + job.duplicate + job.skipped + job.failed


def status(job: "Job") -> str:
    parts = [f"{_settled(job):,} of {job.total:,}{'' if job.listed else '+'} files"]
    if job.step and not job.notice:
        return f"{job.step}, {job.progress or 0:.0%}"
    if job.notice:
        return f"{parts[0]}. {plain(job.notice)}"
    if job.rate:
        parts.append(f"{job.rate:.1f} a second")
    elif job.listed and job.state == "running" and job.task in ("ingest", "dataset"):
        parts.append("loading the encoder, which is tuned to this CPU the first time")
    if job.seconds_left is not None:
        parts.append(f"{timedelta(seconds=round(job.seconds_left))} left")
    return ", ".join(parts)


def counts(job: "Job") -> str:
    if job.task == "activate":
        done = f"{counted(job.done, 'image')} labelled" + f", {job.failed:,} failed" * bool(job.failed)
        return f"{job.model} is active: {done}" if job.state == "done" else f"activating {job.model}: {done}"
    if job.task in ("train", "evaluate", "match"):
        return f"{job.task} {job.model or ''}".strip()
    outcomes = {
        "added": job.done,
        "already known": job.duplicate,
        "not images": job.skipped,
        "failed": job.failed,
    }
    listed = ", ".join(f"{count:,} {name}" for name, count in outcomes.items() if count or name == "added")
    return f"{counted(job.total, 'file')}: {listed}"


def summary(job: "Job", *, all_failures: bool = False) -> str:
    lines = [status(job) if job.finished_at is None else counts(job)]
    if job.finished_at and job.done and job.rate and job.task == "ingest":
        lines[0] += f", at {job.rate:.1f} a second"
    notes = {
        "moved": job.moved,
        "overwritten with a different picture, which starts without people's tags": job.replaced,
        "left out, having been deleted; to bring one back, ingest the file by name": job.excluded,
        "missing, and kept; if moved, see `sightword relocate`": job.missing,
        "pruned": job.pruned,
        "with a sidecar that could not be read": job.warned,
    }
    lines += [f"{counted(count, 'file')} {note}" for note, count in notes.items() if count]
    shown = job.failures if all_failures else job.failures[:SHOWN_FAILURES]
    lines += [f"failed: {plain(failure.path)}: {plain(failure.reason)}" for failure in shown]
    lines += [
        f"warning: {plain(each.path)}: {plain(each.reason)}"
        for each in job.warnings[: len(job.warnings) if all_failures else SHOWN_FAILURES]
    ]
    if job.failed > len(shown):
        lines.append(
            f"and {job.failed - len(shown):,} more" + ("" if all_failures else f": `sightword jobs show {job.id}`")
        )
    return "\n".join(lines)
