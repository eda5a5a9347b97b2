"""Commands that set up the display, the sounds and the devices."""

from collections.abc import Sequence

from neuroactr.language.commands.chunks import slot_value
from neuroactr.language.commands.slots import read_slots
from neuroactr.language.draft import Draft
from neuroactr.language.model import Feature, Sound
from neuroactr.language.nodes import Node, pairs
from neuroactr.language.printing import spell
from neuroactr.language.values import String, Value

DEVICES = {
    "keyboard": ("motor", "keyboard"),
    "mouse": ("motor", "cursor", "mouse"),
    "microphone": ("speech", "microphone"),
}
POSITION = ("screen-x", "screen-y", "distance")


def install_device(draft: Draft, form: Node) -> None:
    (node,) = form.arguments(1, 1)
    words = tuple(item.text().lower() for item in node.items("a list of strings"))
    names = [name for name, known in DEVICES.items() if known == words]
    if not names:
        choices = ", ".join(
            f"'({' '.join(spell(String(word)) for word in known)})" for known in DEVICES.values()
        )
        raise node.fault(f"the device ({' '.join(words)}) is not supported. The choices are: {choices}.")
    draft.devices.update(names)


def set_cursor_position(draft: Draft, form: Node) -> None:
    x, y = form.arguments(2, 2)
    draft.cursor = (x.number(), y.number())


def start_hand_at_mouse(draft: Draft, form: Node) -> None:
    form.arguments(0, 0)
    draft.hand_at_mouse = True
    draft.devices.add("mouse")


def set_visloc_default(draft: Draft, form: Node) -> None:
    for node in form.arguments():
        slot_value(node)
    slots = read_slots(draft, "visual-location", form.arguments(), "request")
    draft.visloc_default = tuple(slot for slot in slots if slot.name != "set-visloc-default")


def add_visicon_features(draft: Draft, form: Node) -> None:
    for node in form.arguments():
        with draft.going_on():
            draft.features.append(_feature(draft, node))


def _feature(draft: Draft, node: Node) -> Feature:
    # A slot has one value for both chunks, or one for the location and one for the object.
    slots: dict[str, list[Value]] = {}
    types: Sequence[Node] = ()
    for name, value in pairs(node.items("a list of slots and values")):
        values = value.items() if value.is_list else (value,)
        if name.is_keyword:
            raise name.fault(f"{name} is not supported in a feature.")
        if len(values) > 2:
            raise value.expected("one value, or a pair (location object)")
        if name.value == "isa":
            types = values
        else:
            slots[draft.slot(name, filled=True)] = [slot_value(item) for item in values]
    _apply_types(draft, slots, types)
    if not all(isinstance(slots.get(name, [None])[0], int | float) for name in POSITION[:2]):
        raise node.fault("a feature needs numbers for screen-x and screen-y.")
    return Feature(
        {name: values[0] for name, values in slots.items() if values[0] is not None},
        {
            name: values[-1]
            for name, values in slots.items()
            if values[-1] is not None and name not in POSITION
        },
    )


def _apply_types(draft: Draft, slots: dict[str, list[Value]], types: Sequence[Node]) -> None:
    defaults = [
        {name: value for name, value in draft.chunk_type(node).items() if value is not None} for node in types
    ]
    if len(types) == 2:
        slots.setdefault("kind", [types[1].atom(), None])
    for name, value in defaults[0].items() if types else ():
        slots.setdefault(name, [value])
    for name, value in defaults[1].items() if len(types) == 2 else ():
        if len(slots.setdefault(name, [None])) == 1:
            slots[name].append(value)


def _onset(nodes: Sequence[Node], in_milliseconds: Sequence[Node]) -> float:
    if not nodes or nodes[0].value is None:
        return 0.0
    return _time(nodes[0], in_milliseconds)


def _time(node: Node, in_milliseconds: Sequence[Node]) -> float:
    if node.number("a time") < 0:
        raise node.expected("a time of 0 or more")
    return node.number() / (1000 if any(flag.value is not None for flag in in_milliseconds) else 1)


def new_tone_sound(draft: Draft, form: Node) -> None:
    frequency, duration, *rest = form.arguments(2, 4)
    draft.sounds.append(Sound("tone", frequency.number(), _onset(rest, rest[1:]), _time(duration, ())))


def new_digit_sound(draft: Draft, form: Node) -> None:
    digit, *rest = form.arguments(1, 3)
    draft.sounds.append(Sound("digit", digit.number(), _onset(rest, rest[1:])))


def new_word_sound(draft: Draft, form: Node) -> None:
    word, *rest = form.arguments(1, 4)
    location = rest[1].atom() if len(rest) > 1 else "external"
    draft.sounds.append(Sound("word", String(word.text()), _onset(rest, rest[2:]), location=location))
