"""People's choices in the horizon task: a small backbone with ACT-R's help, beside CENTaUR's LLaMA 65B.

    python benchmarks/head_horizon.py FOLDER

FOLDER has exp1.csv.gz and exp2.csv.gz from github.com/marcelbinz/CENTaUR (HorizonTask/data), and
reference_predictions.csv.gz: for each free choice its `experiment`, `participant`, `task`, `trial` and
`fold`, and the held-out `logit_centaur` and `logit_centaur_mixed` that Binz and Schulz (2024) stored.
The data are from Wilson et al. (2014) and Feng et al. (2021).

Folds 0-9 and every sixth person are in no loss and no fit. As in CENTaUR, a choice that is held out is
still read as part of the past of later ones.
"""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from head_tools import nll, timed, train
from sklearn.ensemble import HistGradientBoostingClassifier

from neuroactr import Horizon
from neuroactr.engine.narration import earlier_sums, first_of
from neuroactr.llm.followers import Followers
from neuroactr.llm.specs import Following
from neuroactr.training.data import Choices
from neuroactr.training.scores import Baselines

FREE = ["egs", "switch:u", "explore:u", "lapse"]
START = {"egs": 4.0, "lapse": 0.05, "ans": False}  # with no noise in memory, one agent is exact
TEMPERATURES = (0.25, 0.5, 1.0)  # of blending. No gradient passes through a slot's value
RECIPE = {"layers": 3, "context": 384, "learning_rate": 0.0015, "backbone_learning_rate": 0.005}
RECIPE["rule"] = "softmax"  # a utility for each option, so that the agents need follow each person only once
MODELS = ("baselines", "helped-baselines", "helped", "alone", "untrained")


def read(folder: Path) -> pd.DataFrame:
    """Return the trials under our names, with CENTaUR's folds and predictions."""
    files = (pd.read_csv(folder / f"exp{number}.csv.gz").assign(experiment=number) for number in (1, 2))
    theirs = pd.concat(files).merge(pd.read_csv(folder / "reference_predictions.csv.gz"), how="left")
    person = theirs.groupby(["experiment", "participant"]).ngroup()
    splits = {
        "unseen_people": person % 6 == 5,
        "test": theirs["fold"] < 10,
        "validation": theirs["fold"] == 10,
    }
    return theirs[["horizon", "reward", "fold", "logit_centaur", "logit_centaur_mixed"]].assign(
        agent=person,
        game=theirs["task"],
        forced=theirs["forced_choice"],
        choice=theirs["choice"].astype(int) + 1,
        split=np.select(list(splits.values()), list(splits), "train"),
    )


def fit_actr(data: Choices, tmp: float, steps: int = 24, games: int = 600) -> tuple[float, dict[str, float]]:
    """Fit ACT-R alone by Adam, on random training games. Return its late loss and its parameters."""
    trials = data.material[0].recording("train").trials
    followers = Followers(Horizon(), Following(None, START | {"tmp": tmp}, FREE, "logistic", 1), ["1", "2"])
    choices, game = (
        torch.tensor((trials["choice"] == "2").to_numpy(int)),
        trials.groupby(["agent", "game"]).ngroup(),
    )
    moves, random = torch.zeros(len(FREE), requires_grad=True), np.random.default_rng(0)
    optimizer = torch.optim.Adam([moves], lr=0.15, betas=(0.7, 0.99))
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)
    losses = []
    for _ in range(steps):
        chosen = game.isin(random.choice(game[trials["scored"]].unique(), games, replace=False))
        rows = torch.tensor(np.flatnonzero(chosen & trials["scored"]))
        optimizer.zero_grad()
        loss = torch.nn.functional.nll_loss(followers(trials, moves, rows), choices[rows])
        loss.backward()
        losses.append(loss.item())
        optimizer.step()
        schedule.step()
    found = {name: round(value.item(), 3) for name, value in followers.parameters(moves).items()}
    return float(np.mean(losses[steps // 2 :])), START | found | {"tmp": tmp}


def baselines(data: Choices) -> Iterator[tuple[str, np.ndarray]]:
    """Yield each baseline's probability of machine 2.

    The trees see the present game only. Where agents help, they get the odds and the person's past too.
    """
    (material,) = data.material
    trials, _, followed = material.recording("train")
    fitted = Baselines(material, material.spec(with_utilities=False), soft=False, followed=followed)
    everything = fitted(trials.assign(scored=True))
    yield from ((name, shares[:, 1].numpy()) for name, shares in everything.items() if shares is not None)
    known = material.narration.features(trials)[
        :, :18
    ]  # each machine's last, recent and mean payoff, and plays
    features = np.column_stack([known, known[:, 3:6] - known[:, :3], trials[["turn", "horizon"]]])
    if followed is not None:
        features = np.column_stack([features, habits(trials, followed[:, 1].exp().numpy())])
    trees = HistGradientBoostingClassifier(learning_rate=0.05, max_iter=300, random_state=0)
    trees.fit(features[trials["scored"]], trials.loc[trials["scored"], "choice"] == "2")
    yield "boosted trees", trees.predict_proba(features)[:, 1]


def habits(trials: pd.DataFrame, second: np.ndarray) -> np.ndarray:
    """Return the agents' odds, and fading sums of how this person has departed from them in free choices.

    The slower sums fade over about 50 trials, which is fewer than a window of the head holds.
    """
    free, chose = ~trials["forced"].to_numpy(), (trials["choice"] == "2").to_numpy(float)
    surprise = (chose - second) * free
    again = 2 * np.roll(chose, 1) - 1  # a free choice is never a person's first
    departures = np.column_stack([surprise, surprise * np.sign(second - 0.5), surprise * again])
    first = (trials["turn"] == 5).to_numpy()[:, None]
    past = earlier_sums(np.hstack([departures * first, departures * ~first]), first_of(trials), 0.9, 0.98)
    return np.column_stack([second, np.maximum(second, 1 - second), again, past])


def predicted(data: Choices, epochs: int, **model: Any) -> np.ndarray:
    """Train a head, and return its probability of machine 2 on every trial."""
    head, (material,) = train(data, epochs, **RECIPE, **model).trained(), data.material
    return head.read(0, material.whole).log_probabilities[:, 1].exp().numpy()


def show(name: str, second: np.ndarray, trials: pd.DataFrame) -> None:
    """Print the scores, and the difference from CENTaUR on folds 0-9 with its standard error over people."""
    chose = (trials["choice"] == 2).to_numpy(float)
    losses = pd.Series(nll(second, chose))
    folds, unseen = trials["fold"] < 10, (trials["split"] == "unseen_people") & ~trials["forced"]
    tuning = trials["split"] == "validation"
    ahead = (losses - nll(1 / (1 + np.exp(-trials["logit_centaur"])), chose))[folds]
    error = ahead.groupby(trials["agent"]).mean().sem()
    print(
        f"{name:<28} folds 0-9 {losses[folds].mean():.4f} ({ahead.mean():+.4f} +- {error:.4f})   "
        f"unseen people {losses[unseen].mean():.4f}   fold 10 {losses[tuning].mean():.4f}",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", choices=MODELS, default=MODELS)
    given = parser.parse_args()
    trials = read(given.folder)
    with tempfile.TemporaryDirectory() as scratch:
        trials.drop(columns=trials.filter(regex="logit|fold").columns).to_parquet(
            file := f"{scratch}/h.parquet"
        )
        plain = Choices("horizon", file, batch_size=80)
        if "baselines" in given.only:
            for name in ("logit_centaur", "logit_centaur_mixed"):
                show(name, 1 / (1 + np.exp(-trials[name].to_numpy())), trials)
            for name, second in baselines(plain):
                show(name, second, trials)
        if {"helped-baselines", "helped", "untrained"} & {*given.only}:
            with timed("ACT-R"):
                print(parameters := min(fit_actr(plain, tmp) for tmp in TEMPERATURES)[1])
                alone = Choices("horizon", file, follow=True, parameters=parameters, particles=1)
                show("ACT-R alone", alone.material[0].whole.followed[:, 1].exp().numpy(), trials)
            # Lapses would make all clear cases look alike to the backbone, and the head can learn them.
            agents = {"follow": True, "parameters": parameters | {"lapse": 0.0}, "particles": 1}
            helped = Choices("horizon", file, wording="choices", batch_size=100, **agents)
        if "helped-baselines" in given.only:
            for name, second in baselines(helped):
                if name in ("features", "boosted trees"):
                    show(f"{name} with ACT-R", second, trials)
        if "helped" in given.only:
            with timed("helped"):
                show("backbone with ACT-R", predicted(helped, 2), trials)
        if "untrained" in given.only:
            with timed("untrained"):
                show("random weights with ACT-R", predicted(helped, 2, pretrained=False), trials)
        if "alone" in given.only:
            with timed("alone"):
                show("backbone alone", predicted(plain, 1), trials)


if __name__ == "__main__":
    main()
