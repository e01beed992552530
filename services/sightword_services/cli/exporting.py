"""`export`, `backup` and `restore`."""

import enum
import os
import sys
from collections.abc import Iterable
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from sightword.errors import Conflict, Invalid
from sightword.storage.files import replacing
from sightword_services.cli.connection import (
    CollectionOption,
    ForceOption,
    JsonOption,
    OverlaysOption,
    connect,
)
from sightword_services.cli.filtering import filtered
from sightword_services.cli.output import complain, counted, emit, report_failures

if TYPE_CHECKING:
    from sightword.library import Library
    from sightword.schemas import Copied


class Format(enum.StrEnum):
    jsonl = "jsonl"
    csv = "csv"
    xmp = "xmp"
    coco = "coco"
    masks = "masks"


@filtered
def export(
    filters: dict[str, Any],
    format: Annotated[Format, typer.Option()] = Format.jsonl,
    out: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="A folder for xmp and masks. Else, by default standard output."),
    ] = None,
    in_place: Annotated[bool, typer.Option("--in-place", help="Write xmp sidecars beside the originals.")] = False,
    sources: Annotated[
        list[str] | None,
        typer.Option("--source", metavar="NAME", help="Only tags from person, metadata or this model. Repeatable."),
    ] = None,
    overlays: OverlaysOption = False,
    force: ForceOption = False,
    collection: CollectionOption = "default",
    as_json: JsonOption = False,
) -> None:
    """Write the images' records, sidecars with their tags, or their masks.

    Sidecars leave out the `default` tagger's tags, unless --source asks for them.
    """
    if in_place != (format == Format.xmp and out is None):
        raise typer.BadParameter("--format xmp needs either --out FOLDER or --in-place, which is for xmp alone")
    if format == Format.masks and (out is None or len(sources or ()) > 1):
        raise typer.BadParameter("--format masks needs --out FOLDER, and takes one --source")
    with connect(collection) as client:
        if format == Format.xmp:
            done = client.export_xmp(out, sources=sources or (), force=force, **filters)
            emit(
                [done],
                as_json,
                lambda _: f"Wrote {counted(done.written, 'sidecar')}; {done.unchanged:,} were up to date.",
            )
            report_failures([f"{each.path}: {each.reason}" for each in done.failures])
        elif format == Format.masks and out:
            source = sources[0] if sources else None
            count = client.export_masks(out, source=source, overlays=overlays, force=force, **filters)
            complain(f"Wrote {counted(count, 'mask')} to {out}.")
        else:
            _write(client.export_bytes(format.value, sources=sources or (), **filters), out, force)


def _write(chunks: Iterable[bytes], out: Path | None, force: bool) -> None:
    if out is None or str(out) == "-":
        sys.stdout.buffer.writelines(chunks)
        return
    check_output(out, force)
    with replacing(out.resolve(), durable=True) as scratch, scratch.open("wb") as file:
        file.writelines(chunks)
    complain(f"Wrote {out}.")


def check_output(out: Path, force: bool, inputs: Iterable[str | None] = ()) -> None:
    from sightword.images.formats import BadImage, identify

    if not os.path.lexists(out):
        return
    if any(each and os.path.exists(each) and out.samefile(each) for each in inputs):
        raise Conflict(f"{out} is an input, and is never overwritten. Choose another.")
    if not out.is_file():
        raise Conflict(f"{out} is not a regular file. Give a file's name.")
    if not force:
        raise Conflict(f"{out} exists. Pass --force to replace it.")
    with out.open("rb") as file, suppress(BadImage):
        if file.read(16) == b"SQLite format 3\0" or out.suffix.lower() == ".xmp" or identify(file, ""):
            raise Conflict(f"{out} is an image, a sidecar or a catalog, and is never overwritten. Choose another.")


def _library() -> "closing[Library]":
    from sightword.library import Library
    from sightword.settings import load_settings

    if (settings := load_settings()).url:
        raise Invalid(
            "This works on the stores, not through a gateway. Unset SIGHTWORD_URL, and set the services' own."
        )
    return closing(Library(settings))


def _copied(done: "Copied") -> str:
    return f"{counted(done.images, 'image')} in {counted(done.collections, 'collection')}"


def backup(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER")],
    force: Annotated[bool, typer.Option("--force", help="Bring an earlier backup up to date.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Copy the whole library, while it runs. Originals that stay in their folders or buckets are not copied."""
    from sightword.curation.backup import back_up

    with _library() as library:
        emit([back_up(library, folder, force=force)], as_json, lambda done: f"Backed up {_copied(done)}.")


def restore(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="A backup, or an embedded library to move.")],
    host: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The machine that will go on ingesting these folders; by default this one."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Fill an empty library, embedded or a cluster."""
    from sightword.curation import backup
    from sightword.naming import this_host

    with _library() as library:
        done = backup.restore(library, folder, host or this_host())
    emit([done], as_json, lambda _: f"Restored {_copied(done)}.")
    advice = "had no readable original. They keep their tags; to send the files, ingest their folders."
    report_failures([f"{counted(done.unreadable, 'image')} {advice}"] * bool(done.unreadable))
