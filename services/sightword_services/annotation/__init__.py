"""The annotation worker: applies taggers and classifiers to stored features, and activates models."""

from sightword.ingestion import annotation, backfill
from sightword.training import activation

STAGES = {"annotation": annotation.run, "backfill": backfill.run, "takeover": activation.take_over}
