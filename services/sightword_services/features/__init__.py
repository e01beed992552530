"""The features worker: everything that reads originals."""

from sightword.ingestion import features, listing, tidying

STAGES = {"listing": listing.run, "features": features.run, "tidying": tidying.run}
