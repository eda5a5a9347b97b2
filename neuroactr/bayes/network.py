"""A discrete Bayesian network as plain, checked data."""

import graphlib
import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from jaxtyping import Float

from neuroactr.io.errors import NeuroactrError, Place, located, suggest

Evidence = Mapping[Any, Any]  # a variable's name -> that of its observed state
Observed = Mapping[int, int]  # the same, by position
Tables = Sequence[Float[np.ndarray, "*parent state"]]

_MOST_ENTRIES = 5_000_000  # each becomes a production


@dataclass(frozen=True, eq=False)
class Node:
    """A variable, with the probabilities of its states.

    `table` maps each combination of the parents' states to a row, or is an array with an axis for each
    parent and a last one for `states`. Names are kept as text.
    """

    name: str
    states: Sequence[Any]
    table: Any
    parents: Sequence[str] = ()
    place: Place | None = field(default=None, repr=False)
    row_places: Mapping[tuple[str, ...], Place] = field(default_factory=dict, repr=False)

    def fault(self, message: str, row: tuple[str, ...] | None = None) -> NeuroactrError:
        """Return an error at this variable's table, or at one of its rows."""
        place = self.place if row is None else self.row_places.get(row, self.place)
        return NeuroactrError(located(place, message))


class BayesianNetwork:
    """Variables and their tables. `nodes` has parents before children, and rows that sum to exactly 1.

    rain = Node("rain", ["yes", "no"], [0.2, 0.8])
    wet = Node("wet", ["yes", "no"], {"yes": [0.9, 0.1], "no": [0.05, 0.95]}, parents=["rain"])
    BayesianNetwork([rain, wet])
    """

    def __init__(self, nodes: Iterable[Node], name: str = "network") -> None:
        given: dict[str, Node] = {}
        for node in map(_named, nodes):
            if given.setdefault(node.name, node) is not node:
                raise node.fault(f"there are two variables called '{node.name}'.")
        if not given:
            raise NeuroactrError(f"the network '{name}' has no variables.")
        self.name, self.declared = name, tuple(given)
        self.nodes = tuple(replace(node, table=_table(node, given)) for node in _parents_first(given))
        self.position = {node.name: position for position, node in enumerate(self.nodes)}
        self.parents = [[self.position[parent] for parent in node.parents] for node in self.nodes]
        self.tables: Tables = [node.table for node in self.nodes]

    def __repr__(self) -> str:
        return f"<BayesianNetwork '{self.name}' of {len(self.nodes)} variables>"

    def find(self, variable: Any) -> int:
        """Return the position in `nodes` of the variable with this name."""
        if str(variable) not in self.position:
            raise NeuroactrError(f"unknown variable '{variable}'. {nearest(str(variable), self.position)}")
        return self.position[str(variable)]

    def observe(self, evidence: Evidence | None) -> Observed:
        """Return the evidence by position, or raise if it names something that is not in the network."""
        if not isinstance(evidence, Mapping | None):
            raise NeuroactrError(f"evidence is a mapping of variables to states, not {evidence!r}.")
        observed = {}
        for variable, state in (evidence or {}).items():
            node = self.nodes[position := self.find(variable)]
            if str(state) not in node.states:
                raise NeuroactrError(_no_state(node, str(state)))
            observed[position] = node.states.index(str(state))
        return observed

    def assignment(self, text: str) -> tuple[str, str]:
        """Read `VAR=STATE`. Either name may be quoted, or hold a `=` itself, as `>=7.5` does."""
        cuts = [(text[:k], text[k + 1 :]) for k, character in enumerate(text) if character == "="]
        cuts += [(variable.strip(" \"'"), state.strip(" \"'")) for variable, state in cuts]
        if not cuts:
            raise NeuroactrError(f"evidence is written VAR=STATE, such as rain=yes, not '{text}'.")
        known = [cut for cut in cuts if cut[0] in self.position]
        whole = [cut for cut in known if cut[1] in self.nodes[self.position[cut[0]]].states]
        variable, state = (whole or known or cuts)[0]
        self.observe({variable: state})
        return variable, state

    def describe(self, observed: Observed) -> str:
        """Return evidence as it is written on the command line."""
        return ", ".join(f"{self.nodes[v].name}={self.nodes[v].states[s]}" for v, s in observed.items())

    def ancestry(self, variables: Iterable[int]) -> list[int]:
        """Return these variables and all that they depend on, in order."""
        found = set(variables)
        for variable in reversed(range(len(self.nodes))):
            found.update(self.parents[variable] if variable in found else ())
        return sorted(found)

    def with_tables(self, tables: Tables) -> "BayesianNetwork":
        """Return a network of the same variables, with one of `tables` for each of `nodes`."""
        nodes = {node.name: replace(node, table=new) for node, new in zip(self.nodes, tables, strict=True)}
        return BayesianNetwork(map(nodes.__getitem__, self.declared), self.name)


def nearest(name: str, known: Iterable[str]) -> str:
    """As `suggest`, among names whose case matters."""
    spelt = {each.lower(): each for each in known}
    hint = suggest(name, spelt)
    if hint.startswith("The choices"):
        return f"The choices are: {', '.join(spelt.values())}."
    return next(hint.replace(f"'{low}'", f"'{own}'") for low, own in spelt.items() if f"'{low}'" in hint)


def row_name(variable: str, row: Sequence[str]) -> str:
    """Return how a message refers to one row of a table."""
    return f"the row ({', '.join(row)}) of '{variable}'" if row else f"the table of '{variable}'"


def _no_state(node: Node, state: str) -> str:
    return f"the variable '{node.name}' has no state '{state}'. {nearest(state, node.states)}"


def _named(node: Node) -> Node:
    if not isinstance(node, Node):
        raise NeuroactrError(f"a network is made of `Node`s, not of {node!r}.")
    parents = [node.parents] if isinstance(node.parents, str) else node.parents
    states, parents = tuple(map(str, node.states)), tuple(map(str, parents))
    if not states or isinstance(node.states, str):
        raise node.fault(f"the variable '{node.name}' needs a list of states.")
    for kind, names in (("state", states), ("parent", parents)):
        if len(set(names)) < len(names):
            twice = next(name for name in names if names.count(name) > 1)
            raise node.fault(f"the variable '{node.name}' lists the {kind} '{twice}' twice.")
    return replace(node, name=str(node.name), states=states, parents=parents)


def _parents_first(nodes: Mapping[str, Node]) -> list[Node]:
    for node in nodes.values():
        for parent in node.parents:
            if parent not in nodes:
                raise node.fault(f"'{node.name}' has the unknown parent '{parent}'. {nearest(parent, nodes)}")
    position = {name: k for k, name in enumerate(nodes)}
    if all(position[parent] < position[name] for name, node in nodes.items() for parent in node.parents):
        return list(nodes.values())
    sorter = graphlib.TopologicalSorter({name: node.parents for name, node in nodes.items()})
    try:
        return [nodes[name] for name in sorter.static_order()]
    except graphlib.CycleError as error:
        cycle = error.args[1]
        message = f"the network has a cycle: {' -> '.join(cycle)}. No variable may depend on itself."
        raise nodes[cycle[0]].fault(message) from None


def _table(node: Node, nodes: Mapping[str, Node]) -> Float[np.ndarray, "*parent state"]:
    parents = [nodes[name] for name in node.parents]
    shape = (*(len(parent.states) for parent in parents), len(node.states))
    check_size(node, shape)
    rows = _rows(node, parents) if isinstance(node.table, Mapping) else node.table
    try:
        table = np.array(rows, dtype=np.float64)
    except (TypeError, ValueError):
        raise node.fault(f"the table of '{node.name}' must hold numbers, in rows of one length.") from None
    if table.shape not in (shape, (np.prod(shape[:-1]), shape[-1])):
        raise node.fault(
            f"the table of '{node.name}' has the shape {table.shape}, and needs {shape}: "
            "an axis for each parent, and then one for its own states."
        )
    table = table.reshape(shape)
    total = table.clip(-1, 2).sum(axis=-1)
    outside = np.asarray(~((table >= 0) & (table <= 1 + 1e-6)).all(axis=-1))
    for index in map(tuple, np.argwhere(outside | ~(abs(total - 1) < _rounding(table.clip(0, 1))))):
        row = tuple(parent.states[state] for parent, state in zip(parents, index, strict=True))
        cause = "has a probability outside 0 to 1" if outside[index] else f"sums to {total[index]:.6g}, not 1"
        raise node.fault(f"{row_name(node.name, row)} {cause}.", row)
    return table / total[..., None]


def check_size(node: Node, shape: Sequence[int]) -> None:
    """Raise if a table of this shape would be too large to run."""
    if (entries := np.prod(shape, dtype=float)) > _MOST_ENTRIES:
        raise node.fault(
            f"the table of '{node.name}' has {entries:,.0f} entries, and the limit is {_MOST_ENTRIES:,}."
        )


def _rounding(table: Float[np.ndarray, "*parent state"]) -> Float[np.ndarray, "*parent"]:
    """Return how far each row's sum can be from 1 through rounding alone, as that of 0.33, 0.33, 0.33 is."""
    half_digits = (table > 0).sum(axis=-1) / 2 - 1e-6
    allowed = np.full(table.shape[:-1], 1e-4)
    for digits in (4, 3, 2):
        short = (abs(table - table.round(digits)) < 1e-9).all(axis=-1)
        allowed = np.where(short, np.clip(half_digits * 10.0**-digits, 1e-4, 0.0201), allowed)
    return allowed


def _rows(node: Node, parents: Sequence[Node]) -> list[Any]:
    """Return a table that is given row by row, in counting order."""
    rows = {
        tuple(map(str, key if isinstance(key, tuple) else (key,))): row for key, row in node.table.items()
    }
    for key, row in rows.items():
        if len(key) != len(parents):
            names = ", ".join(node.parents) or "it has none"
            raise node.fault(f"{row_name(node.name, key)} must name one state of each parent ({names}).", key)
        for parent, state in zip(parents, key, strict=True):
            if state not in parent.states:
                raise node.fault(f"in {row_name(node.name, key)}, {_no_state(parent, state)}", key)
        if (count := len(row) if isinstance(row, Sequence | np.ndarray) else 1) != len(node.states):
            wanted = f"one probability for each of its {len(node.states)} states"
            raise node.fault(f"{row_name(node.name, key)} needs {wanted}, and has {count}.", key)
    keys = list(itertools.product(*(parent.states for parent in parents)))
    if missing := [key for key in keys if key not in rows]:
        others = f", as are {len(missing) - 1:,} more" if len(missing) > 1 else ""
        raise node.fault(f"{row_name(node.name, missing[0])} is missing{others}.")
    return [rows[key] for key in keys]
