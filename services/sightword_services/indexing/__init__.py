"""The indexing worker: builds search indexes."""

from sightword.search import index

STAGES = {"indexing": index.run}
