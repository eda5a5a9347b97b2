"""Times a fit by gradient against Nelder-Mead and CMA-ES, which call the same simulator on the same agents.

Each peer starts where we do, seeks on the same scales, and stops when its fit is as good as ours.
"""

import argparse
import time
from collections.abc import Callable
from contextlib import suppress

import cma
import numpy as np
import pandas as pd
import torch
from scipy import optimize

import neuroactr as na
from neuroactr.estimation.unknowns import Freedom, unknowns_of

PATIENCE = 20  # times our own time, after which a peer is stopped
CLOSE = 1.01  # a mean deviation that is within this factor of ours is the same fit
WORDS = ["ant", "bee", "cod", "doe", "elk", "fox", "gnu", "hen"]


def recall() -> tuple[na.Task, pd.DataFrame, list[str], int]:
    """Eight facts with a base level each, and the means of 200 agents whose levels are known."""
    facts = " ".join(f'({word} cue "{word}" key "j")' for word in WORDS)
    model = na.parse_model(f"""(define-model recall (sgp :esc t :ans 0.4 :rt -0.5 :lf 0.6)
      (chunk-type turn cue) (chunk-type fact cue key) (add-dm {facts})
      (p ask =goal> cue =cue ==> =goal> cue nil +retrieval> cue =cue - key nil)
      (p answer =retrieval> key =key ==> +manual> cmd press-key key =key))""")
    rows = [{"word": word, "goal_cue": f'"{word}"', "answer": "j", "duration": 4} for word in WORDS]
    task = na.TableTask(rows, model=model, reset=True, by="word")
    truth = {f"{word}:base-level": level for word, level in zip(WORDS, np.linspace(-1, 1, 8), strict=True)}
    truth |= {"lf": 1.0, "ans": 0.3}
    means = task.means(na.simulate(task, agents=200, parameters=truth, seed=9).trials)
    return task, means[["word", "correct", "rt"]], [*truth], 2000


def sticks() -> tuple[na.Task, pd.DataFrame, list[str], int]:
    """People's choices in Building Sticks."""
    task = na.BuildingSticks()
    utilities = [f"{name}:u" for names in task.leads_to.values() for name in names]
    return task, task.human, ["egs", "alpha", *utilities, "celebrate:reward", "start-again:reward"], 1000


class Finished(Exception):
    pass


def race(
    search: Callable[[Callable[[np.ndarray], float]], object],
    cost: Callable[[np.ndarray], float],
    goal: float,
    most: float,
) -> tuple[float, int, float]:
    """Return the seconds and simulations that a search takes to reach the goal, and its best fit."""
    began, seen = time.process_time(), []

    def watched(x: np.ndarray) -> float:
        seen.append(cost(x))
        if seen[-1] <= goal or time.process_time() - began > most:
            raise Finished
        return seen[-1]

    with suppress(Finished):
        search(watched)
    return time.process_time() - began, len(seen), min(seen)


def compare(task: na.Task, people: pd.DataFrame, free: list[str], agents: int, seed: int) -> None:
    model = task.model if isinstance(task.model, na.Model) else na.load_model(task.model)
    scales = [unknown.scale for unknown in unknowns_of(Freedom(free).spelt(model), model, {})]
    unit, *measures = people.columns

    def deviation(values: list[float]) -> float:
        """The geometric mean of the measures' mean deviations, which is what `estimate` makes least."""
        trials = na.simulate(
            task, model, agents=agents, parameters=dict(zip(free, values, strict=True)), seed=seed
        ).trials
        misses = task.means(trials).set_index(unit)[measures] - people.set_index(unit)
        return float(np.exp(np.log(misses.fillna(1).pow(2).mean()).mean() / 2))

    low, start, high = (
        np.array([each.on_line(getattr(each, end)) for each in scales]) for end in ("low", "start", "high")
    )

    def cost(x: np.ndarray) -> float:
        return deviation(
            [float(each.natural(v)) for each, v in zip(scales, torch.tensor(x.clip(low, high)), strict=True)]
        )

    def nelder_mead(watched: Callable[[np.ndarray], float]) -> None:
        x = start
        while True:  # it is restarted whenever its simplex collapses
            simplex = np.vstack([x, x + 0.5 * np.eye(len(x))])
            options = {"initial_simplex": simplex, "adaptive": True, "xatol": 1e-3}
            x = optimize.minimize(watched, x, method="Nelder-Mead", options=options).x

    def cma_es(watched: Callable[[np.ndarray], float]) -> None:
        cma.fmin2(watched, start, 0.5, {"seed": 1, "verbose": -9}, restarts=9)

    cost(start)  # so that nobody pays for first use
    began = time.process_time()
    fit = na.estimate(task, people, model, free=free, agents=agents, seed=seed)
    ours, reached = time.process_time() - began, deviation(fit.parameters["estimate"].tolist())
    print(f"{len(free)} free parameters, {agents:,} agents. Mean deviation at the start: {cost(start):.4f}")
    print(f"  gradient     {reached:.4f} in {ours:6.1f} s, {fit.settings['passes']} passes", flush=True)
    for name, search in (("Nelder-Mead", nelder_mead), ("CMA-ES", cma_es)):
        seconds, count, best = race(search, cost, reached * CLOSE, PATIENCE * ours)
        more = "" if best <= reached * CLOSE else "over "
        print(
            f"  {name:12} {best:.4f} in {seconds:6.1f} s, {count} runs: {more}{seconds / ours:.1f} times",
            flush=True,
        )


if __name__ == "__main__":
    problems = {"recall": recall, "sticks": sticks}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problem", nargs="?", choices=problems, default="recall")
    parser.add_argument("--seeds", type=int, default=5)
    torch.set_num_threads(1)
    given = parser.parse_args()
    for seed in range(given.seeds):
        compare(*problems[given.problem](), seed)
