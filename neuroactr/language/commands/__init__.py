"""ACT-R's commands. Each is a function that checks one form and adds what it says to a `Draft`."""
