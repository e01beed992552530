"""The first schema."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

Key = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "collections",
        sa.Column("key", Key, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("folder", sa.Text(), nullable=False),
        sa.Column("profile", sa.Text(), nullable=False),
        sa.Column("maker", sa.Text(), nullable=False),
        sa.Column("seq", sa.BigInteger(), nullable=False),
        sa.Column("announced_seq", sa.BigInteger(), nullable=False),
        sa.Column("expires", sa.Double(), nullable=True),
        sa.PrimaryKeyConstraint("key"),
        sa.UniqueConstraint("name"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "keys",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("scope", sa.Text(), nullable=False),
        sa.Column("collections", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("revoked", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("digest"),
    )
    op.create_table(
        "litter", sa.Column("object", sa.Text(), nullable=False), sa.Column("due", sa.Double(), nullable=False)
    )
    op.create_index(op.f("ix_litter_due"), "litter", ["due"])
    op.create_index(op.f("ix_litter_object"), "litter", ["object"])
    op.create_table(
        "workers",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("slots", sa.Integer(), nullable=False),
        sa.Column("expires", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "branches",
        sa.Column("collection", Key, nullable=False),
        sa.Column("word", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["collection"], ["collections.key"]),
        sa.PrimaryKeyConstraint("collection", "word"),
    )
    op.create_table(
        "images",
        sa.Column("key", Key, autoincrement=False, nullable=False),
        sa.Column("collection", Key, nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("width", sa.Integer(), nullable=False),
        sa.Column("height", sa.Integer(), nullable=False),
        sa.Column("signature", sa.LargeBinary(), nullable=False),
        sa.Column("embedded", sa.Text(), nullable=True),
        sa.Column("taken", sa.Text(), nullable=True),
        sa.Column("camera", sa.Text(), nullable=True),
        sa.Column("original", sa.Text(), nullable=True),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("added_seq", sa.BigInteger(), nullable=False),
        sa.Column("seq", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["collection"], ["collections.key"]),
        sa.PrimaryKeyConstraint("key"),
    )
    op.create_index("images_by_added_seq", "images", ["collection", "state", "added_seq", "key"])
    op.create_index("images_by_id", "images", ["collection", "id"])
    op.create_index("images_by_seq", "images", ["collection", "seq", "key"])
    op.create_index("images_by_taken", "images", ["collection", "state", "taken", "key"])
    op.create_index("images_in_order", "images", ["collection", "state", "key"])
    op.create_index(
        "images_live_once",
        "images",
        ["collection", "id"],
        unique=True,
        sqlite_where=sa.text("state = 'live'"),
        postgresql_where=sa.text("state = 'live'"),
    )
    op.create_index(
        "images_retired",
        "images",
        ["collection", "seq"],
        sqlite_where=sa.text("state != 'live'"),
        postgresql_where=sa.text("state != 'live'"),
    )
    op.create_table(
        "jobs",
        sa.Column("key", Key, nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("collection", Key, nullable=False),
        sa.Column("task", sa.Text(), nullable=False),
        sa.Column("request", sa.JSON(), nullable=False),
        sa.Column("object", sa.Text(), nullable=True),
        sa.Column("model", sa.Text(), nullable=True),
        sa.Column("step", sa.Text(), nullable=True),
        sa.Column("progress", sa.Double(), nullable=True),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("phase", sa.Text(), nullable=False),
        sa.Column("owner", sa.Text(), nullable=True),
        sa.Column("uploading", sa.Boolean(), nullable=False),
        sa.Column("error", sa.LargeBinary(), nullable=True),
        sa.Column("outage", sa.Text(), nullable=True),
        sa.Column("outage_since", sa.Double(), nullable=True),
        sa.Column("total", sa.BigInteger(), nullable=False),
        sa.Column("done", sa.BigInteger(), nullable=False),
        sa.Column("duplicate", sa.BigInteger(), nullable=False),
        sa.Column("skipped", sa.BigInteger(), nullable=False),
        sa.Column("failed", sa.BigInteger(), nullable=False),
        sa.Column("excluded", sa.BigInteger(), nullable=False),
        sa.Column("replaced", sa.BigInteger(), nullable=False),
        sa.Column("moved", sa.BigInteger(), nullable=False),
        sa.Column("missing", sa.BigInteger(), nullable=False),
        sa.Column("pruned", sa.BigInteger(), nullable=False),
        sa.Column("warned", sa.BigInteger(), nullable=False),
        sa.Column("at_annotation", sa.BigInteger(), nullable=False),
        sa.Column("at_segmentation", sa.BigInteger(), nullable=False),
        sa.Column("at_indexing", sa.BigInteger(), nullable=False),
        sa.Column("unread", sa.JSON(), nullable=False),
        sa.Column("listed", sa.Boolean(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("served_at", sa.Double(), nullable=False),
        sa.Column("started_at", sa.Double(), nullable=True),
        sa.Column("read", sa.BigInteger(), nullable=False),
        sa.Column("finished_at", sa.Double(), nullable=True),
        sa.ForeignKeyConstraint(["collection"], ["collections.key"]),
        sa.PrimaryKeyConstraint("key"),
        sa.UniqueConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_jobs_state"), "jobs", ["state"])
    op.create_index("jobs_by_collection", "jobs", ["collection", "key"])
    op.create_table(
        "models",
        sa.Column("key", Key, nullable=False),
        sa.Column("collection", Key, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("method", sa.Text(), nullable=False),
        sa.Column("maker", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("job", Key, nullable=True),
        sa.Column("object", sa.Text(), nullable=True),
        sa.Column("facts", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(["collection"], ["collections.key"]),
        sa.PrimaryKeyConstraint("key"),
        sa.UniqueConstraint("collection", "name", "version"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "shards",
        sa.Column("collection", Key, nullable=False),
        sa.Column("model", Key, nullable=False),
        sa.Column("after", sa.BigInteger(), nullable=False),
        sa.Column("upto", sa.BigInteger(), nullable=False),
        sa.Column("images", sa.Integer(), nullable=False),
        sa.Column("object", sa.Text(), nullable=False),
        sa.Column("checksum", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["collection"], ["collections.key"]),
        sa.PrimaryKeyConstraint("collection", "model", "after"),
    )
    op.create_table(
        "batches",
        sa.Column("key", Key, nullable=False),
        sa.Column("job", Key, nullable=False),
        sa.Column("stage", sa.Text(), nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("rank", sa.Integer(), nullable=False),
        sa.Column("due", sa.Double(), nullable=False),
        sa.Column("expires", sa.Double(), nullable=True),
        sa.Column("leased", sa.Boolean(), nullable=False),
        sa.Column("attempt", sa.Integer(), nullable=False),
        sa.Column("crashes", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["job"], ["jobs.key"]),
        sa.PrimaryKeyConstraint("key"),
        sqlite_autoincrement=True,
    )
    op.create_index("batches_in_turn", "batches", ["job", "role", "leased", "rank", "key"])
    op.create_index(op.f("ix_batches_expires"), "batches", ["expires"])
    op.create_table(
        "embeddings",
        sa.Column("image", Key, nullable=False),
        sa.Column("vector", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["image"], ["images.key"]),
        sa.PrimaryKeyConstraint("image"),
    )
    op.create_table(
        "exported",
        sa.Column("image", Key, nullable=False),
        sa.Column("word", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["image"], ["images.key"]),
        sa.PrimaryKeyConstraint("image", "word"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "features",
        sa.Column("image", Key, nullable=False),
        sa.Column("maker", sa.Text(), nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=True),
        sa.Column("object", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(["image"], ["images.key"]),
        sa.PrimaryKeyConstraint("image", "maker"),
    )
    op.create_table(
        "hashes",
        sa.Column("image", Key, nullable=False),
        sa.Column("band", sa.Integer(), nullable=False),
        sa.Column("collection", Key, nullable=False),
        sa.ForeignKeyConstraint(["collection"], ["collections.key"]),
        sa.ForeignKeyConstraint(["image"], ["images.key"]),
        sa.PrimaryKeyConstraint("image", "band"),
        sqlite_with_rowid=False,
    )
    op.create_index("hashes_by_band", "hashes", ["collection", "band", "image"])
    op.create_table(
        "items",
        sa.Column("key", Key, nullable=False),
        sa.Column("job", Key, nullable=False),
        sa.Column("batch", Key, nullable=True),
        sa.Column("name", sa.LargeBinary(), nullable=True),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("path", sa.LargeBinary(), nullable=False),
        sa.Column("ref", sa.Text(), nullable=True),
        sa.Column("size", sa.BigInteger(), nullable=True),
        sa.Column("modified_ns", sa.BigInteger(), nullable=True),
        sa.Column("changed_ns", sa.BigInteger(), nullable=True),
        sa.Column("inode", sa.BigInteger(), nullable=True),
        sa.Column("volume_depth", sa.Integer(), nullable=True),
        sa.Column("sidecar_stamp", sa.Text(), nullable=True),
        sa.Column("sidecar", sa.Text(), nullable=True),
        sa.Column("named", sa.Boolean(), nullable=False),
        sa.Column("object", sa.Text(), nullable=True),
        sa.Column("unpacked", sa.BigInteger(), nullable=True),
        sa.Column("outcome", sa.Text(), nullable=True),
        sa.Column("reason", sa.LargeBinary(), nullable=True),
        sa.Column("warning", sa.LargeBinary(), nullable=True),
        sa.Column("image", Key, nullable=True),
        sa.ForeignKeyConstraint(["job"], ["jobs.key"]),
        sa.PrimaryKeyConstraint("key"),
        sqlite_autoincrement=True,
    )
    op.create_index("items_by_name", "items", ["job", "name"])
    op.create_index("items_by_outcome", "items", ["job", "outcome", "key"])
    op.create_index("items_in_order", "items", ["job", "key"])
    op.create_index(op.f("ix_items_batch"), "items", ["batch"])
    op.create_table(
        "keywords",
        sa.Column("image", Key, nullable=False),
        sa.Column("word", sa.Text(), nullable=False),
        sa.Column("spelling", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["image"], ["images.key"]),
        sa.PrimaryKeyConstraint("image", "word"),
        sqlite_with_rowid=False,
    )
    op.create_index(op.f("ix_keywords_word"), "keywords", ["word"])
    op.create_table(
        "masks",
        sa.Column("image", Key, nullable=False),
        sa.Column("model", Key, nullable=False),
        sa.Column("png", sa.LargeBinary(), nullable=False),
        sa.Column("segments", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["image"], ["images.key"]),
        sa.ForeignKeyConstraint(["model"], ["models.key"]),
        sa.PrimaryKeyConstraint("image", "model"),
    )
    op.create_table(
        "names",
        sa.Column("key", Key, nullable=False),
        sa.Column("collection", Key, nullable=False),
        sa.Column("name", sa.LargeBinary(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("path", sa.LargeBinary(), nullable=False),
        sa.Column("ref", sa.Text(), nullable=True),
        sa.Column("size", sa.BigInteger(), nullable=True),
        sa.Column("modified_ns", sa.BigInteger(), nullable=True),
        sa.Column("changed_ns", sa.BigInteger(), nullable=True),
        sa.Column("inode", sa.BigInteger(), nullable=True),
        sa.Column("volume_depth", sa.Integer(), nullable=True),
        sa.Column("sidecar_stamp", sa.Text(), nullable=True),
        sa.Column("sidecar", sa.Text(), nullable=True),
        sa.Column("image", Key, nullable=True),
        sa.Column("item", Key, nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["collection"], ["collections.key"]),
        sa.ForeignKeyConstraint(["image"], ["images.key"]),
        sa.PrimaryKeyConstraint("key"),
        sa.UniqueConstraint("collection", "name"),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_names_image"), "names", ["image"])
    op.create_index("names_by_path", "names", ["collection", "path"])
    op.create_table(
        "predictions",
        sa.Column("image", Key, nullable=False),
        sa.Column("model", Key, nullable=False),
        sa.Column("word", sa.Text(), nullable=False),
        sa.Column("spelling", sa.Text(), nullable=False),
        sa.Column("score", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["image"], ["images.key"]),
        sa.ForeignKeyConstraint(["model"], ["models.key"]),
        sa.PrimaryKeyConstraint("image", "model", "word"),
        sqlite_with_rowid=False,
    )
    op.create_index(op.f("ix_predictions_word"), "predictions", ["word"])
    op.create_table(
        "requests",
        sa.Column("collection", Key, nullable=False),
        sa.Column("token", sa.Text(), nullable=False),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.Column("job", Key, nullable=False),
        sa.ForeignKeyConstraint(["collection"], ["collections.key"]),
        sa.ForeignKeyConstraint(["job"], ["jobs.key"]),
        sa.PrimaryKeyConstraint("collection", "token"),
    )
    op.create_table(
        "results",
        sa.Column("image", Key, nullable=False),
        sa.Column("model", Key, nullable=False),
        sa.Column("failed", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["image"], ["images.key"]),
        sa.ForeignKeyConstraint(["model"], ["models.key"]),
        sa.PrimaryKeyConstraint("image", "model"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "twins",
        sa.Column("image", Key, nullable=False),
        sa.Column("other", Key, nullable=False),
        sa.Column("collection", Key, nullable=False),
        sa.Column("apart", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["collection"], ["collections.key"]),
        sa.ForeignKeyConstraint(["image"], ["images.key"]),
        sa.ForeignKeyConstraint(["other"], ["images.key"]),
        sa.PrimaryKeyConstraint("image", "other"),
    )
    op.create_index(op.f("ix_twins_collection"), "twins", ["collection"])
    op.create_index(op.f("ix_twins_other"), "twins", ["other"])
    op.create_table(
        "verdicts",
        sa.Column("image", Key, nullable=False),
        sa.Column("word", sa.Text(), nullable=False),
        sa.Column("spelling", sa.Text(), nullable=False),
        sa.Column("accepted", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["image"], ["images.key"]),
        sa.PrimaryKeyConstraint("image", "word"),
    )
    op.create_index(op.f("ix_verdicts_word"), "verdicts", ["word"])
    op.create_table(
        "visual_words",
        sa.Column("image", Key, nullable=False),
        sa.Column("model", Key, nullable=False),
        sa.Column("seq", sa.BigInteger(), nullable=False),
        sa.Column("words", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["image"], ["images.key"]),
        sa.ForeignKeyConstraint(["model"], ["models.key"]),
        sa.PrimaryKeyConstraint("image", "model"),
    )
    op.create_index("visual_words_by_seq", "visual_words", ["model", "seq", "image"])
