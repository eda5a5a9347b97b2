"""The ACT-R modules behind the buffers, one to a file."""
