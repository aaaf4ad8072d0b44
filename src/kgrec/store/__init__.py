"""The SQL store: the truth about events, the catalogue, triples, jobs and model versions."""
