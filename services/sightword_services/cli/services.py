"""`serve`, `worker`, `migrate`, `probe`, `keys` and `collections`."""

import enum
import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sightword_services.cli.connection import CollectionOption, JsonOption, connect
from sightword_services.cli.output import complain, counted, emit, plain
from sightword_services.runtime.processes import ONE_THREAD

if TYPE_CHECKING:
    from sightword.schemas import Key

keys = typer.Typer(help="Create, list and revoke API keys.", no_args_is_help=True)
collections = typer.Typer(help="List and delete collections.", no_args_is_help=True)


class Role(enum.StrEnum):
    features = "features"
    annotation = "annotation"
    segmentation = "segmentation"
    indexing = "indexing"


class Scope(enum.StrEnum):
    read = "read"
    write = "write"
    admin = "admin"


def serve(
    host: Annotated[str, typer.Option(metavar="H", help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(metavar="P", min=0, max=65535)] = 8000,
) -> None:
    """Run the gateway, and without a broker the workers too."""
    from sightword.settings import load_settings
    from sightword_services import server

    server.serve(load_settings(), host, port)


def worker(
    role: Annotated[Role, typer.Argument(metavar="ROLE", help="features, annotation, segmentation or indexing.")],
    concurrency: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="Processes. By default 1, and for features or on a GPU one a core."),
    ] = None,
    pulse: Annotated[Path | None, typer.Option(metavar="FOLDER", help="Keep signs of life here, for `probe`.")] = None,
) -> None:
    """Run a Celery worker for one role."""
    os.environ.update(ONE_THREAD)  # before NumPy loads, and whatever the user has set: a pool does not survive a fork
    from sightword.settings import load_settings
    from sightword_services.runtime import cluster_worker, logs

    logs.log_as_json()
    raise typer.Exit(cluster_worker.run_worker(load_settings(), role, concurrency, pulse))


def probe(folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="The worker's --pulse.")]) -> None:
    """Fail if a worker has not started, or is stuck."""
    from sightword_services.runtime import pulse

    pulse.check(folder)


def migrate() -> None:
    """Wait for the database and the object store, and set up or upgrade the schema and the bucket."""
    from sightword.settings import load_settings
    from sightword_services.runtime import logs, startup

    logs.log_as_json()
    startup.open_when_ready(load_settings()).close()


def _line(key: "Key") -> str:
    opens = ", ".join(key.collections or ["all collections"])
    return (
        f"{key.id}  {key.created_at:%Y-%m-%d}  {'revoked' if key.revoked else key.scope:7}  {opens}  {plain(key.name)}"
    )


@keys.command()
def create(
    name: Annotated[str, typer.Option(metavar="TEXT", help="What the key is for.")] = "",
    scope: Annotated[Scope, typer.Option(help="Each includes those before it.")] = Scope.read,
    only: Annotated[
        list[str] | None, typer.Option("--collection", metavar="NAME", help="Open only this one. Repeatable.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Make a key and print it. It cannot be shown again."""
    with connect("default") as client:
        key = client.create_key(name, scope=scope.value, collections=only or None)
    complain(_line(key))
    emit([key], as_json, lambda _: key.key)


@keys.command("list")
def list_keys(collection: CollectionOption = "default", as_json: JsonOption = False) -> None:
    """List the keys, without their secrets."""
    with connect(collection) as client:
        emit(client.keys(), as_json, _line)


@keys.command()
def revoke(
    key_id: Annotated[str, typer.Argument(metavar="ID")],
    collection: CollectionOption = "default",
    as_json: JsonOption = False,
) -> None:
    """Make a key useless, at once."""
    with connect(collection) as client:
        emit([client.revoke_key(key_id)], as_json, _line)


@collections.command("list")
def list_collections(as_json: JsonOption = False) -> None:
    """List the collections."""
    with connect("default") as client:
        emit(
            client.collections(), as_json, lambda each: f"{each.name}  {counted(each.images, 'image')}  {each.profile}"
        )


@collections.command()
def delete(
    name: Annotated[str, typer.Argument(metavar="NAME")],
    yes: Annotated[bool, typer.Option("--yes", help="Confirm it.")] = False,
) -> None:
    """Remove a collection with its tags and uploaded images. Source files are not touched."""
    if not yes:
        raise typer.BadParameter("this cannot be undone, and takes people's tags with it; add --yes to go ahead")
    with connect(name) as client:
        client.delete_collection()
    complain(f"Deleted the collection {name}.")
