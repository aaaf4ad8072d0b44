"""Builds the SQL that turns a column of text into ids, numbers or times."""
