"""Backing up, restoring, and moving a library. A backup is laid out as an embedded library, so it migrates like one."""

import io
import secrets
import shutil
import tempfile
from collections.abc import Iterable, Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, BinaryIO

from sqlalchemy import Connection

from sightword import naming
from sightword.catalog import collections, copying, images, litter, names
from sightword.catalog.database import Catalog, Row, chunks
from sightword.errors import Conflict, NotFound
from sightword.library import Library
from sightword.lookup import open_original
from sightword.schemas import Copied
from sightword.storage.files import replacing
from sightword.storage.objects import FolderStore, ObjectStore

_CATALOG, _OBJECTS, _MARK = "catalog.db", "objects", "sightword-backup.txt"


def back_up(library: Library, folder: Path, *, force: bool) -> Copied:
    """The library may be in use. With `force`, an earlier backup is brought up to date, and is whole throughout."""
    if folder.exists() and any(folder.iterdir()) and not (folder / _MARK).exists():
        raise Conflict(f"{folder} holds other files. Give a new or empty folder.")
    if (folder / _CATALOG).exists() and not force:
        raise Conflict(f"{folder} holds a backup. Pass --force to bring it up to date, which copies only what is new.")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    (folder / _MARK).write_text("A Sightword backup. `sightword restore FOLDER` reads it.\n")
    store = FolderStore(folder / _OBJECTS)

    def copy_new() -> set[str]:
        with library.catalog.read() as db:
            folders = [collection.folder for collection in collections.every(db, datasets=True)]
        keys = {key for each in folders for key in library.objects.keys(f"{each}/")}
        _copy_objects(library, library.objects, store, keys.difference(store.keys("")), {})
        return keys

    # An object is written before the row that owns it, and removed after. So those of the catalog's one moment are
    # among what was there before it and after it. The first pass keeps the second short.
    copy_new()
    needed = copy_new()
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        with closing(Catalog(f"sqlite:///{scratch}/{_CATALOG}")) as copy, copy.write() as target:
            with library.catalog.read() as source:
                copying.copy(source, target, {})
            result = _count(target)
        needed |= copy_new()
        with replacing(folder / _CATALOG, durable=True) as staged:
            Path(scratch, _CATALOG).replace(staged)
    store.delete(set(store.keys("")) - needed)
    return result


def restore(library: Library, folder: Path, host: str) -> Copied:
    """Fill an empty library from a backup, or from an embedded library's folder. Neither is changed.

    A cluster cannot read this machine's files, so it gets a copy of each, as if `host` had uploaded them.
    """
    if not (folder / _CATALOG).is_file():
        raise NotFound(f"{folder} holds neither a whole backup nor a library: it has no {_CATALOG}.")
    with library.catalog.read() as db:
        _require_empty(db)
    with tempfile.TemporaryDirectory() as scratch:
        _snapshot(folder / _CATALOG, Path(scratch, _CATALOG))
        with closing(Catalog(f"sqlite:///{scratch}/{_CATALOG}")) as catalog, catalog.read() as source:
            # New folders, so that nothing that is due to be swept, and no cached index, is taken for ours.
            owned = collections.every(source, datasets=True)
            folders = {collection.folder: secrets.token_hex(8) for collection in owned}
            claims = [f"{each}/" for each in folders.values()]
            with library.catalog.write() as db:
                litter.add(db, claims, 30 * litter.UNCLAIMED_SECONDS)
            store = FolderStore(folder / _OBJECTS)
            _copy_objects(library, store, library.objects, (k for f in folders for k in store.keys(f"{f}/")), folders)

            is_cluster = bool(library.settings.broker_url)
            originals: dict[int, str | None] = {}
            for collection in (each for each in owned if is_cluster and not each.expires):
                for keys in chunks(images.every(source, collection.key), 100):
                    pairs = (images.get(source, keys), names.of_images(source, keys))
                    originals |= _upload(library, folders[collection.folder], *pairs)

            def as_uploaded(table: str, row: dict[str, Any]) -> None:
                if table == "images" and row["key"] in originals:
                    row["original"] = originals[row["key"]]
                elif table == "names" and row["kind"] == "file" and is_cluster:
                    row |= {"kind": "upload", "name": naming.for_path(host, row["path"])}
                    if originals.get(row["image"], "") is None:
                        row["changed_ns"] = 0  # so that it is sent when it is next found

            with library.catalog.write() as db:
                _require_empty(db)
                copying.copy(source, db, folders, as_uploaded)
                copying.reopen(db)
                litter.keep(db, claims)
                return _count(db).model_copy(update={"unreadable": list(originals.values()).count(None)})


def _require_empty(db: Connection) -> None:
    if present := [collection.name for collection in collections.every(db)]:
        raise Conflict(f"Only an empty library can be restored into, and this one has: {', '.join(present)}.")


def _count(db: Connection) -> Copied:
    owned = collections.every(db)
    return Copied(collections=len(owned), images=sum(images.count(db, collection.key) for collection in owned))


def _snapshot(catalog: Path, copy: Path) -> None:
    """Any migration then runs on the copy."""
    import sqlite3

    if not Path(f"{catalog}-wal").exists():  # not in use, and perhaps on a disk that cannot be written to
        shutil.copyfile(catalog, copy)
        return
    with closing(sqlite3.connect(catalog)) as source, closing(sqlite3.connect(copy)) as target:
        source.backup(target)


def _put(store: ObjectStore, key: str, file: BinaryIO) -> None:
    size = file.seek(0, io.SEEK_END)
    file.seek(0)
    store.put(key, file, size, durable="/thumbnails/" not in key)


def _copy_objects(
    library: Library, source: ObjectStore, target: ObjectStore, keys: Iterable[str], folders: Mapping[str, str]
) -> None:
    def copy(key: str) -> None:
        with suppress(FileNotFoundError), source.open(key) as file:  # it has been swept since it was listed
            _put(target, copying.moved(key, folders), file)

    for some in chunks(keys):
        library.side_by_side(copy, some)


def _upload(library: Library, folder: str, rows: dict[int, Row], named: dict[int, list[Row]]) -> dict[int, str | None]:
    """The new original of each image that is only in this machine's files, or None if they cannot be read."""

    def upload(key: int) -> str | None:
        with suppress(NotFound), open_original(library, rows[key], named[key]) as file:
            _put(library.objects, original := naming.new_original_key(folder), file)
            return original
        return None

    keys = [key for key in rows if not rows[key].original and any(name.kind == "file" for name in named[key])]
    return dict(zip(keys, library.side_by_side(upload, keys), strict=True))
