"""Tags in from this machine's tables, and out to its sidecars."""

import errno
import itertools
import os
from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path

from sightword.client.wire import Wire, body
from sightword.datasets import paths, xmp_export
from sightword.datasets.labels import Labels
from sightword.errors import describe
from sightword.images.folders import canonical
from sightword.schemas import Failure, Image, Imported, LabelRequest, RowFailure, Sidecars

ROWS_A_REQUEST = 2000


def import_tags(
    wire: Wire, route: str, table: Path, rows: list[Labels], every: Callable[[], Iterable[Image]]
) -> Imported:
    """A row names its image by a ref, an id or a path. A path that is not known as written is matched by its end."""
    total = Imported(rows=0, tags=0, failures=[])

    def send(pairs: Sequence[tuple[Labels, object]]) -> list[Labels]:
        """Returns the rows whose images are unknown."""
        unknown = []
        for start in range(0, len(pairs), ROWS_A_REQUEST):
            some = pairs[start : start + ROWS_A_REQUEST]
            request = body(LabelRequest, rows=[{"image": image, "words": row.words} for row, image in some])
            answer = wire.insist(Imported, "POST", f"{route}/labels", **request)
            total.rows += answer.rows
            total.tags += answer.tags
            unknown += [some[each.row][0] for each in answer.failures if each.unknown]
            failed = (each for each in answer.failures if not each.unknown)
            total.failures += [RowFailure(row=some[each.row][0].row, reason=each.reason) for each in failed]
        return unknown

    def spellings(written: str) -> object:
        local = paths.beside(table, written)
        candidates = dict.fromkeys([*local, canonical(local[-1]), written])
        return {"ref": written, "id": written if len(written) >= 12 else None, "paths": list(candidates)}

    rows = [row for row in rows if row.words]
    unknown = send([(row, spellings(row.image)) for row in rows])
    # A file that is where the table says is not some other image of the same name.
    elsewhere = {row.image for row in unknown if not any(map(os.path.isfile, paths.beside(table, row.image)))}
    ids: dict[str, set[str]] = {}
    for image in every() if unknown else ():
        for path in image.paths:
            ids.setdefault(path, set()).add(image.id)
    matched = []
    matches = paths.match(elsewhere, ids)
    for row in unknown:
        found = {id for path in matches.get(row.image, ()) for id in ids[path]}
        if len(found) == 1:
            matched.append((row, {"id": found.pop()}))
        elif found:
            reason = f"{row.image} may be any of: {', '.join(matches[row.image][:5])}. Give more of its path."
            total.failures.append(RowFailure(row=row.row, reason=reason))
        else:
            reason = f"{row.image} is not in the collection. `sightword ingest` adds files."
            total.failures.append(RowFailure(row=row.row, reason=reason, unknown=True))
    total.failures += [RowFailure(row=row.row, reason=f"{row.image} has just been deleted.") for row in send(matched)]
    total.failures.sort(key=lambda failure: failure.row)
    return total


def write_sidecars(
    wire: Wire,
    route: str,
    images: Iterable[Image],
    sources: Collection[str],
    layout: xmp_export.Under | xmp_export.InPlace,
) -> Sidecars:
    result = Sidecars()

    def fail(path: str, reason: str) -> None:
        result.failures.append(Failure(path=path, reason=reason))

    remaining = iter(images)
    while some := list(itertools.islice(remaining, 100)):
        found = [(image.id, change) for image in some for change in xmp_export.changes(image, sources, layout, fail)]
        result.unchanged += sum(change is None for _, change in found)
        if rows := [{"image": {"id": id}, "words": c.predicted} for id, c in found if c and c.predicted]:
            wire.insist(Imported, "POST", f"{route}/exported", **body(LabelRequest, rows=rows))  # first, to be safe
        for change in (change for _, change in found if change):
            try:
                change.write()
                result.written += 1
            except OSError as error:
                if error.errno in (errno.ENOSPC, errno.EDQUOT):
                    raise
                fail(change.path, describe(error))
    return result
