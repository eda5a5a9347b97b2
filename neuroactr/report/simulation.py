"""The results of a simulation as files, with a report that shows agents beside people."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from neuroactr.io.output import atomic_path, write_summary
from neuroactr.report.curves import describe_agreement, plot_curves
from neuroactr.report.page import Section, facts, write_page
from neuroactr.tasks.simulation import Simulation

_MOST_OPTION_PLOTS = 4
_HEADINGS = {"rt": "Mean time", "correct": "Correct answers"}


def save_simulation(result: Simulation, folder: str | Path) -> None:
    """Write `trials.parquet`, any `details.parquet`, `report.html` and `summary.json` in a folder."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    for name, table in (("trials", result.trials), ("details", result.details)):
        if table is not None:
            with atomic_path(folder / f"{name}.parquet") as path:
                table.to_parquet(path, index=False)
    _write_report(result, folder / "report.html")
    write_summary(folder, result.summary)


def _write_report(result: Simulation, path: Path) -> None:
    trials, human = result.trials, result.task.human
    means = result.task.means(trials)
    unit = means.columns[0]
    agents = means.set_index(unit)
    people = pd.DataFrame() if human is None else human.set_index(unit)
    curves = {
        measure: {"agents": agents[measure]} | ({"people": people[measure]} if measure in people else {})
        for measure in agents.columns
    }
    sections = [_plot(measure, curves[measure], unit) for measure in _worth_plotting(agents, people)]
    columns = {
        f"{'rt (s)' if measure == 'rt' else measure}, {who}": curve
        for measure, by_source in curves.items()
        for who, curve in by_source.items()
    }
    sections.append(Section(f"By {unit}", table=pd.DataFrame(columns).rename_axis(unit).reset_index()))
    lead = f"{trials['agent'].nunique():,} agents, {len(trials):,} trials in all."
    if "choice" in trials and (unanswered := int(trials["choice"].isna().sum())):
        lead += f" The options' shares leave out {unanswered:,} trials with no choice."
    write_page(
        path,
        title=f"Simulation of {result.task.name}",
        lead=lead,
        sections=[*sections, facts("This run", result.summary)],
    )


def _worth_plotting(agents: pd.DataFrame, people: pd.DataFrame) -> list[str]:
    """Prefer options with human data, then common ones. Of two options, one mirrors the other."""
    options = [measure for measure in agents.columns if measure not in _HEADINGS]
    published = [option for option in options if option in people]
    if published or "correct" in agents:
        options = published
    elif len(options) == 2:
        options = options[:1]
    else:
        options = sorted(options, key=lambda option: -agents[option].sum())
    measures = [*options[:_MOST_OPTION_PLOTS], *(name for name in ("correct", "rt") if name in agents)]
    return [measure for measure in measures if agents[measure].notna().any()]


def _plot(measure: str, curves: Mapping[str, pd.Series], unit: str) -> Section:
    is_time = measure == "rt"
    return Section(
        _HEADINGS.get(measure, f"Choices of {measure}"),
        describe_agreement(curves, "agents", "people"),
        plot_curves(curves, x_label=unit, y_label="seconds" if is_time else "share", share=not is_time),
    )
