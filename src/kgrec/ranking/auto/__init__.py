"""The default model: candidates from several signals, put in order by a small learned ranker."""
