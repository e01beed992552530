"""Running one leased batch, whatever delivered it."""

import logging
import time
from contextlib import suppress
from typing import NamedTuple

from sightword.catalog import ledger
from sightword.catalog.ledger import Lease, LeaseLost
from sightword.errors import Outage, SightwordError, describe
from sightword.library import Library
from sightword_services import annotation, features, indexing, segmentation


def _train(library: Library, lease: Lease) -> None:
    from sightword.training import fitting  # SciPy would slow every other worker's start

    fitting.run(library, lease)


STAGES = features.STAGES | annotation.STAGES | segmentation.STAGES | indexing.STAGES
STAGES |= dict.fromkeys(ledger.TRAINING_STAGES, _train)  # on the worker of the model's kind
BATCH_SECONDS = 600  # a batch of images that takes longer is stuck in a decoder

log = logging.getLogger(__name__)


class Setback(NamedTuple):
    """Why a batch could not be finished. A stage deals with bad files itself."""

    reason: str
    is_outage: bool = False


def execute(library: Library, lease: Lease) -> Setback | None:
    context = {"job": lease.job_id, "stage": lease.stage, "batch": lease.batch, "attempt": lease.attempt}
    start = time.perf_counter()
    try:
        STAGES[lease.stage](library, lease)
        log.info("Batch done", extra=context | {"seconds": round(time.perf_counter() - start, 3)})
    except LeaseLost:
        log.info("Batch cancelled, or given to another worker", extra=context)
    except Exception as error:
        log.error(describe(error), extra=context, exc_info=not isinstance(error, SightwordError))
        return Setback(describe(error), isinstance(error, Outage))
    return None


def record(library: Library, lease: Lease, setback: Setback) -> None:
    """An outage postpones the batch. Anything else fails its job, which a retry can take up."""
    with suppress(LeaseLost), library.catalog.write() as db:
        if setback.is_outage:
            ledger.postpone(db, lease, setback.reason)
        else:
            ledger.stop(db, ledger.hold(db, lease).key, "failed", setback.reason)
