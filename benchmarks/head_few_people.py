"""Does training on ACT-R agents first make up for having few people?

    python benchmarks/head_few_people.py data2.csv

The file is experiment 2 of Gershman (2018), from github.com/sjgershm/exploration. The last 10 people are
the test, the 4 before them choose the epoch to stop at, and training draws on the first 30.
"""

import argparse
import copy
import itertools
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from head_tools import timed, trainer
from lightning import Callback, Trainer, seed_everything

from neuroactr.training.data import Choices
from neuroactr.training.module import HeadModule
from neuroactr.training.scores import score

RECIPE = {
    "method": "lora",
    "layers": 3,
    "context": 192,
    "learning_rate": 0.0015,
    "backbone_learning_rate": 0.005,
}
STARTS = ("untrained", "people-only", "agents-first")  # random weights, pretrained ones, an adapter too
PLAN = {1: (6, 3), 3: (5, 2), 10: (3, 1), 30: (2, 1)}  # people -> epochs, and disjoint groups of that size


class KeepBest(Callback):
    """Ends with the weights that did best on the validation people, the first ones included."""

    def __init__(self) -> None:
        self.best, self.weights = np.inf, {}

    def on_validation_end(self, trainer: Trainer, pl_module: Any) -> None:
        if (nll := float(trainer.callback_metrics["validation/nll"])) < self.best:
            trained = {name: each for name, each in pl_module.named_parameters() if each.requires_grad}
            self.best, self.weights = nll, copy.deepcopy(trained)

    def on_fit_end(self, trainer: Trainer, pl_module: Any) -> None:
        pl_module.load_state_dict(self.weights, strict=False)


def held_out(
    trials: pd.DataFrame, people: range, epochs: int, file: Path, **settings: Any
) -> dict[str, float]:
    """Train on these people, and return the scores on the test people."""
    person = trials.groupby("subject").ngroup()
    split = np.select([person >= 34, person >= 30, person.isin(people)], ["test", "validation", "train"], "")
    trials.assign(split=split)[split != ""].to_parquet(file)
    seed_everything(0, verbose=False)
    data = Choices("bandit", str(file), columns={"game": "block"}, batch_size=32)
    module = HeadModule(**RECIPE, **settings)
    trainer(epochs, callbacks=[KeepBest()], limit_val_batches=1.0, num_sanity_val_steps=-1).fit(
        module, datamodule=data
    )
    return score(module.trained(), data, soft=False, test=True)[0]["nll"]["test"]


def train_on_agents(count: int, checkpoint: str) -> None:
    seed_everything(0, verbose=False)
    first, agents = trainer(1), Choices("bandit", trials=4, forks=16, train_agents=count, batch_size=80)
    first.fit(HeadModule(**RECIPE | {"backbone_learning_rate": 0.008}), datamodule=agents)
    first.save_checkpoint(checkpoint)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("file", type=Path)
    parser.add_argument("--agents", type=int, default=400, help="They play 4 games each.")
    parser.add_argument("--only", nargs="+", choices=STARTS, default=STARTS)
    given = parser.parse_args()
    trials = pd.read_csv(given.file)[["subject", "block", "trial", "choice", "reward"]]
    with tempfile.TemporaryDirectory() as scratch:
        checkpoint, file = f"{scratch}/agents.ckpt", Path(scratch, "people.parquet")
        starts = dict(zip(STARTS, ({"pretrained": False}, {}, {"start_from": checkpoint}), strict=True))
        if "agents-first" in given.only:
            with timed("agents"):
                train_on_agents(given.agents, checkpoint)
            print(f"agents only: {held_out(trials, range(1), 0, file, start_from=checkpoint)['head']:.4f}")
        for size, (epochs, groups) in PLAN.items():
            with timed(f"{size} people"):
                rows: list[dict[str, float]] = [{} for _ in range(groups)]
                for (group, row), name in itertools.product(enumerate(rows), given.only):
                    people = range(group * size, (group + 1) * size)
                    row |= held_out(trials, people, epochs, file, **starts[name])
                    row[name] = row.pop("head")
                print(pd.DataFrame(rows).drop(columns="floor").mean().round(4).to_dict())


if __name__ == "__main__":
    main()
