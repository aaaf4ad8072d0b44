"""The experiments of the two papers, run on the stored data."""
