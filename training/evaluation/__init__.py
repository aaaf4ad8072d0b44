"""Judges models on interactions that they never saw."""
