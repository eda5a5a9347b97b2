"""Applies rules: arguments first, then the first rule that matches. Python's stack sets no limit."""

from collections.abc import Callable, Generator, Iterable

from neuroactr.induction.terms import Binding, Rule, Term, brief, by_function, match, subterms, term
from neuroactr.io.errors import NeuroactrError

MOST_CALLS = 20_000_000
DEEPEST = 1_100_000  # calls that wait for a result
_REMEMBERED = 500_000

Call = tuple[str, tuple[Term, ...]]
Steps = Generator[Call, Term, Term]  # yields the calls that it needs, and is sent their results


class EvaluationError(NeuroactrError):
    """The rules give no value for a term. `function` is the one that has no rule for it, if any."""

    def __init__(self, message: str, function: str | None = None) -> None:
        super().__init__(message)
        self.function = function


class Evaluator:
    """The functions that some rules define. `check` is called now and then, and may raise to stop them."""

    def __init__(self, rules: Iterable[Rule], check: Callable[[], None] = lambda: None) -> None:
        self._rules, self._check = by_function(rules), check
        self._orders: dict[Term, list[Term]] = {}

    def __call__(self, goal: Term) -> Term:
        """Return the value of `goal`, in which a variable counts as a constant."""
        # Results are remembered, since a rule and its guard often make the same call.
        known: dict[Call, Term] = {}
        waiting: dict[Call, Steps] = {}
        steps = self._build(self._inside_out(goal), {})
        value: Term | None = None
        for turn in range(1, 2 * MOST_CALLS):
            if not turn & 0xFFF:
                self._check()
            try:
                call = steps.send(value)  # type: ignore[arg-type]
            except StopIteration as finished:
                if not waiting:
                    return finished.value
                if len(known) >= _REMEMBERED:
                    known.clear()
                call, steps = waiting.popitem()
                value = known[call] = finished.value
                continue
            if (value := known.get(call)) is None:
                if call in waiting:
                    raise EvaluationError(f"the rules never end: {brief(term(*call))} needs its own result.")
                if len(waiting) >= DEEPEST:
                    raise EvaluationError(f"the calls of {call[0]} nest over {DEEPEST:,} deep.")
                waiting[call], steps = steps, self._apply(*call)
        raise EvaluationError(f"{brief(goal)} has no value after {MOST_CALLS:,} calls.")

    def _apply(self, name: str, arguments: tuple[Term, ...]) -> Steps:
        for rule in self._rules[name]:
            binding = match(rule.left.arguments, arguments)
            if binding is None:
                continue
            for test, wanted in rule.guards:
                if (yield from self._build(self._order(test), binding)) is not wanted:
                    break
            else:
                return (yield from self._build(self._order(rule.right), binding))
        raise EvaluationError(f"no rule applies to {brief(term(name, arguments))}.", name)

    def _build(self, order: list[Term], binding: Binding) -> Steps:
        values = dict(binding)
        for part in order:
            if not part.arguments:
                values.setdefault(part, part)
                continue
            arguments = tuple([values[argument] for argument in part.arguments])
            is_call = part.head in self._rules
            values[part] = (yield part.head, arguments) if is_call else term(part.head, arguments)
        return values[order[-1]]

    def _order(self, whole: Term) -> list[Term]:
        if whole not in self._orders:
            self._orders[whole] = self._inside_out(whole)
        return self._orders[whole]

    @staticmethod
    def _inside_out(whole: Term) -> list[Term]:
        return sorted(subterms(whole), key=lambda part: part.size)
