"""Training: the collaborative knowledge graph, the models and the worker. The only user of torch."""
