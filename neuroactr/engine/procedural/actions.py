"""A production's actions as steps, in the order in which ACT-R's events would run them."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from jaxtyping import Int
from torch import Tensor

from neuroactr.engine.buffers import EMPTY
from neuroactr.engine.lisp.scope import Scope
from neuroactr.engine.modules.module import Module
from neuroactr.engine.parts import Parts
from neuroactr.engine.plan import FEATURE_SLOT, RETRIEVING, find
from neuroactr.engine.procedural.conditions import operand
from neuroactr.engine.registers import ZERO_COLUMN, Columns, Operand
from neuroactr.engine.requests import VARYING, Line, Request
from neuroactr.engine.rows import Rows
from neuroactr.engine.values import NIL
from neuroactr.io.errors import located
from neuroactr.language.implied import buffer_actions, clears
from neuroactr.language.productions import Bind, BufferAction, Eval, Output, Production, Slot, Stop
from neuroactr.language.values import Term, Variable

Operands = Int[Tensor, "row operand"]

# Constants that decide what a module does, so that requests that differ in them are of different forms.
_KEYWORDS = (None, "lowest", "highest", "current")


class Step(NamedTuple):
    """Something to do on firing. Steps of one `form` share `run`, and differ only in their operands."""

    form: Hashable
    run: Callable[[Rows, Operands], None]
    operands: tuple[Operand, ...] = ()


@dataclass
class Actions:
    lisp: list[Step] = field(default_factory=list)
    writes: dict[int, Operand] = field(default_factory=dict)  # register -> its new value
    early: list[Step] = field(default_factory=list)
    late: list[Step] = field(default_factory=list)  # after what else arrives at this instant


class ActionCompiler:
    """Turns actions into steps.

    `reward` pays a production's reward, and `stop` takes its place if there is a `!stop!`.
    Both are given the amount, which is nil for none.
    """

    def __init__(
        self,
        parts: Parts,
        modules: Mapping[str, Module],
        reward: Callable[[Rows, Int[Tensor, " row"]], None],
        stop: Callable[[Rows, Int[Tensor, " row"]], None],
    ) -> None:
        self._parts, self._modules, self._reward, self._stop = parts, modules, reward, stop
        most = max((len(_read_ahead(rule)) for rule in parts.core.model.productions), default=0)
        self._copies = [parts.registers.allocate(len(parts.memory.layout)) for _ in range(most)]

    def __call__(self, production: Production, variables: Mapping[Variable, Operand]) -> Actions:
        """Compile the actions, given the register that holds each variable."""
        parts, actions = self._parts, Actions()
        script = tuple(
            a
            for a in production.actions
            if isinstance(a, Eval | Bind) or (parts.trace and isinstance(a, Output))
        )
        if script:
            actions.lisp.append(self._script(script, variables))
        for action in buffer_actions(production, "="):
            if action.source or any(isinstance(slot.name, Variable) for slot in action.slots):
                actions.early.append(self._step(production, action, variables))
            else:
                column = parts.buffers[action.buffer].column
                actions.writes |= {
                    column(str(slot.name)): operand(slot.value, variables, parts) for slot in action.slots
                }
        for action, copy in zip(_read_ahead(production), self._copies, strict=False):
            steps = actions.early if action.kind == "+" else actions.lisp
            steps.append(self._copy(operand(action.source, variables, parts), copy))
        for action in buffer_actions(production, "@"):
            # Erasing is a step of its own, since the new chunk may name the old one.
            actions.early.append(_plain(parts.buffers[action.buffer].erase))
            if action.slots or action.source:
                actions.early.append(self._step(production, action, variables))
        actions.early += [self._step(production, a, variables) for a in buffer_actions(production, "*")]
        self._add_clears(production, actions)
        for action in buffer_actions(production, "+"):
            (actions.late if action.buffer in RETRIEVING else actions.early).append(
                self._step(production, action, variables)
            )
        actions.late += self._ending(production)
        return actions

    def _add_clears(self, production: Production, actions: Actions) -> None:
        overwritten = {action.buffer for action in buffer_actions(production, "@")}
        for name in clears(production, self._parts.core.setting("do-not-harvest")):
            buffer = self._parts.buffers[name]
            if buffer.on_leaving or name in overwritten:
                actions.early.append(_plain(buffer.clear))
            else:
                actions.writes[buffer.status.start] = (ZERO_COLUMN, EMPTY)

    def _copy(self, source: Operand, copy: Columns) -> Step:
        def run(rows: Rows, operands: Operands) -> None:
            copy[rows] = self._parts.memory.slots_of(rows, operands[:, 0])

        return Step(copy, run, (source,))

    def _ending(self, production: Production) -> list[Step]:
        stops, reward = Stop() in production.actions, production.reward
        if reward is None and not stops:
            return []
        amount = self._parts.core.symbols.encode("t" if reward is True else reward)
        form, act = ("(stop)", self._stop) if stops else ("(reward)", self._reward)
        return [Step(form, lambda rows, given: act(rows, given[:, 0]), ((ZERO_COLUMN, amount),))]

    def _script(
        self, script: tuple[Eval | Bind | Output, ...], variables: Mapping[Variable, Operand]
    ) -> Step:
        parts = self._parts
        bound = {action.variable for action in script if isinstance(action, Bind)}
        inputs = [name for name in dict.fromkeys(find(script, Variable)) if name not in bound]
        ordered = list(_binds_first_where_needed(script))

        def run(rows: Rows, operands: Operands) -> None:
            scope = Scope(rows, {name: operands[:, position] for position, name in enumerate(inputs)})
            for action in ordered:
                if isinstance(action, Bind):
                    scope[action.variable] = parts.lisp.value(action.expression, scope)
                    parts.registers.field.set_columns(
                        rows, variables[action.variable][0], scope[action.variable]
                    )
                elif isinstance(action, Eval):
                    parts.lisp.holds(action.expression, scope)
                elif parts.trace:
                    encode = parts.core.symbols.encode
                    items = [
                        scope[item] if isinstance(item, Variable) else rows.full(encode(item))
                        for item in action.items
                    ]
                    parts.trace.output(rows, action.template, *items)

        # The text tells 3 from 3.0, which are equal in Python.
        form = (repr(script), tuple(variables[name] for name in sorted(bound, key=repr)))
        return Step(form, run, tuple(variables[name] for name in inputs))

    def _step(
        self, production: Production, action: BufferAction, variables: Mapping[Variable, Operand]
    ) -> Step:
        terms: list[Term] = [action.source] if action.source else []
        for slot in action.slots:
            terms += [slot.name, slot.value] if isinstance(slot.name, Variable) else [slot.value]
        form = replace(action, slots=tuple(map(_general, action.slots)), source=action.source and VARYING)
        dynamic = any(isinstance(slot.name, Variable) for slot in action.slots)
        problem = located(
            production.place,
            f"in {production.name}, a variable names a slot that no chunk of the model can have",
        )

        copy = dict(zip(_read_ahead(production), self._copies, strict=False)).get(action)

        def run(rows: Rows, operands: Operands) -> None:
            self._perform(form, rows, self._request(form, rows, operands, copy, problem), operands)

        return Step(
            (form, copy, dynamic and problem),
            run,
            tuple(operand(term, variables, self._parts) for term in terms),
        )

    def _request(
        self, form: BufferAction, rows: Rows, operands: Operands, copy: Columns | None, problem: str
    ) -> Request:
        parts, values, lines = self._parts, iter(operands.unbind(dim=1)), []
        if form.source:
            source = next(values)
            chunks = copy[rows] if copy else parts.memory.slots_of(rows, source)
            lines += [
                Line(name, "=", VARYING, codes, codes != NIL)
                for name, codes in zip(parts.memory.layout.slots, chunks.unbind(dim=1), strict=True)
                if name != FEATURE_SLOT or form.kind == "@"
            ]
        for slot in form.slots:
            if isinstance(slot.name, str):
                lines.append(Line(slot.name, slot.modifier, slot.value, next(values)))
                continue
            names, codes, known = next(values), next(values), rows.full(False)
            for name in sorted(parts.plan.dynamic_slots | set(parts.buffers[form.buffer].layout.slots)):
                given = names == parts.core.symbols.encode(name)
                known = known | given
                if rows.where(given):
                    lines.append(Line(name, slot.modifier, slot.value, codes, given))
            parts.core.fail(rows, ~known, problem)
        return Request(tuple(lines))

    def _perform(self, form: BufferAction, rows: Rows, request: Request, operands: Operands) -> None:
        buffer = self._parts.buffers[form.buffer]
        if form.kind == "+":
            self._modules[form.buffer].request(form.buffer, rows, request)
        elif form.kind == "*":
            self._modules[form.buffer].modify(form.buffer, rows, request)
        elif form.kind == "=":
            buffer.modify(rows, request)
        else:
            origin = self._parts.memory.origin_of(rows, operands[:, 0]) if form.source else NIL
            buffer.set(rows, request.chunk(rows, buffer.layout), requested=False, origin=origin)


def _plain(act: Callable[[Rows], None]) -> Step:
    return Step(act, lambda rows, _: act(rows))


def _read_ahead(production: Production) -> list[BufferAction]:
    """Return the indirect actions whose chunk must be read before another action can change it."""
    kinds = "=*" if len(buffer_actions(production, "=*")) > 1 else ""
    kinds += "+" if buffer_actions(production, "*") else ""
    return [action for action in buffer_actions(production, kinds) if isinstance(action.source, Variable)]


def _general(slot: Slot) -> Slot:
    """Return a slot as its form has it."""
    name = VARYING if isinstance(slot.name, Variable) else slot.name
    telling = name == "cmd" or name in (":attended", ":nearest", ":finished", ":recently-retrieved")
    kept = slot.value in _KEYWORDS or (telling and isinstance(slot.value, str))
    return Slot(name, slot.value if kept else VARYING, slot.modifier)


def _binds_first_where_needed(script: tuple[Eval | Bind | Output, ...]) -> Iterator[Eval | Bind | Output]:
    """Keep the written order, except that a `!bind!` moves up to the first action that needs it."""
    waiting = {action.variable: action for action in script if isinstance(action, Bind)}

    def with_its_binds(action: Eval | Bind | Output) -> Iterator[Eval | Bind | Output]:
        for variable in find(action if isinstance(action, Output) else action.expression, Variable):
            if variable in waiting:
                yield from with_its_binds(waiting.pop(variable))
        yield action

    for action in script:
        if not isinstance(action, Bind):
            yield from with_its_binds(action)
        elif action.variable in waiting:
            yield from with_its_binds(waiting.pop(action.variable))
