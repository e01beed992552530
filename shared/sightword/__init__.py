"""Sightword: tag and search images in bulk."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sightword.client import Client

__all__ = ["Client"]


def __getattr__(name: str) -> object:
    if name != "Client":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from sightword.client import Client  # not at the top: workers and `--help` have no use for it

    return Client
