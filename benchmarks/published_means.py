"""Fits Building Sticks and paired associates to people's means, and refits with each trial left out."""

import neuroactr as na

STICKS = ["egs", "alpha", "decide-over:u", "decide-under:u", "force-over:u", "force-under:u"]


def left_out(task: na.Task, fit: na.Estimate) -> float:
    """Return the mean deviation of each trial from a fit to the other 14, which starts at the full fit."""
    people, start, squares = task.human, fit.parameters["estimate"].to_dict(), 0.0
    for row in people.index:
        rest = na.estimate(task, people.drop(index=row), free=STICKS, parameters=start, agents=1000, starts=1)
        agents = na.simulate(task, parameters=rest.parameters["estimate"].to_dict(), agents=2000, seed=2)
        squares += (task.means(agents.trials)["overshoot"][row] - people["overshoot"][row]) ** 2
    return (squares / len(people)) ** 0.5


def show(fit: na.Estimate) -> None:
    print(fit.parameters["estimate"].round(3).to_dict())
    print({name: fit.scores[name] for name in ("mean_deviation", "leave_one_out_deviation")}, flush=True)


if __name__ == "__main__":
    show(na.estimate("paired-associates", free=["rt", "ans", "lf"]))
    task = na.BuildingSticks()
    show(na.estimate(task, free=STICKS, starts=1))
    show(fit := na.estimate(task, free=STICKS))
    print(f"refitted with each trial left out: {left_out(task, fit):.4f}")
