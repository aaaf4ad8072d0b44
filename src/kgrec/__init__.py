"""kgrec: self-hosted recommendations from a collaborative knowledge graph."""
