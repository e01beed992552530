from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sql
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from sightword.catalog import collections, database
from sightword.catalog.tables import metadata
from sightword.errors import Conflict, Invalid, Unavailable
from sightword.library import Library


def test_the_migrations_build_the_schema_that_a_new_library_gets(library):
    with library.catalog.write() as db:
        metadata.drop_all(db)
        db.execute(sql.text("DROP TABLE alembic_version"))
        database.migrate(db)
        context = MigrationContext.configure(db)
        assert context.get_current_revision() == database.SCHEMA_VERSION
        assert compare_metadata(context, metadata) == []


def test_a_catalog_from_a_newer_version_is_refused(library):
    with library.catalog.write() as db:
        db.execute(sql.text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(Conflict, match="newer Sightword"):
        Library(library.settings)


def test_many_can_set_up_one_library_and_collection_at_once(new_settings):
    settings = new_settings()

    def start(_):
        library = Library(settings)
        try:
            return library.ensure_collection("shared").key
        finally:
            library.close()

    with ThreadPoolExecutor(6) as pool:
        assert len(set(pool.map(start, range(6)))) == 1


def test_concurrent_commits_take_distinct_consecutive_numbers(library):
    key = library.ensure_collection("default").key

    def commit(_):
        with library.catalog.write() as db:
            return collections.next_seq(db, key)

    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(commit, range(60))) == list(range(1, 61))


def test_a_file_that_is_no_catalog_gets_a_message_and_is_left_alone(tmp_path):
    (tmp_path / "catalog.db").write_text("my notes" * 100)
    with pytest.raises(Unavailable, match="not a database"):
        database.Catalog(f"sqlite:///{tmp_path}/catalog.db")
    assert (tmp_path / "catalog.db").read_text() == "my notes" * 100


@pytest.mark.parametrize("url", ["mysql://host/db", "nonsense", "sqlite://"])
def test_other_databases_are_refused(url):
    with pytest.raises(Invalid, match="SIGHTWORD_DATABASE_URL"):
        database.Catalog(url)
