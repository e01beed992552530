"""The features worker: everything that reads originals."""

from sightword.ingestion import features, listing, tidying, unpacking

STAGES = {"listing": listing.run, "unpacking": unpacking.run, "features": features.run, "tidying": tidying.run}
