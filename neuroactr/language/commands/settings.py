"""`sgp`, and the shape of the arguments that `spp` and `sdp` share."""

from collections.abc import Iterator, Sequence

from neuroactr.io.errors import ModelError, NeuroactrError
from neuroactr.language.draft import Draft
from neuroactr.language.lisp import check_arity, resolve_function
from neuroactr.language.nodes import Node, pairs
from neuroactr.language.parameters import (
    DISPLAY_ONLY,
    FIXED,
    HOOKS,
    check_setting,
    parameter_name,
    plain_setting,
)
from neuroactr.language.printing import spell
from neuroactr.language.values import String

_ZERO_FOR_OFF = ("ans", "pas", "bll")  # a common slip, after which ACT-R goes on


def sgp(draft: Draft, form: Node) -> None:
    arguments = form.arguments()
    if all(node.is_keyword for node in arguments):
        return  # it only prints the values
    for key, value in pairs(arguments):
        with draft.going_on():
            if not key.is_keyword:
                raise key.expected("a parameter's name with its colon, such as :esc")
            try:
                _set(draft, key, value)
            except ModelError:
                raise
            except NeuroactrError as error:
                raise key.fault(str(error)) from None


def _plain(node: Node) -> object:
    if isinstance(node.value, tuple):
        return tuple(_plain(item) for item in node.value)
    return node.value.text if isinstance(node.value, String) else node.value


def _set(draft: Draft, key: Node, node: Node) -> None:
    name = str(key.value)[1:]
    if name in ("v", "cmdt") and node.value not in ("t", None):
        draft.warn(node, f"a model cannot write files, so nothing goes to {node}.")
    if name in DISPLAY_ONLY or (name in FIXED and plain_setting(_plain(node)) == FIXED[name]):
        return
    name = parameter_name(name)
    if name in HOOKS and node.value is not None:
        function = resolve_function(
            draft, node.arguments(1, 1)[0] if node.head in ("quote", "function") else node
        )
        if name.endswith("offsets") and draft.parameters.get(name) not in (None, function):
            raise node.fault(f"only one function is supported for :{name}. Add the two in one function.")
        check_arity(draft, function, HOOKS[name], node)
        draft.parameters[name] = function
        return
    if node.value == 0 and name in _ZERO_FOR_OFF:
        kept = spell(draft.parameters.get(name))  # type: ignore[arg-type]
        draft.warn(node, f"ACT-R refuses :{name} 0 and leaves it at {kept}. To switch it off, write nil.")
        return
    if name == "do-not-harvest" and node.value is not None:
        draft.parameters[name] = _unharvested(draft, node)
        return
    draft.parameters[name] = check_setting(name, _plain(node))


def _unharvested(draft: Draft, node: Node) -> tuple[str, ...]:
    """Each setting of :do-not-harvest adds to the buffers before it."""
    before = draft.parameters.get("do-not-harvest")
    kept = before if isinstance(before, tuple) else ()
    if node.head == ":remove":
        removed = draft.buffer(node.arguments(1, 1)[0])
        return tuple(buffer for buffer in kept if buffer != removed)
    listed = node.items() if node.is_list else (node,)
    names = [
        item.beside(item.value.text.lower()) if isinstance(item.value, String) else item for item in listed
    ]
    return tuple(dict.fromkeys((*kept, *map(draft.buffer, names))))


def groups(form: Node) -> Iterator[tuple[Sequence[Node] | None, list[tuple[Node, Node]]]]:
    """Yield the names (None for all) and the settings of each group in an `spp` or `sdp`."""
    arguments = form.arguments()
    single = any(node.is_keyword for node in arguments[:2])
    for group in [arguments] if single else [node.items() if node.is_list else (node,) for node in arguments]:
        if group[0].is_keyword:
            names, rest = None, group
        else:
            names, rest = group[0].items() if group[0].is_list else group[:1], group[1:]
        if all(node.is_keyword for node in rest) or not any(node.is_keyword for node in group):
            if rest and not rest[0].is_keyword and not all(isinstance(node.value, str) for node in rest):
                raise rest[0].expected("a parameter's name with its colon")
            rest = ()  # it only prints the values
        yield names, list(pairs(rest))
