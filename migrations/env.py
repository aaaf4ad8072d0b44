"""Runs migrations inside the transaction that `kgrec.store.migrate` has begun."""

from alembic import context

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=context.config.attributes["schema"],
    render_as_batch=True,  # SQLite alters a table by copying it
)
context.run_migrations()
