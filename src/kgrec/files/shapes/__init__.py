"""Turns each kind of file from a table of text into rows that are ready to store."""
