"""The likelihood of observed trials, and fitting parameters to them."""
