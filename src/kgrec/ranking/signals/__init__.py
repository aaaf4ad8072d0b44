"""The kinds of evidence that a user wants an item. `registry.py` lists them."""
