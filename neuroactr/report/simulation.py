"""The results of a simulation as files, with a report that shows agents beside people."""

import shutil
from collections.abc import Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import pandas as pd
from torch import Tensor

from neuroactr.io.errors import NeuroactrError
from neuroactr.io.folders import saving_to
from neuroactr.io.output import atomic_path, write_summary
from neuroactr.report.curves import MEASURES, describe_agreement, measure_labels, plot_curves
from neuroactr.report.page import Section, facts, write_page
from neuroactr.report.sweep import compare_grid_points
from neuroactr.tasks.simulation import Simulation

_MOST_OPTION_PLOTS = 4


def save_simulation(result: Simulation, folder: str | Path) -> None:
    """Write `trials.parquet`, any `details.parquet`, `report.html` and `summary.json` in a folder."""
    # A table that was spilled there is in place already, and must not be dropped as an older result's.
    begun = any(each.file.parent.resolve() == Path(folder).resolve() for each in result.spilled.values())
    with nullcontext(Path(folder)) if begun else saving_to(folder) as workspace:
        _write_files(result, workspace)


def _write_files(result: Simulation, folder: Path) -> None:
    _write_report(result, folder / "report.html")
    for name, table in (("trials", result.trials), ("details", result.details)):
        if name in result.spilled:
            if (source := result.spilled[name].file).parent.resolve() != folder.resolve():
                with atomic_path(folder / f"{name}.parquet") as path:
                    shutil.copyfile(source, path)
        elif table is not None:
            with atomic_path(folder / f"{name}.parquet") as path:
                table.to_parquet(path, index=False)
    write_summary(folder, result.summary)


def _write_report(result: Simulation, path: Path) -> None:
    task, trials, opening = result.task, result.trials, []
    if result.swept:
        section, trials = compare_grid_points(result)
        opening.append(section)
    human, means = task.human, task.means(trials)
    unit = means.columns[0]
    agents = means.set_index(unit)
    if human is not None and unit not in human:
        raise NeuroactrError(f"the task's `human` table needs the column '{unit}'.")
    people = pd.DataFrame() if human is None else human.set_index(unit)
    curves = {
        measure: {"agents": agents[measure]} | ({"people": people[measure]} if measure in people else {})
        for measure in agents.columns
    }
    options = [measure for measure in agents.columns if measure not in {*result.task.measures, *MEASURES}]
    plotted = _worth_plotting(options, agents, people)
    sections = [_plot(measure, curves[measure], unit, is_option=measure in options) for measure in plotted]
    columns = {
        f"{'rt (s)' if measure == 'rt' else measure}, {who}": curve
        for measure, by_source in curves.items()
        for who, curve in by_source.items()
    }
    sections.append(Section(f"By {unit}", table=pd.DataFrame(columns).rename_axis(unit).reset_index()))
    write_page(
        path,
        title=f"Simulation of {result.task.name}",
        lead=_lead(result, has_shares=bool(options)),
        sections=[*opening, *sections, facts("This run", _described(result))],
    )


def _described(result: Simulation) -> dict[str, Any]:
    """Return the summary, with a range for each parameter that differs between agents."""
    parameters = {
        name: f"{value.min().item():g} to {value.max().item():g}" if isinstance(value, Tensor) else str(value)
        for name, value in result.settings["parameters"].items()
    }
    sweep = {
        name: ", ".join(f"{value:g}" for value in values) for name, values in result.settings["sweep"].items()
    }
    return {**result.summary, "parameters": parameters, "sweep": sweep}


def _lead(result: Simulation, *, has_shares: bool) -> str:
    trials = result.trials
    lead = f"{result.agents:,} agent{'s' * (result.agents > 1)}, {len(trials):,} trials in all."
    if sample := result.spilled.get("trials"):
        lead = (
            f"{result.agents:,} agents. This report is of one agent in every {sample.thinning:,}, "
            f"who did {len(trials):,} trials."
        )
    if "choice" in trials and (unanswered := int(trials["choice"].isna().sum())):
        lead += f" {unanswered:,} have no choice" + (
            ", and the options' shares leave them out." if has_shares else "."
        )
    return lead


def _worth_plotting(options: list[str], agents: pd.DataFrame, people: pd.DataFrame) -> list[str]:
    """Prefer options with human data, then common ones. Of two options, one mirrors the other."""
    others = [measure for measure in agents.columns if measure not in options]
    published = [option for option in options if option in people]
    if published or "correct" in agents:
        options = published
    elif len(options) == 2:
        options = options[:1]
    else:
        options = sorted(options, key=lambda option: -agents[option].sum())
    measures = [*options[:_MOST_OPTION_PLOTS], *others]
    return [measure for measure in measures if agents[measure].notna().any()]


def _plot(measure: str, curves: Mapping[str, pd.Series], unit: str, *, is_option: bool) -> Section:
    heading, label = measure_labels(measure, is_option=is_option)
    return Section(
        heading,
        describe_agreement(curves, "agents", "people"),
        plot_curves(curves, x_label=unit, y_label=label, share=label == "share"),
    )
