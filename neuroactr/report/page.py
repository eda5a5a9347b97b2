"""A report is one HTML file of sections, with nothing to fetch."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader

from neuroactr.io.output import write_text

_LONGEST_NAME = 30  # characters that stay on one line
_NUMBER = re.compile(r"[-+\d.,e%\N{EN DASH}]*")


@dataclass(frozen=True)
class Section:
    """A heading over any of a paragraph, a plot (as a data URL) and a table."""

    heading: str
    text: str = ""
    image: str = ""
    table: pd.DataFrame | None = None


def write_page(path: str | Path, *, title: str, lead: str, sections: Sequence[Section]) -> None:
    """Write the page. All text is escaped."""
    environment = Environment(
        loader=PackageLoader("neuroactr.report", "."), autoescape=True, trim_blocks=True
    )
    environment.filters |= {"cell": _cell, "kinds": _kinds}
    write_text(path, environment.get_template("page.html").render(title=title, lead=lead, sections=sections))


def facts(heading: str, values: Mapping[str, Any]) -> Section:
    """Return a section that lists a nested mapping, such as a run's summary."""
    return Section(heading, table=pd.DataFrame(_flatten(values), columns=["name", "value"], dtype=object))


def spaced(name: str) -> str:
    """Return the name of a column as a heading, which can then take two lines."""
    return name.replace("_", " ")


def _flatten(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in values.items():
        if isinstance(value, Mapping):
            yield from _flatten(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value


def _cell(value: Any) -> str:
    if isinstance(value, list | tuple):
        return ", ".join(map(_cell, value))
    if pd.isna(value) is True:
        return "\N{EN DASH}"
    if isinstance(value, bool) or not isinstance(value, Real):
        return str(value)
    if isinstance(value, Integral):
        return f"{int(value):,}"
    return f"{float(value):.2g}" if 0 < abs(float(value)) < 0.001 else f"{float(value):,.3f}"


def _kinds(table: pd.DataFrame) -> list[str]:
    """Return the style of each column."""
    return [_kind([*map(_cell, column)]) for _, column in table.items()]


def _kind(cells: list[str]) -> str:
    if all(map(_NUMBER.fullmatch, cells)):
        return "number"
    return "text" if any(len(cell) > _LONGEST_NAME or "\n" in cell for cell in cells) else "name"
