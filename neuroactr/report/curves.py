"""Curves over trials or epochs: their plot, and how well two of them agree."""

import base64
import io
import itertools
import math
import warnings
from collections.abc import Mapping

import pandas as pd
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

# Okabe-Ito colours and distinct markers, so that the lines differ without colour too.
_STYLES = {
    "people": ("#222222", "s", "--"),
    "agents": ("#0072B2", "o", "-"),
    "model": ("#0072B2", "o", "-"),
    "head": ("#D55E00", "^", "-"),
    "as written": ("#222222", "", "--"),
}
_OTHER_STYLES = (
    ("#0072B2", "o", "-"),
    ("#D55E00", "^", "-"),
    ("#009E73", "D", "-"),
    ("#CC79A7", "v", "-"),
    ("#E69F00", "P", "-"),
)
MEASURES = {
    "rt": ("Mean time", "seconds"),
    "correct": ("Correct answers", "share"),
    "repeated": ("Choices that repeat the one before", "share"),
}
_MAX_MARKERS, _MAX_LABELS, _MAX_LEVEL_CHARACTERS = 40, 24, 80


def plot_curves(curves: Mapping[str, pd.Series], *, x_label: str, y_label: str, share: bool = False) -> str:
    """Return a line plot as an SVG data URL. A `share` gets an axis from 0 to 1."""
    figure = Figure(figsize=(9, 3.4), layout="constrained")
    axes = figure.subplots()
    others = itertools.cycle(style for style in _OTHER_STYLES if style not in map(_STYLES.get, curves))
    for name, curve in curves.items():
        colour, marker, line = _STYLES.get(name) or next(others)
        axes.plot(
            curve.index.to_numpy(),
            curve.to_numpy(dtype=float, na_value=math.nan),
            label=name,
            color=colour,
            linestyle=line,
            marker=marker,
            markersize=5 if len(curve) <= _MAX_MARKERS else 1.5,
        )
    # An option named "$5 or $10" is not mathematics.
    axes.set_xlabel(x_label, parse_math=False)
    axes.set_ylabel(y_label, parse_math=False)
    _mark_x_axis(axes, next(iter(curves.values()), pd.Series()).index)
    if share:
        axes.set_ylim(-0.02, 1.02)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", color="#e6e8ec")
    figure.legend(loc="outside upper right", ncols=len(curves), frameon=False)
    return data_url(figure)


def data_url(figure: Figure) -> str:
    """Return a figure as an SVG data URL."""
    svg = io.BytesIO()
    # The browser draws the text, so it has the scripts that matplotlib's own font lacks.
    with rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(svg, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()


def _mark_x_axis(axes: Axes, points: pd.Index) -> None:
    if pd.api.types.is_integer_dtype(points):
        axes.xaxis.set_major_locator(MaxNLocator(nbins=16, steps=[1, 2, 5, 10], integer=True, min_n_ticks=1))
    elif not pd.api.types.is_numeric_dtype(points):
        named = points[:: -(-len(points) // _MAX_LABELS) or 1].tolist()
        crowded = len(named) * max((len(str(name)) for name in named), default=0) > _MAX_LEVEL_CHARACTERS
        axes.set_xticks(
            named, named, parse_math=False, rotation=30 * crowded, ha="right" if crowded else "center"
        )


def measure_labels(measure: str, *, is_option: bool) -> tuple[str, str]:
    """Return the heading of a measure's plot, and the label of its axis."""
    if is_option:
        return f"Choices of {measure}", "share"
    return MEASURES.get(measure, (f"Mean {measure}", measure))


def agreement(curve: pd.Series, reference: pd.Series) -> tuple[float, float]:
    """Return r and ACT-R's "mean deviation" (the root mean squared difference) over the shared points.

    r is NaN where either curve is flat.
    """
    pairs = pd.DataFrame({"x": curve, "y": reference}).dropna().astype(float)
    varies = (pairs.nunique() > 1).all()
    r = pairs["x"].corr(pairs["y"]) if varies else math.nan
    return float(r), math.sqrt(((pairs["x"] - pairs["y"]) ** 2).mean())


def describe_agreement(curves: Mapping[str, pd.Series], name: str, reference: str) -> str:
    """Return a sentence on how well one curve follows another, or nothing if either is absent."""
    if name not in curves or reference not in curves:
        return ""
    r, deviation = agreement(curves[name], curves[reference])
    if math.isnan(deviation):
        return ""
    correlation = "" if math.isnan(r) else f"r = {r:.3f}, "
    return f"{name.capitalize()} against {reference}: {correlation}mean deviation {deviation:.3f}."


def choice_shares(trials: pd.DataFrame, option: str) -> pd.Series:
    """Return the option's share of the choices made on each trial."""
    choices = trials["choice"]
    chosen = (choices.astype("string") == option).astype("Float64")
    return chosen.groupby(trials["trial"]).mean().astype(float)
