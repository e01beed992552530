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
OBJECT = {"holds_object_key": True}  # such keys start with their collection's folder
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
    _required("folder", Text),  # of its objects; random, so that no other library's can be mistaken for them
    _required("profile", Text),
    _required("maker", Text),  # of its embeddings: weights, input size and preprocessing
    _required("seq", BigInteger, default=0),  # of its latest commit
    _required("announced_seq", BigInteger, default=0),  # of the latest that changed the active models
    Column("expires", Double),  # only a dataset does; see catalog.collections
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
    Column("embedded", Text),  # the `Metadata` in its own bytes, as JSON
    Column("taken", Text),  # this and the next follow from that and its names' sidecars
    Column("camera", Text),
    Column("original", Text, info=OBJECT),  # the object that holds its bytes, if they were uploaded or copied
    # live; gone, having lost its last name; or deleted, by a person, which keeps it out of later scans
    _required("state", Text, default="live"),
    _required("added_seq", BigInteger),
    _required("seq", BigInteger),  # of the latest commit that changed it
    Index("images_by_id", "collection", "id"),
    Index("images_by_seq", "collection", "seq", "key"),
    Index("images_by_added_seq", "collection", "state", "added_seq", "key"),
    Index("images_in_order", "collection", "state", "key"),
    Index("images_by_taken", "collection", "state", "taken", "key"),
    Index(
        "images_retired",
        *("collection", "seq"),
        sqlite_where=text("state != 'live'"),
        postgresql_where=text("state != 'live'"),
    ),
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

# Features other than embeddings. Small ones are kept in the row.
features = Table(
    "features",
    metadata,
    _owner("image", "images", primary_key=True),
    Column("maker", Text, primary_key=True),
    Column("data", LargeBinary),
    Column("object", Text, info=OBJECT),
)

# Objects to be removed once they are due. A key that ends in "/" stands for all below it.
litter = Table(
    "litter", metadata, _required("object", Text, index=True, info=OBJECT), _required("due", Double, index=True)
)


def _file_columns() -> list[Column[Any]]:
    """What an item hands on to the name that it becomes."""
    return [
        # Of place: file, on this machine; object, in a source bucket; or upload. An item may also be an image that is
        # here already, or a leftover: one that an ingest finishes for another job, and does not count.
        _required("kind", Text),
        _required("path", FileName),  # as users see it
        Column("ref", Text),
        *(Column(name, BigInteger) for name in ("size", "modified_ns", "changed_ns", "inode")),
        Column("volume_depth", Integer),
        Column("sidecar_stamp", Text),  # see images.sidecars
        Column("sidecar", Text),  # the `Metadata` in them, as JSON
    ]


names = Table(
    "names",
    metadata,
    Column("key", Key, primary_key=True),
    _owner("collection", "collections"),
    _required("name", FileName),  # what makes it unique; see sightword.naming
    *_file_columns(),
    _owner("image", "images", nullable=True, index=True),  # none for a file that is not an image
    _required("item", Key),  # that last set it
    # present; missing, perhaps only out of reach; removed, for certain; or deleted, by a person
    _required("state", Text),
    UniqueConstraint("collection", "name"),
    Index("names_by_path", "collection", "path"),
    sqlite_autoincrement=True,
)

verdicts = Table(
    "verdicts",
    metadata,
    _owner("image", "images", primary_key=True),
    Column("word", Text, primary_key=True, index=True),  # see sightword.words.fold
    _required("spelling", Text),
    _required("accepted", Boolean),
)

# From files' metadata; see catalog.keywords.
keywords = Table(
    "keywords",
    metadata,
    _owner("image", "images", primary_key=True),
    Column("word", Text, primary_key=True, index=True),
    _required("spelling", Text),
    sqlite_with_rowid=False,
)

# Models' words that were written to a sidecar. Met again in the image's metadata, they are not a person's.
exported = Table(
    "exported",
    metadata,
    _owner("image", "images", primary_key=True),
    Column("word", Text, primary_key=True),
    sqlite_with_rowid=False,
)

# Each word with parents that was ever used, so that a filter finds a level without a scan of all tags.
branches = Table(
    "branches", metadata, _owner("collection", "collections", primary_key=True), Column("word", Text, primary_key=True)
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
    _required("state", Text),  # stored, pending, active or deleted; a deleted one's number is not used again
    Column("job", Key),  # that is activating it
    Column("object", Text, info=OBJECT),  # the folder of its objects; the built-in tagger has none
    Column("facts", Text),  # a `Training`, as JSON
    UniqueConstraint("collection", "name", "version"),
    sqlite_autoincrement=True,
)

# A row says that the model has seen the image, even if it gave no label.
results = Table(
    "results",
    metadata,
    _owner("image", "images", primary_key=True),
    _owner("model", "models", primary_key=True),
    _required("failed", Boolean),  # its original could not be read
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

masks = Table(
    "masks",
    metadata,
    _owner("image", "images", primary_key=True),
    _owner("model", "models", primary_key=True),
    _required("png", LargeBinary),  # with a palette, at the working size
    _required("segments", Text),  # as JSON
)

visual_words = Table(
    "visual_words",
    metadata,
    _owner("image", "images", primary_key=True),
    _owner("model", "models", primary_key=True),
    _required("seq", BigInteger),  # of the commit that wrote it
    _required("words", LargeBinary),  # each once, as little-endian uint32
    Index("visual_words_by_seq", "model", "seq", "image"),
)

RESULTS = (predictions, masks, visual_words, results)  # what a model has said of an image

# See catalog.shards.
shards = Table(
    "shards",
    metadata,
    _owner("collection", "collections", primary_key=True),
    Column("model", Key, primary_key=True),
    Column("after", BigInteger, primary_key=True),
    _required("upto", BigInteger),
    _required("images", Integer),
    _required("object", Text, info=OBJECT),
    _required("checksum", BigInteger),  # CRC-32
)

# See vision.retrieval.twins. An image that has rows here has been compared with all that had them before.
hashes = Table(
    "hashes",
    metadata,
    _owner("image", "images", primary_key=True),
    Column("band", Integer, primary_key=True),
    _owner("collection", "collections"),
    Index("hashes_by_band", "collection", "band", "image"),
    sqlite_with_rowid=False,
)

twins = Table(
    "twins",
    metadata,
    _owner("image", "images", primary_key=True),  # the higher key
    _owner("other", "images", primary_key=True, index=True),
    _owner("collection", "collections", index=True),
    _required("apart", Boolean),  # a person has said that they are not duplicates
)

OUTCOMES = ("done", "duplicate", "skipped", "failed")
COUNTERS = ("total", *OUTCOMES, "excluded", "replaced", "moved", "missing", "pruned", "warned")
WAITING = {role: f"at_{role}" for role in ("annotation", "segmentation", "indexing")}  # the rest wait for features

jobs = Table(
    "jobs",
    metadata,
    Column("key", Key, primary_key=True),
    _required("id", Text, unique=True),
    _owner("collection", "collections"),
    _required("task", Text, default="ingest"),  # see ledger.PHASES
    _required("request", JSON),
    Column("object", Text, info=OBJECT),  # the folder of its examples and its report
    Column("model", Text),  # as NAME@VERSION
    Column("step", Text),  # of training or evaluation
    Column("progress", Double),
    _required("state", Text, index=True),
    _required("phase", Text),
    Column("owner", Text),  # the command that it lives and dies with, if any; see runtime.owners
    _required("uploading", Boolean, default=False),  # its client has yet to say that all is sent
    Column("error", FileName),
    Column("outage", Text),  # what holds it up at present
    Column("outage_since", Double),
    *(_required(counter, BigInteger, default=0) for counter in (*COUNTERS, *WAITING.values())),
    _required("unread", JSON),  # the counts of files that needed no reading, and so have no item
    _required("listed", Boolean, default=False),
    _required("created_at", Double),
    _required("served_at", Double),
    Column("started_at", Double),
    _required("read", BigInteger, default=0),  # files read since started_at
    Column("finished_at", Double),
    Index("jobs_by_collection", "collection", "key"),
    sqlite_autoincrement=True,
)

batches = Table(
    "batches",
    metadata,
    Column("key", Key, primary_key=True),
    _owner("job", "jobs"),
    _required("stage", Text),
    _required("role", Text),
    _required("rank", Integer),
    _required("due", Double, default=0),
    Column("expires", Double, index=True),  # none under a local runner, which sees its workers die
    _required("leased", Boolean, default=False),
    _required("attempt", Integer, default=0),
    _required("crashes", Integer, default=0),
    Index("batches_in_turn", "job", "role", "leased", "rank", "key"),
    sqlite_autoincrement=True,
)

items = Table(
    "items",
    metadata,
    Column("key", Key, primary_key=True),
    _owner("job", "jobs"),
    Column("batch", Key, index=True),  # the one that it waits in
    Column("name", FileName),  # none for an upload that has only its bytes to tell it apart
    *_file_columns(),
    _required("named", Boolean),  # asked for by itself, not found in a folder
    Column("object", Text, info=OBJECT),  # that holds its bytes, until it is settled
    Column("unpacked", BigInteger),  # for an archive, how many of its entries have become items
    Column("outcome", Text),
    Column("reason", FileName),
    Column("warning", FileName),
    Column("image", Key),
    Index("items_in_order", "job", "key"),
    Index("items_by_name", "job", "name"),
    Index("items_by_outcome", "job", "outcome", "key"),
    sqlite_autoincrement=True,
)

# Requests that came with an Idempotency-Key.
requests = Table(
    "requests",
    metadata,
    _owner("collection", "collections", primary_key=True),
    Column("token", Text, primary_key=True),
    _required("fingerprint", Text),
    _owner("job", "jobs"),
)

workers = Table(
    "workers",
    metadata,
    Column("id", Text, primary_key=True),
    _required("role", Text),
    _required("slots", Integer),
    _required("expires", Double),
)

keys = Table(
    "keys",
    metadata,
    Column("id", Text, primary_key=True),
    _required("digest", Text, unique=True),  # SHA-256 of the secret
    _required("name", Text),
    _required("scope", Text),
    Column("collections", JSON(none_as_null=True)),  # none for all
    _required("created_at", Double),
    _required("revoked", Boolean, default=False),
)
