"""Starting a service in any order with the servers that it needs."""

import logging
import time

from sightword.errors import Outage
from sightword.library import Library
from sightword.settings import Settings

log = logging.getLogger(__name__)


def open_when_ready(settings: Settings, *, needs_weights: bool = False) -> Library:
    """Wait for the database and the object store, and set up the schema and the bucket if they are not there."""
    library = None
    while True:
        try:
            library = library or Library(settings)
            library.objects.prepare()
            if needs_weights:
                library.encoders.checkpoint()
            return library
        except Outage as error:
            log.warning("Waiting to start. %s", error)
            time.sleep(1)
