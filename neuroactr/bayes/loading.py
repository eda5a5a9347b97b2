"""Finds a network in a file, in a pgmpy object or among the built-in ones."""

import itertools
import os
import re
from pathlib import Path
from typing import Any

from neuroactr.bayes.bif import parse_bif
from neuroactr.bayes.junctions import junctions
from neuroactr.bayes.network import BayesianNetwork, Node
from neuroactr.io.errors import NeuroactrError
from neuroactr.io.text import plain_name, read_text

NetworkLike = BayesianNetwork | str | os.PathLike[str] | Any  # or pgmpy's DiscreteBayesianNetwork

_XML = (".xml", ".xmlbif", ".xbif", ".bifxml")


def load_network(source: NetworkLike) -> BayesianNetwork:
    """Return the network in a BIF file, a pgmpy object or, with pgmpy installed, an XMLBIF or NET file.

    The name "falling-ball" gives the network of that task.
    """
    if isinstance(source, BayesianNetwork):
        return source
    if hasattr(source, "get_cpds"):
        return _from_pgmpy(source, str(getattr(source, "name", "") or "network"))
    if not isinstance(source, str | os.PathLike):
        raise NeuroactrError(
            f"a network is a file, a `BayesianNetwork` or one of pgmpy's, not {type(source).__name__}."
        )
    if isinstance(source, str) and source.replace("_", "-") == "falling-ball":
        return junctions()
    path = Path(source)
    text, suffix = read_text(path), plain_name(path).suffix.lower()
    if suffix == ".xdsl" or "<smile" in text[:500]:
        raise NeuroactrError(
            f"{path}: XDSL is not read, since its readers disagree on the order of parents. "
            "Save the network as NET or BIF."
        )
    if suffix in _XML or text.lstrip().startswith("<"):
        return _read_with_pgmpy(path, text, "XMLBIF")
    return _read_with_pgmpy(path, text, "NET") if suffix == ".net" else parse_bif(text, str(path))


def _read_with_pgmpy(path: Path, text: str, kind: str) -> BayesianNetwork:
    try:
        from pgmpy import readwrite
    except ImportError:
        raise NeuroactrError(f"{path}: {kind} needs pgmpy. Run: pip install pgmpy") from None
    try:
        model = _net_model(readwrite, text) if kind == "NET" else _xml_model(readwrite, text)
        return _from_pgmpy(model, plain_name(path).stem)
    except NeuroactrError as error:
        raise NeuroactrError(f"{path}: {error}") from None
    except Exception as error:  # its readers raise whatever a bad file happens to cause
        raise NeuroactrError(f"{path}: pgmpy cannot read this as {kind}: {error!r}") from None


def _xml_model(readwrite: Any, text: str) -> Any:
    # The declaration names an encoding, and the text is decoded already.
    reader = readwrite.XMLBIFReader(string=re.sub(r"\A\s*<\?xml[^>\n]*>", "", text))
    reader.variable_property = {}  # pgmpy fails on a property that is free text
    return reader.get_model(state_name_type=str.strip)


def _net_model(readwrite: Any, text: str) -> Any:
    """pgmpy knows neither Hugin's comments nor spaces in quotes, so it gets the text without them."""
    strings: dict[str, str] = {}

    def hide(found: re.Match[str]) -> str:
        if found[1] is None:
            return ""
        strings[stand_in := f"string-{len(strings)}"] = found[1]
        return f' "{stand_in}" '

    reader = readwrite.NETReader(string=re.sub(r'"([^"\n]*)"|%[^\n]*', hide, text))
    return reader.get_model(state_name_type=lambda state: strings.get(state, state))


def _from_pgmpy(model: Any, name: str) -> BayesianNetwork:
    tables, nodes = {table.variable: table for table in model.get_cpds()}, []
    for variable in model.nodes():
        table: Any = tables.get(variable)
        if not hasattr(table, "state_names"):
            raise NeuroactrError(f"the variable '{variable}' has no table of probabilities.")
        parents = table.variables[1:]
        if set(parents) != set(model.predecessors(variable)):
            raise NeuroactrError(f"the table of '{variable}' is not for the parents that its arcs give it.")
        # A table has its own list of each parent's states, which need not be in the parent's order.
        keys = itertools.product(*(table.state_names[parent] for parent in parents))
        rows = dict(zip(keys, table.get_values().T.tolist(), strict=True))
        nodes.append(Node(variable, table.state_names[variable], rows, parents))
    return BayesianNetwork(nodes, name)
