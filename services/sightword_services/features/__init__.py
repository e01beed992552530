"""The features worker: everything that reads originals."""

from sightword.ingestion import extraction, features, listing, tidying, unpacking
from sightword.training import examples

STAGES = {"listing": listing.run, "unpacking": unpacking.run, "features": features.run, "tidying": tidying.run}
STAGES |= {"gathering": examples.gather, "extraction": extraction.run}
