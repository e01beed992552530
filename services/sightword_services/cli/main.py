"""The commands' table, and the process's start and end."""

import gc
import io
import os
import signal
import sys
from contextlib import suppress
from typing import Annotated

import typer

from sightword.errors import SightwordError, describe
from sightword_services.cli import collection, exporting, ingestion, models, search, services, setup, training
from sightword_services.cli.output import complain
from sightword_services.runtime.processes import ONE_THREAD

app = typer.Typer(
    help="Tag, classify, segment and search images in bulk, on your own machine.",
    epilog="Exit status: 0 done, 1 error, 2 wrong usage, 3 finished but some files failed.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for command in (
    *(
        ingestion.ingest,
        search.search,
        search.facets,
        search.duplicates,
        collection.show,
        collection.tag,
        collection.delete,
        collection.relocate,
    ),
    *(
        exporting.export,
        exporting.backup,
        exporting.restore,
        training.train,
        training.evaluate,
        training.suggest,
        models.predict,
        services.serve,
        services.worker,
        services.migrate,
        services.probe,
    ),
    *(setup.demo, setup.doctor),
):
    app.command()(command)
app.add_typer(ingestion.jobs, name="jobs")
app.add_typer(models.models, name="models")
app.add_typer(services.keys, name="keys")
app.add_typer(services.collections, name="collections")


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print(f"sightword {version('sightword')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    pass


def main() -> None:
    gc.set_threshold(100_000)  # collecting among freshly imported modules takes a tenth of a command's start
    os.environ |= ONE_THREAD | os.environ  # an idle BLAS thread spins, and takes a core from the encoders
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    status = 0
    try:
        try:
            app(prog_name="sightword")
        except SystemExit as leaving:
            status = int(leaving.code or 0)
        sys.stdout.flush()
    except BrokenPipeError:  # as after `| head`
        status = 1
    except (SightwordError, OSError) as error:
        complain(f"Error: {describe(error)}")
        status = 1
    with suppress(OSError):
        sys.stderr.flush()
    os._exit(status)  # all is closed; unloading the modules one by one would add a fifth of a second
