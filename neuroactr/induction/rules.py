"""`induce`, and the rules that it returns."""

import gc
import itertools
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from neuroactr.induction.contradictions import refuse_contradictions
from neuroactr.induction.evaluation import EvaluationError, Evaluator
from neuroactr.induction.examples import as_rules
from neuroactr.induction.export import model_text
from neuroactr.induction.learner import learn
from neuroactr.induction.productions import Compiler
from neuroactr.induction.reading import Source, check_functions, read_rules, read_term
from neuroactr.induction.terms import Rule, Term, brief, by_function, substitute, subterms, term
from neuroactr.io.errors import NeuroactrError, located, suggest
from neuroactr.io.stack import more_frames
from neuroactr.language.reader import parse_model

if TYPE_CHECKING:
    import pandas as pd

_FRAMES = 3000


@dataclass(frozen=True)
class Score:
    """How many test equations hold, and a line about each that does not."""

    passed: int
    total: int
    failures: tuple[str, ...]


@dataclass(frozen=True)
class InducedRules:
    """Rules in the order in which they apply. `str()` gives them as text that `library` can read."""

    rules: tuple[Rule, ...]
    seconds: float  # of induction, without reading the files
    examples: tuple[Rule, ...]
    library: tuple[Rule, ...]
    facts: tuple[Rule, ...]  # the examples of the background functions that have no general rules

    def __str__(self) -> str:
        return "\n".join(map(str, self.rules))

    @property
    def program(self) -> list[Rule]:
        return [*self.rules, *self.library, *self.facts]

    @cached_property
    def _evaluator(self) -> Evaluator:
        return Evaluator(self.program)

    def evaluate(self, call: str) -> str:
        """Return the value of a call, such as `reverse([a,b,c])`."""
        return str(self._value(self._read_call(call)))

    def model_text(self, call: str | None = None) -> str:
        """Return an ACT-R model file that solves `call`, by default the largest example."""
        goal = self._problem(call)
        return model_text(self._compiled(goal), self.rules, goal)

    def simulate(
        self, call: str | None = None, *, agents: int = 1000, seconds: float = 3600.0, **options: Any
    ) -> "pd.DataFrame":
        """Have agents run the exported model for at most `seconds`. The options are those of `run_model`.

        Returns a row for each agent: its `answer`, whether that is the evaluator's (`correct`), and `rt`,
        the seconds that it took. `answer` and `rt` are missing if it gave up or ran out of time.
        """
        # Only this method needs torch.
        from neuroactr.induction.performance import solve

        goal = self._problem(call)
        compiler = self._compiled(goal)
        # The answers are read from memory, so the agents need not spend time on printing them.
        model = parse_model(model_text(compiler, self.rules, goal) + "(pdisable say)")
        symbols = {name: symbol for symbol, name in compiler.names.functors.items()}
        return solve(model, symbols, self._value(goal), agents=agents, seconds=seconds, **options)

    def _compiled(self, goal: Term) -> Compiler:
        self._value(goal)  # a model of a problem that the rules cannot solve would only stall
        with _depth_checked(self.program):
            return Compiler(self.program, goal)

    def _problem(self, call: str | None) -> Term:
        """Return the call, with a constant of its own for each variable."""
        goal = self._read_call(call) if call else max((e.left for e in self.examples), key=lambda e: e.size)
        taken = {part.head for rule in self.program for part in subterms(goal, rule.left, *rule.evaluated)}
        constants = {}
        for variable in (part for part in subterms(goal) if part.is_variable):
            spellings = (variable.head.lower() + "_" * count for count in itertools.count())
            constants[variable] = term(next(name for name in spellings if name not in taken))
            taken.add(constants[variable].head)
        with _depth_checked([Rule(goal, goal)]):
            return substitute(goal, constants)

    def _read_call(self, text: str) -> Term:
        call = read_term(text)
        self._check_call(Rule(call, call))
        return call

    def test(self, equations: Source) -> Score:
        """Check the equations of a file, or of a list of lines."""
        tests = read_rules(equations, "test")
        for each in tests:
            self._check_call(each)
        failures = tuple(located(each.place, cause) for each in tests if (cause := self._failure(each)))
        return Score(len(tests) - len(failures), len(tests), failures)

    def _failure(self, equation: Rule) -> str:
        try:
            value = self._value(equation.left)
        except EvaluationError as error:
            return str(error)
        if value is equation.right:
            return ""
        return f"{brief(equation.left)} gives {brief(value)}, not {brief(equation.right)}."

    def _value(self, call: Term) -> Term:
        try:
            with _collector_paused():
                return self._evaluator(call)
        except EvaluationError as error:
            if error.function not in by_function(self.facts):
                raise
            raise EvaluationError(
                f"{error} Give general rules for {error.function} with --library."
            ) from None

    def _check_call(self, equation: Rule) -> None:
        functions, (name, arity) = by_function(self.program), equation.left.symbol
        if name not in functions:
            cause = f"there is no function '{name}'. {suggest(name, functions)}"
        elif arity != (wanted := len(functions[name][0].left.arguments)):
            cause = f"{name} takes {wanted} argument(s), not {arity}."
        else:
            return
        raise NeuroactrError(located(equation.place, cause))


def induce(
    examples: Source,
    background: Source | None = None,
    library: Source | None = None,
    *,
    seconds: float = 10.0,
) -> InducedRules:
    """Induce recursive rules from equations. Each source is the path of an .eq file, or a list of lines.

    `background` has examples of functions that the rules may call. `library` has general rules for those
    functions; the search never reads it, and it is needed to run the result on larger inputs.
    `seconds` limits the search. Raises `InductionError` if the examples lead to no general rules.
    """
    if not seconds > 0:
        raise NeuroactrError(f"the time limit must be above 0 seconds, not {seconds}.")
    given, known = read_rules(examples, "examples"), read_rules(background, "background")
    general = read_rules(library, "library")
    check_functions([*given, *known], general)
    # The library's own rules for a target would get in the way of the induced ones.
    targets = by_function(given)
    general = [rule for rule in general if rule.left.head not in targets]
    given += [rule for rule in known if rule.left.head in targets]
    known = [rule for rule in known if rule.left.head not in targets]
    taken = {part.head for rule in (*given, *known, *general) for part in subterms(rule.left, rule.right)}
    with _depth_checked(given + known), _collector_paused():
        refuse_contradictions([*given, *known])
        began = time.perf_counter()
        rules = learn(given, known, seconds, taken)
        spent = time.perf_counter() - began
    defined = by_function(general)
    facts = as_rules(rule for rule in known if rule.left.head not in defined)
    return InducedRules(tuple(rules), spent, tuple(given), tuple(general), tuple(facts))


@contextmanager
def _collector_paused() -> Iterator[None]:
    """The garbage collector would walk the growing terms again and again, and double the time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


@contextmanager
def _depth_checked(equations: Sequence[Rule]) -> Iterator[None]:
    """The search and the export recurse. Give them room, and blame the largest equation if it runs out."""
    try:
        with more_frames(_FRAMES):
            yield
    except RecursionError:
        largest = max(equations, key=lambda rule: rule.left.size + rule.right.size)
        cause = "this equation is nested too deeply. Use the smallest inputs, and keep large ones for --test."
        raise NeuroactrError(located(largest.place, cause)) from None
