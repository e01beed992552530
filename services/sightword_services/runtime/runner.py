"""The embedded library's dispatcher. A file lock elects one runner, which feeds every live job to its workers."""

import queue
import threading
import time
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from typing import Any

from filelock import FileLock, Timeout

from sightword.catalog import jobs, ledger
from sightword.catalog.ledger import Lease, LeaseLost
from sightword.errors import Unavailable, describe
from sightword.ingestion.submission import Sender
from sightword.library import Library
from sightword_services.runtime import owners
from sightword_services.runtime.execution import BATCH_SECONDS, Setback, record
from sightword_services.runtime.processes import WorkerProcess

MOST_THREADS = 8  # in one process, so that its GIL is never the limit
IDLE_SECONDS = 30  # after which the workers' memory is given back
MOST_CRASHES_IN_A_ROW = 20  # more than any run of bad files: it is the machine


@dataclass(eq=False)
class _Worker:
    process: WorkerProcess
    threads: int  # 0 for the one that trains, which has all the cores and gives way to the others
    extra: int  # batches beyond its threads
    running: dict[int, tuple[Lease, float]] = field(default_factory=dict)

    @property
    def has_room(self) -> bool:
        leases = [lease for lease, _ in self.running.values()]
        slots = self.threads + self.extra + any(lease.runs_aside for lease in leases)
        return self.threads > 0 and len(leases) < slots and not any(lease.suspect for lease in leases)


class Runner:
    def __init__(self, library: Library, spare: WorkerProcess | None = None) -> None:
        """`spare` is a process that was started early, to load while this one did."""
        self._library = library
        self._spare = spare
        self._owner: owners.Owner | None = None
        self._thread: threading.Thread | None = None
        self._guard = threading.Lock()
        self._events: queue.SimpleQueue[tuple[_Worker | None, Any]] = queue.SimpleQueue()
        self._workers: list[_Worker] = []
        self._closing = False
        self._crashes_in_a_row = 0
        self._failure: str | None = None

    def sender(self) -> Sender:
        self._library.encoders.card()  # an absent GPU is refused before there is a job
        with self._guard:
            self._owner = self._owner or owners.Owner(self._library)
            return Sender(self._owner.name, reads_paths=True)

    def wake(self) -> None:
        """There is new work."""
        with self._guard:
            if self._thread is None:
                self._failure = None
                self._thread = threading.Thread(target=self._run, name="sightword-runner", daemon=True)
                self._thread.start()
        if self._events.empty():  # an idle server is woken each second, and nothing reads these meanwhile
            self._events.put((None, None))

    def refresh(self) -> None:
        """Bring jobs' states up to date before they are read, and raise if they will never change."""
        self.check()
        owners.cancel_orphans(self._library)

    def check(self) -> None:
        if self._failure:
            raise Unavailable(self._failure)

    def close(self) -> None:
        """This process's unfinished jobs are cancelled. Another's go to whichever runner is elected next."""
        self._closing = True
        self._events.put((None, None))
        if thread := self._thread:
            thread.join()
        if self._spare:
            self._spare.end()
        if self._owner:
            self._owner.leave()
            with suppress(Unavailable):  # the next command does it then
                owners.cancel_orphans(self._library)

    def _run(self) -> None:
        election = FileLock(self._library.settings.home / "locks" / "runner.lock", timeout=0.2)
        try:
            while not self._closing:
                with self._guard:
                    if not self._has_jobs():
                        self._thread = None
                        return
                with suppress(Timeout), election:
                    try:
                        self._lead()
                    finally:
                        while self._workers:
                            self._workers.pop().process.end()
        except Exception as error:  # such as a full disk, when not even the job's failure can be written
            self._failure, self._thread = describe(error), None

    def _has_jobs(self) -> bool:
        with self._library.catalog.read() as db:
            return bool(jobs.count_unfinished(db))

    def _lead(self) -> None:
        with self._library.catalog.write() as db:
            ledger.release_local(db)  # the last runner's workers died with it
        busy_at, checked_at = time.monotonic(), 0.0
        while not self._closing and time.monotonic() - busy_at < IDLE_SECONDS:
            if time.monotonic() - checked_at > 1:
                checked_at = time.monotonic()
                owners.cancel_orphans(self._library)
                self._kill_stuck_workers()
            self._dispatch()
            self._dispatch_training()
            if any(worker.running for worker in self._workers):
                busy_at = time.monotonic()
            with suppress(queue.Empty):
                worker, reply = self._events.get(timeout=0.05)
                if worker and worker in self._workers:
                    if reply:
                        self._settle(worker, *reply)
                    else:
                        self._bury(worker)

    def _dispatch(self) -> None:
        while True:
            worker = max(
                (w for w in self._workers if w.has_room),
                key=lambda w: w.threads - len(w.running),
                default=None,
            )
            unused = self._library.encoders.cores - sum(each.threads for each in self._workers)
            if worker is None and not unused:
                return
            is_idle = worker is None or not worker.running
            with self._library.catalog.read() as db:  # most looks find nothing, and need no write lock
                job = ledger.next_job(db, suspects=is_idle)
            if job is None:
                return
            with self._library.catalog.write() as db:
                lease = ledger.claim(db, job, suspects=is_idle)
            if lease:
                self._send(worker or self._start_worker(min(unused, MOST_THREADS)), lease)

    def _dispatch_training(self) -> None:
        trainer = next((worker for worker in self._workers if not worker.threads), None)
        with self._library.catalog.read() as db:
            is_busy = trainer and any(ledger.is_held(db, lease) for lease, _ in trainer.running.values())
            job = None if is_busy else ledger.next_job(db, ledger.TRAINING.values())
        if trainer and not is_busy:  # finished or cancelled
            self._workers.remove(trainer)
            trainer.process.end()
        if job:
            with self._library.catalog.write() as db:
                lease = ledger.claim(db, job, ledger.TRAINING.values())
            if lease:
                self._send(self._start_worker(0), lease)

    def _send(self, worker: _Worker, lease: Lease) -> None:
        worker.running[lease.batch] = (lease, time.monotonic())
        worker.process.send(asdict(lease))

    def _start_worker(self, threads: int) -> _Worker:
        settings = self._library.settings
        process, self._spare = self._spare or WorkerProcess(trains=not threads), None
        # One more batch keeps the cores busy while another commits, but could overstep a limit that the user has set.
        worker = _Worker(process, threads, extra=not settings.cores)
        self._workers.append(worker)
        worker.process.listen(lambda reply: self._events.put((worker, reply)), settings.home / "worker.log")
        worker.process.send(settings.model_dump(mode="json") | {"cores": threads or settings.cores})
        if not threads:
            worker.process.give_way()
        return worker

    def _settle(self, worker: _Worker, batch: int, setback: list[Any] | None) -> None:
        lease, _ = worker.running.pop(batch)
        self._crashes_in_a_row = 0
        if setback:
            record(self._library, lease, Setback(*setback))

    def _bury(self, worker: _Worker) -> None:
        self._workers.remove(worker)
        status = worker.process.end()
        cause = f"{f'signal {-status}' if status < 0 else f'exit status {status}'}; see worker.log in the library"
        self._crashes_in_a_row += 1
        for lease, _ in worker.running.values():
            if self._crashes_in_a_row >= MOST_CRASHES_IN_A_ROW:
                record(self._library, lease, Setback(f"The worker keeps stopping ({cause}). Is memory short?"))
            else:
                with suppress(LeaseLost), self._library.catalog.write() as db:
                    ledger.crashed(db, lease, cause)
        self._crashes_in_a_row %= MOST_CRASHES_IN_A_ROW

    def _kill_stuck_workers(self) -> None:
        deadline = time.monotonic() - BATCH_SECONDS
        for worker in self._workers:
            if any(lease.reads_images and since < deadline for lease, since in worker.running.values()):
                worker.process.kill()
