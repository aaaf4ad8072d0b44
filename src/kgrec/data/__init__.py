"""The log, the catalogue and their facts, as arrays. Nothing here reads a database or a file."""
