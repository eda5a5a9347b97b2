"""The report of a trained choice head: its scores, and its learning curve beside agents and people."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from neuroactr.report.curves import choice_shares, describe_agreement, plot_curves
from neuroactr.report.page import Section, facts, write_page

_SCORES = (
    "Negative log-likelihood of held-out agents' choices, in nats per choice; lower is better. "
    "The base rate ignores the trial. Features is a logistic regression on quantities worked out from the "
    "transcript. "
    "The floor is the agents' own probabilities, which nothing beats but by luck. "
    "Gap closed is how far the head gets from base rate to floor."
)
_TEACHER_FORCED = "The head predicts each choice from that agent's real past; it does not play on its own."


def score_table(summary: Mapping[str, Any]) -> pd.DataFrame:
    """Return a summary's scores, one row for each split."""
    table = pd.DataFrame(summary["nll"]).T[["base_rate", "features", "head", "floor"]]
    table["gap closed"] = pd.Series(summary["gap_closed"]).map("{:.1%}".format, na_action="ignore")
    table["decisions"] = pd.Series(summary["decisions"])
    return table.rename(columns={"base_rate": "base rate"}).reset_index(names="split")


def write_head_report(
    path: str | Path,
    *,
    title: str,
    summary: Mapping[str, Any],
    option: str,
    classic: pd.DataFrame,
    human: pd.DataFrame | None,
    losses: Mapping[str, pd.Series],
) -> None:
    """Write the report.

    `classic` has the agents' `trial` and `choice`, and in `head` the head's probability of `option`.
    `losses` are curves over epochs.
    """
    curves = {"agents": choice_shares(classic, option), "head": classic.groupby("trial")["head"].mean()}
    if human is not None and option in human:
        curves = {"people": human.set_index("trial")[option], **curves}
    pairs = (("head", "agents"), ("head", "people"), ("agents", "people"))
    fits = " ".join(describe_agreement(curves, *pair) for pair in pairs)
    plot = plot_curves(curves, x_label="trial", y_label=f"share of {option}", share=True)
    sections = [
        Section("Scores", _SCORES, table=score_table(summary)),
        Section("Learning curves on the classic problems", f"{fits} {_TEACHER_FORCED}", plot),
        Section(f"Share of {option} by trial", table=pd.DataFrame(curves).reset_index(names="trial")),
    ]
    if losses:
        sections.append(
            Section("Training", image=plot_curves(losses, x_label="epoch", y_label="nats per choice"))
        )
    rest = {name: value for name, value in summary.items() if name not in ("nll", "gap_closed", "decisions")}
    lead = (
        f"A head on the frozen {summary['backbone']} learned from {summary['training_decisions']:,} "
        f"decisions by {summary['training_agents']:,} ACT-R agents. "
        "It never trained on the agents or problems scored here."
    )
    write_page(path, title=title, lead=lead, sections=[*sections, facts("This run", rest)])
