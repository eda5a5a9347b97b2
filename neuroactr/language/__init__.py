"""Model files and Python calls become a checked `Model`. Nothing here imports torch."""
