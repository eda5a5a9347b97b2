"""Fits each person in Gershman's (2018) bandit data, beside two usual models. It takes the path of data2.csv.

Every model is fitted to a person's first 16 games and scored on the last 4.
"""

import argparse
import time
from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy import optimize, special

import neuroactr as na

TRAINING = 16  # games


def stay_or_shift(second: np.ndarray, rewards: np.ndarray, x: np.ndarray) -> np.ndarray:
    """Return the log-odds of machine 2: one chance to stay after a win, and one after a loss."""
    staying = np.where(rewards[:, :-1] > 0, x[0], x[1])
    return np.pad(staying * (2 * second[:, :-1] - 1), ((0, 0), (1, 0)))


def q_learning(second: np.ndarray, rewards: np.ndarray, x: np.ndarray) -> np.ndarray:
    """The same from a softmax over learned values: a rate, a temperature and a first value."""
    games, values, odds = np.arange(len(second)), np.full((len(second), 2), 5 * x[2]), []
    for choice, reward in zip(second.T, rewards.T, strict=True):
        odds.append(np.exp(x[1]) * (values[:, 1] - values[:, 0]))
        values[games, choice] += special.expit(x[0]) * (reward - values[games, choice])
    return np.stack(odds, axis=1)


def held_out_nll(data: pd.DataFrame, model: Callable[..., np.ndarray], size: int, lapses: bool) -> np.ndarray:
    scores = []
    for _, rows in data.groupby("subject", sort=False):
        second, rewards = (rows[name].to_numpy().reshape(-1, 10) for name in ("choice", "reward"))
        second = second - 1

        def nll(
            x: np.ndarray, part: slice, second: np.ndarray = second, rewards: np.ndarray = rewards
        ) -> float:
            chance = special.expit(model(second, rewards, x) * (2 * second - 1))
            lapse = special.expit(x[-1] - 3.9) * lapses
            return -np.log((1 - lapse) * chance + lapse / 2 + 1e-12)[part].sum()

        def cost(x: np.ndarray, nll: Callable[..., float] = nll) -> float:
            return nll(x, slice(TRAINING)) + x @ x / 8  # a weak prior, as our lapse rate has

        starts = np.random.default_rng(0).normal(size=(5, size + lapses))
        best = min((optimize.minimize(cost, start) for start in starts), key=lambda found: found.fun).x
        scores.append(nll(best, slice(TRAINING, None)) / second[TRAINING:].size)
    return np.array(scores)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path")
    path = parser.parse_args().path
    began, used = time.perf_counter(), time.process_time()
    fit = na.estimate(
        "bandit",
        path,
        per_participant=["egs", "try-new:u", "stay:u"],
        columns={"participant": "subject", "game": "block"},
        choices_only=True,
    )
    seconds = f"{time.perf_counter() - began:.1f} s ({time.process_time() - used:.1f} s of CPU)"
    print(f"{len(fit.participants)} people in {seconds}; {fit.participants['converged'].sum()} converged")
    ours, data = fit.participants["held_out_nll"].to_numpy(), pd.read_csv(path)
    print(f"{'instance-based ACT-R':34}{ours.mean():.4f}")
    for name, *model in (
        ("win-stay-lose-shift", stay_or_shift, 2, False),
        ("Q-learning", q_learning, 3, False),
        ("Q-learning with lapses", q_learning, 3, True),
    ):
        theirs = held_out_nll(data, *model)
        error = (theirs - ours).std(ddof=1) / len(ours) ** 0.5
        print(f"{name:34}{theirs.mean():.4f}   behind ours by {(theirs - ours).mean():.4f} (SE {error:.4f})")
