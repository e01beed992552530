"""The options that all commands take, and the client that they lead to."""

import os
from typing import TYPE_CHECKING, Annotated

import typer

from sightword_services.runtime.processes import WorkerProcess

if TYPE_CHECKING:
    from sightword import Client

CollectionOption = Annotated[str, typer.Option("--collection", metavar="NAME", help="The collection to work on.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")]
ForceOption = Annotated[bool, typer.Option("--force", help="Replace what --out names, if it exists.")]


def connect(collection: str, *, starts_job: bool = False) -> "Client":
    is_local = not (os.environ.get("SIGHTWORD_URL") or os.environ.get("SIGHTWORD_BROKER_URL"))
    spare = WorkerProcess() if starts_job and is_local else None  # it loads on another core while this process does

    from sightword.settings import load_settings

    settings = load_settings()
    if settings.url:
        from sightword import Client

        return Client(settings.url, settings.api_key, collection=collection)

    from sightword_services import embedded

    return embedded.connect(settings, collection, spare)
