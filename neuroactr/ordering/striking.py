"""Strikes conditions out of a model's rules."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from neuroactr.engine.plan import find
from neuroactr.io.errors import ModelError, NeuroactrError, located, suggest
from neuroactr.language.buffers import BUFFERS, QUERIES
from neuroactr.language.model import Model
from neuroactr.language.parameters import setting
from neuroactr.language.productions import Bind, BufferTest, Condition, Eval, Production, Query
from neuroactr.language.values import Variable
from neuroactr.language.writer import write_clause
from neuroactr.ordering.lines import binders, lines_of, with_conditions

# For each rule, the lines of its conditions that are struck out.
Struck = dict[str, list[Condition]]

_LISP = "!eval!"


def goal_conditions(model: Model) -> Struck:
    """Return each test of a goal's slot against a constant."""
    return {
        rule.name: [
            line
            for line in lines_of(rule.conditions)
            if isinstance(line, BufferTest) and line.buffer == "goal" and line.slots and not _variables(line)
        ]
        for rule in model.productions
    }


def named_conditions(model: Model, names: Sequence[str]) -> Struck:
    """Return the conditions that names of the form `[RULE:]BUFFER[.SLOT]` or `[RULE:]!eval!` stand for."""
    found = {pair for name in names for pair in _named(model, name)}
    return {
        rule.name: [line for line in lines_of(rule.conditions) if (rule.name, line) in found]
        for rule in model.productions
    }


def _named(model: Model, given: str) -> list[tuple[str, Condition]]:
    owner, _, place = (part.strip() for part in given.lower().rpartition(":"))
    rules = {rule.name: rule for rule in model.productions}
    if owner and owner not in rules:
        raise NeuroactrError(
            f"cannot strike out '{given}': there is no rule '{owner}'. {suggest(owner, rules)}"
        )
    tests = [
        (name, line, *place_of)
        for name, rule in rules.items()
        if owner in ("", name)
        for line in lines_of(rule.conditions)
        for place_of in _place(line)
    ]
    buffer, _, slot = place.partition(".")
    if found := [(name, line) for name, line, b, s in tests if b == buffer and slot in ("", s)]:
        return found
    tested = {f"{b}.{s}" for *_, b, s in tests if s} | {b for *_, b, _ in tests}
    if buffer not in (*BUFFERS, _LISP):
        reason = f"there is no buffer '{buffer}', and the form is [RULE:]BUFFER[.SLOT]"
    elif slot and slot not in {*model.slots, *QUERIES.get(buffer, ()), *(s for *_, s in tests)}:
        reason = f"the model has no slot '{slot}'"
    else:
        reason = f"the rule {owner} does not test it" if owner else "no rule tests it"
    raise NeuroactrError(f"cannot strike out '{given}': {reason}. {suggest(place, tested)}")


def _place(line: Condition) -> Iterator[tuple[str, str]]:
    """Yield the buffer and slot by which a line can be named, if it can be."""
    if isinstance(line, Eval):
        yield _LISP, ""
    elif isinstance(line, BufferTest | Query) and line.slots:
        name = line.slots[0].name
        yield line.buffer, name if isinstance(name, str) else ""


def strike_out(model: Model, struck: Struck) -> Model:
    """Return the model without these conditions. A rule still needs a chunk in each buffer that it tested."""
    unharvested: Any = setting(model, "do-not-harvest")
    rules = []
    for rule in model.productions:
        kept = [line for line in lines_of(rule.conditions) if line not in struck[rule.name]]
        _check_variables(model, rule, kept)
        rules.append(with_conditions(rule, kept, unharvested))
    return replace(model, productions=tuple(rules))


def _check_variables(model: Model, rule: Production, kept: list[Condition]) -> None:
    bound = {*binders(kept), *(action.variable for action in rule.actions if isinstance(action, Bind))}
    for user in (*rule.actions, *kept):
        if missing := [variable for variable in _variables(user) if variable not in bound]:
            binder = binders(lines_of(rule.conditions))[missing[0]]
            message = (
                f"cannot strike `{write_clause(model, binder)}` out of the rule {rule.name}: "
                f"`{write_clause(model, user)}` needs its variable ={missing[0].name}. "
                "Name only the other slots, or the other rules, as in RULE:BUFFER.SLOT."
            )
            raise ModelError(located(rule.place, message))


def _variables(part: object) -> list[Variable]:
    return list(find(part, Variable))
