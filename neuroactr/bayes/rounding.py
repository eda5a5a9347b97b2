"""Probabilities as whole numbers of production copies."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int

from neuroactr.bayes.network import BayesianNetwork
from neuroactr.io.errors import NeuroactrError

COPIES = 100
_MOST_COPIES, _MOST_PRODUCTIONS = 10_000, 1_000_000


@dataclass(frozen=True)
class Rounding:
    """What a limit on the copies in each row of a table has changed."""

    copies: int
    productions: int
    largest_error: float  # in one entry of a table
    bound: float  # on the error of any probability without evidence
    lost: int  # possible outcomes that got no copy

    def __str__(self) -> str:
        limit = f"With at most {self.copies:,} copies a row ({self.productions:,} productions)"
        if not self.largest_error and not self.lost:
            return f"{limit}, the rounding error is 0."
        return (
            f"{limit}, the largest rounding error in a table is {self.largest_error:.3g}. Without evidence, "
            f"no probability is off by more than {self.bound:.3g}. Possible outcomes that get no copy: "
            f"{self.lost:,}."
        )


class Copies:
    """For each entry of each table, the number of productions that stand for it."""

    def __init__(self, network: BayesianNetwork, limit: int = COPIES) -> None:
        if not 1 <= limit <= _MOST_COPIES:
            raise NeuroactrError(f"the limit on copies must be from 1 to {_MOST_COPIES:,}, not {limit:,}.")
        self.counts = [_counts(table, limit) for table in network.tables]
        if (productions := int(sum(counts.sum() for counts in self.counts))) > _MOST_PRODUCTIONS:
            raise NeuroactrError(
                f"{limit:,} copies a row make {productions:,} productions, and the limit is "
                f"{_MOST_PRODUCTIONS:,}. Allow fewer copies."
            )
        shares = [counts / counts.sum(axis=-1, keepdims=True) for counts in self.counts]
        self.network = network.with_tables(shares)  # the one that the copies simulate exactly
        pairs = list(zip(shares, network.tables, strict=True))
        errors = [abs(share - table).round(12) for share, table in pairs]
        # A rounded world and a true one can be drawn so that each variable parts them at most this often.
        alike = np.prod([1 - error.sum(axis=-1).max() / 2 for error in errors])
        lost = sum(int(((share == 0) & (table > 0)).sum()) for share, table in pairs)
        largest = max(float(error.max()) for error in errors)
        self.rounding = Rounding(limit, productions, largest, float(1 - alike), lost)


def _counts(table: Float[np.ndarray, "*parent state"], limit: int) -> Int[np.ndarray, "*parent state"]:
    """Return, for each row, the fewest copies that come as close to it as any number up to `limit` can."""
    best, least = np.zeros(table.shape, dtype=np.int64), np.full(table.shape[:-1], np.inf)
    for total in range(1, limit + 1):
        whole, remainder = np.divmod(table * total, 1)
        rank = (-remainder).argsort(axis=-1, kind="stable").argsort(axis=-1)
        counts = whole + (rank < total - whole.sum(axis=-1, keepdims=True))
        error = abs(counts / total - table).max(axis=-1)
        closer = error < least - 1e-7  # files keep about seven digits
        best, least = np.where(closer[..., None], counts, best), np.where(closer, error, least)
        if least.max() < 1e-7:
            break
    return best.astype(np.int64)
