"""Room on Python's stack, for work whose depth the user's input decides."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def more_frames(count: int) -> Iterator[None]:
    """Raise the recursion limit by `count` for the block."""
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(limit + count)
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)
