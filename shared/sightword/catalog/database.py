"""Connections, transactions and the schema's version."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import sqlalchemy as sql
from filelock import FileLock, Timeout
from sqlalchemy import Connection
from sqlalchemy.ext.compiler import compiles

from sightword.catalog.tables import metadata
from sightword.errors import Conflict, Invalid, Outage, Unavailable
from sightword.machine import network_file_system
from sightword.vision.arrays import Integers

SCHEMA_VERSION = "0001"
_SETUP_LOCK, _UPKEEP_LOCK = 0x5167_6874, 0x5167_6875  # PostgreSQL's advisory locks are named by number
_version = sql.Table("alembic_version", sql.MetaData(), sql.Column("version_num", sql.String(32), primary_key=True))

# Nothing is prepared: a plan that was kept from when a table was small, or a list short, can be very slow later.
_OPTIONS = {"connect_timeout": 5, "tcp_user_timeout": 15_000, "prepare_threshold": None}
_MOST_IDLE_MS = 10_000  # a process that freezes inside a transaction must not hold its locks for long
_DISK_FULL = "53100"

T = TypeVar("T")
Row = sql.Row[*tuple[Any, ...]]


class Now(sql.sql.functions.FunctionElement[float]):
    """Seconds since 1970 by the database's clock, so that leases hold whatever the machines' clocks say."""

    type = sql.Double()
    inherit_cache = True


@compiles(Now, "sqlite")
def _sqlite_now(*_: Any, **__: Any) -> str:
    return "((julianday('now') - 2440587.5) * 86400)"


@compiles(Now, "postgresql")
def _postgresql_now(*_: Any, **__: Any) -> str:
    return "date_part('epoch', statement_timestamp())"


def chunks(values: Iterable[T], size: int = 1000) -> Iterator[list[T]]:
    """Lists that are short enough for an IN clause."""
    remaining = iter(values)
    while chunk := list(itertools.islice(remaining, size)):
        yield chunk


def one_of(db: Connection, column: sql.ColumnElement[Any], keys: Iterable[int]) -> sql.ColumnElement[bool]:
    """As `in_`, for any number of keys, which travel as one parameter."""
    if db.dialect.name == "sqlite":
        return column.in_(sql.select(sql.func.json_each(f"[{','.join(map(str, keys))}]").table_valued("value")))
    return column == sql.any_(sql.literal(list(map(int, keys)), sql.ARRAY(sql.BigInteger)))


def joined(column: sql.ColumnElement[Any]) -> sql.ColumnElement[str]:
    """Many keys as one text, which is several times quicker to fetch than a row for each."""
    return sql.func.aggregate_strings(sql.cast(column, sql.Text), ",")


def split(listed: str | None) -> Integers:
    return np.fromstring(listed or "", np.int64, sep=",")


def keys_of(db: Connection, query: sql.Select[*tuple[Any, ...]]) -> list[int]:
    """The query's first column, in no order."""
    found: list[int] = split(db.scalar(sql.select(joined(query.subquery().c[0])))).tolist()
    return found


def insert_new(db: Connection, table: sql.Table) -> sql.Insert:
    """An insert that passes over rows which are there already."""
    if db.dialect.name == "sqlite":
        return table.insert().prefix_with("OR IGNORE")
    from sqlalchemy.dialects.postgresql import insert

    return insert(table).on_conflict_do_nothing()


def insert_many(db: Connection, table: sql.Table, rows: Sequence[tuple[Any, ...]]) -> None:
    """Whole rows of plain values, at several times the speed of `execute`."""
    columns = f"{table.name} ({', '.join(table.c.keys())})"
    if rows and db.dialect.name == "sqlite":
        db.exec_driver_sql(f"INSERT INTO {columns} VALUES ({', '.join('?' * len(table.c))})", list(rows))
    elif rows:
        import psycopg

        try:
            with closing(db.connection.cursor()) as cursor, cursor.copy(f"COPY {columns} FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)
        except psycopg.Error as error:
            raise sql.exc.DBAPIError.instance(None, None, error, psycopg.Error) from error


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
            self.engine = sql.create_engine(address, pool_pre_ping=True, max_overflow=-1, connect_args=_OPTIONS)
        else:
            raise Invalid("SIGHTWORD_DATABASE_URL must be a postgresql://… or sqlite:///… address.")
        try:
            self._set_up()
        except BaseException:
            self.close()
            raise

    def read(self) -> AbstractContextManager[Connection]:
        """A transaction that sees one moment of the catalog."""
        return self._transaction("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ", "BEGIN")

    def write(self) -> AbstractContextManager[Connection]:
        """A transaction that may write. Lock a job before its collection, and both before their rows."""
        # SQLite waits for the write lock at the start, but fails if a transaction asks for it midway.
        return self._transaction(f"SET LOCAL idle_in_transaction_session_timeout = {_MOST_IDLE_MS}", "BEGIN IMMEDIATE")

    @contextmanager
    def upkeep_turn(self) -> Iterator[bool]:
        """Whether this process is the one to do the upkeep now. It does not wait for another."""
        if self.file:
            try:
                lock = FileLock(f"{self.file}.upkeep", blocking=False).acquire()
            except Timeout:
                lock = None
            with lock or nullcontext():
                yield lock is not None
        else:
            with self.write() as db:
                yield bool(db.scalar(sql.select(sql.func.pg_try_advisory_xact_lock(_UPKEEP_LOCK))))

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def _transaction(self, on_postgresql: str, on_sqlite: str) -> Iterator[Connection]:
        try:
            with self.engine.begin() as db:
                db.exec_driver_sql(on_sqlite if self.file else on_postgresql)
                yield db
        except sql.exc.DBAPIError as error:
            if (
                type(error) not in (sql.exc.OperationalError, sql.exc.DatabaseError)
                and not error.connection_invalidated
            ):
                raise
            cause = str(error.orig).partition("\n")[0]
            if not self.file and getattr(error.orig, "sqlstate", None) != _DISK_FULL:
                raise Outage(f"The catalog's database does not answer: {cause}.") from error
            advice = "Check that it can be written to, and that its disk has room."
            raise Unavailable(
                f"Cannot use the catalog{f' {self.file}' if self.file else ''}: {cause}. {advice}"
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
