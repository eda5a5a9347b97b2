"""Errors, reading text and tables, and writing output folders. Nothing here imports torch."""
