"""The data as it is now: a bundle's histories, plus every change since it was trained."""
