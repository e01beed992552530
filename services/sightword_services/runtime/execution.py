"""Running one leased batch, whatever delivered it."""

import logging
from contextlib import suppress

from sightword.catalog.ledger import Lease, LeaseLost
from sightword.errors import describe
from sightword.library import Library
from sightword_services import annotation, features, indexing

STAGES = features.STAGES | annotation.STAGES | indexing.STAGES

log = logging.getLogger(__name__)


def execute(library: Library, lease: Lease) -> str | None:
    """Returns the reason if the job cannot go on. A stage deals with bad files itself."""
    try:
        with suppress(LeaseLost):
            STAGES[lease.stage](library, lease)
    except Exception as error:
        log.exception("The %s stage failed", lease.stage)
        return describe(error)
    return None
