"""Each second, one gateway takes back dead workers' batches, sends what was lost, and sweeps objects."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from sightword.catalog import ledger
from sightword.errors import SightwordError
from sightword.library import Library

log = logging.getLogger(__name__)


class Reconciler:
    def __init__(self, library: Library, wake: Callable[[], object]) -> None:
        self._library = library
        self._wake = wake
        self._stopping = threading.Event()
        self._trusted_from = 0.0
        # Apart, so that a store that is slow to answer cannot hold up the leases.
        self._threads = [
            threading.Thread(target=self._repeat, args=[each], daemon=True) for each in (self._reconcile, self._sweep)
        ]
        for thread in self._threads:
            thread.start()

    def close(self) -> None:
        self._stopping.set()
        for thread in self._threads:
            thread.join()

    def _repeat(self, duty: Callable[[], None]) -> None:
        while not self._stopping.wait(min(1, self._library.settings.lease_seconds / 5)):
            try:
                duty()
            except Exception as error:
                log.warning("%s", error, exc_info=not isinstance(error, SightwordError))

    def _reconcile(self) -> None:
        # While the catalog was away nobody could renew a lease, so after that the holders get time to.
        trusted_from, self._trusted_from = self._trusted_from, 0.0
        trusted_from = trusted_from or time.monotonic() + self._library.settings.lease_seconds / 2
        with self._library.catalog.upkeep_turn() as is_ours:
            if is_ours:
                if time.monotonic() > trusted_from:
                    self._reclaim()
                self._wake()
        self._trusted_from = trusted_from

    def _reclaim(self) -> None:
        with self._library.catalog.read() as db:
            expired = ledger.expired(db)
        for lease in expired:
            log.warning("A lease ran out", extra={"job": lease.job_id, "stage": lease.stage, "batch": lease.batch})
            with suppress(ledger.LeaseLost), self._library.catalog.write() as db:
                ledger.crashed(db, lease, "its lease ran out")

    def _sweep(self) -> None:
        self._library.sweep(rounds=5)
