"""Symbols for a network's variables and states, which may be called anything."""

import re
import unicodedata
from collections.abc import Iterable

from neuroactr.bayes.network import BayesianNetwork

_SPOKEN = {"<=": "le", ">=": "ge", "<": "lt", ">": "gt", "+": "plus", "%": "pct"}
# Lisp's own, and the other slots of a world.
_RESERVED = ("t", "nil", "isa", "step", "world")


class Names:
    """Each variable has a slot such as `lung`, and each of its states a chunk such as `lung.yes`."""

    def __init__(self, network: BayesianNetwork) -> None:
        self.model = _lettered(_plain(network.name))
        self.slots = _distinct((_lettered(_plain(node.name)) for node in network.nodes), _RESERVED)
        self.short = [_distinct(map(_plain, node.states), ()) for node in network.nodes]
        self.states = [
            [f"{slot}.{state}" for state in states]
            for slot, states in zip(self.slots, self.short, strict=True)
        ]


def _plain(name: str) -> str:
    """Return the name in characters that mean nothing special to Lisp or to ACT-R."""
    spoken = re.sub("[<>]=?|[+%]", lambda sign: f" {_SPOKEN[sign[0]]} ", name)
    letters = unicodedata.normalize("NFKD", spoken).encode("ascii", "ignore").decode().lower()
    return re.sub("[^a-z0-9_-]+", "-", letters.strip().replace(".", "_"))[:60] or "x"


def _lettered(name: str) -> str:
    return name if name[0].isalpha() else f"v{name}"


def _distinct(names: Iterable[str], reserved: Iterable[str]) -> list[str]:
    taken, symbols = dict.fromkeys(reserved, 1), []
    for name in names:
        taken[name] = taken.get(name, 0) + 1
        symbols.append(name if taken[name] == 1 else f"{name}*{taken[name]}")
    return symbols
