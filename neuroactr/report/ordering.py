"""The results of learning a rule order as files, with a report."""

import re
from pathlib import Path
from typing import Any

import pandas as pd

from neuroactr.io.folders import saving_to
from neuroactr.io.output import atomic_path, write_summary, write_text
from neuroactr.language.stand_ins import STAND_IN
from neuroactr.language.writer import write_model
from neuroactr.ordering.results import Ordering
from neuroactr.report.curves import plot_curves
from neuroactr.report.page import Section, facts, spaced, write_page

_MOST_STATES, _MOST_POINTS = 200, 300
_HEADER = ";; The rules' order is learned: `neuroactr order` wrote this file from a greedy policy.\n"
_STAND_INS = ";; What has `stand-in t` is a first trial, for `neuroactr run`. Under a task it is left out.\n"
_BETWEEN_CONDITIONS = re.compile(r" (?=[=?][\w-]+>|![\w-]+!)")
_CURVES = {
    "right": ("Right episodes", "share"),
    "firings": ("Firings", "firings in an episode"),
    "reward": ("Reward", "reward of an episode"),
    "cut_off": ("Episodes that were cut off", "share"),
}
_POLICIES = {"learners": "learners, greedy", "exported": "learned.lisp", "written": "the model as written"}


def save_ordering(result: Ordering, folder: str | Path) -> None:
    """Write `learned.lisp`, the tables as Parquet, `report.html` and `summary.json` in a folder."""
    with saving_to(folder) as workspace:
        _write_files(result, workspace)


def _write_files(result: Ordering, folder: Path) -> None:
    header = _HEADER + _STAND_INS * (STAND_IN in result.model.slots)
    write_text(folder / "learned.lisp", f"{header}\n{write_model(result.model)}")
    for name in ("curves", "values", "learners"):
        with atomic_path(folder / f"{name}.parquet") as path:
            getattr(result, name).to_parquet(path, index=False)
    summary = result.summary
    episodes = summary["episodes"] * summary["actors"]
    lead = f"{result.verdict} Each learned by {summary['learner']}, from {episodes:,} episodes."
    sections = [
        _tests(summary),
        Section(
            "Rules",
            "What learned.lisp has in place of the struck-out conditions. A blank means that none is needed.",
            table=result.rules.replace(_BETWEEN_CONDITIONS, "\n", regex=True).rename(columns=spaced),
        ),
        *(_curve(result, measure) for measure in _CURVES),
        _values(result.values),
        facts("This run", {name: value for name, value in summary.items() if name != "tests"}),
    ]
    write_page(
        folder / "report.html", title=f"Rule order for {summary['task']}", lead=lead, sections=sections
    )
    write_summary(folder, summary)


def _tests(summary: dict[str, Any]) -> Section:
    rows = [
        {"policy": name, "test": spaced(test), **figures[who]}
        for test, figures in summary["tests"].items()
        for who, name in _POLICIES.items()
    ]
    text = "Means over the same new episodes. ACT-R itself resolves the conflicts of the two models."
    return Section("Tests", text, table=pd.DataFrame(rows).rename(columns=spaced))


def _curve(result: Ordering, measure: str) -> Section:
    heading, label = _CURVES[measure]
    curves = result.curves
    binned = curves.groupby(curves.index // -(-len(curves) // _MOST_POINTS)).agg(
        {"episode": "last", measure: "mean"}
    )
    learners = binned.set_index("episode")[measure]
    written = pd.Series(result.summary["tests"]["task"]["written"][measure], learners.index[[0, -1]])
    lines = {"learners, exploring": learners, "as written": written}
    return Section(
        heading, image=plot_curves(lines, x_label="episode", y_label=label, share=label == "share")
    )


def _values(values: pd.DataFrame) -> Section:
    """List each state's conditions once, with the values of the actions on offer there, the best first."""
    rows = []
    for _, state in values[values["state"] <= _MOST_STATES].groupby("state"):
        ranked = state.sort_values(["greedy", "value"], ascending=False)
        opening = [state["conditions"].iloc[0], state["visits"].iloc[0]]
        for action, value, greedy in ranked[["action", "value", "greedy"]].itertuples(index=False):
            rows.append([*(opening if greedy else ["", ""]), action, value])
    text = (
        "The exported learner's values, with its choice first. A state is named by its true "
        "conditions, and visits are those of the greedy policy. A dash is an action that was never tried."
    )
    if len(values) and (count := values["state"].max()) > _MOST_STATES:
        text += f" These are {_MOST_STATES} of {count:,} states, and values.parquet has them all."
    columns = ["true conditions", "visits", "action", "value"]
    return Section(
        "The value of each rule in each state", text, table=pd.DataFrame(rows, columns=columns, dtype=object)
    )
