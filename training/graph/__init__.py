"""The collaborative knowledge graph, and attention over its edges."""
