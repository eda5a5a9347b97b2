"""Recursive rules induced from examples."""
