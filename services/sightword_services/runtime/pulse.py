"""How a probe tells that a worker is alive: each of its processes keeps a file, dated to when it will next be heard.

This module imports quickly, as a probe runs every few seconds.
"""

import os
import time
from contextlib import suppress
from pathlib import Path

from sightword.errors import Unavailable

SILENT_LEASES = 8  # how many leases' time a process may stay silent, or hold a batch without computing
_SUFFIX = ".pulse"


class Pulse:
    """With no folder, it does nothing."""

    def __init__(self, folder: Path | None, part: str, seconds: float) -> None:
        self._path = folder and folder / f"{os.getpid()}-{part}{_SUFFIX}"
        self._seconds = seconds

    def beat(self) -> None:
        if self._path:
            with suppress(OSError):  # the probe then reports it
                scratch = self._path.with_suffix(".new")
                scratch.touch()
                os.utime(scratch, (due := time.time() + self._seconds, due))
                scratch.replace(self._path)

    def stop(self) -> None:
        if self._path:
            self._path.unlink(missing_ok=True)


def prepare(folder: Path) -> None:
    """A restarted container finds its predecessor's files, and has the same process ids."""
    folder.mkdir(parents=True, exist_ok=True)
    for path in folder.glob(f"*{_SUFFIX}"):
        path.unlink()


def check(folder: Path) -> None:
    """Raises unless the worker has started, and none of its processes is overdue."""
    parts = []
    for path in folder.glob(f"*{_SUFFIX}"):
        process, _, part = path.stem.partition("-")
        with suppress(ProcessLookupError, FileNotFoundError):  # a child that has died is replaced
            os.kill(int(process), 0)
            if path.stat().st_mtime < time.time():
                raise Unavailable(f"The worker is stuck: process {process} has fallen silent in its {part}.")
            parts.append(part)
    if "loop" not in parts:
        raise Unavailable(f"No worker is ready with --pulse {folder}.")
