"""Says why a production does not match, or why a chunk was not retrieved."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from neuroactr.engine.plan import find
from neuroactr.engine.procedural.conditions import in_working_order
from neuroactr.engine.procedural.rules import Rules
from neuroactr.engine.requests import Line
from neuroactr.engine.rows import Rows
from neuroactr.engine.run import Run
from neuroactr.engine.values import NIL, ORDERS
from neuroactr.io.errors import NeuroactrError, suggest
from neuroactr.language.implied import queries
from neuroactr.language.printing import spell
from neuroactr.language.productions import Bind, BufferTest, Condition, Eval, Production, Query
from neuroactr.language.values import Variable
from neuroactr.language.writer import write_clause


def why_not(run: Run, name: str) -> str:
    """Explain, for a traced run as it stands, a production's match or a chunk's last retrieval."""
    if run.engine.parts.trace is None:
        raise NeuroactrError("only the trace of one agent can say why not. Use --agent, or `traced=True`.")
    model, key = run.engine.core.model, name.strip().lower()
    productions = {production.name: production for production in model.productions}
    answers = [_explain_production(run, productions[key])] if key in productions else []
    answers += [_explain_chunk(run, key)] if key in model.chunks else []
    if not answers:
        raise NeuroactrError(
            f"the model has no production or chunk '{name}'. {suggest(key, [*productions, *model.chunks])}"
        )
    return "\n".join(answers)


def _explain_production(run: Run, production: Production) -> str:
    engine, rows = run.engine, run.detach().everyone  # a copy, since a condition's Lisp may have effects
    opening = f"At {run.time.item():.3f} s, the production {production.name}"
    if (switch := engine.lab.switches.get(production.name)) and not switch[rows]:
        return f"{opening} is disabled by the task."
    engine.procedural.conflict_set(rows)  # asks the modules for their states
    passed: list[Condition] = []
    for line in _single_lines(production):
        passed.append(line)
        if not _matches(run, rows, passed):
            hidden = isinstance(line, Query) and line.buffer not in {
                q.buffer for q in find(production, Query)
            }
            remark = (
                " ACT-R adds it for the request to that buffer." if hidden else _contents(run, rows, line)
            )
            return f"{opening} fails the condition `{write_clause(engine.core.model, line)}`.{remark}"
    return (
        f"{opening} matches. It fires if it has the highest utility of those that do, and that reaches :ut."
    )


def _single_lines(production: Production) -> Iterator[Condition]:
    """Yield the conditions one slot at a time, each after those that bind its variables."""
    tests = [part for part in production.conditions if isinstance(part, BufferTest)]
    yield from (BufferTest(test.buffer) for test in tests)
    waiting: list[Condition] = [replace(test, slots=(slot,)) for test in tests for slot in test.slots]
    waiting += [replace(query, slots=(slot,)) for query in queries(production) for slot in query.slots]
    waiting += [part for part in production.conditions if isinstance(part, Eval | Bind)]
    yield from in_working_order(waiting, (Variable(test.buffer) for test in tests))


def _matches(run: Run, rows: Rows, lines: list[Condition]) -> bool:
    rule = run.engine.procedural.compile(Production("(trial)", tuple(lines), ()))
    match = Rules(run.engine.parts, [rule]).match
    return bool(match(rows, match.leaf(rows)).matched.any())


def _contents(run: Run, rows: Rows, line: Condition) -> str:
    trace = run.engine.parts.trace
    if trace is None or not isinstance(line, BufferTest):
        return ""
    slots = trace.buffer(rows, line.buffer)
    if slots is None:
        return " The buffer has no chunk."
    held = ", ".join(
        f"{slot} {'(a chunk)' if isinstance(value, dict) else value}" for slot, value in slots.items()
    )
    return f" The buffer holds: {held or 'a chunk with no slots'}."


def _explain_chunk(run: Run, name: str) -> str:
    parts, opening = run.engine.parts, f"The chunk {name}"
    assert parts.trace and parts.details
    if not parts.core.model.chunks[name].in_memory:
        return f"{opening} is defined, but is not in declarative memory. Use add-dm for it."
    if parts.trace.latest_request is None:
        return f"{opening} has not been asked for: there has been no retrieval request."
    time, request = parts.trace.latest_request
    opening = f"In the retrieval requested at {time:.3f} s, the chunk {name}"
    contest = parts.details.latest("retrieval")
    if contest is not None and contest["time"][0] == time and name in contest["item"]:
        return f"{opening} {_standing(contest, list(contest['item']).index(name))}."
    failed = (message for line in request.tests if (message := _failed_test(run, name, line)))
    return f"{opening} {next(failed, 'was ruled out by :recently-retrieved')}."


def _standing(contest: dict[str, np.ndarray], own: int) -> str:
    values, chosen = contest["value"], contest["chosen"]
    if chosen[own]:
        result = "was the one retrieved"
    elif chosen.any():
        result = f"lost to {contest['item'][chosen.argmax()]} ({values[chosen.argmax()]:.3f})"
    else:
        result = "matched, but nothing reached the retrieval threshold"
    chance = contest["probability"][own]
    return f"{result}. Its activation before noise was {values[own]:.3f}, and its chance {chance:.1%}"


def _failed_test(run: Run, name: str, line: Line) -> str | None:
    core, rows = run.engine.core, run.everyone
    value = core.model.chunks[name].slots.get(line.name)
    held = rows.full(core.symbols.encode(value), 1)
    partial = core.has("esc") and core.has("mp") and line.modifier not in ORDERS and line.value is not None
    if line.admits(held) or (partial and (held != NIL or line.modifier == "-")):
        return None
    test = f"{line.modifier} {line.name} {spell(core.symbols.decode(int(line.codes)))}".removeprefix("= ")
    return f"failed the test `{test}`: its {line.name} is {spell(value)}"
