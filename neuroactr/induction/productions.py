"""Compiles rules to productions that need no Lisp.

A term is a chunk with a `functor` and arguments. It is taken apart by retrieving it, and built in the
imaginal buffer. Memory merges equal chunks, so two terms are equal if their names are. The goal holds a
rule's variables. A call saves the goal in memory as the subgoal's `parent`, and retrieves it on return.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import NamedTuple

from neuroactr.induction.terms import (
    CONS,
    EMPTY,
    ZERO,
    Rule,
    Term,
    by_function,
    calls,
    match,
    subterms,
    term,
    variables,
)

Held = Term  # a variable that names a slot of the goal, or a ground term, which is a chunk of the model
_SPELLINGS = {EMPTY.head: "empty", CONS: "cons", ZERO.head: "zero"}


class Names:
    """The model's symbols for terms, functors and functions. ACT-R ignores case, so some need a number."""

    def __init__(self) -> None:
        self.chunks: dict[Term, str] = {}
        self.functors: dict[tuple[str, int], str] = {}
        self._used: Counter[str] = Counter()

    def fresh(self, stem: str) -> str:
        stem = stem.lower()
        self._used[stem] += 1
        return stem if self._used[stem] == 1 else f"{stem}+{self._used[stem]}"

    def functor(self, symbol: tuple[str, int]) -> str:
        if symbol not in self.functors:
            head, arity = symbol
            self.functors[symbol] = self.fresh(f"{_SPELLINGS.get(head, head)}/{arity}")
        return self.functors[symbol]

    def chunk(self, value: Term) -> str:
        """Return the name of a ground term's chunk. `chunks` lists parts before the terms that hold them."""
        if value not in self.chunks:
            for part in sorted(subterms(value), key=lambda part: part.size):
                if part not in self.chunks:
                    stem = self.functor(part.symbol).rpartition("/")[0]
                    self.chunks[part] = self.fresh(f"term-{stem}")
        return self.chunks[value]


@dataclass(frozen=True)
class _Step:
    """The conditions of a production that is still being written."""

    function: str
    state: str
    slots: tuple[Held, ...]  # the goal's filled slots
    buffer: str = ""  # what the production harvests, up to the slots that it reads
    read: tuple[tuple[str, Held], ...] = ()  # those slots, and the variables that they bind
    tests: tuple[tuple[str, Held, Held], ...] = ()  # a modifier, a variable, and what it is compared with
    resumes: bool = False  # `buffer` holds the saved goal


class _Row(NamedTuple):
    """A rule, with the parts of its pattern that remain to be matched."""

    rule: Rule
    pending: tuple[tuple[Held, Term], ...]
    binding: dict[Term, Held]

    @property
    def needs(self) -> set[Held]:
        used = variables(*self.rule.evaluated, *(pattern for _, pattern in self.pending))
        return {*(held for held, _ in self.pending), *(self.binding[v] for v in used if v in self.binding)}


_Then = Callable[[_Step, Held], None]  # writes what happens once a value is at hand


def _slot(number: int) -> Held:
    return term(f"V{number}")


def _free(taken: Iterable[Held], how_many: int) -> list[Held]:
    used = set(taken)
    unused = (slot for number in count(1) if (slot := _slot(number)) not in used)
    return [next(unused) for _ in range(how_many)]


def _known(step: _Step) -> list[Held]:
    return [*step.slots, *(held for _, held in step.read)]


class Compiler:
    """Writes the productions that evaluate `goal`, and end in the state `finished` with its value in v1."""

    def __init__(self, program: Sequence[Rule], goal: Term) -> None:
        self.names, self.productions, self.slots = Names(), list[str](), {_slot(1)}
        self._rules = by_function(program)
        self._entries: dict[str, str] = {}
        start = _Step("start", "start", ())
        self._evaluate(
            start, goal, {}, set(), lambda step, value: self._go(step, "finished", {_slot(1): value})
        )
        reached = [part.head for part in calls(Rule(goal, goal), self._rules)]
        for name in reached:
            inputs = tuple(_slot(at + 1) for at in range(len(self._rules[name][0].left.arguments)))
            rows = [_Row(r, tuple(zip(inputs, r.left.arguments, strict=True)), {}) for r in self._rules[name]]
            self._match(_Step(name, self._entry(name), inputs), rows)
            reached += [each for each in self._entries if each not in reached]

    def _entry(self, function: str) -> str:
        if function not in self._entries:
            self._entries[function] = self.names.fresh(f"do-{function}")
        return self._entries[function]

    def _match(self, step: _Step, rows: list[_Row]) -> None:
        """Decide the first rule's next test. Where no rule is left, no production matches."""
        rows = [_bind(row) for row in rows]
        if not rows:
            return
        # Comparisons need no retrieval, so they go first.
        pending = sorted(rows[0].pending, key=lambda pair: not (pair[1].ground or pair[1].is_variable))
        if not pending:
            self._apply(step, rows[0], rows[0].rule.guards, rows[1:])
        elif pending[0][1].ground or pending[0][1].is_variable:
            self._compare(step, rows, *pending[0])
        else:
            self._take_apart(step, rows, pending[0][0])

    def _compare(self, step: _Step, rows: list[_Row], held: Held, pattern: Term) -> None:
        other = rows[0].binding.get(pattern, pattern)

        def asks(row: _Row, pair: tuple[Held, Term]) -> bool:
            return pair[0] is held and (pair[1] if pair[1].ground else row.binding.get(pair[1])) is other

        def survives(row: _Row) -> bool:
            patterns = [wanted for at, wanted in row.pending if at is held and other.ground]
            return all(match([wanted], [other]) is not None for wanted in patterns)

        equal = [
            r._replace(pending=tuple(p for p in r.pending if not asks(r, p))) for r in rows if survives(r)
        ]
        self._match(replace(step, tests=(*step.tests, ("", held, other))), equal)
        unequal = [row for row in rows if not any(asks(row, pair) for pair in row.pending)]
        self._match(replace(step, tests=(*step.tests, ("- ", held, other))), unequal)

    def _take_apart(self, step: _Step, rows: list[_Row], held: Held) -> None:
        needs = set().union(*(row.needs for row in rows))
        after = self._pause(step, "inspect", needs, f"+retrieval> {self._value(held)}")
        shapes = (
            p for row in rows for at, p in row.pending if at is held and not (p.ground or p.is_variable)
        )
        symbols = list(dict.fromkeys(pattern.symbol for pattern in shapes))
        for symbol in symbols:
            parts = _free(after.slots, symbol[1])
            read = tuple((f"arg{at + 1}", part) for at, part in enumerate(parts))
            opened = [each for row in rows if (each := _open(row, held, symbol, parts))]
            buffer = f"=retrieval> functor {self.names.functor(symbol)}"
            self._match(replace(after, buffer=buffer, read=read), opened)
        others = "".join(f" - functor {self.names.functor(symbol)}" for symbol in symbols)
        rest = [
            row
            for row in rows
            if all(p.is_variable or p.symbol not in symbols for at, p in row.pending if at is held)
        ]
        self._match(replace(after, buffer=f"=retrieval>{others}"), rest)

    def _apply(self, step: _Step, row: _Row, guards: Sequence[tuple[Term, Term]], others: list[_Row]) -> None:
        if not guards:
            self._evaluate(step, row.rule.right, row.binding, set(), None)
            return

        def decide(step: _Step, value: Held) -> None:
            wanted = guards[0][1]
            if value is wanted or not value.ground:
                self._apply(replace(step, tests=(*step.tests, ("", value, wanted))), row, guards[1:], others)
            if value is not wanted:
                self._match(replace(step, tests=(*step.tests, ("- ", value, wanted))), others)

        self._evaluate(step, guards[0][0], row.binding, row.needs.union(*(r.needs for r in others)), decide)

    def _evaluate(
        self, step: _Step, whole: Term, binding: dict[Term, Held], keep: set[Held], then: _Then | None
    ) -> None:
        """Work out a term, innermost first, without losing `keep`. With no `then`, return its value."""
        is_call = bool(whole.arguments) and whole.head in self._rules
        if whole in binding or self._is_chunk(whole):
            (then or self._return)(step, binding.get(whole, whole))
            return
        unknown = [part for part in whole.arguments if part not in binding and not self._is_chunk(part)]
        if unknown:
            needs = keep.union(*(_needs(part, binding) for part in whole.arguments if part is not unknown[0]))
            self._evaluate(
                step,
                unknown[0],
                binding,
                needs,
                lambda later, value: self._evaluate(
                    later, whole, _still(binding, needs) | {unknown[0]: value}, keep, then
                ),
            )
            return
        values = [binding.get(part, part) for part in whole.arguments]
        (self._call if is_call else self._build)(step, whole, values, keep, then)

    def _is_chunk(self, whole: Term) -> bool:
        return whole.ground and not calls(Rule(whole, whole), self._rules)

    def _build(
        self, step: _Step, whole: Term, values: list[Held], keep: set[Held], then: _Then | None
    ) -> None:
        slots = "".join(f" arg{at + 1} {self._value(value)}" for at, value in enumerate(values))
        after = self._pause(
            step, "build", keep, f"+imaginal> functor {self.names.functor(whole.symbol)}{slots}"
        )
        # The chunk has to reach memory, and merge there, before anything compares or retrieves it.
        (result,) = _free(after.slots, 1)
        stored = self.names.fresh(f"{step.function}-stored")
        self._go(
            replace(after, buffer="=imaginal>"), stored, {h: h for h in after.slots} | {result: _IMAGINAL}
        )
        (then or self._return)(_Step(step.function, stored, (*after.slots, result)), result)

    def _call(
        self, step: _Step, whole: Term, values: list[Held], keep: set[Held], then: _Then | None
    ) -> None:
        entry, inputs = self._entry(whole.head), {_slot(at + 1): value for at, value in enumerate(values)}
        self.slots.update(inputs)
        if then is None:  # the callee can answer to this goal's parent
            self._go(step, entry, inputs)
            return
        slots = "".join(f" {slot.head.lower()} {self._value(value)}" for slot, value in inputs.items())
        after = self._pause(step, f"await-{whole.head}", keep, f"+goal> state {entry}{slots} parent =goal")
        (result,) = _free(after.slots, 1)
        then(replace(after, read=(("result", result),), resumes=True), result)

    def _return(self, step: _Step, value: Held) -> None:
        self._go(step, "returning", {}, "+retrieval> =parent", f" result {self._value(value)}")

    def _pause(self, step: _Step, purpose: str, keep: set[Held], request: str) -> _Step:
        """End the production with a request, and return the step that awaits its answer."""
        kept = tuple(held for held in _known(step) if held in keep)
        state = self.names.fresh(f"{step.function}-{purpose}")
        self._go(step, state, {held: held for held in kept}, request)
        return _Step(step.function, state, kept)

    def _value(self, held: Held) -> str:
        return self.names.chunk(held) if held.ground else f"={held.head.lower()}"

    def _go(
        self, step: _Step, state: str, slots: dict[Held, Held], request: str = "", more: str = ""
    ) -> None:
        """Write the production: the goal gets this state and just these slots."""
        self.slots.update(slots)
        in_goal = () if step.resumes else step.slots
        changes = [
            f" {s.head.lower()} {self._value(v)}" for s, v in slots.items() if s is not v or s not in in_goal
        ]
        changes += [f" {slot.head.lower()} nil" for slot in in_goal if slot not in slots]
        changes += [" parent =parent" + " result nil" * (not more)] * step.resumes
        actions = [f"=goal> state {state}{''.join(changes)}{more}", *filter(None, [request])]
        if _IMAGINAL in slots.values():
            actions.append("-imaginal>")
        name = self.names.fresh(f"{step.state}-then-{state.removeprefix(step.function.lower() + '-')}")
        self.productions.append(production(name, self._conditions(step, " ".join(actions)), actions))

    def _conditions(self, step: _Step, actions: str) -> list[str]:
        mentioned = {*actions.split(), *(self._value(other) for _, _, other in step.tests)}

        def lines(pairs: Iterable[tuple[str, Held]]) -> str:
            text = ""
            for slot, held in pairs:
                text += f" {slot} {self._value(held)}" * (self._value(held) in mentioned)
                text += "".join(f" {sign}{slot} {self._value(o)}" for sign, h, o in step.tests if h is held)
            return text

        own = f"state {step.state}{lines((held.head.lower(), held) for held in step.slots)}"
        own += " parent =parent" * ("=parent" in mentioned)
        if step.resumes:
            return [f"=goal> state returning{lines(step.read)}", f"=retrieval> {own}"]
        return [f"=goal> {own}", *filter(None, [step.buffer + lines(step.read)])]


_IMAGINAL = term("Imaginal")


def production(name: str, conditions: Sequence[str], actions: Sequence[str]) -> str:
    return (
        "\n".join([f"(p {name}", *(f"   {c}" for c in conditions), " ==>", *(f"   {a}" for a in actions)])
        + ")"
    )


def _needs(whole: Term, binding: dict[Term, Held]) -> set[Held]:
    if whole in binding:
        return {binding[whole]}
    return set().union(*(_needs(part, binding) for part in whole.arguments))


def _still(binding: dict[Term, Held], kept: set[Held]) -> dict[Term, Held]:
    return {known: held for known, held in binding.items() if held in kept or held.ground}


def _bind(row: _Row) -> _Row:
    """Bind each variable that occurs for the first time."""
    binding, pending = dict(row.binding), []
    for held, pattern in row.pending:
        if pattern.is_variable and pattern not in binding:
            binding[pattern] = held
        else:
            pending.append((held, pattern))
    return _Row(row.rule, tuple(pending), binding)


def _open(row: _Row, held: Held, symbol: tuple[str, int], parts: list[Held]) -> _Row | None:
    """Return what is left to match once `held` is known to have this functor and these parts."""
    pending: list[tuple[Held, Term]] = []
    for at, pattern in row.pending:
        if at is held and not pattern.is_variable and pattern.symbol != symbol:
            return None
        is_opened = at is held and not (pattern.is_variable or pattern.ground)
        pending += zip(parts, pattern.arguments, strict=True) if is_opened else [(at, pattern)]
    return row._replace(pending=tuple(pending))
