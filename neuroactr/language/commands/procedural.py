"""`p`, and the commands that set a production's parameters."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Literal, cast

from neuroactr.language import predefined
from neuroactr.language.buffers import TAKE_MODIFICATION_REQUESTS
from neuroactr.language.commands.bindings import Clause, check_bindings, in_binding_order
from neuroactr.language.commands.chunks import note_names
from neuroactr.language.commands.settings import groups
from neuroactr.language.commands.slots import check_request, read_query, read_slots
from neuroactr.language.draft import Draft, unknown
from neuroactr.language.lisp import checked_template, read_expression
from neuroactr.language.nodes import Node, undocumented
from neuroactr.language.productions import (
    Action,
    Bind,
    BufferAction,
    BufferTest,
    Condition,
    Eval,
    Output,
    Production,
    Query,
    Slot,
    Stop,
)
from neuroactr.language.values import String, Variable

_HEADER = re.compile(r"[=?+*@-].+>|!.+!", re.DOTALL)
_LISP = ("!eval!", "!safe-eval!", "!bind!", "!safe-bind!")
_PRODUCTION_PARAMETERS = (":u", ":at", ":reward", ":fixed-utility")
MAX_PRODUCTION_ITEMS = 5000


def production(draft: Draft, form: Node) -> None:
    title, *rest = form.arguments(1)
    name = title.name("the name of a production")
    if _HEADER.fullmatch(name):
        raise title.expected("the name of a production")
    draft.productions.pop(name, None)  # a redefinition starts afresh, at the end
    draft.disabled.discard(name)
    draft.productions[name] = Production(name, (), (), place=form.place)
    body = undocumented(rest)
    arrows = [index for index, node in enumerate(body) if node.value == "==>"]
    if len(arrows) != 1:
        raise form.fault(f"the production {name} needs one ==> between its conditions and its actions.")
    if len(body) > MAX_PRODUCTION_ITEMS:
        raise form.fault(f"the production {name} is longer than the limit of {MAX_PRODUCTION_ITEMS:,} items.")
    faults = len(draft.faults)
    conditions = _side(draft, body[: arrows[0]], _condition)
    actions = _side(draft, body[arrows[0] + 1 :], _action)
    if len(draft.faults) == faults:  # a clause that was dropped would make its variables look unbound
        check_bindings(draft, name, actions, check_bindings(draft, name, conditions, set()))
        _check_buffers(draft, conditions, actions)
    for part, _ in (*conditions, *actions):
        if isinstance(part, BufferTest) or (isinstance(part, BufferAction) and part.kind == "="):
            note_names(draft, (slot.value for slot in part.slots), form)
    draft.productions[name] = Production(
        name,
        tuple(cast(Condition, part) for part, _ in in_binding_order(conditions)),
        tuple(cast(Action, part) for part, _ in in_binding_order(actions)),
        place=form.place,
    )


def _side(
    draft: Draft, nodes: Sequence[Node], read: Callable[[Draft, Node], Condition | Action]
) -> list[Clause]:
    """Split one side at its headers, and read each piece as a list that starts with its header."""
    pieces: list[list[Node]] = []
    for node in nodes:
        if not pieces or (isinstance(node.value, str) and _HEADER.fullmatch(node.value)):
            pieces.append([])
        pieces[-1].append(node)
    clauses: list[Clause] = []
    for piece in pieces:
        with draft.going_on():
            if not _HEADER.fullmatch(str(piece[0].value)):
                raise piece[0].expected("a buffer such as =goal>, or a command such as !eval!")
            clauses.append((read(draft, piece[0].beside(tuple(piece))), piece))
    return clauses


def _condition(draft: Draft, clause: Node) -> Condition:
    header = str(clause.head)
    if header in _LISP:
        return _lisp(draft, clause)
    if header[0] not in "=?":
        raise _misplaced(clause, "a condition")
    buffer = draft.buffer(clause.beside(header[1:-1]))
    if header[0] == "?":
        return Query(buffer, read_query(draft, buffer, clause.arguments()))
    return BufferTest(buffer, read_slots(draft, buffer, clause.arguments(), "test"))


def _action(draft: Draft, clause: Node) -> Action:
    header = str(clause.head)
    if header in _LISP:
        return _lisp(draft, clause, is_action=True)
    if header == "!stop!":
        clause.arguments(0, 0)
        return Stop()
    if header == "!output!":
        return _output(clause.arguments(1, 1)[0])
    if header[0] in "?!":
        raise _misplaced(clause, "an action")
    return _buffer_action(draft, clause, draft.buffer(clause.beside(header[1:-1])))


def _misplaced(clause: Node, role: str) -> Exception:
    known = (*_LISP, "!output!", "!stop!")
    if clause.head == "!mv-bind!":
        return clause.fault("!mv-bind! is not supported. Use one !bind! for each value.")
    if str(clause.head).startswith("!") and clause.head not in known:
        return unknown(clause.items()[0], "production command", known)
    return clause.fault(f"{clause.head} cannot be {role}. Is it on the wrong side of ==>?")


def _lisp(draft: Draft, clause: Node, *, is_action: bool = False) -> Eval | Bind:
    safe = "safe" in str(clause.head)
    if "eval" in str(clause.head):
        return Eval(read_expression(draft, clause.arguments(1, 1)[0], for_effect=is_action), safe)
    variable, expression = clause.arguments(2, 2)
    if not variable.is_variable:
        raise variable.expected("a variable such as =x")
    return Bind(cast(Variable, variable.term()), read_expression(draft, expression), safe)


def _output(node: Node) -> Output:
    if not node.is_list:
        return Output((node.term(),))
    first, *rest = node.items()
    if isinstance(first.value, String):
        return Output(tuple(item.term() for item in rest), checked_template(first, len(rest)))
    return Output(tuple(item.term() for item in node.items()))


def _buffer_action(draft: Draft, clause: Node, buffer: str) -> BufferAction:
    kind = cast(Literal["=", "@", "*", "+", "-"], str(clause.head)[0])
    nodes = clause.arguments(0, 0) if kind == "-" else clause.arguments()
    if kind == "*" and buffer not in TAKE_MODIFICATION_REQUESTS:
        raise clause.fault(f"the {buffer} buffer takes no * requests. Use ={buffer}> to modify its chunk.")
    if len(nodes) == 1 and nodes[0].value not in predefined.CHUNKS:
        source = nodes[0].term() if nodes[0].is_variable else draft.chunk(nodes[0]).name
        return BufferAction(kind, buffer, source=cast(str | Variable, source))
    faults = len(draft.faults)
    if len(nodes) == 1:  # as in "+visual> clear"
        slots = tuple(Slot(name, value) for name, value in draft.chunk(nodes[0]).slots.items())
    else:
        slots = read_slots(draft, buffer, nodes, "request" if kind == "+" else "modification")
    if kind == "+" and len(draft.faults) == faults:
        check_request(draft, buffer, slots, clause)
    return BufferAction(kind, buffer, slots)


def _check_buffers(draft: Draft, conditions: Sequence[Clause], actions: Sequence[Clause]) -> None:
    tested: set[str] = set()
    for part, nodes in conditions:
        if isinstance(part, BufferTest):
            if part.buffer in tested:
                draft.report(
                    nodes[0].fault(f"a production can have only one {nodes[0]} condition. Join the two.")
                )
            tested.add(part.buffer)
    for part, nodes in actions:
        if isinstance(part, BufferAction) and part.kind in "=*" and part.buffer not in tested:
            message = (
                f"{nodes[0]} modifies a buffer that is not tested. Add ={part.buffer}> to the conditions."
            )
            draft.report(nodes[0].fault(message))


def _named(draft: Draft, nodes: Sequence[Node] | None) -> list[str]:
    """Return the productions that `nodes` name, or all so far."""
    if nodes is None:
        return list(draft.productions)
    for node in nodes:
        if node.value not in draft.productions:
            draft.report(unknown(node, "production", draft.productions))
    return [str(node.value) for node in nodes if node.value in draft.productions]


def spp(draft: Draft, form: Node) -> None:
    for nodes, settings in groups(form):
        names = _named(draft, nodes)
        for key, value in settings:
            with draft.going_on():
                for name in names:
                    draft.productions[name] = _with_parameter(draft.productions[name], key, value)


def _with_parameter(rule: Production, key: Node, value: Node) -> Production:
    if key.value == ":u":
        return replace(rule, u=float(value.number()))
    if key.value == ":at":
        if value.number() < 0:
            raise value.expected("an action time of 0 or more")
        return replace(rule, at=float(value.number()))
    if key.value == ":reward":
        if value.value in ("t", None):
            return replace(rule, reward=True if value.value else None)
        return replace(rule, reward=float(value.number("a number, t or nil")))
    if key.value == ":fixed-utility":
        if value.value not in ("t", None):
            raise value.expected("t or nil")
        return replace(rule, fixed_utility=value.value == "t")
    raise unknown(key, "production parameter", _PRODUCTION_PARAMETERS)


def pdisable(draft: Draft, form: Node) -> None:
    draft.disabled.update(_named(draft, form.arguments()))


def penable(draft: Draft, form: Node) -> None:
    draft.disabled.difference_update(_named(draft, form.arguments() or None))
