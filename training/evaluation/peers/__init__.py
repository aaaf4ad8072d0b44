"""The simple methods that a model has to beat."""
