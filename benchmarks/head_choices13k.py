"""Risky choice between described gambles, beside CENTaUR's LLaMA 65B.

    python benchmarks/head_choices13k.py FOLDER

FOLDER has c13k_selections.csv and c13k_problems.json from github.com/jcpeterson/choices13k (Peterson et al.,
2021; Bourgin et al., 2019), and reference_predictions.csv: the `row`, `choices`, `b_choices`, `fold` and
held-out `logit_centaur` of each problem that Binz and Schulz (2024) used. Folds 0-9 are the test.
"""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from head_tools import nll, timed, train

from neuroactr.training.data import Choices
from neuroactr.training.scores import Baselines

RECIPE = {"layers": 3, "learning_rate": 0.0015, "backbone_learning_rate": 0.005}


def described(gambles: dict[str, list[list[float]]]) -> dict[str, int]:
    """Say how B differs from A: in its worst, best and mean payoff, how often it pays more, and in `worth`.

    That is the mean of the payoffs' signed square roots, as each further point matters less to people.
    """
    (chance_a, pay_a), (chance_b, pay_b) = (
        np.array([each for each in gambles[name] if each[0] > 0]).T for name in "AB"
    )
    return {
        "worst": round(pay_b.min() - pay_a.min()),
        "best": round(pay_b.max() - pay_a.max()),
        "wins": round(10 * chance_b @ np.sign(pay_b[:, None] - pay_a) @ chance_a),
        "risk": int(np.ptp(pay_a) > 0),
        "mean": round(chance_b @ pay_b - chance_a @ pay_a),
        "worth": round(10 * (chance_b @ root(pay_b) - chance_a @ root(pay_a))),
    }


def root(payoffs: np.ndarray) -> np.ndarray:
    return np.sign(payoffs) * np.sqrt(np.abs(payoffs))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--epochs", type=int, default=1)
    given = parser.parse_args()
    theirs = pd.read_csv(given.folder / "reference_predictions.csv")
    problems = json.loads((given.folder / "c13k_problems.json").read_text())
    shown, share = (
        pd.DataFrame(described(problems[str(row)]) for row in theirs["row"]),
        theirs["b_choices"] / theirs["choices"],
    )
    test = theirs["fold"] < 10
    split = np.select([test, theirs["fold"] == 10], ["test", "validation"], "train")
    split[~test & theirs["Problem"].isin(theirs.loc[test, "Problem"])] = ""  # a problem can have two rows
    trials = shown.assign(
        agent=theirs["row"], choice=np.where(share > 0.5, "B", "A"), p_A=1 - share, p_B=share, split=split
    )
    with tempfile.TemporaryDirectory() as scratch, timed("choices13k"):
        trials.to_parquet(file := f"{scratch}/gambles.parquet")
        data = Choices(file=file, situation=list(shown), instructions="B", batch_size=24)
        untrained, head = (
            train(data, given.epochs, pretrained=each, **RECIPE).trained() for each in (False, True)
        )
        (material,) = data.material
        recording = material.recording("test")
        found = Baselines(material, head.spec.tasks[0], soft=True)(recording.trials)
        found = {name: shares[:, 1].numpy() for name, shares in found.items() if name != "repeat_last"}
        for name, model in (("untrained", untrained), ("head", head)):
            found[name] = model.read(0, recording).log_probabilities[:, 1].exp().numpy()[test]
        found["CENTaUR"] = 1 / (1 + np.exp(-theirs.loc[test, "logit_centaur"]))
        weights = theirs.loc[test, "choices"] / theirs.loc[test, "choices"].mean()
        losses = {name: weights * nll(second, share[test]) for name, second in found.items()}
        for name, loss in losses.items():
            behind = loss - losses["CENTaUR"]
            print(f"{name:<10} {loss.mean():.4f} ({behind.mean():+.4f} +- {behind.sem():.4f})")


if __name__ == "__main__":
    main()
