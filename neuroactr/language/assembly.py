"""Forms become a `Model`, after the checks that need all of them. Files and the builder both end here."""

import difflib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from neuroactr.io.errors import ModelError
from neuroactr.language import predefined
from neuroactr.language.commands.program import run
from neuroactr.language.draft import MAX_FAULTS, Draft, TooManyFaults, function_key, nearest
from neuroactr.language.expressions import Call, Constant, Expression, Function
from neuroactr.language.library import walk
from neuroactr.language.lisp import RESERVED, read_function
from neuroactr.language.model import Chunk, Model
from neuroactr.language.nodes import Node
from neuroactr.language.parameters import HOOKS
from neuroactr.language.productions import Bind, BufferAction, BufferTest, Eval, Production

PythonFunctions = Mapping[str, Callable[..., Any]]


def assemble(
    forms: Sequence[Node], source: str, functions: PythonFunctions | None, *, any_order: bool = False
) -> Model:
    """Return the model that `forms` define, or raise one `ModelError` with a line for every fault."""
    draft = Draft(_python_functions(functions or {}), any_order)
    try:
        run(draft, forms)
        productions = tuple(rule for name, rule in draft.productions.items() if name not in draft.disabled)
        reached = _reachable(draft, productions)
        _check_slots(draft)
        _check_variables(draft)
        _check_early_focus(draft)
    except TooManyFaults:
        raise ModelError(
            "\n".join([*draft.faults, f"{source}: stopped after {MAX_FAULTS} faults."])
        ) from None
    if draft.name is None and not draft.faults:
        raise ModelError(f"{source}: there is no (define-model name ...) here.")
    if draft.faults:
        raise ModelError("\n".join(draft.faults))
    return _model(draft, productions, reached)


def _python_functions(functions: PythonFunctions) -> PythonFunctions:
    for name, function in functions.items():
        if not callable(function):
            raise ModelError(f"functions['{name}'] must be a function, not {type(function).__name__}.")
        if function_key(name) in RESERVED:
            raise ModelError(
                f"'{name}' is built into the Lisp subset. Give the Python function another name."
            )
    return {function_key(name): function for name, function in functions.items()}


def _expressions(productions: Iterable[Production]) -> list[Expression]:
    parts = (part for rule in productions for part in (*rule.conditions, *rule.actions))
    return [part.expression for part in parts if isinstance(part, Eval | Bind)]


def _called(expressions: Iterable[Expression]) -> list[str]:
    return [item.function for root in expressions for item, _ in walk(root) if isinstance(item, Call)]


def _reachable(draft: Draft, productions: Sequence[Production]) -> dict[str, Function]:
    """Reduce the defuns that a production or a hook can reach. The others may hold any Lisp."""
    pending = _called(_expressions(productions)) + [str(draft.parameters.get(hook)) for hook in HOOKS]
    pending += [call.function for call in draft.scheduled]
    seen, functions = {*draft.python_functions, *RESERVED}, {}
    for name in pending:  # which grows
        if name in draft.defuns and name not in seen:
            seen.add(name)
            with draft.going_on():
                functions[name] = read_function(draft, draft.defuns[name])
                pending += _called([functions[name].body])
    return functions


def _check_slots(draft: Draft) -> None:
    """ACT-R adds an undeclared slot with a warning. One that is tested and never filled is a slip."""
    declared = {slot for slots in draft.types.values() for slot in slots} | set(draft.slots)
    undeclared = {
        name: node for name, node in (draft.tested_slots | draft.filled_slots).items() if name not in declared
    }
    for name, node in list(undeclared.items())[:MAX_FAULTS]:
        close = difflib.get_close_matches(name, sorted(draft.slots), n=1) or difflib.get_close_matches(
            name, sorted(declared), n=1, cutoff=0.8
        )
        message = f"no chunk-type has a slot '{name}'." + (f" Did you mean '{close[0]}'?" if close else "")
        if close and name not in draft.filled_slots:
            draft.report(node.fault(message))
        else:
            draft.warn(node, message)


def _check_variables(draft: Draft) -> None:
    for name, use in draft.global_uses.items():
        if name in draft.variables and draft.variables[name].is_list:
            draft.report(use.fault(f"{name} holds a list, and lists are not supported as values."))


def _check_early_focus(draft: Draft) -> None:
    """A template that is still blank loads, as in ACT-R. In a real model the order is a slip."""
    if node := draft.early_focus:
        message = f"the chunk {node} is not defined yet. Put goal-focus after its definition."
        if draft.chunks or draft.productions:
            draft.report(node.fault(message))
        else:
            draft.warn(node, message)


def _warn_of_strangers(draft: Draft, mentioned: set[object]) -> None:
    known = {name for name in mentioned if isinstance(name, str)} | {*draft.chunks, *predefined.CHUNKS}
    for name in [name for name in draft.associated if name not in known][:MAX_FAULTS]:
        draft.warn(
            draft.associated[name], f"nothing else in the model is named {name}. {nearest(name, known)}"
        )


def _mentioned(
    draft: Draft, productions: Sequence[Production], functions: Mapping[str, Function]
) -> Iterator[object]:
    """Yield every value that could come to name a chunk in a slot."""
    yield from draft.buffer_chunks.values()
    yield from (node.value for node in draft.variables.values())
    yield from (value for chunk in draft.chunks.values() for value in chunk.slots.values())
    yield from (
        value for item in draft.features for value in (*item.location.values(), *item.object.values())
    )
    for part in (part for rule in productions for part in (*rule.conditions, *rule.actions)):
        if isinstance(part, BufferTest | BufferAction):
            yield from (slot.value for slot in part.slots if slot.name != "cmd" and str(slot.name)[0] != ":")
    for root in _expressions(productions) + [function.body for function in functions.values()]:
        yield from (item.value for item, _ in walk(root) if isinstance(item, Constant))


def _model(draft: Draft, productions: tuple[Production, ...], functions: Mapping[str, Function]) -> Model:
    mentioned = set(_mentioned(draft, productions, functions))
    _warn_of_strangers(draft, mentioned)
    own = {name: Chunk(name, dict(slots)) for name, slots in predefined.CHUNKS.items() if name in mentioned}
    return Model(
        name=str(draft.name),
        parameters=draft.parameters,
        slots=tuple(draft.slots),
        chunks=draft.chunks | own,
        productions=productions,
        buffer_chunks=draft.buffer_chunks,
        similarities=draft.similarities,
        sji=draft.sji,
        features=tuple(draft.features),
        visloc_default=draft.visloc_default,
        sounds=tuple(draft.sounds),
        devices=frozenset(draft.devices),
        cursor=draft.cursor,
        hand_at_mouse=draft.hand_at_mouse,
        variables=dict.fromkeys(sorted(draft.undeclared))
        | {name: node.atom() for name, node in draft.variables.items() if not node.is_list},
        functions=functions,
        python_functions=draft.python_functions,
        requested_buffers=frozenset(draft.requested_buffers),
        scheduled=tuple(draft.scheduled),
        warnings=tuple(draft.warnings),
    )
