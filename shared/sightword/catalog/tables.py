"""The schema. A change here needs a migration, and a new `database.SCHEMA_VERSION`."""

from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Dialect,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    UniqueConstraint,
    text,
)

metadata = MetaData()
Key = BigInteger().with_variant(Integer, "sqlite")  # SQLite numbers rows only for INTEGER


class FileName(TypeDecorator[str]):
    """Kept as bytes: a name need not be UTF-8, and a folder's files are then one range of the index."""

    impl = LargeBinary
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> bytes | None:
        return None if value is None else value.encode(errors="surrogateescape")

    def process_result_value(self, value: Any, dialect: Dialect) -> str | None:
        return None if value is None else str(value, errors="surrogateescape")


def _required(name: str, kind: Any, **options: Any) -> Column[Any]:
    return Column(name, kind, nullable=False, **options)


def _owner(name: str, table: str, **options: Any) -> Column[int]:
    return Column(name, Key, ForeignKey(f"{table}.key"), **{"nullable": False, **options})


collections = Table(
    "collections",
    metadata,
    Column("key", Key, primary_key=True),
    _required("name", Text, unique=True),
    _required("profile", Text),
    _required("maker", Text),  # of its embeddings: weights, input size and preprocessing
    _required("seq", BigInteger, default=0),  # of its latest commit
    Column("snapshot_seq", BigInteger),  # the commit that its newest index snapshot reaches
    sqlite_autoincrement=True,
)

images = Table(
    "images",
    metadata,
    Column("key", Key, primary_key=True, autoincrement=False),  # that of the item which brought it
    _owner("collection", "collections"),
    _required("id", Text),
    _required("width", Integer),
    _required("height", Integer),
    _required("signature", LargeBinary),
    # live; gone, having lost its last name; or deleted, by a person, which keeps it out of later scans
    _required("state", Text, default="live"),
    _required("added_seq", BigInteger),
    _required("seq", BigInteger),  # of the latest commit that changed it
    Index("images_by_id", "collection", "id"),
    Index("images_by_seq", "collection", "seq"),
    Index("images_by_added_seq", "collection", "added_seq"),
    Index(
        "images_live_once",
        *("collection", "id"),
        unique=True,
        sqlite_where=text("state = 'live'"),
        postgresql_where=text("state = 'live'"),
    ),
)

embeddings = Table(
    "embeddings",
    metadata,
    _owner("image", "images", primary_key=True),
    _required("vector", LargeBinary),  # little-endian float16
)

# Objects of images that are no longer live, waiting for the sweep.
litter = Table("litter", metadata, _owner("image", "images", primary_key=True))

names = Table(
    "names",
    metadata,
    Column("key", Key, primary_key=True),
    _owner("collection", "collections"),
    _required("path", FileName),
    _owner("image", "images", nullable=True, index=True),  # none for a file that is not an image
    _required("state", Text),  # present, missing, or deleted by a person
    _required("size", BigInteger),
    _required("modified_ns", BigInteger),
    _required("changed_ns", BigInteger),
    _required("inode", BigInteger),
    Column("volume_depth", Integer),
    UniqueConstraint("collection", "path"),
    sqlite_autoincrement=True,
)

verdicts = Table(
    "verdicts",
    metadata,
    _owner("image", "images", primary_key=True),
    Column("word", Text, primary_key=True, index=True),  # folded; see tags.fold
    _required("spelling", Text),
    _required("accepted", Boolean),
)

models = Table(
    "models",
    metadata,
    Column("key", Key, primary_key=True),
    _owner("collection", "collections"),
    _required("name", Text),
    _required("version", Integer),
    _required("kind", Text),
    _required("method", Text),
    _required("maker", Text),  # of the features that it takes
    _required("active", Boolean),
    UniqueConstraint("collection", "name", "version"),
    sqlite_autoincrement=True,
)

# A row says that the model has seen the image, even if it gave no label.
results = Table(
    "results",
    metadata,
    _owner("image", "images", primary_key=True),
    _owner("model", "models", primary_key=True),
    sqlite_with_rowid=False,
)

predictions = Table(
    "predictions",
    metadata,
    _owner("image", "images", primary_key=True),
    _owner("model", "models", primary_key=True),
    Column("word", Text, primary_key=True, index=True),
    _required("spelling", Text),
    _required("score", Double),
    sqlite_with_rowid=False,
)

OUTCOMES = ("done", "duplicate", "skipped", "failed")
COUNTERS = ("total", *OUTCOMES, "excluded", "replaced", "moved", "missing", "pruned")

jobs = Table(
    "jobs",
    metadata,
    Column("key", Key, primary_key=True),
    _required("id", Text, unique=True),
    _owner("collection", "collections"),
    _required("request", JSON),
    _required("state", Text, index=True),
    _required("phase", Text),
    _required("owner", Text),  # the process that waits for it; see runtime.owners
    Column("error", Text),
    *(_required(counter, BigInteger, default=0) for counter in COUNTERS),
    _required("unread", JSON),  # the counts of files that needed no reading, and so have no item
    _required("listed", Boolean, default=False),
    _required("created_at", Double),
    _required("served_at", Double),
    Column("started_at", Double),
    _required("read", BigInteger, default=0),  # files read since started_at
    Column("finished_at", Double),
    sqlite_autoincrement=True,
)

batches = Table(
    "batches",
    metadata,
    Column("key", Key, primary_key=True),
    _owner("job", "jobs"),
    _required("stage", Text),
    _required("rank", Integer),
    _required("leased", Boolean, default=False),
    _required("attempt", Integer, default=0),
    _required("crashes", Integer, default=0),
    Index("batches_in_turn", "job", "leased", "rank", "key"),
    sqlite_autoincrement=True,
)

items = Table(
    "items",
    metadata,
    Column("key", Key, primary_key=True),
    _owner("job", "jobs"),
    Column("batch", Key, index=True),  # the one that it waits in
    _required("path", FileName),
    Column("volume_depth", Integer),
    _required("named", Boolean, default=False),  # a source itself, not found in a folder
    Column("outcome", Text),
    Column("reason", Text),
    Column("image", Key),
    UniqueConstraint("job", "path"),
    Index("items_by_outcome", "job", "outcome", "key"),
    sqlite_autoincrement=True,
)
