"""Each kind of file, from a table of text to rows that are ready to store."""
