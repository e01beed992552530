"""`show`, `tag`, `delete`, `relocate` and `export`."""

import enum
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sightword.errors import Conflict
from sightword.storage.files import replacing
from sightword_services.cli.connection import CollectionOption, ForceOption, JsonOption, connect
from sightword_services.cli.output import complain, counted, emit, plain, words

if TYPE_CHECKING:
    from sightword.schemas import Deletion, Image

ImagesArgument = Annotated[list[str], typer.Argument(metavar="IMAGE...", help="Ids, ingested paths or refs.")]


def _record(image: "Image") -> str:
    rows = [("id", image.id), ("size", f"{image.width}×{image.height}")]
    rows += [("path", plain(path)) for path in image.paths if path not in image.missing]
    rows += [("ref", ref) for ref in image.refs]
    rows += [("missing", plain(path)) for path in image.missing]
    rows += [("tag", f"{words([tag])} ({tag.source})") for tag in image.tags]
    rows += [("rejected", plain(word)) for word in image.rejected]
    rows += [("pending", "not tagged yet; `sightword jobs retry` finishes it")] * image.pending
    return "\n".join(f"{name:9} {value}" for name, value in rows)


def show(
    image: Annotated[str, typer.Argument(metavar="IMAGE", help="An id, an ingested path or a ref.")],
    collection: CollectionOption = "default",
    as_json: JsonOption = False,
) -> None:
    """Show an image's names, size and tags."""
    with connect(collection) as client:
        emit([client.show(image)], as_json, _record)


def tag(
    images: ImagesArgument,
    add: Annotated[list[str] | None, typer.Option(metavar="WORD", help="Repeatable.")] = None,
    remove: Annotated[list[str] | None, typer.Option(metavar="WORD", help="No model puts it back. Repeatable.")] = None,
    collection: CollectionOption = "default",
    as_json: JsonOption = False,
) -> None:
    """Add and remove tags."""
    if not (add or remove):
        raise typer.BadParameter("give --add WORD or --remove WORD")
    with connect(collection) as client:
        tagged = client.tag(*images, add=add or (), remove=remove or ())
    emit(tagged, as_json, lambda image: f"{plain(image.paths[0])}: {words(image.tags)}")


def _deletion(deletion: "Deletion") -> str:
    paths = plain(", ".join(deletion.refs or deletion.paths))
    if deletion.deleted:
        return f"Removed {paths} from the collection. The file is untouched."
    return f"Removed the name {paths}. The image stays under another; `sightword delete {deletion.id[:12]}` removes it."


def delete(images: ImagesArgument, collection: CollectionOption = "default", as_json: JsonOption = False) -> None:
    """Remove images from the collection. Their files are not touched.

    Later scans of the folder leave them out. To bring one back, ingest the file by name.
    """
    with connect(collection) as client:
        emit(client.delete(*images), as_json, _deletion)


def relocate(
    old: Annotated[str, typer.Argument(metavar="OLD")],
    new: Annotated[str, typer.Argument(metavar="NEW")],
    collection: CollectionOption = "default",
    as_json: JsonOption = False,
) -> None:
    """Tell the collection that a folder of originals has moved."""
    with connect(collection) as client:
        result = client.relocate(old, new)
    missing = f" {result.missing:,} of them are not there, and are marked missing." if result.missing else ""
    emit([result], as_json, lambda _: f"Relocated {counted(result.relocated, 'file')}.{missing}")


class ExportFormat(enum.StrEnum):
    jsonl = "jsonl"


def export(
    format: Annotated[ExportFormat, typer.Option()] = ExportFormat.jsonl,
    out: Annotated[Path | None, typer.Option(metavar="PATH", help="By default, standard output.")] = None,
    force: ForceOption = False,
    collection: CollectionOption = "default",
    as_json: JsonOption = False,
) -> None:
    """Write every image's record, one JSON object a line."""
    with connect(collection) as client:
        lines = (f"{image.to_json()}\n" for image in client.export())
        if out is None or str(out) == "-":
            sys.stdout.writelines(lines)
            return
        _check_output(out, force)
        count = 0
        with replacing(out.resolve(), durable=True) as scratch, scratch.open("w", encoding="utf-8") as file:
            for line in lines:
                count += file.write(line) > 0
    complain(f"Wrote {counted(count, 'record')} to {out}.")


def _check_output(out: Path, force: bool) -> None:
    from sightword.images.formats import BadImage, identify

    if not os.path.lexists(out):
        return
    if not out.is_file():
        raise Conflict(f"{out} is not a regular file. Give a file's name, or leave --out off for standard output.")
    if not force:
        raise Conflict(f"{out} exists. Pass --force to replace it.")
    with out.open("rb") as file, suppress(BadImage):
        if file.read(16) == b"SQLite format 3\0" or identify(file, ""):
            raise Conflict(f"{out} is an image or a catalog, and is never overwritten. Choose another --out.")
