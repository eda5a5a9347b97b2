"""Declarative memory: storing chunks, finding them and scoring them."""
