"""The models that the two papers compare with. They are only measured, never served."""
