"""A log of every competition among productions or chunks, for a tidy table."""

from typing import Any

import numpy as np
import torch
from jaxtyping import Float, Int
from torch import Tensor

from neuroactr import equations
from neuroactr.engine.clock import in_seconds
from neuroactr.engine.core import Core
from neuroactr.engine.memory.candidates import Candidates
from neuroactr.engine.memory.store import Memory
from neuroactr.engine.records import Records
from neuroactr.engine.rows import Rows
from neuroactr.engine.values import made_at_run_time
from neuroactr.equations.parameters import PerAgent
from neuroactr.language.printing import spell

Values = Float[Tensor, "row item"]

_COLUMNS = {"agent": int, "trial": int, "time": float, "kind": object, "item": object}
_COLUMNS |= {"value": float, "probability": float, "chosen": bool}


class Details:
    """Each entry is one competitor: its utility or activation before noise, and its chance of winning."""

    def __init__(self, core: Core, memory: Memory, records: Records | None) -> None:
        self._core, self._memory, self._records = core, memory, records
        self._entries: list[dict[str, np.ndarray]] = []

    def chances(self, values: Values, scale: PerAgent | None, threshold: PerAgent | None) -> Values:
        """Return each competitor's probability under the run's kind of noise."""
        return equations.choice_probabilities(
            values, 0.0 if scale is None else scale, threshold, self._core.noise
        )

    def productions(
        self, rows: Rows, names: Int[Tensor, "row item"], utilities: Values, chances: Values, winner: Tensor
    ) -> None:
        """Log a conflict resolution. `winner` is a position, or -1."""
        self._add(rows, "production", names[:, :, None], utilities, chances, winner)

    def chunks(
        self, found: Candidates, kind: str, activations: Values, chances: Values, winner: Tensor
    ) -> None:
        """Log a retrieval or a blend."""
        items = torch.cat([found.get(self._memory.name)[:, :, None], found.get(self._memory.slots)], dim=2)
        self._add(found.rows, kind, items, activations, chances, winner)

    def _add(
        self, rows: Rows, kind: str, items: Tensor, values: Values, chances: Values, winner: Tensor
    ) -> None:
        host = rows.on_host()
        row, column = (host.pick(values) > -torch.inf).nonzero().unbind(dim=1)
        distinct, which = host.pick(items)[row, column].unique(dim=0, return_inverse=True)
        tensors = {
            "agent": self._core.agent[host][row],
            "trial": (self._records.done[host] if self._records else host.full(0))[row] + 1,
            "time": in_seconds(self._core.clock.now[host][row]),
            "value": host.pick(values)[row, column],
            "probability": host.pick(chances)[row, column],
            "chosen": host.pick(winner)[row] == column,
        }
        labels = np.array([self._label(*codes) for codes in distinct.tolist()], dtype=object)
        entry = {name: tensor.detach().cpu().numpy() for name, tensor in tensors.items()}
        self._entries.append(
            {**entry, "kind": np.full(len(row), kind, dtype=object), "item": labels[which.cpu().numpy()]}
        )

    def _label(self, name: int, *slots: int) -> str:
        """Return a name or, for a chunk that has none, its slots."""
        decode = self._core.symbols.decode
        if not made_at_run_time(name):
            return str(decode(name))
        filled = self._memory.layout.filled(slots)
        return " ".join(f"{slot} {spell(decode(code))}" for slot, code in filled.items())

    def latest(self, kind: str) -> dict[str, np.ndarray] | None:
        """Return the columns of the last competition of a kind that had a competitor."""
        return next((entry for entry in reversed(self._entries) if kind in entry["kind"]), None)

    def columns(self) -> dict[str, Any]:
        """Return the whole log, each agent's entries together and in order of time."""
        table = {
            name: np.concatenate([np.empty(0, dtype), *(entry[name] for entry in self._entries)])
            for name, dtype in _COLUMNS.items()
        }
        order = table["agent"].argsort(kind="stable")
        return {name: column[order] for name, column in table.items()}
