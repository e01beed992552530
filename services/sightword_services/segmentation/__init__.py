"""The segmentation worker. It idles until a segmenter is active, and no method of that kind exists yet."""

from collections.abc import Callable

from sightword.catalog.ledger import Lease
from sightword.library import Library

STAGES: dict[str, Callable[[Library, Lease], None]] = {}
