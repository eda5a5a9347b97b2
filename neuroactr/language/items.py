"""Parameters that belong to one production, chunk or pair of chunks, named as in `decide-over:u`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from neuroactr.io.errors import NeuroactrError, suggest
from neuroactr.language.model import Model
from neuroactr.language.parameters import plain_setting

# The kind of parameter -> what it belongs to.
_OWNERS = {
    "u": ("production",),
    "reward": ("production",),
    "base-level": ("chunk",),
    "similarity": ("chunk",) * 2,
}


class Item(NamedTuple):
    owners: tuple[str, ...]
    kind: str

    def __str__(self) -> str:
        return ":".join([*self.owners, self.kind])


def parse_item(model: Model, name: str) -> Item | None:
    """Return the item that `name` means, or None if it is in the form of a general parameter's name."""
    *owners, kind = name.strip().lower().removeprefix(":").split(":")
    if not owners:
        return None
    if (kind := kind.replace("_", "-")) not in _OWNERS:
        raise NeuroactrError(f"unknown parameter '{name}'. {suggest(kind, _OWNERS)}")
    if len(owners) != len(_OWNERS[kind]):
        raise NeuroactrError(
            f"the parameter '{name}' must be named as {':'.join(map(str.upper, _OWNERS[kind]))}:{kind}."
        )
    in_memory = [chunk.name for chunk in model.chunks.values() if chunk.in_memory or kind == "similarity"]
    known = in_memory if "chunk" in _OWNERS[kind] else [production.name for production in model.productions]
    for owner in owners:
        if owner not in known:
            raise NeuroactrError(
                f"'{name}' names no {_OWNERS[kind][0]} that can have it. {suggest(owner, known)}"
            )
    return Item(tuple(sorted(owners)), kind)


def item_value(item: Item, value: object) -> float:
    """Return a Python or command-line value as the item's number."""
    number = plain_setting(value)
    if isinstance(number, bool) or not isinstance(number, int | float) or not abs(number) < 1e38:
        raise NeuroactrError(f"the parameter {item} must be a number, not {value}.")
    return float(number)


def with_items(model: Model, values: Mapping[Item, float]) -> Model:
    """Return the model with these items set."""
    productions = {production.name: production for production in model.productions}
    chunks, similarities = dict(model.chunks), dict(model.similarities)
    for ((owner, *others), kind), value in values.items():
        if kind == "u":
            productions[owner] = replace(productions[owner], u=value)
        elif kind == "reward":
            productions[owner] = replace(productions[owner], reward=value)
        elif kind == "base-level":
            chunks[owner] = replace(chunks[owner], base_level=value)
        else:
            similarities.pop((others[0], owner), None)
            similarities[owner, others[0]] = value
    return replace(model, productions=tuple(productions.values()), chunks=chunks, similarities=similarities)


def ineffective_items(model: Model, settings: Mapping[str, object], *, blends: bool) -> list[str]:
    """Return a message for each kind of thing that the model sets and that cannot take effect."""

    def on(*names: str) -> bool:
        return any(settings.get(name) is not None for name in names)

    rewards = any(production.reward is not None for production in model.productions)
    levels = any(chunk.base_level is not None for chunk in model.chunks.values())
    findings = {
        "a production's :reward has no effect without :ul t.": rewards and not on("ul"),
        "a chunk's own base level has no effect without :esc t.": levels and not (on("esc") or blends),
        "a chunk's own base level has no effect with :bll on.": levels and on("bll"),
        "similarities have no effect without :mp or :ppm.": model.similarities
        and not (on("mp", "ppm") or blends),
        "add-sji has no effect without :mas.": model.sji and not on("mas"),
        ":tmp has no effect in a model that does not blend.": on("tmp") and not blends,
    }
    return [message for message, found in findings.items() if found]
