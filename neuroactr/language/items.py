"""Parameters that belong to one production, chunk or pair of chunks, named as in `decide-over:u`."""

from collections.abc import Iterable, Mapping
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


def ineffective_items(names: Iterable[object], settings: Mapping[str, object]) -> list[str]:
    """Return a message for each item among `names` that cannot take effect under these settings."""

    def on(name: str) -> bool:
        return settings.get(name) is not None

    lacking = {
        "reward": "" if on("ul") else "without :ul t",
        "base-level": "with :bll on" if on("bll") else "" if on("esc") else "without :esc t",
    }
    return [
        f"{item} has no effect {lacking[item.kind]}."
        for item in names
        if isinstance(item, Item) and lacking.get(item.kind)
    ]
