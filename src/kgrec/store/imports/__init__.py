"""All-or-nothing imports: staged in short transactions, published in one revision, and undoable."""
