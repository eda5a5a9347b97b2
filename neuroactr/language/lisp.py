"""The Lisp subset is checked and reduced to the core forms of `expressions`."""

import inspect
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from neuroactr.io.errors import ModelError, guess, suggest
from neuroactr.language.console import advice, only_prints
from neuroactr.language.draft import Draft, function_key
from neuroactr.language.expressions import (
    Assign,
    Call,
    Constant,
    Expression,
    Function,
    Global,
    If,
    Let,
    Local,
)
from neuroactr.language.library import BUILT_INS, context_wanted, walk
from neuroactr.language.nodes import Node, pairs, undocumented
from neuroactr.language.printing import check_template
from neuroactr.language.values import String, Variable

MAX_DEPTH = 100
NIL = Constant(None)
_KEY = "%key"  # holds what `case` and `member` compare, so that it is evaluated once


@dataclass(frozen=True)
class Scope:
    """The names that an expression can see."""

    draft: Draft
    names: frozenset[str] = frozenset()
    in_production: bool = False

    def binding(self, nodes: Sequence[Node]) -> "Scope":
        names = [node.name("a variable's name") for node in nodes]
        for index, (node, name) in enumerate(zip(nodes, names, strict=True)):
            if name.startswith("&"):
                raise node.fault(f"{name} is not supported: a function takes a fixed number of arguments.")
            if name in self.draft.global_names:
                raise node.fault(
                    f"binding the global {name} anew is not supported. Use setf, or another name."
                )
            if name in ("t", "pi", *names[:index]):
                raise node.fault(f"{name} cannot be bound here: it is a constant, or is bound twice.")
        return replace(self, names=self.names | set(names))


def read_expression(draft: Draft, node: Node, *, for_effect: bool = False) -> Expression:
    """Reduce the expression of a production's `!eval!` or `!bind!`. `for_effect`, its value is not used."""
    return _shallow(node, (_statement if for_effect else _reduce)(Scope(draft, in_production=True), node))


def read_function(draft: Draft, defun: Node) -> Function:
    """Reduce a `defun`."""
    _, parameters, *body = defun.arguments(2)
    scope = Scope(draft).binding(parameters.items("a list of arguments"))
    forms = undocumented(body) if len(body) > 1 else body
    return Function(
        tuple(str(item.value) for item in parameters.items()), _shallow(defun, _body(scope, forms))
    )


def resolve_function(draft: Draft, node: Node) -> str:
    """Return the name of the Python function or `defun` that a symbol or a command's string refers to."""
    name = node.value.text.lower() if isinstance(node.value, String) else node.symbol("a function's name")
    if function_key(name) not in draft.python_functions and isinstance(node.value, String):
        name = draft.command_functions.get(name, name)
    if function_key(name) in draft.python_functions:
        return function_key(name)
    if name in draft.defuns:
        return name
    hint = guess(name, [*BUILT_INS, *_FORMS, *draft.defuns, *draft.python_functions])
    remedy = advice(name, loading=False) or (
        f"Define it with defun, or pass it from Python in `functions` (or --functions). {hint}"
    )
    raise node.fault(f"the function '{name}' is not in the supported Lisp. {remedy}".rstrip())


def check_arity(draft: Draft, name: str, count: int, node: Node) -> None:
    """Raise a fault at `node` unless the Python function or `defun` can be called with `count` arguments."""
    if name in draft.python_functions:
        function = draft.python_functions[name]
        try:
            inspect.signature(function).bind(*range(count), **dict.fromkeys(context_wanted(function)))
        except TypeError as error:
            raise node.fault(
                f"the Python function {name} is called with {count} arguments: {error}."
            ) from None
        except ValueError:
            pass  # some functions written in C do not say what they take
        return
    parameters = draft.defuns[name].arguments(2)[1].items("a list of arguments")
    if len(parameters) != count and not any(str(item.value).startswith("&") for item in parameters):
        raise node.fault(f"{name} is defined with {len(parameters)} arguments and called with {count}.")


def variable_name(node: Node) -> str:
    """Return the name of a global that is being defined or set."""
    if node.value in ("t", "pi"):
        raise node.fault(f"{node} is a constant of Lisp's own.")
    return node.name("a variable's name")


def checked_template(node: Node, count: int) -> str:
    """Return a format string that `count` values can fill."""
    template = node.text("a format string written in place")
    try:
        check_template(template, count)
    except ModelError as error:
        raise node.fault(str(error)) from None
    return template


def _shallow(node: Node, expression: Expression) -> Expression:
    if max(depth for _, depth in walk(expression)) > MAX_DEPTH:
        raise node.fault(f"this Lisp is nested more than {MAX_DEPTH} deep, counting each clause of a cond.")
    return expression


def _reduce(scope: Scope, node: Node) -> Expression:
    try:
        if not node.is_list:
            return _atom(scope, node)
        return _FORMS.get(node.head or "", _call)(scope, node)
    except ModelError as fault:
        scope.draft.report(fault)
        return NIL


def _statement(scope: Scope, node: Node) -> Expression:
    """Reduce a form whose value is not used."""
    return NIL if node.head not in BUILT_INS and only_prints(scope.draft, node) else _reduce(scope, node)


def _atom(scope: Scope, node: Node) -> Expression:
    if not isinstance(node.value, str) or node.value == "t" or node.is_keyword:
        return Constant(node.atom())
    if node.is_variable and scope.in_production:
        return Variable(node.value[1:])
    return Constant(math.pi) if node.value == "pi" else _place(scope, node)


def _place(scope: Scope, node: Node) -> Local | Global:
    name = node.symbol("a variable: setting anything else is not supported")
    if name in scope.names:
        return Local(name)
    if name in scope.draft.global_names or name in scope.draft.undeclared:
        scope.draft.global_uses.setdefault(name, node)
        return Global(name)
    known = scope.names | scope.draft.global_names
    hint = f" {suggest(name, known)}" if known else ""
    raise node.fault(
        f"unknown Lisp variable '{name}': declare it with defvar, or quote it as a symbol.{hint}"
    )


def _body(scope: Scope, nodes: Sequence[Node]) -> Expression:
    forms = [node for node in nodes if node.head != "declare"]
    return _sequence([(_reduce if node is forms[-1] else _statement)(scope, node) for node in forms])


def _sequence(forms: Sequence[Expression]) -> Expression:
    return Call("progn", tuple(forms)) if len(forms) > 1 else forms[0] if forms else NIL


def _call(scope: Scope, node: Node) -> Expression:
    draft, head = scope.draft, node.items()[0]
    if node.head in BUILT_INS:
        name = str(node.head)
        if name in draft.defuns:
            raise draft.defuns[name].fault(f"{name} is built in and cannot be defined again.")
        arguments = node.arguments(*BUILT_INS[name])
    else:
        name = resolve_function(draft, head)
        arguments = node.arguments()
        check_arity(draft, name, len(arguments), node)
    values = tuple(_reduce(scope, argument) for argument in arguments)
    _check_constants(draft, name, arguments, values)
    return Call(name, values, node.place)


def _check_constants(draft: Draft, name: str, nodes: Sequence[Node], values: Sequence[Expression]) -> None:
    """Check the arguments of built-ins that must be known when the model is loaded."""

    def constant(index: int, what: str) -> Node:
        value = values[index]
        if not isinstance(value, Constant):
            raise nodes[index].fault(f"{name} needs {what} written in place, not computed.")
        return nodes[index].beside(value.value)

    if name == "format":
        if constant(0, "t or nil").value not in ("t", None):
            raise nodes[0].expected("t or nil: a model cannot write to a stream")
        checked_template(constant(1, "its format string"), len(nodes) - 2)
    elif name == "model-output":
        checked_template(constant(0, "its format string"), len(nodes) - 1)
    if name in ("buffer-read", "buffer-slot-value"):
        draft.buffer(constant(0, "the buffer's name"))
    if name == "buffer-slot-value":
        draft.slot(constant(1, "the slot's name"), filled=False)


def _quote(scope: Scope, node: Node) -> Expression:
    (datum,) = node.arguments(1, 1)
    # ACT-R puts a variable's value in its place even under a quote.
    return _atom(scope, datum) if datum.is_variable and scope.in_production else Constant(datum.atom())


def _if(scope: Scope, node: Node) -> Expression:
    test, then, *otherwise = node.arguments(2, 3)
    return If(_reduce(scope, test), _reduce(scope, then), _body(scope, otherwise))


def _when(scope: Scope, node: Node) -> Expression:
    first, *rest = node.arguments(1)
    test, body = _reduce(scope, first), _body(scope, rest)
    return If(test, body, NIL) if node.head == "when" else If(test, NIL, body)


def _clauses(nodes: Sequence[Node]) -> list[tuple[Node, Sequence[Node]]]:
    for node in nodes:
        if not node.is_list:
            raise node.expected("a clause in parentheses")
    return [(node.items()[0], node.items()[1:]) for node in nodes]


def _chain(branches: Sequence[tuple[Expression, Expression | None]]) -> Expression:
    """Return the body of the first branch whose test holds, or that test's value if it has no body."""
    result: Expression = NIL
    for test, body in reversed(branches):
        if body is None:
            result = Call("or", (test, result))
        else:
            result = body if test == Constant("t") else If(test, body, result)
    return result


def _cond(scope: Scope, node: Node) -> Expression:
    clauses = _clauses(node.arguments())
    return _chain([(_reduce(scope, test), _body(scope, body) if body else None) for test, body in clauses])


def _among(test: str, keys: Sequence[Node]) -> Expression:
    return Call("or", tuple(Call(test, (Local(_KEY), Constant(key.atom()))) for key in keys))


def _case(scope: Scope, node: Node) -> Expression:
    subject, *rest = node.arguments(1)
    key = _reduce(scope, subject)
    branches = []
    for keys, body in _clauses(rest):
        listed = keys.items() if keys.is_list or keys.value is None else (keys,)
        test = Constant("t") if keys.value in ("t", "otherwise") else _among("eql", listed)
        branches.append((test, _body(scope, body)))
    return Let(((_KEY, key),), _chain(branches))


def _member(scope: Scope, node: Node) -> Expression:
    subject, listed, *options = node.arguments(2, 4)
    if listed.head != "quote":
        raise listed.fault("member needs a quoted list written in place.")
    test = "eql"
    for option, value in pairs(options):
        test = str(value.arguments(1, 1)[0]) if value.head in ("quote", "function") else ""
        if option.value != ":test" or test not in (
            "eq",
            "eql",
            "equal",
            "equalp",
            "=",
            "string-equal",
            "string=",
        ):
            raise option.fault("member supports only :test, with one of Lisp's equality functions.")
    return Let(((_KEY, _reduce(scope, subject)),), _among(test, listed.arguments(1, 1)[0].items()))


def _let(scope: Scope, node: Node) -> Expression:
    listed, *body = node.arguments(1)
    entries = [item.items() if item.is_list else (item,) for item in listed.items("a list of bindings")]
    for entry in entries:
        if len(entry) > 2:
            raise entry[2].fault("a binding has a name and one value.")
    layers = []
    for group in [[entry] for entry in entries] if node.head == "let*" else [entries]:
        layers.append(tuple((str(name.value), _body(scope, value)) for name, *value in group))
        scope = scope.binding([name for name, *_ in group])
    result = _body(scope, body)
    for bindings in reversed(layers):
        result = Let(bindings, result)
    return result


def _setf(scope: Scope, node: Node) -> Expression:
    return _sequence([_assign(scope, name, value) for name, value in pairs(node.arguments())])


def _assign(scope: Scope, name: Node, value: Node) -> Assign:
    draft, source = scope.draft, _reduce(scope, value)
    known = scope.names | draft.global_names | draft.undeclared
    if not name.is_list and name.value not in known:
        draft.undeclared.add(variable_name(name))
        message = f"no defvar declares {name}, so it becomes a global. {guess(str(name), known)}"
        draft.warn(name, message.rstrip())
    return Assign(_place(scope, name), source)


def _incf(scope: Scope, node: Node) -> Expression:
    name, *step = node.arguments(1, 2)
    target, amount = _place(scope, name), _body(scope, step) if step else Constant(1)
    return Assign(target, Call("+" if node.head == "incf" else "-", (target, amount), node.place))


def _progn(scope: Scope, node: Node) -> Expression:
    return _body(scope, node.arguments())


def _chunk_slot_value(scope: Scope, node: Node) -> Expression:
    chunk, slot = (_quote(scope, item.beside((item.beside("quote"), item))) for item in node.arguments(2, 2))
    return Call("chunk-slot-value-fct", (chunk, slot), node.place)


def _get_time(scope: Scope, node: Node) -> Expression:
    node.arguments(0, 0)
    return Call("mp-time-ms", (), node.place)


_FORMS: dict[str, Callable[[Scope, Node], Expression]] = {
    "quote": _quote,
    "if": _if,
    "when": _when,
    "unless": _when,
    "cond": _cond,
    "case": _case,
    "member": _member,
    "let": _let,
    "let*": _let,
    "setf": _setf,
    "setq": _setf,
    "incf": _incf,
    "decf": _incf,
    "progn": _progn,
    "no-output": _progn,
    "chunk-slot-value": _chunk_slot_value,
    "get-time": _get_time,
}
RESERVED = frozenset({*BUILT_INS, *_FORMS})
