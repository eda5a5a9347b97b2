"""The conditions that a table cannot hold, tried on the agents that pass all the others."""

from typing import NamedTuple

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor

from neuroactr.engine.lisp.scope import Scope
from neuroactr.engine.parts import Parts
from neuroactr.engine.plan import find
from neuroactr.engine.procedural.conditions import Conditions, matches_partially
from neuroactr.engine.rows import Rows
from neuroactr.engine.values import NIL, Codes, equal, passes
from neuroactr.language.expressions import Local
from neuroactr.language.productions import Bind, BufferTest, Eval, Slot
from neuroactr.language.values import Variable

_MISMATCH = Local("(mismatch)")


class Outcome(NamedTuple):
    passed: Bool[Tensor, " row"]
    bound: list[Int[Tensor, " row"]]  # the values of `Guard.binds`
    mismatch: Float[Tensor, " row"]  # the summed similarities of partial matches


class Guard:
    """One production's remaining conditions."""

    def __init__(self, conditions: Conditions, parts: Parts) -> None:
        self._parts, self._steps = parts, conditions.guards
        variables = dict.fromkeys(find(tuple(self._steps), Variable))
        self._inputs = {name: conditions.bindings[name] for name in variables if name in conditions.bindings}
        self.binds = [name for name in variables if name not in conditions.bindings]

    def __call__(self, rows: Rows) -> Outcome:
        registers = self._parts.registers.field
        scope = Scope(
            rows,
            {name: registers.columns(rows, column) ^ code for name, (column, code) in self._inputs.items()},
        )
        scope.bindings |= {name: rows.full(NIL) for name in self.binds}
        scope[_MISMATCH] = rows.full(0.0)
        unbound, passed = set(self.binds), None
        for step in self._steps:
            if passed is None:
                passed = self._try(step, scope, unbound)
            elif passing := rows.where(passed):
                passed = passing.place(passed, self._try(step, scope.within(passing), unbound))
        assert passed is not None
        return Outcome(passed, [scope[name] for name in self.binds], scope[_MISMATCH])

    def _try(
        self, step: Eval | Bind | BufferTest, scope: Scope, unbound: set[Variable]
    ) -> Bool[Tensor, " row"]:
        if isinstance(step, Eval):
            return self._parts.lisp.holds(step.expression, scope)
        if isinstance(step, Bind):
            held, slot = self._parts.lisp.value(step.expression, scope), Slot("", step.variable)
        else:
            held, slot = self._held(scope, step.buffer, step.slots[0]), step.slots[0]
        if isinstance(slot.value, Variable) and slot.value in unbound:
            unbound.remove(slot.value)
            scope[slot.value] = held
            return held != NIL
        if isinstance(slot.value, Variable):
            wanted = scope[slot.value]
        else:
            wanted = scope.rows.full(self._parts.core.symbols.encode(slot.value))
        if isinstance(step, BufferTest) and matches_partially(slot, self._parts):
            return self._match_partially(scope, held, wanted)
        return passes(held, slot.modifier, wanted)

    def _held(self, scope: Scope, name: str, slot: Slot) -> Codes:
        buffer = self._parts.buffers[name]
        if isinstance(slot.name, Variable):
            return buffer.layout.named_slot(buffer.slots[scope.rows], scope[slot.name])
        return buffer.slot(scope.rows, slot.name)

    def _match_partially(self, scope: Scope, held: Codes, wanted: Codes) -> Bool[Tensor, " row"]:
        rows, exact = scope.rows, equal(held, wanted)
        differs = ~exact & (held != NIL)
        similarity = self._parts.similarities(rows, wanted[:, None], held[:, None], differs[:, None])[:, 0]
        scope[_MISMATCH] = scope[_MISMATCH] + torch.where(differs, similarity, 0.0)
        return exact | (differs & (similarity > self._parts.core.number("md", rows)))
