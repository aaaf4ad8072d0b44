"""These answer a request: they follow the store, swap models, cache and batch."""
