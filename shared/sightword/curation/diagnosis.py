"""What `sightword doctor` looks at. It downloads nothing."""

import functools
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from sightword.catalog import collections, images, jobs, ledger, models, names, workers
from sightword.catalog.database import SCHEMA_VERSION
from sightword.errors import SightwordError, Unavailable, describe
from sightword.library import Library
from sightword.schemas import Check

LEAST_FREE_BYTES = 500_000_000


def diagnose(library: Library) -> list[Check]:
    is_shared = library.settings.s3_url and not library.catalog.file
    checks = [
        *([] if is_shared else [_run("library", lambda: _folder(library.settings.home, "SIGHTWORD_HOME"))]),
        _run("cache", lambda: _folder(library.settings.cache, "SIGHTWORD_CACHE")),
        _run("catalog", lambda: _catalog(library)),
        _run("objects", lambda: _objects(library)),
        *([_run("workers", lambda: _workers(library))] if library.settings.broker_url else []),
        *([_run("device", lambda: _device(library))] if library.settings.device == "cuda" else []),
        _run("weights", lambda: _weights(library)),
    ]
    if all(check.ok for check in checks) and library.encoders.find_checkpoint():
        checks.append(_run("encoder", lambda: _encoder(library)))
        with library.catalog.read() as db:
            for name in [collection.name for collection in collections.every(db)]:
                checks.append(_run(f"collection {name}", functools.partial(_collection, library, name)))
    return checks


def _run(name: str, check: Callable[[], str]) -> Check:
    try:
        return Check(name=name, ok=True, detail=check())
    except (SightwordError, OSError) as error:
        return Check(name=name, ok=False, detail=describe(error))


def _folder(folder: Path, setting: str) -> str:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise Unavailable(f"Cannot write to {folder}: {error.strerror}. Set {setting} to another folder.") from None
    free = shutil.disk_usage(folder).free
    if free < LEAST_FREE_BYTES:
        raise Unavailable(f"Only {free / 1e6:.0f} MB are free in {folder}. Make room, or set {setting}.")
    return f"{folder}, with {free / 1e9:.1f} GB free"


def _catalog(library: Library) -> str:
    with library.catalog.read() as db:
        verdict = db.exec_driver_sql("PRAGMA quick_check(1)").scalar() if library.catalog.file else "ok"
        if verdict != "ok":
            raise Unavailable(f"{library.catalog.file} is damaged ({verdict}). Restore it from a backup.")
        return f"{db.dialect.name}, version {SCHEMA_VERSION}, with {jobs.count_unfinished(db)} jobs running"


def _objects(library: Library) -> str:
    library.objects.prepare()
    settings = library.settings
    return f"bucket {settings.s3_bucket} at {settings.s3_url}" if settings.s3_url else "in the library's folder"


def _workers(library: Library) -> str:
    with library.catalog.read() as db:
        slots, needed = workers.slots(db), ledger.batches_by_role(db)
    if absent := [role for role in ledger.ROLES if role in needed and role not in slots]:
        raise Unavailable(f"Work is waiting, and no {absent[0]} worker runs. Start `sightword worker {absent[0]}`.")
    return "slots: " + ", ".join(f"{role} {slots.get(role, 0)}" for role in ledger.ROLES)


def _device(library: Library) -> str:
    card = library.encoders.card()
    assert card
    card.rehearse()
    return str(card)


def _weights(library: Library) -> str:
    if checkpoint := library.encoders.find_checkpoint():
        return str(checkpoint.folder)
    return "not downloaded yet (1.5 GB): `sightword models fetch` or the first ingest does it"


def _encoder(library: Library) -> str:
    trial = library.encoders.trial()
    speed = f"{trial.speedup:.1f}x the speed of fp32, at a cosine of {trial.mean_cosine:.4f}"
    if library.encoders.card():  # the trial's timing is of single pictures, which says little about a card
        return f"{trial.arithmetic}, at a cosine of {trial.mean_cosine:.4f} to fp32"
    return f"{trial.arithmetic} on {library.encoders.cores} cores" + (
        f"; {speed}" if trial.arithmetic != "fp32" else ""
    )


def _collection(library: Library, name: str) -> str:
    with library.catalog.read() as db:
        collection = collections.named(db, name)
        library.encoders_for(collection)
        detail = f"{images.count(db, collection.key):,} images, profile {collection.profile}"
        if missing := names.count_missing(db, collection.key):
            detail += f"; {missing:,} files are missing (see `sightword relocate` and `ingest --prune`)"
        if pending := len({each.image for each in models.outstanding(db, collection.key, None, ["active"])}):
            detail += f"; {pending:,} wait for their tags (run `sightword jobs retry`)"
        return detail
