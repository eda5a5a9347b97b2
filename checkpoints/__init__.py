"""Trained heads that ship with the package."""
