"""Fitting, choosing and validating classifiers."""
