"""The models that a list can come from."""
