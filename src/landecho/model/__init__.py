"""Frozen predictors and the model file."""
