"""Induces rules for all targets, and accepts them only if they terminate and say more than the examples."""

import time
from collections.abc import Iterable, Sequence
from itertools import count

from neuroactr.induction.advice import advice, below_gaps, fresh_names
from neuroactr.induction.bodies import Scope
from neuroactr.induction.evaluation import EvaluationError, Evaluator
from neuroactr.induction.evidence import highest_cost, is_borne_out
from neuroactr.induction.examples import Table, as_rules, tables
from neuroactr.induction.labels import numerals_as_variables, with_variables
from neuroactr.induction.options import Pool
from neuroactr.induction.search import Function
from neuroactr.induction.termination import Bounds, Order, size_bounds, terminates
from neuroactr.induction.terms import Rule, brief, by_function, calls, variables
from neuroactr.io.errors import NeuroactrError, located


class InductionError(NeuroactrError):
    """The examples lead to no general rules."""


class _OutOfTime(Exception):
    pass


class _Clock:
    def __init__(self, seconds: float) -> None:
        self._seconds, self._deadline = seconds, time.monotonic() + seconds

    def check(self) -> None:
        if time.monotonic() > self._deadline:
            raise _OutOfTime(f"its time limit of {self._seconds:g} s")


class _Attempt:
    """The search for all targets under one termination order. A finished one is background to the others."""

    def __init__(self, targets: dict[str, Table], background: dict[str, Table], scope: Scope) -> None:
        self._targets, self._background, self._scope = targets, background, scope
        self.invented: dict[str, Function] = {}
        self.finished: dict[str, Function] = {}
        self._restart()

    def _restart(self) -> None:
        unfinished = [name for name in self._targets if name not in self.finished]
        closed = [name for name in self.finished if not set(self.reached([name])) & set(unfinished)]
        free = (*self._background.values(), *(self._targets[name] for name in closed))
        mutual = [name for name in self._targets if name not in closed and isinstance(self._scope.order, str)]
        self.open = []
        for name in unfinished:
            recursive = tuple(self._targets[each] for each in dict.fromkeys([name, *mutual]))
            scope = self._scope._replace(free=free, recursive=recursive)
            self.open.append(Function(self._targets[name], scope, self.invented))

    def stricter(self) -> list["_Attempt"]:
        """Calls that each reduce something nearly always terminate together. If not, impose an order."""
        orders: list[Order] = ["total", *range(max(table.arity for table in self._targets.values()))]
        scopes = [self._scope._replace(order=order) for order in orders if self._scope.order == "any"]
        return [_Attempt(self._targets, self._background, scope) for scope in scopes]

    @property
    def next(self) -> Function:
        return min(self.open, key=lambda function: function.root.bound)

    def step(self) -> None:
        function = self.next
        function.root.step()
        if function.root.solution:
            self.finished[function.table.name] = function
            self._restart()

    def rules_of(self, name: str) -> list[Rule]:
        function = self.finished.get(name) or self.invented.get(name)
        solution = function.root.solution if function else None
        return [region.rule(body) for region, body in solution.cases] if solution else []

    def reached(self, names: Iterable[str]) -> list[str]:
        """Return these functions, and the targets and subfunctions that they lead to."""
        found = list(names)
        for name in found:
            made = (
                c.head for rule in self.rules_of(name) for c in calls(rule, (*self._targets, *self.invented))
            )
            found += [each for each in dict.fromkeys(made) if each not in found]
        return found

    def doubted(self) -> Table | None:
        """Return the examples of a target whose rules they do not bear out, if there is one."""
        solved = {
            name: each.root.solution.cases for name, each in self.finished.items() if each.root.solution
        }
        weak = [name for name, cases in solved.items() if not is_borne_out(cases, solved, self.invented)]
        # A truth table is as general as it can be, and may serve another target.
        excused = {name for name in weak if self._targets[name].is_flat and len(weak) < len(solved)}
        return next((self._targets[name] for name in weak if name not in excused), None)


def learn(
    examples: Sequence[Rule], background: Sequence[Rule], seconds: float, taken: set[str]
) -> list[Rule]:
    """Return the cheapest general rules for the examples. Subfunctions get names that are not `taken`."""
    clock = _Clock(seconds)
    try:
        rules = _search(examples, examples, background, clock)
    except InductionError as refusal:
        # Only where numbers lead to no rules as numbers are they tried as mere labels.
        if not (lifted := numerals_as_variables(examples)):
            raise
        try:
            rules = _search(lifted, examples, background, clock)
        except InductionError:
            raise refusal from None
    return _named(rules, set(by_function(examples)), taken)


def _search(
    reading: Sequence[Rule], examples: Sequence[Rule], background: Sequence[Rule], clock: _Clock
) -> list[Rule]:
    """Return the cheapest rules for one reading of the examples that also give them as they are written."""
    targets, known = map(tables, with_variables(reading, background))
    bounds: Bounds = {name: size_bounds(table) for name, table in known.items()} | dict.fromkeys(targets, ())
    scope = Scope((), (), "any", bounds, Pool(), clock.check)
    attempts = [_Attempt(targets, known, scope)]
    # Rules for the examples below a gap count too, if they also give those above it.
    if (gapless := {name: below_gaps(table) for name, table in targets.items()}) != targets:
        attempts.append(_Attempt(gapless, known, scope))
    while True:
        attempt = _finish_one(attempts, targets)
        rules = [rule for name in attempt.reached(targets) for rule in attempt.rules_of(name)]
        ends, doubted = terminates(rules, bounds), attempt.doubted()
        if ends and not doubted and _give(rules, as_rules(background), examples, clock):
            return rules
        if not ends:
            attempts += attempt.stricter()
        if not attempts:
            raise _too_few(targets[doubted.name] if doubted else next(iter(targets.values())))


def _finish_one(attempts: list[_Attempt], targets: dict[str, Table]) -> _Attempt:
    """Advance the attempts side by side, and take out the first that finishes."""
    while True:
        current = min(attempts, key=lambda each: each.next.root.bound)
        table = targets[current.next.table.name]
        if current.next.root.bound > highest_cost(table):
            raise _too_few(table)
        try:
            current.step()
        except _OutOfTime as limit:
            cause = f"the search reached {limit} with no general rules for {table.name}."
            raise InductionError(f"{cause} {advice(table)} --seconds sets the limit.") from None
        if not current.open:
            attempts.remove(current)
            return current


def _too_few(table: Table) -> InductionError:
    return InductionError(
        f"too few examples: no general rules for {table.name} follow from the {len(table.examples)} given. "
        f"{advice(table)}"
    )


def _give(rules: list[Rule], facts: list[Rule], examples: Sequence[Rule], clock: _Clock) -> bool:
    evaluate = Evaluator([*rules, *facts], clock.check)
    for example in examples:
        try:
            if evaluate(example.left) is not example.right:
                return False
        except EvaluationError:
            return False
        except _OutOfTime as limit:
            cause = f"the search reached {limit} while it tried its rules on {brief(example.left)}."
            remedy = "Use the smallest inputs, and keep large ones for --test."
            raise InductionError(located(example.place, f"{cause} {remedy}")) from None
    return True


def _named(rules: list[Rule], targets: set[str], taken: set[str]) -> list[Rule]:
    """Call the subfunctions sub1, sub2 and so on, and each rule's variables A, B and so on."""
    unused = (name for number in count(1) if (name := f"sub{number}") not in taken)
    heads = {name: next(unused) for name in by_function(rules) if name not in targets}
    return [
        rule.replaced(dict(zip(dict.fromkeys(variables(rule.left)), fresh_names(), strict=False)), heads)
        for rule in rules
    ]
