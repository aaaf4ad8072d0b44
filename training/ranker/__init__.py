"""Fits `auto`: its signals, and the ranker that weighs them."""
