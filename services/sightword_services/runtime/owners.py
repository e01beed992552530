"""Knowing whether the command that started a job is still there.

Each holds a file lock, which the system releases however the process ends. A job whose owner is gone is
cancelled and not carried on: the person may have stopped it because it was the wrong folder.
"""

import secrets
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from sightword.catalog import jobs, ledger
from sightword.library import Library

INTERRUPTED = "Interrupted. Run the same command again, or `sightword jobs retry`, to go on."


def _lock(library: Library, name: str) -> FileLock:
    return FileLock(library.settings.home / "locks" / f"{name}.lock", thread_local=False, blocking=False)


class Owner:
    def __init__(self, library: Library) -> None:
        self.name = secrets.token_hex(8)
        self._lock = _lock(library, self.name)
        self._lock.acquire()

    def leave(self) -> None:
        _discard(self._lock)


def _discard(lock: FileLock) -> None:
    lock.release()
    with suppress(OSError):
        Path(lock.lock_file).unlink()


def cancel_orphans(library: Library) -> None:
    with library.catalog.read() as db:
        unfinished = jobs.unfinished(db, owned=True)
    for job in unfinished:
        lock = _lock(library, job.owner)
        try:
            lock.acquire()
        except Timeout:
            continue
        _discard(lock)
        with library.catalog.write() as db:
            now = jobs.get(db, job.key, lock=True)
            if now.owner == job.owner and now.finished_at is None:
                ledger.stop(db, job.key, "cancelled", INTERRUPTED)
