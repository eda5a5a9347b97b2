"""Frees the rows of chunks that nothing can reach.

A model that makes no retrievals gets at a stored chunk only by its name. Once no register holds that,
and no chunk that can be reached, dropping it changes nothing that the model does.
"""

import torch
from jaxtyping import Bool, Int
from torch import Tensor

from neuroactr.engine.memory.store import OUTSIDE, Memory
from neuroactr.engine.reductions import compact
from neuroactr.engine.rows import Indexed
from neuroactr.engine.state import State
from neuroactr.engine.values import STORED, Codes, code_of, index_of

_FEWEST = 32  # rows, below which growing costs less than sweeping


def make_room(memory: Memory, state: State, more: int) -> None:
    """Sweep if memory would otherwise have to grow for `more` chunks, and grow it if little comes free."""
    width = memory.fingerprint.width(state)
    if int(memory.used.of(state).max()) + more >= width:
        if width >= _FEWEST:
            _sweep(memory, Indexed(state, torch.arange(state.count, device=memory.used.of(state).device)))
        memory.grow(state, max(more + int(memory.used.of(state).max()), _FEWEST))


def _sweep(memory: Memory, everyone: Indexed) -> None:
    registers, width = memory.registers.field.of(everyone.state), memory.fingerprint.width(everyone.state)
    named = _rows_named(registers, width)
    live = everyone.full(False, width + 1).scatter_(1, named, True)
    kept, real, chunks, inner = _marked(memory, everyone, live)
    if _mark_reachable(live, inner, memory.slots.own.of(everyone.state)):
        kept, real, chunks, inner = _marked(memory, everyone, live)

    names = code_of(STORED - 1 + live.cumsum(dim=1))
    registers.copy_(names.gather(1, named).where(named < width, registers))
    prints = memory.fingerprint.at(everyone, kept).where(real, OUTSIDE)
    if (inner < width).any():
        chunks = names.gather(1, inner).where(inner < width, chunks.flatten(1)).view_as(chunks)
        prints = memory.layout.fingerprint(chunks).where(prints & 1 == 1, prints)
    front = slice(kept.shape[1])
    memory.slots.own.set_columns(everyone, front, chunks)
    memory.fingerprint[everyone] = OUTSIDE
    memory.fingerprint.set_columns(everyone, front, prints)
    memory.used[everyone] = real.sum(dim=1)


def _rows_named(codes: Codes, width: int) -> Int[Tensor, "..."]:
    """Return the row that each code names, or `width` for any other value."""
    return index_of(codes).sub_(STORED).clamp_(-1, width).remainder_(width + 1)


def _marked(memory: Memory, everyone: Indexed, live: Bool[Tensor, "agent row"]) -> tuple[Tensor, ...]:
    """Return the marked rows, which of them are not padding, their slots, and the rows that those name."""
    width = live.shape[1] - 1
    kept, real = compact(everyone, live[:, :width])
    chunks = memory.slots.own.at(everyone, kept)
    return kept, real, chunks, _rows_named(chunks, width).where(real[:, :, None], width).flatten(1)


def _mark_reachable(
    live: Bool[Tensor, "agent row"], rows: Int[Tensor, "agent name"], slots: Int[Tensor, "agent row slot"]
) -> bool:
    """Mark these rows and all that they lead to, and tell whether any was new.

    Each round reads only the chunks just reached, or a long chain would be read once for each link.
    """
    live[:, -1] = True  # which stands for any other value
    marks, span = live.view(-1), live.shape[1]
    reached, grew = rows + span * torch.arange(len(rows), device=rows.device)[:, None], False
    while len(fresh := reached[~marks[reached]].unique()):
        marks[fresh], grew = True, True
        agents = fresh // span
        reached = _rows_named(slots[agents, fresh % span], span - 1) + span * agents[:, None]
    return grew
