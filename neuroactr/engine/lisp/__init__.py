"""The Lisp subset as tensor operations."""
