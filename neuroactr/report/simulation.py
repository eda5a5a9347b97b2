"""The report of a simulation: agents beside people, trial by trial."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from neuroactr.report.curves import choice_shares, describe_agreement, plot_curves
from neuroactr.report.page import Section, facts, write_page

_MAX_OPTION_PLOTS = 6


def write_simulation_report(
    path: str | Path,
    *,
    title: str,
    trials: pd.DataFrame,
    summary: Mapping[str, Any],
    options: Sequence[str],
    human: pd.DataFrame | None,
) -> None:
    """Write choice shares and mean times by trial.

    `trials` has `agent`, `trial`, `choice` and `rt`. `human` has `trial` and a column for each
    published measure: an option's name (its share, from 0 to 1) or `rt`.
    """
    people = pd.DataFrame() if human is None else human.set_index("trial")
    agents = {option: choice_shares(trials, option) for option in options}
    agents["rt"] = trials["rt"].astype(float).groupby(trials["trial"]).mean()
    curves = {
        measure: {"agents": curve} | ({"people": people[measure]} if measure in people else {})
        for measure, curve in agents.items()
    }
    plotted = [*_options_to_plot(options, agents, people), "rt"]
    sections = [_plot(name, curves[name]) for name in plotted if agents[name].notna().any()]
    columns = {
        f"{'rt (s)' if measure == 'rt' else measure}, {who}": curve
        for measure, by_source in curves.items()
        for who, curve in by_source.items()
    }
    sections.append(Section("By trial", table=pd.DataFrame(columns).rename_axis("trial").reset_index()))
    lead = f"{trials['agent'].nunique():,} agents, {len(trials):,} trials in all."
    if unanswered := int(trials["choice"].isna().sum()):
        lead += f" The shares leave out {unanswered:,} trials with no choice."
    write_page(path, title=title, lead=lead, sections=[*sections, facts("This run", summary)])


def _options_to_plot(
    options: Sequence[str], agents: Mapping[str, pd.Series], people: pd.DataFrame
) -> list[str]:
    """Prefer options with human data, then common ones. Of two options, one mirrors the other."""
    if len(options) == 2:
        return [options[1] if options[1] in people and options[0] not in people else options[0]]
    ranked = sorted(options, key=lambda option: (option not in people, -agents[option].sum()))
    return ranked[:_MAX_OPTION_PLOTS]


def _plot(measure: str, curves: Mapping[str, pd.Series]) -> Section:
    is_time = measure == "rt"
    return Section(
        "Mean time" if is_time else f"Choices of {measure}",
        describe_agreement(curves, "agents", "people"),
        plot_curves(curves, x_label="trial", y_label="seconds" if is_time else "share", share=not is_time),
    )
