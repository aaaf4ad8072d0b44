"""One file for each resource. A route declares its inputs and makes one call."""
