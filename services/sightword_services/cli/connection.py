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
ModelArgument = Annotated[
    str, typer.Argument(metavar="NAME", help="The newest version, or NAME@3. The built-in tagger is `default`.")
]
OverlaysOption = Annotated[bool, typer.Option("--overlays", help="Beside each mask, the picture with a legend.")]
SeparatorOption = Annotated[
    str | None, typer.Option(metavar="CHARACTER", help="What parts the tags in a cell, if that is not plain.")
]
EncodingOption = Annotated[str | None, typer.Option(metavar="NAME", help="The table's code page, such as cp1250.")]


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
