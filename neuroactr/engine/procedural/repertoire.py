"""Which compiled productions each agent has built, and what it calls them."""

from collections import Counter
from collections.abc import Sequence

import torch
from jaxtyping import Int
from torch import Tensor

from neuroactr.engine.core import Core
from neuroactr.engine.rows import Rows
from neuroactr.engine.state import State


class Repertoire:
    """Each agent's compiled productions, ranked from 1 in the order in which it built them.

    Rows of the shared tables that ACT-R takes for the same production are of one *kind*. They may
    differ in what they inherit from their parents, and an agent keeps the one that it builds first.
    """

    def __init__(self, core: Core) -> None:
        self._core = core
        self._originals = [production.name for production in core.model.productions]
        self._kind = core.tensor([0] * max(len(self._originals), 1))  # of each row; 0 is never built
        self._kinds = 1
        self._rank = core.field(0, 1, dtype=torch.int32)  # of each kind, or 0
        self._built = core.field(0, 1, 3)  # by rank: the row, and those of its parents
        self._count = core.field(0)

    def extend(self, kinds: Sequence[int]) -> None:
        """Note the kinds of new rows."""
        self._kind = torch.cat([self._kind, self._core.tensor(kinds)])
        self._kinds = max(self._kinds, max(kinds) + 1)

    def reserve(self, state: State, steps: int) -> None:
        self._rank.reserve(state, self._kinds)
        if steps:
            self._built.reserve(state, int(self._count.of(state).max()) + steps + 2)

    def twin(
        self, rows: Rows, productions: Int[Tensor, "row *item"]
    ) -> tuple[Int[Tensor, "row *item"], Int[Tensor, "row *item"]]:
        """Return the rank and the row of each agent's production of the same kind, or zeros."""
        rank = self._rank.at(rows, self._kind.take(productions)).long()
        return rank, self._built.at(rows, rank)[..., 0]

    def add(self, rows: Rows, built: Int[Tensor, "row 3"]) -> None:
        """Give each agent a production: its row, and those of its parents."""
        rank = self._count[rows] + 1
        self._count[rows] = rank
        self._built.put(rows, rank, built)
        self._rank.put(rows, self._kind.index_select(0, built[:, 0]), rank.int())

    def named(self, state: State) -> tuple[list[str], Int[Tensor, "agent name"]]:
        """Return every name that an agent has for a production, and each agent's row for it or -1."""
        built = self._built.of(state)[:, : int(self._count.of(state).max()) + 1]
        histories, history = built.unique(dim=0, return_inverse=True)
        each = [self._rows_by_name(entries) for entries in histories.tolist()]
        earliest: dict[str, int] = {}
        for rows in each:
            earliest |= {name: min(rank, earliest.get(name, rank)) for rank, name in enumerate(rows)}
        names = sorted(earliest, key=lambda name: (earliest[name], name))
        table = self._core.tensor([[rows.get(name, -1) for name in names] for rows in each])
        return names, table.index_select(0, history)

    def _rows_by_name(self, built: list[list[int]]) -> dict[str, int]:
        names = dict(enumerate(self._originals))
        siblings: Counter[tuple[int, int]] = Counter()
        for row, first, second in built:
            if row:
                siblings[first, second] += 1
                names[row] = f"({names[first]}+{names[second]})#{siblings[first, second]}"
        return {name: row for row, name in names.items()}
