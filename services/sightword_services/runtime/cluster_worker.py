"""A Celery worker for one role. Each pool child has one core, and runs one batch at a time beside any listing."""

import functools
import logging
import secrets
import signal
import socket
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from celery import bootsteps, signals
from celery.worker.consumer import Consumer
from celery.worker.state import maybe_shutdown
from filelock import FileLock, Timeout

from sightword.catalog import ledger, workers
from sightword.catalog.ledger import Lease
from sightword.errors import NotFound, Outage, Unavailable
from sightword.library import Library
from sightword.machine import usable_cores
from sightword.settings import Settings
from sightword_services.runtime import broker, pulse
from sightword_services.runtime.execution import BATCH_SECONDS, execute, record
from sightword_services.runtime.processes import die_with_parent
from sightword_services.runtime.startup import open_when_ready, require_device

if TYPE_CHECKING:
    from sightword.vision.encoders.cuda import Card

TASK_SECONDS = 2  # a task takes batch after batch for this long, which is also what a shutdown may wait
BATCH_AIM = 1.0  # seconds. Quicker batches are joined, as each costs some thirty SQL statements
MOST_JOINED = 15
LEAST_WORK = 0.01  # seconds of CPU time that count as a sign of life

log = logging.getLogger(__name__)


def default_slots(role: str, cores: int, card: "Card | None") -> int:
    """A card is kept fed by processes that decode while another's batch runs, as many as its memory has room for."""
    if card and role in ("features", "segmentation"):
        return max(1, min(cores, card.room - (role in ledger.TRAINING)))
    return cores if role == "features" else 1


def run_worker(settings: Settings, role: str, concurrency: int | None, pulses: Path | None = None) -> int:
    """Returns the exit status."""
    card = require_device(settings)
    app = broker.celery_app(settings)
    slots = concurrency or default_slots(role, settings.cores or usable_cores(), card)
    name = f"{role}-{secrets.token_hex(4)}@{socket.gethostname()}"
    if pulses:
        pulse.prepare(pulses)
    heart = pulse.Pulse(pulses, "loop", pulse.SILENT_LEASES * settings.lease_seconds)
    parent = open_when_ready(settings, needs_weights=role in ("features", "annotation"))

    scratch = tempfile.TemporaryDirectory()
    trainer = _Trainer(settings, Path(scratch.name, "training.lock")) if role in ledger.TRAINING else None
    if trainer:  # a process that has trained gives its memory back by being replaced
        # CUDA's libraries count too, and a process that passed the limit by them would be replaced after each task.
        app.conf.worker_max_memory_per_child = 4_000_000 if card else 1_500_000

    @functools.cache
    def child() -> _Slot:  # after the fork: connections, threads and kernels do not survive one
        library = Library(settings.model_copy(update={"cores": 1}))
        return _Slot(library, broker.Broker(library, app), role, pulses, trainer)

    def work() -> None:
        child().work()

    def leave(**_: object) -> None:
        if child.cache_info().currsize:
            child().hand_back()

    app.task(name=broker.TASK)(work)

    def announce(seconds: float) -> None:
        heart.beat()
        try:
            with suppress(Unavailable), parent.catalog.write() as db:
                workers.announce(db, name, role, slots, seconds)
        finally:
            parent.catalog.close()  # no connection may be open when a child is forked

    class Presence(bootsteps.StartStopStep):  # type: ignore[misc]
        """Runs on the consumer's own loop, so a worker that has lost Redis, or is stuck, falls silent."""

        def start(self, consumer: Any) -> None:
            announce(settings.lease_seconds)
            self.timer = consumer.timer.call_repeatedly(settings.lease_seconds / 3, announce, (settings.lease_seconds,))
            log.info("The %s worker is ready, with %d slots", role, slots)

        def stop(self, consumer: Any) -> None:
            if timer := getattr(self, "timer", None):
                timer.cancel()

    class Eager(Consumer):  # type: ignore[misc]
        def connect(self) -> Any:
            connection = super().connect()
            # A lost message does no harm, but putting one back on a broken connection can end the worker.
            connection.default_channel.do_restore = False
            return connection

        def ensure_connected(self, connection: Any) -> Any:
            """Celery's own pauses grow to 30 s, for which work would stand still after Redis is back."""

            def wait(error: Exception, _: float) -> None:
                heart.beat()  # a restart would not bring Redis back
                log.warning("Redis does not answer: %s", error)

            connection.ensure_connection(wait, interval_max=2, callback=maybe_shutdown)
            return super().ensure_connected(connection)

    parent.catalog.close()
    app.steps["consumer"].add(Presence)
    signals.setup_logging.connect(_keep_logging)
    signals.worker_process_init.connect(_on_fork)
    signals.worker_process_shutdown.connect(leave)
    options = {"without_gossip": True, "without_mingle": True, "without_heartbeat": True, "quiet": True}
    worker = app.Worker(
        hostname=name,
        queues=[role],
        pool_cls="prefork",
        concurrency=slots + bool(trainer),
        consumer_cls=Eager,
        **options,
    )
    try:
        worker.start()
    finally:
        announce(0)
        heart.stop()
        scratch.cleanup()
    return int(worker.exitcode or 0)


def _keep_logging(**_: object) -> None:
    """Having a receiver stops Celery from setting up its own."""


def _on_fork(**_: object) -> None:
    die_with_parent()


class _Trainer(NamedTuple):
    """A worker that trains has one process more than it has slots, and only the one that holds `lock` may train."""

    settings: Settings  # with all the cores
    lock: Path


class _Slot:
    def __init__(
        self, library: Library, waker: broker.Broker, role: str, pulses: Path | None, trainer: _Trainer | None
    ) -> None:
        self._trainer = trainer
        self._pulses = pulses
        self._library = library
        self._waker = waker
        self._role = role
        self._seconds = library.settings.lease_seconds
        self._aside = threading.Thread()
        self._held_aside: Lease | None = None
        self._joined = 0
        self._spare: dict[int, int] = {}  # for the last job, how many more batches would have fitted in

    def work(self) -> None:
        deadline = time.monotonic() + TASK_SECONDS
        later_roles = ledger.ROLES[ledger.ROLES.index(self._role) + 1 :]
        try:
            if self._trainer:
                self._train(self._trainer)
            while time.monotonic() < deadline and (lease := self._claim(self._role)):
                if lease.runs_aside and not self._aside.is_alive():
                    self._aside = threading.Thread(target=self._run_aside, args=[lease], daemon=True)
                    self._held_aside = lease
                    self._aside.start()
                    continue
                start = time.monotonic()
                signal.alarm(BATCH_SECONDS if lease.reads_images else 0)  # ends even native code
                self._run(lease)
                signal.alarm(0)
                fit = int(BATCH_AIM * (1 + self._joined) / (time.monotonic() - start))
                self._spare = {lease.job: max(0, min(fit - 1, 2 * self._joined + 1, MOST_JOINED))}
                with suppress(Outage):
                    self._waker.top_up(later_roles[:1])
            self._waker.top_up()
        except Outage as error:
            log.warning("%s", error)

    def hand_back(self) -> None:
        """At shutdown. A listing may have hours to go, and a lease that ran out would count as a crash."""
        if self._held_aside and self._aside.is_alive():
            with suppress(Unavailable), self._library.catalog.write() as db:
                ledger.release(db, self._held_aside)

    def _train(self, trainer: _Trainer) -> None:
        with suppress(Timeout), FileLock(trainer.lock, blocking=False):
            if lease := self._claim(ledger.TRAINING[self._role]):
                with closing(Library(trainer.settings)) as library:
                    self._run(lease, library)

    def _claim(self, queue: str) -> Lease | None:
        while True:
            with suppress(NotFound), self._library.catalog.write() as db:
                job = ledger.next_job(db, [queue])
                if job is None:
                    return None
                if lease := ledger.claim(db, job, [queue], seconds=self._seconds):
                    self._joined = ledger.widen(db, lease, self._spare.get(job, 0))
                    return lease

    def _run_aside(self, lease: Lease) -> None:
        self._run(lease)
        with suppress(Outage):
            self._waker.top_up()

    def _run(self, lease: Lease, library: Library | None = None) -> None:
        with self._renewing(lease):
            setback = execute(library or self._library, lease)
            patience = time.monotonic() + ledger.LONGEST_OUTAGE
            while setback and time.monotonic() < patience:  # a lease that ran out would count against the files
                try:
                    record(self._library, lease, setback)
                    setback = None
                except Unavailable:
                    time.sleep(0.5)

    @contextmanager
    def _renewing(self, lease: Lease) -> Iterator[None]:
        """Keep the lease, and the pulse going, for as long as the process computes. A deadlock ends both."""
        finished = threading.Event()
        patience = pulse.SILENT_LEASES * self._seconds
        heart = pulse.Pulse(self._pulses, f"{lease.stage} batch {lease.batch}", patience)

        def renew() -> None:
            pause, worked, worked_at = self._seconds / 3, time.process_time(), time.monotonic()
            heart.beat()
            while not finished.wait(pause):
                if (used := time.process_time() - time.thread_time()) > worked + LEAST_WORK:
                    worked, worked_at = used, time.monotonic()
                    heart.beat()
                pause = min(1, self._seconds / 10)
                with suppress(Unavailable):
                    if time.monotonic() - worked_at < patience:
                        with self._library.catalog.write() as db:
                            ledger.renew(db, lease, self._seconds)
                    pause = self._seconds / 3
            heart.stop()

        threading.Thread(target=renew, daemon=True).start()
        try:
            yield
        finally:
            finished.set()
