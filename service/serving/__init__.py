"""What answers a request: following the store, swapping models, caching and batching."""
