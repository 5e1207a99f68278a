"""Alembic runs this with the connection, and so the transaction, that `database.py` hands it."""

from alembic import context

from flagopt.store.schema import VERSION_TABLE

context.configure(connection=context.config.attributes["connection"], version_table=VERSION_TABLE)
context.run_migrations()
