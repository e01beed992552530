"""The indexing worker: builds search indexes, and finds duplicates."""

from sightword.curation import duplicates
from sightword.search import index

STAGES = {"indexing": index.run, "matching": duplicates.run}
