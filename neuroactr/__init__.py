"""The ACT-R cognitive architecture as batched PyTorch tensor operations."""

import lazy_loader

# Names load on first use, so that the command line and the reader start without torch.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
