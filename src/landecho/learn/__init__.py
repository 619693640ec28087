"""Fitting, selection and validation: tables in, frozen models out."""
