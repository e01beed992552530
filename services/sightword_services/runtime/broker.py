"""Celery over Redis. A message only says that a role has work: the worker then leases batches from the ledger.

So a message may be lost or doubled without harm, and the order of work is decided as late as it can be.
"""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import redis
from celery import Celery
from kombu.exceptions import OperationalError

from sightword.catalog import ledger, workers
from sightword.errors import Invalid, Outage
from sightword.ingestion.submission import Sender
from sightword.library import Library
from sightword.settings import Settings

TASK = "sightword.work"
_TIMEOUTS = {"socket_timeout": 5, "socket_connect_timeout": 2}

log = logging.getLogger(__name__)


def celery_app(settings: Settings) -> Celery:
    if not (settings.broker_url or "").startswith(("redis://", "rediss://")):
        raise Invalid("SIGHTWORD_BROKER_URL must be the address of Redis, as in redis://127.0.0.1:6379/0.")
    app = Celery("sightword", broker=settings.broker_url, fixups=[])
    app.conf.update(
        task_ignore_result=True,
        task_acks_late=True,
        task_publish_retry=False,
        worker_prefetch_multiplier=1,
        worker_enable_remote_control=True,  # without it, a busy worker never resumes after Redis restarts
        worker_cancel_long_running_tasks_on_connection_loss=False,
        worker_hijack_root_logger=False,
        worker_redirect_stdouts=False,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        # An emulated acknowledgement goes to Redis, and ends the worker if its connection has been replaced meanwhile.
        broker_transport_options=_TIMEOUTS | {"max_retries": 0, "ack_emulation": False},
    )
    return app


class Broker:
    """The gateway's dispatcher in a cluster, and the workers' way of waking one another."""

    def __init__(self, library: Library, app: Celery | None = None) -> None:
        self._library = library
        self._app = app or celery_app(library.settings)
        self._redis = redis.Redis.from_url(library.settings.broker_url or "", retry=None, **_TIMEOUTS)

    @contextmanager
    def _calling(self) -> Iterator[None]:
        try:
            yield
        except (redis.RedisError, OperationalError) as error:
            raise Outage(f"Redis does not answer: {error}") from error

    def top_up(self, roles: Iterable[str] = ledger.ROLES, *, training: bool = False) -> None:
        """Keep a message queued for each batch that waits, up to one for each live slot.

        Workers leave out `training`: while their training process is taken, they would call themselves for ever.
        """
        with self._calling():
            queued = {role: self._redis.llen(role) for role in roles}
            with self._library.catalog.read() as db:
                slots = workers.slots(db)
                short = {role: most for role in queued if (most := slots.get(role, 1)) > queued[role]}
                queues = {role: [role, *[ledger.TRAINING.get(role, role)] * training] for role in short}
                wanted = {role: ledger.claimable(db, queues[role], most) - queued[role] for role, most in short.items()}
            for role, count in wanted.items():
                for _ in range(count):
                    self._app.send_task(TASK, queue=role)

    def wake(self) -> None:
        try:
            self.top_up(training=True)
        except Outage as error:  # the work is in the ledger, and the reconciler sends it later
            log.warning("%s", error)

    def check(self) -> None:
        with self._calling():
            self._redis.ping()

    def sender(self) -> Sender:
        return Sender()

    def refresh(self) -> None:
        pass

    def close(self) -> None:
        self._redis.close()
        self._app.close()
