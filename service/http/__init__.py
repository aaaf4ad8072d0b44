"""What every request passes: keys, limits, parsing and errors."""
