"""Draws a Bayesian network: causes above their effects, with what is known of each variable."""

import statistics
from collections.abc import Mapping

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from neuroactr.bayes.network import BayesianNetwork
from neuroactr.report.curves import data_url

Places = dict[int, tuple[float, float]]  # of each variable: across, and its row

OBSERVED, INFERRED = "#D55E00", "#0072B2"
_MOST_LABELLED, _WIDEST_ROW, _LONGEST_NAME = 150, 9, 17


def shortened(name: str, most: int = _LONGEST_NAME) -> str:
    """Return a name that fits a label."""
    return name if len(name) <= most else f"{name[: most // 2]}\N{HORIZONTAL ELLIPSIS}{name[1 - most // 2 :]}"


def draw_network(network: BayesianNetwork, evidence: Mapping[str, str], notes: Mapping[str, str]) -> str:
    """Return the drawing as a data URL. `notes` go under the names of unobserved variables."""
    labelled = len(network.nodes) <= _MOST_LABELLED
    rows = _rows(network, _WIDEST_ROW if labelled else len(network.nodes))
    places = _places(network, rows)
    figure = Figure(figsize=(9, min(0.3 + 0.7 * len(rows), 18)), layout="constrained")
    axes = figure.subplots()
    axes.set(xlim=(0, 1), ylim=(len(rows) - 0.5, -0.5))
    axes.set_axis_off()
    if labelled:
        _draw_boxes(axes, network, places, evidence, notes, size=9 if max(map(len, rows)) < 6 else 6)
    else:
        _draw_dots(axes, network, places, evidence)
    return data_url(figure)


def _draw_dots(axes: Axes, network: BayesianNetwork, places: Places, evidence: Mapping[str, str]) -> None:
    for variable, parents in enumerate(network.parents):
        for parent in parents:
            axes.plot(*zip(places[parent], places[variable], strict=True), color="#c3c9d2", linewidth=0.3)
    colours = [OBSERVED if network.nodes[variable].name in evidence else INFERRED for variable in places]
    across, down = zip(*places.values(), strict=True)
    axes.scatter(across, down, s=8, c=colours, zorder=3)


def _draw_boxes(
    axes: Axes,
    network: BayesianNetwork,
    places: Places,
    evidence: Mapping[str, str],
    notes: Mapping[str, str],
    size: int,
) -> None:
    boxes = []
    for variable, node in enumerate(network.nodes):
        seen = node.name in evidence
        note = f"= {shortened(evidence[node.name])}" if seen else notes.get(node.name, "")
        box = {
            "boxstyle": "round",
            "fc": "#fde6d6" if seen else "white",
            "ec": OBSERVED if seen else INFERRED,
        }
        label = f"{shortened(node.name)}\n{note}".strip()
        text = axes.text(
            *places[variable], label, ha="center", va="center", size=size, bbox=box, parse_math=False
        )
        boxes.append(text.get_bbox_patch())
    for variable, parents in enumerate(network.parents):
        for parent in parents:
            # An arc that skips a row bends, so that it does not seem to come from a box on its way.
            bend = 0.15 if places[variable][1] - places[parent][1] > 1 else 0
            arrow = {
                "arrowstyle": "-|>",
                "color": "#7d8797",
                "lw": 0.6,
                "connectionstyle": f"arc3,rad={bend}",
            }
            arrow |= {"patchA": boxes[parent], "patchB": boxes[variable]}
            axes.annotate("", places[variable], places[parent], arrowprops=arrow, zorder=1)


def _rows(network: BayesianNetwork, widest: int) -> list[list[int]]:
    """Put each variable in the first row under its parents that has room, and roots just over a child."""
    rows: list[list[int]] = [[] for _ in network.nodes]
    row_of: list[int] = []
    for variable, parents in enumerate(network.parents):
        first = max((row_of[parent] + 1 for parent in parents), default=0)
        row_of.append(next(row for row in range(first, len(rows)) if len(rows[row]) < widest))
        rows[row_of[variable]].append(variable)
    for root in (variable for variable, parents in enumerate(network.parents) if not parents):
        below = [row_of[child] for child, parents in enumerate(network.parents) if root in parents]
        if below and len(rows[row := min(below) - 1]) < widest:
            rows[row_of[root]].remove(root)
            rows[row].append(root)
    return [row for row in rows if row]


def _places(network: BayesianNetwork, rows: list[list[int]]) -> Places:
    """Sort each row by where its variables' neighbours are, a few times over, which uncrosses arcs."""
    neighbours = [[variable, *parents] for variable, parents in enumerate(network.parents)]
    for child, parents in enumerate(network.parents):
        for parent in parents:
            neighbours[parent].append(child)
    places = dict.fromkeys(range(len(network.nodes)), (0.5, 0.0))
    for depth, row in [*enumerate(rows)] * 8:
        row.sort(key=lambda variable: statistics.fmean(places[other][0] for other in neighbours[variable]))
        places |= {variable: ((k + 0.5) / len(row), depth) for k, variable in enumerate(row)}
    return places
