"""Fits the signals, each in the file that has its name."""
