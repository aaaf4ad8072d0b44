"""One trained version on disk: a manifest, .npy arrays and FAISS indexes. Immutable, and free of pickle."""
