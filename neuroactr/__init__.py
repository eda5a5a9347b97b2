"""The ACT-R cognitive architecture as batched PyTorch tensor operations."""
