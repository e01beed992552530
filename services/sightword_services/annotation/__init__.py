"""The annotation worker: applies models to stored features."""

from sightword.ingestion import annotation

STAGES = {"annotation": annotation.run}
