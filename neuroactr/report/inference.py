"""The results of `infer` as files, with a report of the network, the posteriors and their convergence."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from neuroactr.bayes.inference import ByState, Inference, rows_of, table_of
from neuroactr.bayes.network import BayesianNetwork
from neuroactr.bayes.recall import Judgements
from neuroactr.io.folders import saving_to
from neuroactr.io.output import atomic_path, write_summary
from neuroactr.report.curves import data_url, plot_curves
from neuroactr.report.network import INFERRED, OBSERVED, draw_network, shortened
from neuroactr.report.page import Section, facts, spaced, write_page

_MOST_BARS, _MOST_TRACES, _Z = 240, 5, 1.96


def save_inference(result: Inference | Judgements, folder: str | Path) -> None:
    """Write `report.html`, `summary.json` and, for judgements from memory, `trials.parquet` in a folder."""
    with saving_to(folder) as workspace:
        _write_files(result, workspace)


def _write_files(result: Inference | Judgements, folder: Path) -> None:
    asked = result if isinstance(result, Inference) else result.task
    if isinstance(result, Judgements):
        with atomic_path(folder / "trials.parquet") as path:
            result.simulation.trials.to_parquet(path, index=False)
    shares, errors = result.posteriors, result.standard_errors
    table = table_of(shares, errors).rename(columns=spaced)
    table[table.columns[2:]] = table[table.columns[2:]].map("{:.5f}".format)
    rest = {name: value for name, value in result.summary.items() if value not in (shares, errors, None)}
    sections = [_network(asked.network, asked.evidence, shares)]
    if shares:  # or else everything was observed
        detail = _convergence(result) if isinstance(result, Inference) else _spread(result)
        sections += [_posteriors(shares, errors), detail, Section("Every state", table=table)]
    sections.append(facts("This run", rest))
    write_page(
        folder / "report.html",
        title=f"Inference in {asked.network.name}",
        lead=result.headline,
        sections=sections,
    )
    write_summary(folder, result.summary)


def _network(network: BayesianNetwork, evidence: Mapping[str, str], shares: ByState) -> Section:
    likeliest = {variable: max(own.items(), key=lambda item: item[1]) for variable, own in shares.items()}
    notes = {
        variable: f"{shortened(state, 11)}: {share:.2f}" for variable, (state, share) in likeliest.items()
    }
    text = (
        "Arcs run down from causes to effects. Evidence is orange, and the rest show their likeliest state."
    )
    return Section("The network", text, draw_network(network, evidence, notes))


def _posteriors(shares: ByState, errors: ByState) -> Section:
    rows = rows_of(shares, errors)
    shown = rows[:_MOST_BARS]
    columns = min(-(-len(shown) // 16), 3)
    height = -(-len(shown) // columns)
    figure = Figure(figsize=(9, 0.6 + 0.2 * height), layout="constrained")
    turn = {variable: position % 2 for position, variable in enumerate(shares)}
    for column, axes in enumerate(figure.subplots(1, columns, squeeze=False)[0]):
        variables, states, values, spreads = zip(*shown[column * height :][:height], strict=True)
        colours = [(INFERRED, "#56B4E9")[turn[variable]] for variable in variables]
        axes.barh(range(len(values)), values, xerr=_Z * np.array(spreads), color=colours)
        labels = [f"{shortened(v)} = {shortened(s, 13)}" for v, s in zip(variables, states, strict=True)]
        axes.set_yticks(range(len(labels)), labels, size=10 - columns, parse_math=False)
        axes.set(xlim=(0, 1), ylim=(height - 0.5, -0.5))
        axes.spines[["top", "right"]].set_visible(False)
    cut = f" These are the first {len(shown)} of {len(rows):,} states." if len(rows) > len(shown) else ""
    return Section("Posteriors", f"Whiskers are 95% intervals.{cut}", data_url(figure))


def _convergence(result: Inference) -> Section:
    counts = np.array([worlds for worlds, _, _ in result.history])
    shares, errors = np.array([[row[2:] for row in rows_of(*each[1:])] for each in result.history]).T
    names = rows_of(result.posteriors, result.standard_errors)
    # Each variable's least certain state, for the least certain variables.
    worst = {names[k][0]: k for k in errors[:, -1].argsort()}
    figure = Figure(figsize=(9, 3.8), layout="constrained")
    left, right = figure.subplots(1, 2)
    for k in sorted(worst.values(), key=lambda k: -errors[k, -1])[:_MOST_TRACES]:
        label = f"{shortened(names[k][0])} = {shortened(names[k][1])}"
        (line,) = left.plot(counts, shares[k], marker=".", label=f" {label}")  # a leading _ would hide it
        reach = _Z * errors[k]
        left.fill_between(counts, shares[k] - reach, shares[k] + reach, color=line.get_color(), alpha=0.15)
    left.set(
        xscale="log", xlabel="worlds counted", ylabel="estimate, with its 95% interval", ylim=(-0.02, 1.02)
    )
    if (largest := errors.max(axis=0)).all():
        right.loglog(counts, largest, marker=".", color="#222222")
        right.plot(counts, largest[-1] * np.sqrt(counts[-1] / counts), "--", color=OBSERVED)
    right.set(xlabel="worlds counted", ylabel="largest standard error")
    for axes in (left, right):
        axes.spines[["top", "right"]].set_visible(False)
    for entry in figure.legend(loc="outside upper left", ncols=3, frameon=False, fontsize=8).get_texts():
        entry.set_parse_math(False)
    text = "The least certain estimates as worlds accumulate, and the largest error beside 1/√N (dashed)."
    return Section("Convergence", text, data_url(figure))


def _spread(result: Judgements) -> Section:
    trials, means = result.simulation.trials, result.posteriors[result.task.question]
    curves = {
        "mean judgement": pd.Series(means),
        "named as likeliest": trials["choice"].value_counts(normalize=True).reindex([*means], fill_value=0),
        "judged impossible": pd.Series({s: (trials[f"p_{s}"].dropna() == 0).mean() for s in means}),
    }
    text = "Of those who answered: the mean judgement, who chose the state, and who recalled no such world."
    return Section(
        "How agents differ",
        text,
        plot_curves(curves, x_label=result.task.question, y_label="share", share=True),
    )
