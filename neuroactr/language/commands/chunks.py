"""Commands that declare chunk-types, make chunks and put them in buffers."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from neuroactr.io.errors import ModelError
from neuroactr.language import predefined
from neuroactr.language.draft import Draft
from neuroactr.language.model import Chunk
from neuroactr.language.nodes import Node, pairs, undocumented
from neuroactr.language.values import Term, Value


def chunk_type(draft: Draft, form: Node) -> None:
    title, *rest = form.arguments(1)
    name_node, *options = title.items() if title.is_list else (title,)
    name = name_node.name("the name of a chunk-type")
    slots: dict[str, Value] = {}
    for option in options:
        with draft.going_on():
            if option.head != ":include":
                raise option.expected("(:include parent)")
            parent = draft.chunk_type(option.arguments(1, 1)[0])
            slots |= {slot: slots.get(slot) if value is None else value for slot, value in parent.items()}
    for entry in undocumented(rest):
        with draft.going_on():
            slot, *default = entry.items() if entry.is_list else (entry,)
            if len(default) > 1 or slot.value == "isa":
                raise entry.expected("a slot's name, or (slot default)")
            key = draft.slot(slot, filled=True)
            slots[key] = slot_value(default[0]) if default else slots.get(key)
    draft.slots |= dict.fromkeys(slots)
    if name in draft.types:
        draft.warn(name_node, f"the chunk-type {name} exists already, and ACT-R keeps its first definition.")
    else:
        draft.types[name] = slots


def slot_value(node: Node) -> Value:
    if node.is_variable:
        raise node.fault(f"the variable {node} has no meaning outside a production.")
    return node.atom()


def define_chunks(draft: Draft, form: Node) -> Node:
    """`define-chunks` and `add-dm`. Returns the list of names, as they do."""
    names = []
    for description in form.arguments():
        try:
            names.append(_define(draft, description, form.head == "add-dm"))
        except ModelError as fault:
            draft.report(fault)
    # Only now, since the chunks of one command may name each other.
    for name in names:
        note_names(draft, draft.chunks[name].slots.values() if name in draft.chunks else (), form)
    return form.beside(tuple(map(form.beside, names)))


def note_names(draft: Draft, values: Iterable[Term], form: Node) -> None:
    """ACT-R makes an empty chunk of each new name among these slot values, which takes that name."""
    for value in () if draft.any_order else values:
        if isinstance(value, str) and value not in draft.used_names:
            draft.used_names[value] = form.place


def add_dm_chunks(draft: Draft, form: Node) -> None:
    for node in form.arguments():
        with draft.going_on():
            chunk = draft.chunk(node)
            if chunk.name not in draft.chunks:
                raise node.fault(f"{chunk.name} is one of ACT-R's own chunks, and cannot be added to memory.")
            draft.chunks[chunk.name] = replace(chunk, in_memory=True)


def _define(draft: Draft, description: Node, in_memory: bool) -> str:
    items: Sequence[Node] = description.items() if description.is_list else (description,)
    if not _is_named(items):
        stem = next((str(value.value) for slot, value in pairs(items) if slot.value == "isa"), "chunk")
        name = draft.new_name(stem)
        draft.chunks[name] = Chunk(name, _described(draft, items), in_memory)
        return name
    name = items[0].name("the name of a chunk")
    rest = undocumented(items[1:])
    if name in draft.chunks or name in predefined.CHUNKS or name in draft.used_names:
        _define_again(draft, items[0], _described(draft, rest), in_memory)
        return name
    try:
        draft.chunks[name] = Chunk(name, _described(draft, rest), in_memory)
    except ModelError:
        draft.chunks[name] = Chunk(name, {}, in_memory)  # so that its uses are not faults too
        raise
    return name


def _define_again(draft: Draft, node: Node, slots: Mapping[str, Value], in_memory: bool) -> None:
    """ACT-R keeps the chunk that has the name already, and leaves the new one out."""
    name = str(node.value)
    if name in draft.chunks or name in predefined.CHUNKS:
        owner = "this model" if name in draft.chunks else "ACT-R itself"
        cause, remedy = f"{owner} already defines a chunk named {name}", "Give this one another name."
        if slots and slots != draft.chunk(node).slots:
            raise node.fault(f"{cause}. {remedy}")
    else:
        cause = f"the command at {draft.used_names[name]} has made an empty chunk named {name}"
        remedy = "Define it in that command, or before it."
        draft.chunks[name] = Chunk(name)
    if slots or in_memory:  # otherwise it only declares that the name is in use
        draft.warn(node, f"{cause}, so ACT-R leaves this definition out. {remedy}")


def _is_named(items: Sequence[Node]) -> bool:
    """Tell `(name ...)` and `(name "documentation" isa ...)` from a description with no name."""
    if items[0].value == "isa":
        return False
    return len(items) % 2 == 1 or any(item.value == "isa" for item in undocumented(items[1:])[:1])


def _described(
    draft: Draft, items: Sequence[Node], base: Mapping[str, Value] | None = None
) -> dict[str, Value]:
    """Return the filled slots that result from writing `items` over `base`."""
    slots: dict[str, Value] = {}
    defaults: predefined.ChunkType | None = None
    for slot, value in pairs(items):
        if slot.value != "isa":
            slots[draft.slot(slot, filled=True)] = slot_value(value)
        elif defaults is None:
            defaults = draft.chunk_type(value)
        else:
            raise slot.fault("a chunk has one isa at most.")
    for name, default in (defaults or {}).items():
        if default is not None:
            slots.setdefault(name, default)
    return {name: value for name, value in {**(base or {}), **slots}.items() if value is not None}


def _modify(draft: Draft, node: Node, changes: Sequence[Node]) -> None:
    chunk = draft.chunk(node)
    if chunk.in_memory or chunk.name not in draft.chunks:
        raise node.fault(f"the chunk {chunk.name} cannot be changed: it is in memory, or is ACT-R's own.")
    # set-buffer-chunk took its copy before this change.
    for buffer in sorted(draft.buffer_chunks):
        if draft.buffer_chunks[buffer] == chunk.name and (
            buffer != "goal" or buffer in draft.requested_buffers
        ):
            draft.buffer_chunks[buffer] = _copy(draft, chunk.name, chunk.slots)
    draft.chunks[chunk.name] = replace(chunk, slots=_described(draft, changes, chunk.slots))


def _copy(draft: Draft, original: str, slots: Mapping[str, Value]) -> str:
    name = draft.new_name(f"{original}-")
    draft.chunks[name] = Chunk(name, slots)
    return name


def mod_chunk(draft: Draft, form: Node) -> None:
    name, *changes = form.arguments(3, 3) if form.head == "set-chunk-slot-value" else form.arguments(1)
    _modify(draft, name, changes)
    note_names(draft, draft.chunk(name).slots.values(), form)


def _chunk_for_buffer(draft: Draft, node: Node) -> str:
    if not node.is_list:
        return draft.chunk(node).name
    return _define(draft, node, in_memory=False)


def goal_focus(draft: Draft, form: Node) -> None:
    for node in form.arguments(0, 1):
        if not (draft.slots or draft.chunks or draft.productions or node.is_list):
            draft.early_focus = node
            return
        draft.buffer_chunks["goal"] = _chunk_for_buffer(draft, node)
        draft.requested_buffers.discard("goal")


def mod_focus(draft: Draft, form: Node) -> None:
    if "goal" not in draft.buffer_chunks:
        raise form.fault("there is no goal to modify. Call goal-focus first.")
    goal = draft.chunk(form.beside(draft.buffer_chunks["goal"]))
    draft.buffer_chunks["goal"] = _copy(draft, goal.name, _described(draft, form.arguments(), goal.slots))


def set_buffer_chunk(draft: Draft, form: Node) -> None:
    buffer_node, chunk, *requested = form.arguments(2, 3)
    buffer = draft.buffer(buffer_node)
    draft.buffer_chunks[buffer] = _chunk_for_buffer(draft, chunk)
    draft.requested_buffers.add(buffer)
    if requested and requested[0].value is None:
        draft.requested_buffers.discard(buffer)


def declare_buffer_usage(draft: Draft, form: Node) -> None:
    """It only quiets ACT-R's style warnings."""
    buffer, type_name, *_ = form.arguments(2)
    draft.buffer(buffer)
    draft.chunk_type(type_name)
