"""`search`, `facets` and `duplicates`."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from sightword_services.cli import progress
from sightword_services.cli.connection import CollectionOption, JsonOption, connect
from sightword_services.cli.filtering import filtered
from sightword_services.cli.output import complain, counted, emit, plain

if TYPE_CHECKING:
    from sightword.schemas import Box, DuplicateGroup, Hit


def _parse_box(text: str) -> "Box":
    try:
        x, y, width, height = map(int, text.split(","))
    except ValueError:
        x = y = width = height = 0
    if min(x, y, width - 1, height - 1) < 0:
        raise typer.BadParameter("give X,Y,WIDTH,HEIGHT in whole pixels, as in 40,10,200,150", param_hint="--box")
    return x, y, width, height


def describe(hit: "Hit") -> str:
    copies = f"  (and {len(hit.paths) - 1} more names)" if hit.paths[1:] else ""
    where = f"  at {','.join(map(str, hit.box))}" if hit.box else ""
    return f"{hit.score:.3f}  {hit.id[:12]}  {plain(hit.path)}{where}{copies}{'  (missing)' if hit.missing else ''}"


@filtered
def search(
    filters: dict[str, Any],
    words: Annotated[
        list[str] | None, typer.Argument(metavar="[TEXT]", help="A word or a sentence, in any language.")
    ] = None,
    image: Annotated[str | None, typer.Option(metavar="FILE|ID", help="Find pictures like this one.")] = None,
    box: Annotated[str | None, typer.Option(metavar="X,Y,W,H", help="Use only this part of --image.")] = None,
    copies: Annotated[bool, typer.Option("--copies", help="Find this very picture, even cropped or turned.")] = False,
    limit: Annotated[int, typer.Option(min=1, max=1_000_000, metavar="N", help="The most hits.")] = 20,
    no_cutoff: Annotated[bool, typer.Option("--no-cutoff", help="Give the nearest to TEXT, however poor.")] = False,
    collection: CollectionOption = "default",
    as_json: JsonOption = False,
) -> None:
    """Find images by words, by example and by filters, best first."""
    text = " ".join(words or ()).strip() or None
    if not (text or image or filters):
        raise typer.BadParameter("give TEXT, --image, or a filter such as --tag")
    if box and not image:
        raise typer.BadParameter("it crops the query image, so it needs --image", param_hint="--box")
    if copies and (text or not image):
        raise typer.BadParameter("it needs --image, and takes no TEXT", param_hint="--copies")
    crop = _parse_box(box) if box else None
    with connect(collection) as client:
        hits = client.search(text, image=image, box=crop, copies=copies, limit=limit, cutoff=not no_cutoff, **filters)
    emit(hits, as_json, describe)
    if not hits:
        complain(
            "Nothing found." + (" --no-cutoff shows the nearest anyway." if text and not (image or no_cutoff) else "")
        )


@filtered
def facets(
    filters: dict[str, Any],
    limit: Annotated[int, typer.Option(min=1, max=1000, metavar="N")] = 50,
    collection: CollectionOption = "default",
    as_json: JsonOption = False,
) -> None:
    """Count the commonest tags, of all images or of those that pass the filters."""
    with connect(collection) as client:
        emit(client.facets(limit=limit, **filters).tags, as_json, lambda each: f"{each.images:9,}  {plain(each.name)}")


def _group(group: "DuplicateGroup") -> str:
    lines = (
        f"{'keep' if e.id == group.keep else '':4}  {e.id[:12]}  {e.width}×{e.height}  {plain(e.path)}"
        for e in group.images
    )
    return "\n".join([*lines, ""])


def duplicates(
    images: Annotated[list[str] | None, typer.Argument(metavar="[IMAGE...]", help="For --apart.")] = None,
    apart: Annotated[bool, typer.Option("--apart", help="Remember that these images are not duplicates.")] = False,
    collection: CollectionOption = "default",
    as_json: JsonOption = False,
) -> None:
    """List groups of re-saved and resized copies, each with the one to keep. Nothing is deleted."""
    if apart != bool(images):
        raise typer.BadParameter("give --apart with two or more images, or neither")
    with connect(collection, starts_job=not apart) as client:
        if images:
            return client.tell_apart(*images)
        groups = list(progress.follow(client, client.duplicates))
    emit(groups, as_json, _group)
    return complain(f"Found {counted(len(groups), 'group')}.")
