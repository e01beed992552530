"""Starting a service in any order with the servers that it needs."""

import logging
import time
from typing import TYPE_CHECKING

from sightword.errors import Outage, Unavailable
from sightword.library import Library
from sightword.settings import Settings

if TYPE_CHECKING:
    from sightword.vision.encoders.cuda import Card

log = logging.getLogger(__name__)


def require_device(settings: Settings) -> "Card | None":
    """The GPU that is asked for, once it has run a graph. Call this before any thread is started.

    A child process tries it, because CUDA cannot be used after a fork from a process that has started it.
    """
    if settings.device == "cpu":
        return None
    import multiprocessing
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

    try:
        with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
            card = pool.submit(_working_card).result()
    except BrokenProcessPool:
        raise Unavailable("SIGHTWORD_DEVICE is cuda, but starting CUDA crashed. Check the NVIDIA driver.") from None
    log.info("Encoding on %s", card)
    return card


def _working_card() -> "Card":
    from sightword.vision.encoders import cuda

    card = cuda.find_card()
    card.rehearse()
    return card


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
