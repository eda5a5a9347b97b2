"""The results of a fit as files, with a report that shows the data against the model."""

import math
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from neuroactr.estimation.results import Estimate
from neuroactr.io.folders import saving_to
from neuroactr.io.output import write_csv, write_summary
from neuroactr.report.curves import describe_agreement, measure_labels, plot_curves
from neuroactr.report.page import Section, facts, spaced, write_page


def save_estimate(result: Estimate, folder: str | Path) -> None:
    """Write `participants.csv`, `comparison.csv`, `report.html` and `summary.json` in a folder."""
    with saving_to(folder) as workspace:
        _write_files(result, workspace)


def _write_files(result: Estimate, folder: Path) -> None:
    write_csv(folder / "participants.csv", result.participants)
    write_csv(folder / "comparison.csv", result.comparison.rename(columns={"unit": result.unit}))
    sections = [
        _estimates("Parameters", result.parameters, "Each has its 95% interval."),
        *(Section("Take care", concern) for concern in result.concerns[:1]),
        *(Section("", concern) for concern in result.concerns[1:]),
        *_plots(result),
    ]
    if len(result.observation):
        text = "The share of lapses, and any residual between the model's time and the observed one."
        sections.append(_estimates("Observation", result.observation, text))
    if len(result.participants):
        sections.append(Section("Participants", table=result.participants.rename(columns=spaced)))
    model, task = result.settings["model"], result.settings["task"]
    write_page(
        folder / "report.html",
        title=f"Fit to {task}" if model == task else f"Fit of {model} to {task}",
        lead=describe_estimate(result),
        sections=[*sections, facts("This fit", result.scores | result.settings)],
    )
    write_summary(folder, result.summary)


def describe_estimate(result: Estimate) -> str:
    """Return what was fitted, and how well."""
    scores = result.scores
    criteria = f"AIC {scores['aic']:,.1f}, BIC {scores['bic']:,.1f}."
    if "means" in scores:
        left_out = {
            name: "" if math.isnan(deviation) else f" ({deviation:.3f} leaving each out)"
            for name, deviation in scores["leave_one_out_deviation"].items()
        }
        fits = "; ".join(
            f"{name} {each:.3f}{left_out[name]}" for name, each in scores["mean_deviation"].items()
        )
        return f"Fitted to {scores['means']:,} means. Mean deviation: {fits}. {criteria}"
    people, trials = _count(scores["participants"], "participant"), _count(scores["trials"], "trial")
    counts = {
        "unanswered": "with no response",
        "missing": "missing and not scored",
        "forced": "forced and not scored",
    }
    others = "".join(f"; {n:,} {text}" for kind, text in counts.items() if (n := scores[f"{kind}_trials"]))
    held = f", and {scores['held_out_nll']:.4f} held out" if scores["held_out_trials"] else ""
    noise = f"{scores['particles']} particles give its sum an error of {scores['monte_carlo_error']:.2f}."
    certainty = "It is exact." if scores["exact"] else noise
    blur = (
        f" The times had next to no residual, so {scores['blur']} s of noise was added."
        if scores["blur"]
        else ""
    )
    return (
        f"Fitted to the {result.settings['fitted_to']} of {people} ({trials}{others}). "
        f"NLL {scores['nll']:.4f} a trial{held}. {certainty} {criteria}{blur}"
    )


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number > 1)}"


def _estimates(heading: str, table: pd.DataFrame, text: str) -> Section:
    if (table["sharing"] == "per participant").any():
        text += " For one that each participant has, this is their median."
    return Section(heading, text, table=table.dropna(axis=1, how="all").reset_index())


def _plots(result: Estimate) -> Iterator[Section]:
    for (measure, condition), rows in result.comparison.groupby(["measure", "condition"], sort=False):
        curves = {who: rows.set_index("unit")[who] for who in ("model", "people")}
        heading, label = measure_labels(str(measure), is_option=measure in result.settings["options"])
        yield Section(
            f"{heading}, {condition}" if condition else heading,
            describe_agreement(curves, "model", "people"),
            plot_curves(curves, x_label=result.unit, y_label=label, share=label == "share"),
        )
