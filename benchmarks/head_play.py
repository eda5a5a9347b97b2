"""Closed-loop play on Building Sticks: the classic problems, and problems biased toward one strategy.

python benchmarks/head_play.py [CHECKPOINT]
"""

import argparse

import pandas as pd
from head_tools import timed

from neuroactr import BuildingSticks, load_head, random_problems, simulate
from neuroactr.llm.play import play
from neuroactr.tasks.building_sticks.problems import climb


def biased(toward: str) -> BuildingSticks:
    """Return 15 draws from new problems, of which only this strategy solves four in five."""
    problems = pd.DataFrame(random_problems(30_000, seed=0)[25_000:])  # those of the split unseen_problems
    a, b, c, target = problems.to_numpy().T
    over, under = climb(b - target, a, c)[0], climb(target - c, a, c)[0]
    only = {"overshoot": problems[over & ~under], "undershoot": problems[under & ~over]}
    chosen = pd.concat(each[: 800 if name == toward else 200] for name, each in only.items())
    return BuildingSticks(chosen.to_numpy().tolist(), trials=15)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", nargs="?", default="building-sticks")
    head = load_head(parser.parse_args().checkpoint, device="auto", dtype="auto")
    tasks = {"classic": BuildingSticks()} | {
        f"toward {name}": biased(name) for name in BuildingSticks.options
    }
    for name, task in tasks.items():
        copies = 1000 if name == "classic" else 300
        with timed(name):
            players = {
                "agents": simulate(task, agents=10_000 if name == "classic" else 2000),
                "head": play(head, task, agents=copies),
                "live agents": play(head, task, agents=300, live=True),
                "untuned": play(head, task, agents=32, untuned=True),
            }
            means = {who: task.means(result.trials) for who, result in players.items()}
            curves = pd.DataFrame({who: table["overshoot"] for who, table in means.items()})
            # So few untuned copies are quick, and their own probabilities show their curve with little noise.
            curves["untuned"] = players["untuned"].trials.groupby("trial")["p_overshoot"].mean().to_numpy()
            if task.human is not None:
                curves["people"] = task.human["overshoot"]
            rows = {
                "trial 1": curves.iloc[0],
                "trial 15": curves.iloc[-1],
                "trials 11-15": curves[10:].mean(),
            }
            rows |= {f"r with {who}": curves.corr()[who] for who in ("agents", "people") if who in curves}
            print(name, pd.DataFrame(rows).round(3), sep="\n")


if __name__ == "__main__":
    main()
