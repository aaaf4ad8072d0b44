"""Every request passes through these: keys, limits, parsing and errors."""
