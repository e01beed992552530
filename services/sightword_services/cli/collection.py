"""`show`, `tag`, `delete` and `relocate`."""

from typing import TYPE_CHECKING, Annotated

import typer

from sightword_services.cli.connection import CollectionOption, EncodingOption, JsonOption, SeparatorOption, connect
from sightword_services.cli.output import counted, emit, plain, report_failures, words

if TYPE_CHECKING:
    from sightword.schemas import Deletion, Image

ImagesArgument = Annotated[list[str], typer.Argument(metavar="IMAGE...", help="Ids, ingested paths or refs.")]


def _record(image: "Image") -> str:
    rows = [("id", image.id), ("size", f"{image.width}×{image.height}")]
    rows += [("path", plain(path)) for path in image.paths if path not in image.missing]
    rows += [("ref", ref) for ref in image.refs]
    rows += [("missing", plain(path)) for path in image.missing]
    rows += [(name, plain(value)) for name, value in (("taken", image.taken), ("camera", image.camera)) if value]
    rows += [("tag", f"{words([tag])} ({tag.source})") for tag in image.tags]
    rows += [("class", f"{words([each])} ({each.source})") for each in image.classes]
    rows += [("segment", f"{plain(each.name)} {each.share:.1%} ({each.source})") for each in image.segments]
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
    images: Annotated[list[str] | None, typer.Argument(metavar="IMAGE...", help="Ids, ingested paths or refs.")] = None,
    add: Annotated[list[str] | None, typer.Option(metavar="WORD", help="Repeatable.")] = None,
    remove: Annotated[list[str] | None, typer.Option(metavar="WORD", help="No model puts it back. Repeatable.")] = None,
    table: Annotated[
        str | None, typer.Option("--from", metavar="TABLE", help="Add the tags in a CSV, TSV, xlsx or JSON Lines file.")
    ] = None,
    separator: SeparatorOption = None,
    encoding: EncodingOption = None,
    collection: CollectionOption = "default",
    as_json: JsonOption = False,
) -> None:
    """Add and remove tags, or import them from a table of path,tags."""
    if table is not None:
        if images or add or remove:
            raise typer.BadParameter("the table names the images and their words, so give neither", param_hint="--from")
        with connect(collection) as client:
            result = client.import_tags(table, encoding=encoding, separator=separator)
        emit([result], as_json, lambda _: f"Added {counted(result.tags, 'tag')} from {counted(result.rows, 'row')}.")
        return report_failures([f"row {each.row}: {each.reason}" for each in result.failures])
    if not (images and (add or remove)):
        raise typer.BadParameter("give IMAGE with --add WORD or --remove WORD, or give --from TABLE")
    with connect(collection) as client:
        tagged = client.tag(*images, add=add or (), remove=remove or ())
    return emit(tagged, as_json, lambda image: f"{plain(image.paths[0])}: {words(image.tags)}")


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
