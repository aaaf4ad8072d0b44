"""Alembic migrations."""

# The newest revision. Knowing it spares every command from loading Alembic.
HEAD = "0006"
