"""Business rules: which items may be listed, and how a list is arranged. They hold for every model."""
