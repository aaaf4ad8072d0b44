"""Declares training's settings, apart from training, so that the API can check them without torch."""
