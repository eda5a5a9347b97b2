"""A production's conditions, one test to a line."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from neuroactr.engine.plan import find
from neuroactr.language.implied import clears, hidden_queries, queries
from neuroactr.language.productions import Bind, BufferAction, BufferTest, Condition, Production, Query
from neuroactr.language.values import Variable


def lines_of(conditions: Iterable[Condition]) -> list[Condition]:
    """Split conditions so that none has more than one slot. A buffer's test starts with a line of none."""
    lines: list[Condition] = []
    for condition in conditions:
        if isinstance(condition, BufferTest):
            lines.append(BufferTest(condition.buffer))
        if isinstance(condition, BufferTest | Query):
            lines += [replace(condition, slots=(slot,)) for slot in condition.slots]
        else:
            lines.append(condition)
    return lines


def joined(lines: Iterable[Condition]) -> tuple[Condition, ...]:
    """Join lines into one test and one query for each buffer."""
    conditions: dict[object, Condition] = {}
    for line in dict.fromkeys(lines):
        if isinstance(line, BufferTest | Query):
            earlier = getattr(conditions.get(key := (type(line), line.buffer)), "slots", ())
            conditions[key] = replace(line, slots=(*earlier, *line.slots))
        else:
            conditions[line] = line
    return tuple(conditions.values())


def binders(lines: Sequence[Condition]) -> dict[Variable, Condition]:
    """Return the line that gives each variable its value."""
    found: dict[Variable, Condition] = {}
    while True:
        known = len(found)
        for line in lines:
            variable = _bound_by(line)
            if variable and set(find(line, Variable)) <= {variable, *found}:
                found.setdefault(variable, line)
        if len(found) == known:
            return found


def _bound_by(line: Condition) -> Variable | None:
    if isinstance(line, Bind):
        return line.variable
    if not isinstance(line, BufferTest):
        return None
    if not line.slots:
        return Variable(line.buffer)
    value = line.slots[0].value
    return value if line.slots[0].modifier == "=" and isinstance(value, Variable) else None


def with_conditions(
    rule: Production, lines: Iterable[Condition], do_not_harvest: Sequence[str]
) -> Production:
    """Return the rule with other conditions, and with whatever it takes to do just what it did.

    Conditions have side effects in ACT-R: a test harvests its buffer, and a query hides `state free`.
    """
    changed = replace(rule, conditions=joined(lines))
    lost = [query for query in hidden_queries(rule) if query in queries(rule)]
    if lost := [query for query in lost if query not in queries(changed) and query not in rule.conditions]:
        changed = replace(changed, conditions=joined(lines_of([*changed.conditions, *lost])))
    before, after = clears(rule, do_not_harvest), clears(changed, do_not_harvest)
    kept = [BufferAction("=", buffer) for buffer in after if buffer not in before]
    cleared = [BufferAction("-", buffer) for buffer in before if buffer not in after]
    return replace(changed, actions=(*rule.actions, *kept, *cleared))
