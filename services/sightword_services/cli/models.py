"""`predict` and `models`."""

import os
from contextlib import closing
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from sightword.errors import NotFound
from sightword_services.cli import progress
from sightword_services.cli.connection import (
    CollectionOption,
    ForceOption,
    JsonOption,
    ModelArgument,
    OverlaysOption,
    connect,
)
from sightword_services.cli.ingestion import conclude
from sightword_services.cli.output import complain, counted, emit, plain, report_failures, words

if TYPE_CHECKING:
    from sightword.schemas import Model, Prediction

models = typer.Typer(help="List, activate and delete models, and fetch the encoder.", no_args_is_help=True)


def _labels(found: "Prediction") -> str:
    shares = ", ".join(f"{plain(each.name)} {each.share:.0%}" for each in found.segments)
    return f"{plain(found.path)}: {shares or ('unsure' if found.unsure else words(found.labels))}"


def predict(
    name: ModelArgument,
    paths: Annotated[list[str], typer.Argument(metavar="PATH...", help="Files and folders.")],
    top: Annotated[int | None, typer.Option(min=1, max=500, metavar="N", help="Exactly the N best words.")] = None,
    out: Annotated[str | None, typer.Option(metavar="DIR", help="Where a segmenter's masks go.")] = None,
    overlays: OverlaysOption = False,
    force: ForceOption = False,
    collection: CollectionOption = "default",
    as_json: JsonOption = False,
) -> None:
    """Label images without adding them to the collection."""
    if absent := [path for path in paths if not os.path.exists(path)]:
        raise NotFound(f"There is no file or folder {absent[0]}.")
    failures: list[str] = []
    count = 0
    with connect(collection) as client:
        from sightword.images.folders import canonical, image_files

        if out:
            results = client.segment(name, paths, out, overlays=overlays, force=force)
        else:
            results = client.predict(name, image_files(map(canonical, paths)), top=top)
        for result in results:
            count += 1
            if result.error:
                failures.append(f"{result.path}: {result.error}")
            else:
                result.mask = result.mask if out else None
                emit([result], as_json, _labels)
    report_failures(failures)
    if not count:
        complain("No images found.")


def _line(model: "Model") -> str:
    state = "active" if model.active else "pending" if model.pending else ""
    facts = [f"{name.replace('_', ' ')} {score:.3f}" for name, score in model.scores.items()]
    facts[:0] = [counted(model.labels, "label"), counted(model.examples, "example")] * bool(model.created_at)
    title = f"{model.name}@{model.version}"
    return f"{title:20}  {model.kind:10}  {model.method:11}  {state:7}  {', '.join(facts)}".rstrip()


@models.command("list")
def list_models(collection: CollectionOption = "default", as_json: JsonOption = False) -> None:
    """List the collection's models, with their held-out scores."""
    with connect(collection) as client:
        emit(client.models(), as_json, _line)


@models.command()
def activate(
    name: ModelArgument,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what it would take.")] = False,
    collection: CollectionOption = "default",
    as_json: JsonOption = False,
) -> None:
    """Apply a version to the whole collection, and to all that comes. An older version is a rollback."""
    with connect(collection, starts_job=not dry_run) as client:
        backlog = client.backlog(name)
        plan = f"{counted(backlog.images, 'image')} to label, and {counted(backlog.originals, 'original')} to read."
        if dry_run:
            return emit([backlog], as_json, lambda _: plan)
        complain(plan)
        job = progress.follow(client, partial(client.activate, name))
    return conclude(job, as_json)


@models.command()
def deactivate(name: ModelArgument, collection: CollectionOption = "default", as_json: JsonOption = False) -> None:
    """Take a model's labels off the collection. It can be activated again."""
    with connect(collection) as client:
        emit(client.deactivate(name), as_json, _line)


@models.command()
def delete(name: ModelArgument, collection: CollectionOption = "default", as_json: JsonOption = False) -> None:
    """Remove a version that is not active, with its results."""
    with connect(collection) as client:
        emit([client.delete_model(name)], as_json, lambda model: f"Deleted {model.name}@{model.version}.")


@models.command()
def fetch(
    out: Annotated[
        str | None, typer.Option(metavar="FOLDER", help="Copy the weights here, for SIGHTWORD_WEIGHTS.")
    ] = None,
    force: ForceOption = False,
    collection: CollectionOption = "default",
    as_json: JsonOption = False,
) -> None:
    """Download the encoders (1.6 GB, once) and tune them to this CPU. All else then works offline."""
    with connect(collection) as client:
        weights = client.fetch_weights(out, force=force)
    emit(
        [weights],
        as_json,
        lambda _: f"The weights are in {plain(weights.folder)}. This CPU uses {weights.arithmetic}.",
    )


@models.command()
def publish() -> None:
    """Put the encoder in the object store, once, for services that have SIGHTWORD_WEIGHTS_FROM=store."""
    from sightword.models import weights
    from sightword.settings import load_settings
    from sightword_services.runtime.startup import open_when_ready

    with closing(open_when_ready(load_settings())) as library:
        is_new = weights.publish(library.objects, library.settings.weights)
    complain(f"The weights are {'now' if is_new else 'already'} in the object store.")
