"""A progress bar on standard error."""

import math
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress_bar(
    wanted: bool, total: float | None, unit: str
) -> Iterator[Callable[[Callable[[], float]], None]]:
    """Yield a function that moves the bar to what its argument measures, if there is a bar."""
    if not wanted:
        yield lambda measure: None
        return
    from tqdm import tqdm

    with tqdm(
        total=total,
        unit=f" {unit}",
        unit_scale=total is not None,
        mininterval=0.1 if sys.stderr.isatty() else 10,
        leave=False,
        delay=0.5,
    ) as bar:

        def move(measure: Callable[[], float]) -> None:
            bar.update(min(measure(), total or math.inf) - bar.n)

        yield move
