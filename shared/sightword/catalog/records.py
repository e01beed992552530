"""Images as users see them, gathered from their several tables."""

from sqlalchemy import Connection

from sightword.catalog import images, masks, models, names, tags
from sightword.catalog.database import Row, chunks
from sightword.schemas import Change, Hit, Image, Removal


def _paths(named: list[Row]) -> tuple[list[str], list[str]]:
    missing = [name.path for name in named if name.state != "present"]
    paths = [name.path for name in named if name.state == "present"] or missing
    return list(dict.fromkeys(paths)), missing


def _refs(named: list[Row]) -> list[str]:
    return [name.ref for name in named if name.ref]


def describe(db: Connection, collection: int, keys: list[int]) -> list[Image]:
    """Those of them that are live."""
    records = []
    for some in chunks(keys):
        rows, named = images.get(db, some), names.of_images(db, some)
        tagged, rejected = tags.of_images(db, collection, some), tags.rejected(db, some)
        pending = {work.image for work in models.outstanding(db, collection, some, ["active"])}
        classes = models.labels(db, collection, some, "classifier")
        segments = masks.segments(db, collection, some)
        for key in (key for key in some if key in rows and rows[key].state == "live"):
            paths, missing = _paths(named[key])
            records.append(
                Image(
                    id=rows[key].id,
                    paths=paths,
                    missing=missing,
                    refs=_refs(named[key]),
                    width=rows[key].width,
                    height=rows[key].height,
                    taken=rows[key].taken,
                    camera=rows[key].camera,
                    pending=key in pending,
                    tags=tagged[key],
                    rejected=rejected[key],
                    classes=classes[key],
                    segments=segments[key],
                )
            )
    return records


def hits_by_key(db: Connection, scores: dict[int, float]) -> dict[int, Hit]:
    """Those of the images that this transaction sees as live, in the same order."""
    rows, named = images.get(db, scores), names.of_images(db, scores)
    found = {}
    for key in (key for key in scores if key in rows and rows[key].state == "live"):
        paths, missing = _paths(named[key])
        facts = {"id": rows[key].id, "width": rows[key].width, "height": rows[key].height, "score": scores[key]}
        found[key] = Hit(path=paths[0], paths=paths, refs=_refs(named[key]), missing=paths == missing, **facts)
    return found


def hits(db: Connection, ranked: list[tuple[int, float]]) -> list[Hit]:
    return list(hits_by_key(db, dict(ranked)).values())


def changes(db: Connection, collection: int, rows: list[Row]) -> list[Change | Removal]:
    live = iter(describe(db, collection, [row.key for row in rows if row.state == "live"]))
    return [Change(**dict(next(live))) if row.state == "live" else Removal(id=row.id) for row in rows]
