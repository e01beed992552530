"""The API as Python calls."""

from sightword.client.api import Client

__all__ = ["Client"]
