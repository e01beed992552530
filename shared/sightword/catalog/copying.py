"""Copying one catalog's contents into another, of either kind of database."""

import time
from collections.abc import Callable, Mapping
from typing import Any

import sqlalchemy as sql
from sqlalchemy import Connection

from sightword.catalog import jobs, keys, ledger, tables
from sightword.catalog.database import insert_new

Edit = Callable[[str, dict[str, Any]], object]
_NOT_COPIED = ("workers",)
_INTERRUPTED = "It was unfinished when the library was copied. `sightword jobs retry` goes on with it."


def copy(source: Connection, target: Connection, folders: Mapping[str, str], edit: Edit = lambda *_: None) -> None:
    """`target` has no collection. `folders` renames those of the objects, and `edit` may change each table's rows."""
    for table in (table for table in tables.metadata.sorted_tables if table.name not in _NOT_COPIED):
        object_keys = [column.name for column in table.c if column.info == tables.OBJECT]
        query = table.select()
        if table is tables.keys:  # each gateway has the key in its own settings
            query = query.where(table.c.name != keys.FROM_SETTINGS)
        for rows in source.execute(query.execution_options(yield_per=2000)).mappings().partitions():
            copies = [dict(row) for row in rows]
            for row in copies:
                row.update({name: moved(row[name], folders) for name in object_keys if row[name]})
                if table is tables.collections:
                    row["folder"] = folders.get(row["folder"], row["folder"])
                edit(table.name, row)
            target.execute(insert_new(target, table) if table is tables.keys else table.insert(), copies)
        if target.dialect.name == "postgresql" and table.kwargs.get("sqlite_autoincrement"):
            sequence = sql.func.pg_get_serial_sequence(table.name, "key")
            highest = sql.func.greatest(
                sql.select(sql.func.max(table.c.key)).scalar_subquery(), sql.func.nextval(sequence)
            )
            target.execute(sql.select(sql.func.setval(sequence, highest)))


def moved(key: str, folders: Mapping[str, str]) -> str:
    folder, _, rest = key.partition("/")
    return f"{folders.get(folder, folder)}/{rest}"


def reopen(db: Connection) -> None:
    """Make a copy fit to run. Its next commits come after any cursor that the original has given out."""
    for job in jobs.unfinished(db):
        ledger.stop(db, job.key, "cancelled", _INTERRUPTED)
    db.execute(tables.collections.update().values(seq=tables.collections.c.seq + int(time.time() * 1000)))
