"""Sightword's processes: the gateway, the workers and the command line."""

import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sightword import Client


def open_library(home: str | os.PathLike[str] | None = None, *, collection: str = "default") -> "Client":
    """A client of the embedded library in `home`, or in SIGHTWORD_HOME. Close it, or use it in a `with` block."""
    from sightword.settings import load_settings  # not at the top: `--help` imports this package too
    from sightword_services.embedded import connect

    return connect(load_settings(**({} if home is None else {"home": home})), collection)
