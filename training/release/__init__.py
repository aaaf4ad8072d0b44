"""Turns the stored data into a published version."""
