"""Evaluates a model's Lisp for a batch of agents. It can reach nothing but the agents' own state."""

import functools
import operator
from collections.abc import Callable, Mapping, Sequence

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor

from neuroactr import equations
from neuroactr.engine.buffers import Buffer
from neuroactr.engine.clock import in_seconds
from neuroactr.engine.core import Core
from neuroactr.engine.lisp.arithmetic import FUNCTIONS, PREDICATES, Number, real
from neuroactr.engine.lisp.python import PythonFunction
from neuroactr.engine.lisp.scope import Scope
from neuroactr.engine.memory.store import Memory
from neuroactr.engine.rows import Rows
from neuroactr.engine.trace import Trace
from neuroactr.engine.values import (
    FLOAT_BIT,
    IN_BUFFER,
    NIL,
    STRINGS,
    TRUE,
    Codes,
    equal,
    number_of,
    numbers,
    truth_codes,
    within,
)
from neuroactr.io.errors import ModelError, located
from neuroactr.io.stack import more_frames
from neuroactr.language.expressions import Assign, Call, Constant, Expression, Global, If, Let, Local
from neuroactr.language.library import walk
from neuroactr.language.printing import format_values, show, spell
from neuroactr.language.values import String, Value, Variable

MAX_RECURSION, MAX_RECURSIVE_CALLS = 500, 100_000
_FRAMES = 60  # of Python's stack, for each call of a recursive function

# A result stays a `Number` or a tensor of booleans for as long as it can, which saves encoding it.
_Result = Number | Tensor

_TESTS: dict[str, Callable[..., Tensor]] = {
    "eq": torch.eq,
    "eql": torch.eq,
    "equal": torch.eq,
    "equalp": equal,
    "numberp": lambda codes: ~numbers(codes).isnan(),
    "integerp": lambda codes: (numbers(codes) % 1 == 0) & (codes & FLOAT_BIT == 0),
    "floatp": lambda codes: ~numbers(codes).isnan() & (codes & FLOAT_BIT != 0),
    "stringp": lambda codes: within(codes, STRINGS, IN_BUFFER),
    "symbolp": lambda codes: numbers(codes).isnan() & ~within(codes, STRINGS, IN_BUFFER),
}


class Lisp:
    """The interpreter, with each agent's own copy of the model's `defvar`s."""

    def __init__(
        self, core: Core, buffers: Mapping[str, Buffer], memory: Memory, trace: Trace | None
    ) -> None:
        self._core, self._buffers, self._memory, self._trace = core, buffers, memory, trace
        self._globals = {name: memory.registers.allocate() for name in core.model.variables}
        self._python = {name: PythonFunction(core, memory, name) for name in core.model.python_functions}
        self._recursive = _recursive_functions(core)
        self._depth = self._calls = 0  # of the recursion that is under way
        self._random = core.draws("lisp")
        self._constant = functools.lru_cache(maxsize=None, typed=True)(self._make_constant)
        self.reward: Callable[[Rows, Codes], None] = lambda rows, amount: None  # utility learning sets this

    def start(self, everyone: Rows) -> None:
        for name, value in self._core.model.variables.items():
            self._globals[name][everyone] = self._core.symbols.encode(value)

    def value(self, expression: Expression, scope: Scope) -> Int[Tensor, " row"]:
        """Return the expression's value for each agent of the scope."""
        result = self._evaluate(expression, scope)
        codes = (
            result.encode()
            if isinstance(result, Number)
            else truth_codes(result)
            if result.dtype is torch.bool
            else result
        )
        return codes.expand(scope.rows.size)

    def holds(self, expression: Expression, scope: Scope) -> Bool[Tensor, " row"]:
        """Tell where the expression is not nil."""
        result = self._evaluate(expression, scope)
        if isinstance(result, Number):
            return scope.rows.full(True)
        return (result if result.dtype is torch.bool else result != NIL).expand(scope.rows.size)

    def hook(
        self, parameter: str, rows: Rows, needed: Bool[Tensor, "row item"], *arguments: Codes
    ) -> Float[Tensor, "row item"]:
        """Return a hook's number for each item that is `needed`, and NaN where it gives anything else."""
        results = []
        for column, wanted in enumerate(needed.unbind(dim=1)):
            results.append(rows.full(NIL))
            if asking := rows.where(wanted):
                values = [asking.pick(codes.expand_as(needed)[:, column]) for codes in arguments]
                results[-1] = asking.place(
                    results[-1], self.call(self._core.setting(parameter), asking, values)
                )
        return numbers(torch.stack(results, dim=1)).float()

    def call(self, name: str, rows: Rows, arguments: Sequence[Codes]) -> Int[Tensor, " row"]:
        """Call a `defun` or a Python function."""
        model = self._core.model
        if name in self._python:
            return self._python[name](rows, arguments)
        names = [Local(argument) for argument in model.functions[name].arguments]
        scope = Scope(rows, dict(zip(names, arguments, strict=True)))
        if name in self._recursive:
            return self._recurse(name, scope)
        try:
            return self.value(model.functions[name].body, scope)
        except RecursionError:
            if self._depth:
                raise  # the function to blame is further out
            raise ModelError(f"the function {name} is at the end of far too long a chain of calls.") from None

    def _recurse(self, name: str, scope: Scope) -> Int[Tensor, " row"]:
        endless = f"the function {name} calls itself without end, or past the limit of"
        if self._depth == MAX_RECURSION:
            raise ModelError(f"{endless} {MAX_RECURSION} nested calls.")
        self._calls = self._calls + 1 if self._depth else 1
        if self._calls > MAX_RECURSIVE_CALLS:
            raise ModelError(f"{endless} {MAX_RECURSIVE_CALLS:,} calls for one result.")
        # Only the host can see that no agent goes any deeper.
        host, body = scope.rows.on_host(), self._core.model.functions[name].body
        self._depth += 1
        try:
            with more_frames(_FRAMES):
                return host.place(scope.rows.full(NIL), self.value(body, scope.within(host)))
        except RecursionError:
            raise ModelError(f"{endless} {self._depth} nested calls, for a body this deep.") from None
        finally:
            self._depth -= 1

    def _make_constant(self, value: Value) -> _Result:
        tensor, code = self._core.tensor, self._core.symbols.encode(value)
        if isinstance(value, int | float):
            return Number(tensor(number_of(code), torch.float64), tensor(bool(code & FLOAT_BIT), torch.bool))
        return tensor(code)

    def _number(self, expression: Expression, scope: Scope) -> Number:
        result = self._evaluate(expression, scope)
        if isinstance(result, Number):
            return result
        return Number.decode(truth_codes(result) if result.dtype is torch.bool else result)

    def _evaluate(self, expression: Expression, scope: Scope) -> _Result:
        match expression:
            case Constant(value):
                return self._constant(value)
            case Variable() | Local():
                return scope[expression]
            case Global(name):
                return self._globals[name][scope.rows]
            case Call():
                return self._apply(expression, scope)
            case If(test, then, otherwise):
                holds = self.holds(test, scope)
                return self._where(
                    ~holds, otherwise, scope, self._where(holds, then, scope, scope.rows.full(NIL))
                )
            case Let(bindings, body):
                values = {Local(name): self.value(value, scope) for name, value in bindings}
                return self._evaluate(body, Scope(scope.rows, values, scope))  # type: ignore[arg-type]
            case Assign(target, source):
                codes = self.value(source, scope)
                if isinstance(target, Global):
                    self._globals[target.name][scope.rows] = codes
                else:
                    scope[target] = codes
                return codes

    def _where(self, holds: Tensor, expression: Expression, scope: Scope, otherwise: Codes) -> Codes:
        """Evaluate an expression for some agents only, so that the others suffer none of its effects."""
        rows = scope.rows.where(holds)
        return rows.place(otherwise, self.value(expression, scope.within(rows))) if rows else otherwise

    def _apply(self, call: Call, scope: Scope) -> _Result:
        name, arguments, model = call.function, call.arguments, self._core.model
        if name in model.python_functions or name in model.functions:
            return self.call(name, scope.rows, [self.value(argument, scope) for argument in arguments])
        if name in ("and", "or", "progn"):
            return self._sequence(name, arguments, scope)
        if name in ("not", "null"):
            return ~self.holds(arguments[0], scope)
        if name in _TESTS:
            return _TESTS[name](*(self.value(argument, scope) for argument in arguments))
        if name in ("string=", "string-equal"):
            return self._same_text(name, scope.rows, *(self.value(argument, scope) for argument in arguments))
        if name in FUNCTIONS or name in PREDICATES:
            return self._calculate(call, scope)
        if name in ("format", "model-output", "print", "princ"):
            return self._print(name, arguments, scope)
        return self._ask_act_r(call, scope)

    def _sequence(self, name: str, arguments: Sequence[Expression], scope: Scope) -> Codes:
        if not arguments:
            return scope.rows.full(TRUE if name == "and" else NIL)
        result = self.value(arguments[0], scope)
        for argument in arguments[1:]:
            if name == "progn":
                result = self.value(argument, scope)
            else:
                result = self._where(
                    result != NIL if name == "and" else result == NIL, argument, scope, result
                )
        return result

    def _same_text(self, name: str, rows: Rows, left: Codes, right: Codes) -> Bool[Tensor, " row"]:
        exact = name == "string="
        same = left == right if exact else equal(left, right)
        # A symbol stands for its name in capitals, which only the host can compare with a string.
        if mixed := rows.where(_TESTS["stringp"](left) != _TESTS["stringp"](right)):
            spelt = show if exact else lambda value: show(value).upper()
            answers = self._core.on_host(
                mixed,
                lambda a, b: "t" if spelt(a) == spelt(b) else None,
                mixed.pick(left),
                mixed.pick(right),
                pure=True,
            )
            same = mixed.place(same, answers != NIL)
        return same

    def _calculate(self, call: Call, scope: Scope) -> _Result:
        name = call.function
        operands = [
            self._number(argument, scope) for argument in call.arguments or [Constant(int(name == "*"))]
        ]
        if name in PREDICATES:
            values = [operand.value for operand in operands]
            self._require(call, scope, functools.reduce(operator.add, values))
            return PREDICATES[name](*values)
        result = FUNCTIONS[name](*operands)
        self._require(call, scope, result.value)
        return result

    def _require(self, call: Call, scope: Scope, values: Tensor) -> None:
        message = (
            f"({call.function} ...) needs numbers for which it has a result, which rules out dividing by 0"
        )
        self._core.fail(
            scope.rows, (values - values).isnan().expand(scope.rows.size), located(call.place, message)
        )

    def _print(self, name: str, arguments: Sequence[Expression], scope: Scope) -> Codes:
        values = [self.value(argument, scope) for argument in arguments]
        if name == "format" and arguments[0] == Constant(None):
            return self._core.on_host(scope.rows, lambda *parts: String(_formatted(*parts)), *values[1:])
        if name in ("print", "princ"):
            if self._trace:
                self._trace.print(scope.rows, spell if name == "print" else show, *values)
            return values[0]
        if self._trace:
            self._trace.print(scope.rows, _formatted, *values[name == "format" :])
        return scope.rows.full(NIL)

    def _ask_act_r(self, call: Call, scope: Scope) -> _Result:
        rows, arguments = scope.rows, call.arguments
        names = [str(argument.value) if isinstance(argument, Constant) else "" for argument in arguments]
        match call.function:
            case "mp-time":
                return real(in_seconds(self._core.clock.now[rows]))
            case "mp-time-ms":
                return Number(self._core.clock.now[rows].double(), rows.full(False))
            case "buffer-slot-value":
                return self._buffers[names[0]].slot(rows, names[1])
            case "buffer-read":
                return torch.where(self._buffers[names[0]].has(rows), self._buffers[names[0]].chunk_name, NIL)
            case "chunk-slot-value-fct":
                chunks = self._memory.slots_of(rows, self.value(arguments[0], scope))
                return self._memory.layout.named_slot(chunks, self.value(arguments[1], scope))
            case "trigger-reward":
                amounts = self.value(arguments[0], scope)
                if paid := rows.where(amounts != NIL):
                    self.reward(paid, paid.pick(amounts))
                return truth_codes(amounts != NIL)
        limit, draws = self._number(arguments[0], scope), self._random.uniform(rows)
        self._require(call, scope, limit.value)
        if call.function == "act-r-noise":
            return real(equations.add_noise(0.0, draws, limit.value))
        value = draws.double() * limit.value
        return Number(torch.where(limit.inexact, value.float().double(), value.floor()), limit.inexact)


def _formatted(template: Value, *values: Value) -> str:
    assert isinstance(template, String)  # the reader takes only literal templates
    return format_values(template.text, values)


def _recursive_functions(core: Core) -> set[str]:
    functions = core.model.functions
    reached = {
        name: {part.function for part, _ in walk(function.body) if isinstance(part, Call)} & set(functions)
        for name, function in functions.items()
    }
    for middle in reached:
        for callees in reached.values():
            if middle in callees:
                callees |= reached[middle]
    return {name for name, callees in reached.items() if name in callees}
