"""Each resource has a file. A route declares its inputs and makes one call."""
