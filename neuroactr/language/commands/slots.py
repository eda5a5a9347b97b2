"""The slots of a production's tests, queries and actions."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, cast, get_args

from neuroactr.language.buffers import COMMANDS, QUERIES, REQUEST_PARAMETERS, SLOT_LISTS
from neuroactr.language.draft import Draft, function_key, unknown
from neuroactr.language.nodes import Node
from neuroactr.language.printing import spell
from neuroactr.language.productions import Modifier, Slot
from neuroactr.language.values import String, Term, Value, Variable

Use = Literal["test", "request", "modification"]
_MODIFIERS = get_args(Modifier)


def _lines(nodes: Sequence[Node]) -> Iterator[tuple[Modifier, Node, Node]]:
    index = 0
    while index < len(nodes):
        modifier: Modifier = "="
        if nodes[index].value in _MODIFIERS and index + 1 < len(nodes):
            modifier = cast(Modifier, nodes[index].value)
            index += 1
        if index + 1 == len(nodes):
            raise nodes[index].fault(f"slots and values do not pair up: {nodes[index]} is left over.")
        yield modifier, nodes[index], nodes[index + 1]
        index += 2


def read_slots(draft: Draft, buffer: str, nodes: Sequence[Node], use: Use) -> tuple[Slot, ...]:
    """Read the lines under a buffer's name, and write out the default slots of their `isa`."""
    slots, defaults = [], {}
    for index, (modifier, name, value) in enumerate(_lines(nodes)):
        with draft.going_on():
            if use == "request" and modifier == "=" and name.value in SLOT_LISTS.get(buffer, ()):
                items = (value,) if isinstance(value.value, str) else value.items("a list of slots")
                slots += [Slot(str(name.value), draft.slot(item, filled=False)) for item in items]
            elif name.value != "isa":
                slots.append(_slot(draft, buffer, use, modifier, name, value))
            elif index or modifier != "=":
                raise name.fault("isa must come first, straight after the buffer's name.")
            else:
                defaults = dict(draft.chunk_type(value))
    # A test that a slot lacks some value leaves open whether it is filled, so the default still applies.
    settled = {slot.name for slot in slots if slot.modifier != "-" or slot.value is None}
    added = (
        Slot(name, value) for name, value in defaults.items() if value is not None and name not in settled
    )
    return (*slots, *added)


def _slot(draft: Draft, buffer: str, use: Use, modifier: Modifier, name: Node, value: Node) -> Slot:
    makes_chunk = use == "modification" or (use == "request" and buffer in ("goal", "imaginal"))
    term = value.term()
    if name.is_keyword:
        return _request_parameter(buffer, use, modifier, name, value)
    if makes_chunk and modifier != "=":
        raise name.fault(f"'{modifier}' makes a test, but here the slot {name} is being given a value.")
    if buffer == "visual-location" and use == "request":
        if isinstance(term, str) and term.startswith("&"):
            raise value.fault(f"variables within a request, such as {term}, are not supported.")
    elif modifier not in ("=", "-") and not isinstance(term, int | float | Variable) and use == "test":
        draft.warn(value, f"'{modifier}' compares numbers, so this test of {value} never passes.")
    if name.is_variable:
        return Slot(cast(Variable, name.term()), term, modifier)
    return Slot(draft.slot(name, filled=makes_chunk or term is None or modifier == "-"), term, modifier)


def _request_parameter(buffer: str, use: Use, modifier: Modifier, name: Node, value: Node) -> Slot:
    key, term = str(name.value), value.term()
    known = REQUEST_PARAMETERS.get(buffer, {})
    if use != "request":
        raise name.fault(f"{key} is a request parameter, and belongs only in a + request.")
    if key == ":center" or (key == ":nearest" and term in ("clockwise", "counterclockwise")):
        raise name.fault("searching around a centre (:center, clockwise, counterclockwise) is not supported.")
    if key not in known:
        raise unknown(name, f"{buffer} request parameter", known)
    if modifier != "=":
        raise name.fault(f"the request parameter {key} cannot take the modifier '{modifier}'.")
    if not isinstance(term, Variable):
        if key == ":rt-value" or (key == ":mp-value" and term is not None):
            value.number()
        _check_choice(key, value, known[key])
    return Slot(key, term)


def _check_choice(name: str, value: Node, choices: Sequence[Value] | None) -> None:
    if choices is not None and value.atom() not in choices:
        raise unknown(value, f"value of {name}", [spell(choice) for choice in choices])


def read_query(draft: Draft, buffer: str, nodes: Sequence[Node]) -> tuple[Slot, ...]:
    slots = []
    for modifier, name, value in _lines(nodes):
        with draft.going_on():
            if name.is_variable or value.is_variable:
                raise name.fault("variables are not supported in a query.")
            if name.value == "scene-change-value":
                raise name.fault(f"the query {name} is not supported.")
            if name.value not in QUERIES[buffer]:
                raise unknown(name, f"{buffer} query", QUERIES[buffer])
            if modifier not in ("=", "-"):
                raise name.fault(f"a query can be negated with '-', but cannot use '{modifier}'.")
            _check_choice(str(name.value), value, QUERIES[buffer][str(name.value)])
            slots.append(Slot(str(name.value), value.atom(), modifier))
    return tuple(slots)


def check_request(draft: Draft, buffer: str, slots: Sequence[Slot], header: Node) -> None:
    """Refuse a request that the buffer's module has no command for."""
    given: dict[str | Variable, Term] = {slot.name: slot.value for slot in slots}
    if "set-audloc-default" in given:
        raise header.fault("set-audloc-default is not supported.")
    if buffer == "imaginal-action":
        _check_imaginal_action(draft, given, header)
    if buffer == "vocal" and "cmd" not in given and given.keys() & {"speak", "subvocalize"}:
        return
    if buffer not in COMMANDS or given.get("clear") or any(isinstance(name, Variable) for name in given):
        return
    command, known = given.get("cmd"), COMMANDS[buffer]
    if isinstance(command, Variable):
        return
    if command not in known:
        problem = "names no command" if command is None else f"uses {spell(command)}, which is not supported"
        raise header.fault(f"this {buffer} request {problem}. The commands are: {', '.join(known)}.")
    missing = [name for name in known[str(command)] if name not in given]
    if command == "move-cursor" and not given.keys() & {"loc", "object"}:
        missing = ["loc or object"]
    if missing:
        raise header.fault(f"{command} needs a value for {' and '.join(missing)}.")
    if command == "move-attention" and given.get("scale") == "phrase":
        raise header.fault("move-attention with scale phrase is not supported.")


def _check_imaginal_action(draft: Draft, given: Mapping[str | Variable, Term], header: Node) -> None:
    action = given.get("action")
    name = action.text if isinstance(action, String) else action
    if not isinstance(name, str):
        raise header.fault("an imaginal-action request needs the name of a function as its action.")
    if function_key(name) not in draft.python_functions:
        raise header.fault(f"the action '{name}' must be passed from Python in `functions`.")
    if given.get("simple") is None or isinstance(given["simple"], Variable):
        raise header.fault("only simple imaginal actions are supported. Add `simple t`.")
