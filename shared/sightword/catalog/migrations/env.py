"""Alembic runs this, on the connection that `database.migrate` hands it."""

from alembic import context

from sightword.catalog.tables import metadata

context.configure(connection=context.config.attributes["connection"], target_metadata=metadata)
context.run_migrations()
