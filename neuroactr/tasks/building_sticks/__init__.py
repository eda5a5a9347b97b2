"""The Building Sticks task."""
