"""Storing a model's new version: its files first, and then the row that keeps them from being swept."""

import secrets

from sqlalchemy import Connection

from sightword.catalog import litter, models
from sightword.catalog.database import Row
from sightword.library import Library
from sightword.models.methods import Method
from sightword.models.shelf import REPORT, Trained, put_bytes
from sightword.schemas import Evaluation, Training


def put(library: Library, collection: Row, trained: Trained, report: Evaluation) -> str:
    """Returns their folder."""
    folder = f"{collection.folder}/models/{secrets.token_hex(8)}/"
    with library.catalog.write() as db:
        litter.add(db, [folder], litter.UNCLAIMED_SECONDS)
    library.models.put(folder, trained)
    put_bytes(library.objects, folder + REPORT, report.to_json().encode())
    return folder


def add(db: Connection, collection: int, name: str, method: Method, maker: str, folder: str, facts: Training) -> Row:
    """Under the collection's lock."""
    litter.keep(db, [folder])
    columns = {"kind": method.kind, "method": method.name, "maker": maker, "object": folder}
    return models.add(db, collection, name, state="stored", facts=facts.to_json(), **columns)
