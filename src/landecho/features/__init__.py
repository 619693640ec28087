"""The recipe, and recipe + source + zones -> table. Every job gets its features here."""
