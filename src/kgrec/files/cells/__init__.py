"""SQL that turns a column of text into ids, numbers and times. Each column is read one way throughout."""
