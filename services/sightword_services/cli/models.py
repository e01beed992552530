"""`predict` and `models`."""

import os
from collections.abc import Iterator
from contextlib import closing
from typing import Annotated

import typer

from sightword.errors import NotFound
from sightword_services.cli.connection import CollectionOption, ForceOption, JsonOption, connect
from sightword_services.cli.output import complain, emit, plain, report_failures, words

models = typer.Typer(help="List models, and fetch the encoder.", no_args_is_help=True)


def _image_files(paths: list[str], failures: list[str]) -> Iterator[str]:
    """The named files, and the images in the named folders."""
    from sightword.images.folders import canonical, open_regular, walk
    from sightword.images.formats import BadImage, NotAnImage, identify

    for found in walk(map(canonical, paths)):
        if found.problem:
            failures.append(f"{found.path}: {found.problem}")
        elif found.stamp:
            try:
                with open_regular(found.path) as file:
                    identify(file, found.path)
            except (BadImage, OSError) as error:  # which the gateway reports in its turn
                if isinstance(error, NotAnImage) and not found.named:
                    continue
            yield found.path


def predict(
    name: Annotated[str, typer.Argument(metavar="NAME", help="A model. The built-in tagger is `default`.")],
    paths: Annotated[list[str], typer.Argument(metavar="PATH...", help="Files and folders.")],
    top: Annotated[int | None, typer.Option(min=1, max=500, metavar="N", help="Exactly the N best words.")] = None,
    collection: CollectionOption = "default",
    as_json: JsonOption = False,
) -> None:
    """Label images without adding them to the collection."""
    if absent := [path for path in paths if not os.path.exists(path)]:
        raise NotFound(f"There is no file or folder {absent[0]}.")
    failures: list[str] = []
    count = 0
    with connect(collection) as client:
        for count, result in enumerate(client.predict(name, _image_files(paths, failures), top=top), 1):  # noqa: B007
            if result.error:
                failures.append(f"{result.path}: {result.error}")
            else:
                emit([result], as_json, lambda each: f"{plain(each.path)}: {words(each.labels)}")
    report_failures(failures)
    if not count:
        complain("No images found.")


@models.command("list")
def list_models(collection: CollectionOption = "default", as_json: JsonOption = False) -> None:
    """List the collection's models."""
    with connect(collection) as client:
        emit(
            client.models(),
            as_json,
            lambda model: f"{model.name}@{model.version}  {model.kind}  {model.method}{'  active' * model.active}",
        )


@models.command()
def fetch(
    out: Annotated[
        str | None, typer.Option(metavar="FOLDER", help="Copy the weights here, for SIGHTWORD_WEIGHTS.")
    ] = None,
    force: ForceOption = False,
    collection: CollectionOption = "default",
    as_json: JsonOption = False,
) -> None:
    """Download the encoder (1.5 GB, once) and tune it to this CPU. All else then works offline."""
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
