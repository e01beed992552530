"""The indexing worker: trains and applies vocabularies, builds search indexes, and finds duplicates."""

from sightword.curation import duplicates
from sightword.search import indexing

STAGES = {"wording": indexing.assign_words, "indexing": indexing.write_snapshots, "matching": duplicates.run}
