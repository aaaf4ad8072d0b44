"""An evaluation in words, tables and plots."""
