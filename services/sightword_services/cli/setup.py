"""`demo` and `doctor`: seeing that it works here."""

import os
import shlex
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import typer

from sightword.errors import SightwordError, describe
from sightword_services.cli import progress
from sightword_services.cli.connection import CollectionOption, JsonOption, connect
from sightword_services.cli.ingestion import conclude
from sightword_services.cli.output import emit, words

if TYPE_CHECKING:
    from sightword import Client


def demo(
    collection: Annotated[str, typer.Option(metavar="NAME", help="Where the samples go.")] = "demo",
    as_json: JsonOption = False,
) -> None:
    """Ingest, tag and search the sample photographs that scikit-image ships."""
    with connect(collection, starts_job=True) as client:
        from sightword.images.samples import sample_paths

        paths = {path.name: path for path in sample_paths()}
        conclude(progress.follow(client, partial(client.ingest, *paths.values())), as_json)
        if not as_json:
            print("\nTags:")
            for name, path in paths.items():
                print(f"  {name:22} {words(client.show(path).tags)}")
        for text in ("a rocket on its launch pad", "eine Tasse Kaffee", "猫", "a giraffe"):
            _search(client, shlex.quote(text), as_json, text=text)
        _search(client, "--tag person", as_json, tags=["person"])
        _search(client, "--image gravel.png --limit 3", as_json, image=paths["gravel.png"], limit=3)
    if not as_json:
        print(f"\nTry more with `sightword search TEXT --collection {collection}`.")
        print("For your own photos: `sightword ingest FOLDER`, then `sightword search TEXT`.")
        how = f"open {url}" if (url := os.environ.get("SIGHTWORD_URL")) else "run `sightword serve`, and open its link"
        print(f"To look, search and teach in your browser, {how}.")


def _search(client: "Client", arguments: str, as_json: bool, **query: Any) -> None:
    hits = client.search(**query)
    if not as_json:
        print(f"\nsearch {arguments}" + ("" if hits else "\n  Nothing found."))
    emit(hits, as_json, lambda hit: f"  {hit.score:.3f}  {os.path.basename(hit.path)}")


def doctor(collection: CollectionOption = "default", as_json: JsonOption = False) -> None:
    """Check the library, the weights and the CPU, and say what to do about any fault."""
    from sightword.schemas import Check

    try:
        with connect(collection) as client:
            checks = client.doctor()
    except (SightwordError, OSError) as error:
        checks = [Check(name="library", ok=False, detail=describe(error))]
    emit(checks, as_json, lambda check: f"{'ok' if check.ok else 'FAULT':5}  {check.name}: {check.detail}")
    if not all(check.ok for check in checks):
        raise typer.Exit(1)
