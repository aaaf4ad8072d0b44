"""Finds the files behind some paths, and loads each into the workspace as a table of text."""
