"""Bayesian networks as ACT-R models."""
