"""Learning which rule to fire when."""
