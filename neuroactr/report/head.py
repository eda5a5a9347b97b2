"""Reports on a choice head: how well it predicts, and how it plays beside agents and people."""

import itertools
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from neuroactr.engine.task import Task
from neuroactr.report.curves import agreement, choice_shares, describe_agreement, plot_curves
from neuroactr.report.page import Section, facts, spaced, write_page

_SCORES = (
    "Negative log-likelihood of held-out choices, in nats per choice; lower is better. The base rate ignores "
    "the trial, and repeat last knows only the last choice. Features is a logistic regression on quantities "
    "worked out from the transcript. Agents, if shown, are ACT-R alone. "
    "The floor is the agents' own probabilities, where they are known. "
    "Gap closed is how far the head gets from base rate to floor. "
    "Its lead over the features has a standard error over players."
)
_EXPLANATIONS = (
    "How often the head names the production that made a held-out agent's choice, beside always naming that "
    "option's commonest one, and the ceiling that the agents' own probabilities allow. Then how often it "
    "knows which productions matched, and how its utilities follow theirs: r, and the root mean squared "
    "error beside that of each production's mean."
)
_PREDICTION = "The head predicts each choice from that agent's real past."
_PLAY = "The head reads its own earlier choices and what came of them."
_SHOWN_ABOVE = ("nll", "gap_closed", "lead", "decisions", "explanations", "play")
_MOST_MEASURES = 3


def score_table(summary: Mapping[str, Any]) -> pd.DataFrame:
    """Return a summary's scores, one row for each split."""
    table = pd.DataFrame(summary["nll"]).T.filter(
        ["base_rate", "repeat_last", "features", "agents", "head", "floor"]
    )
    table["gap closed"] = pd.Series(summary["gap_closed"]).map("{:.1%}".format, na_action="ignore")
    table["ahead of features"] = pd.Series(summary["lead"]).map(_lead)
    table["decisions"] = pd.Series(summary["decisions"])
    return _spaced(table)


class HeadReport:
    """Collects sections, and in `curves` the table behind each plot."""

    def __init__(self) -> None:
        self.sections: list[Section] = []
        self.curves: dict[str, pd.DataFrame] = {}

    def add_scores(self, summary: Mapping[str, Any]) -> None:
        self.sections.append(Section("Scores", _SCORES, table=score_table(summary)))
        if summary["explanations"]:
            table = _spaced(pd.DataFrame(summary["explanations"]).T)
            self.sections.append(Section("Explanations", _EXPLANATIONS, table=table))

    def add_prediction(self, task: Task, trials: pd.DataFrame, option: str, text: str = "") -> None:
        """`trials` are the agents', with the head's probability of `option` in `head`."""
        curves = {"agents": choice_shares(trials, option), "head": trials.groupby("trial")["head"].mean()}
        if task.human is not None and {"trial", option} <= {*task.human}:
            curves = {"people": task.human.set_index("trial")[option], **curves}
        self._add_curves(f"Predicting {task.name}", f"{_PREDICTION} {text}", curves, "trial", option)

    def add_play(self, task: Task, players: Mapping[str, pd.DataFrame]) -> dict[str, Any]:
        """Compare each player's own trials. Return, by measure, how each one's curve follows the agents'."""
        means = {name: task.means(trials) for name, trials in players.items()}
        means = ({} if task.human is None else {"people": task.human}) | means
        unit, *columns = means["head"].columns
        options = [name for name in task.options if name in columns][:1]  # of two, one mirrors the other
        measures = [name for name in columns if name != "rt" and name not in task.options]
        found = {}
        for measure in [*options, *measures][:_MOST_MEASURES]:
            curves = {
                name: table.set_index(unit)[measure] for name, table in means.items() if measure in table
            }
            self._add_curves(f"Playing {task.name}: {measure}", _PLAY, curves, unit, measure)
            found[measure] = {
                name: dict(zip(("r", "mean_deviation"), agreement(curve, curves["agents"]), strict=True))
                | {"first": curve.iloc[0], "last": curve.iloc[-1]}
                for name, curve in curves.items()
            }
        return found

    def add_training(self, losses: Mapping[str, pd.Series]) -> None:
        """`losses` are curves over epochs."""
        if losses:
            plot = plot_curves(losses, x_label="epoch", y_label="nats per choice")
            self.sections.append(Section("Training", image=plot))

    def write_fit(self, path: Path, summary: Mapping[str, Any]) -> None:
        """Write the report of a training run."""
        lead = (
            f"A head on {summary['backbone']} had {summary['training_decisions']:,} decisions by "
            f"{summary['training_agents']:,} players to learn from. "
            "It never trained on the choices scored here."
        )
        self.write(path, f"A choice head for {summary['task']}", lead, summary)

    def write(self, path: Path, title: str, lead: str, summary: Mapping[str, Any]) -> None:
        """Write the sections, and last the summary's plain values."""
        rest = {name: value for name, value in summary.items() if name not in _SHOWN_ABOVE}
        write_page(path, title=title, lead=lead, sections=[*self.sections, facts("This run", rest)])

    def _add_curves(self, title: str, text: str, curves: dict[str, pd.Series], unit: str, label: str) -> None:
        fits = (describe_agreement(curves, *pair) for pair in itertools.combinations(reversed(curves), 2))
        table = self.curves[title] = pd.DataFrame(curves).rename_axis(unit).reset_index()
        share = all(curve.dropna().between(0, 1).all() for curve in curves.values())
        plot = plot_curves(curves, x_label=unit, y_label=f"share of {label}" if share else label, share=share)
        self.sections.append(
            Section(title, " ".join([text, *fits]), plot, table if len(table) <= 50 else None)
        )


def _lead(lead: Mapping[str, float]) -> str:
    error = lead["choices_error"]
    return f"{lead['choices']:+.4f}" + (f" (SE {error:.4f})" if pd.notna(error) else "")


def _spaced(table: pd.DataFrame) -> pd.DataFrame:
    return table.rename(columns=spaced).reset_index(names="split")
