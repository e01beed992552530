"""Connections, transactions and the schema's version."""

import itertools
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any, TypeVar

import sqlalchemy as sql
from filelock import FileLock
from sqlalchemy import Connection

from sightword.catalog.tables import metadata
from sightword.errors import Conflict, Invalid, Unavailable
from sightword.machine import network_file_system

SCHEMA_VERSION = "0001"
_SETUP_LOCK = 0x5167_6874  # PostgreSQL's advisory locks are named by number
_version = sql.Table("alembic_version", sql.MetaData(), sql.Column("version_num", sql.String(32), primary_key=True))

T = TypeVar("T")
Row = sql.Row[*tuple[Any, ...]]


def chunks(values: Iterable[T], size: int = 1000) -> Iterator[list[T]]:
    """Lists that are short enough for an IN clause."""
    remaining = iter(values)
    while chunk := list(itertools.islice(remaining, size)):
        yield chunk


class Catalog:
    def __init__(self, url: str | sql.URL) -> None:
        try:
            address = sql.make_url(url)
        except (sql.exc.ArgumentError, ValueError):
            address = sql.URL.create("")
        self.file: Path | None = None
        if address.drivername == "sqlite" and address.database:
            self.file = Path(address.database).resolve()
            self.engine = _sqlite_engine(self.file)
        elif address.get_backend_name() in ("postgresql", "postgres"):
            address = address.set(drivername="postgresql+psycopg")
            self.engine = sql.create_engine(address, pool_pre_ping=True, max_overflow=-1)
        else:
            raise Invalid("SIGHTWORD_DATABASE_URL must be a postgresql://… or sqlite:///… address.")
        try:
            self._set_up()
        except BaseException:
            self.close()
            raise

    def read(self) -> AbstractContextManager[Connection]:
        """A transaction that sees one moment of the catalog."""
        if self.file:
            return self._transaction(sqlite_begin="BEGIN")
        return self._transaction(isolation_level="REPEATABLE READ")

    def write(self) -> AbstractContextManager[Connection]:
        """A transaction that may write. Lock a job before its collection, and both before their rows."""
        # SQLite waits for the write lock at the start, but fails if a transaction asks for it midway.
        return self._transaction(sqlite_begin="BEGIN IMMEDIATE")

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def _transaction(self, **options: Any) -> Iterator[Connection]:
        try:
            with self.engine.connect().execution_options(**options) as db, db.begin():
                yield db
        except sql.exc.DatabaseError as error:
            if type(error) not in (sql.exc.OperationalError, sql.exc.DatabaseError):
                raise
            raise Unavailable(
                f"Cannot use the catalog at {self.file or self.engine.url}: {error.orig}. "
                "Check that it can be reached and written to, and that its disk has room."
            ) from error

    def _set_up(self) -> None:
        # SQLite's first connection switches the file to WAL, and does not wait for another that does so too.
        with FileLock(f"{self.file}.lock") if self.file else nullcontext():
            with self.read() as db:
                if _schema_version(db) == SCHEMA_VERSION:
                    return
            with self.write() as db:
                if not self.file:
                    db.execute(sql.select(sql.func.pg_advisory_xact_lock(_SETUP_LOCK)))
                if _schema_version(db) is None:  # the same as running the migrations, without their slow import
                    metadata.create_all(db, checkfirst=False)
                    _version.create(db)
                    db.execute(_version.insert().values(version_num=SCHEMA_VERSION))
                else:
                    migrate(db)


def _sqlite_engine(file: Path) -> sql.Engine:
    if kind := network_file_system(file):
        raise Conflict(
            f"{file.parent} is on a network file system ({kind}), where SQLite can lose data. "
            "Set SIGHTWORD_HOME to a folder on a local disk. The photos can stay where they are."
        )
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    engine = sql.create_engine(
        sql.URL.create("sqlite", database=str(file)),
        connect_args={"timeout": 120, "isolation_level": None},
        max_overflow=-1,
    )

    @sql.event.listens_for(engine, "connect")
    def configure(connection: Any, _: object) -> None:
        for pragma in ("journal_mode = WAL", "synchronous = NORMAL", "foreign_keys = ON"):
            connection.execute(f"PRAGMA {pragma}")

    @sql.event.listens_for(engine, "begin")
    def begin(db: Connection) -> None:
        db.exec_driver_sql(db.get_execution_options().get("sqlite_begin", "BEGIN"))

    return engine


def _schema_version(db: Connection) -> str | None:
    return db.scalar(sql.select(_version)) if sql.inspect(db).has_table(_version.name) else None


def migrate(db: Connection) -> None:
    from alembic import command, config, util

    settings = config.Config(attributes={"connection": db})
    settings.set_main_option("script_location", "sightword.catalog:migrations")
    try:
        command.upgrade(settings, "head")
    except util.CommandError:
        raise Conflict(
            f"A newer Sightword wrote this library (catalog version {_schema_version(db)}). Upgrade Sightword."
        ) from None
