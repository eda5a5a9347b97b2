"""Runs a `Model` for a batch of agents."""
