"""A report is one HTML file of sections, with nothing to fetch."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader

from neuroactr.io.output import write_text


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
    environment.filters["cell"] = _cell
    write_text(path, environment.get_template("page.html").render(title=title, lead=lead, sections=sections))


def facts(heading: str, values: Mapping[str, Any]) -> Section:
    """Return a section that lists a nested mapping, such as a run's summary."""
    return Section(heading, table=pd.DataFrame(_flatten(values), columns=["name", "value"], dtype=object))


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
    return f"{int(value):,}" if isinstance(value, Integral) else f"{float(value):,.3f}"
