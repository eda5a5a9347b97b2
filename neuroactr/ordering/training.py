"""Learns which rule to fire when."""

import math
import time
from dataclasses import asdict, replace
from typing import Any

import pandas as pd
import torch

from neuroactr.engine.devices import choose_device, threads_for
from neuroactr.io.errors import NeuroactrError, suggest
from neuroactr.io.progress import progress_bar
from neuroactr.ordering.dqn import DQN
from neuroactr.ordering.episodes import Episodes, Setup
from neuroactr.ordering.evaluation import (
    CHECKING,
    HELD_OUT,
    TRAINING,
    Scores,
    score_learners,
    score_model,
    set_up,
)
from neuroactr.ordering.export import export_best
from neuroactr.ordering.first_trial import with_first_trial
from neuroactr.ordering.learner import Cohort, Learner, Settings
from neuroactr.ordering.problem import Problem, check_counts, pose
from neuroactr.ordering.results import Ordering, judged, means, rule_table, value_table
from neuroactr.ordering.tabular import ExpectedSarsa, QLearning
from neuroactr.ordering.utility import UtilityLearning
from neuroactr.tasks.catalogue import TaskLike
from neuroactr.tasks.simulation import ModelLike

LEARNERS: dict[str, type[Learner]] = {
    "q": QLearning,
    "expected-sarsa": ExpectedSarsa,
    "dqn": DQN,
    "utility": UtilityLearning,
}
_OTHER_NAMES = {"q-learning": "q", "tabular-q": "q", "utility-learning": "utility"}
_CURVES = ("right", "firings", "reward", "cut_off")
_FEW_RULES, _MOST_ACTORS = 4, 64


def order_rules(
    task: TaskLike | None,
    model: ModelLike | None = None,
    *,
    learner: str = "q",
    agents: int = 100,
    actors: int | None = None,
    episodes: int | None = None,
    limit: int | None = None,
    rate: float | None = None,
    exploration: float | None = None,
    discount: float | None = None,
    trace: float | None = None,
    seed: int | None = None,
    device: str = "auto",
    progress: bool = False,
    **options: Any,
) -> Ordering:
    """Strike conditions out of a model's rules, and have `agents` independent learners find their order.

    The task, the model and the `options`, such as `strike`, `until` and `rewards`, are those of `pose`.

    Each learner is fed by `actors` agents, which play `episodes` episodes each. An episode is cut off when
    a trial takes over `limit` events. The greedy policies are tested on the task and on any `test_task`.
    """
    began = time.perf_counter()
    name, chosen = _learner(learner, rate=rate, exploration=exploration, discount=discount, trace=trace)
    check_counts(agents=agents, actors=actors, episodes=episodes, limit=limit)
    problem = pose(task, model, **options)
    actors = actors or _usual_actors(problem)
    check_counts(**{"agents times actors": agents * actors})
    with torch.inference_mode(), threads_for(agents * actors * len(problem.features)):
        setup, written = set_up(problem, seed, choose_device(device, agents * actors), limit)
        settings = replace(_settings_for(LEARNERS[name], written), **chosen)
        episodes = episodes or _usual_episodes(written, actors)
        optimism = 2.0 * max(problem.rewards.done, problem.rewards.right, 0)
        cohort = Cohort(setup.states(problem.model), agents, actors, episodes, setup.seed, optimism, settings)
        learned = LEARNERS[name](cohort)
        result = _assess(setup, cohort, learned, written, _train(setup, cohort, learned, progress))
    summary = {
        "task": problem.name,
        "model": problem.model.name,
        "learner": name,
        "agents": agents,
        "actors": actors,
        "episodes": episodes,
        **result.summary,
        **asdict(settings),
        **_conditions(setup),
        "seconds": time.perf_counter() - began,
    }
    return replace(result, summary=summary)


def _learner(given: str, **settings: float | None) -> tuple[str, dict[str, float]]:
    """Return a learner's usual name, and the settings that are given for it."""
    name = given.strip().lower().replace("_", "-")
    if (name := _OTHER_NAMES.get(name, name)) not in LEARNERS:
        raise NeuroactrError(f"unknown learner '{given}'. {suggest(name, LEARNERS)}")
    chosen = {key: value for key, value in settings.items() if value is not None}
    for key, value in chosen.items():
        least, most = 1e-6 * (key == "rate"), 1e6 if (name, key) == ("utility", "exploration") else 1
        if getattr(LEARNERS[name].defaults, key) is None:
            raise NeuroactrError(f"the learner {name} has no {key}.")
        if not least <= value <= most:
            raise NeuroactrError(f"{key} must be from {least:g} to {most:g}, not {value}.")
    return name, chosen


def _conditions(setup: Setup) -> dict[str, Any]:
    """Return what it takes, beside the learner, to repeat a run."""
    problem = setup.problem
    return {
        **problem.options,
        "rewards": asdict(replace(problem.rewards, firing=setup.firing)),
        "limit": setup.limit,
        "noise": problem.noise,
        "seed": setup.seed,
        "device": str(setup.device),
    }


def _usual_actors(problem: Problem) -> int:
    """Each further rule multiplies the states and the wrong orders, so it doubles the experience."""
    return min(1 << max(len(problem.model.productions) - _FEW_RULES, 0), _MOST_ACTORS)


def _usual_episodes(written: Scores, actors: int) -> int:
    """More trials and more actors give more to learn from, but a policy still improves only step by step."""
    trials = max(float(written.trials.float().mean()), 1)
    return 10 * math.ceil(60 / trials ** (1 / 2) / actors ** (1 / 3))


def _settings_for(learner: type[Learner], written: Scores) -> Settings:
    """Return a learner's defaults, with a discount that lets it see to the end of a trial."""
    defaults, events = learner.defaults, written.events[~written.cut_off].float()
    if defaults.discount is None or not len(events):
        return defaults
    return replace(defaults, discount=max(defaults.discount, round(1 - 2 / float(events.mean()), 2)))


def _train(setup: Setup, cohort: Cohort, learner: Learner, progress: bool) -> pd.DataFrame:
    """Play all the episodes, and return the means of each."""
    problem, count = setup.problem, cohort.learners * cohort.actors
    episodes = Episodes(setup, problem.task, problem.model, count, cohort.states, learner)
    sums = torch.zeros(cohort.episodes, len(_CURVES), dtype=torch.float64, device=setup.device)
    with progress_bar(progress, count * cohort.episodes, "episodes") as show:
        for outcome in episodes.in_turn(TRAINING, cohort.episodes):
            learner.learn(outcome)
            sums.index_add_(
                0, outcome.episode, torch.stack([getattr(outcome, n).double() for n in _CURVES], dim=1)
            )
            show(lambda: int(episodes.played.sum()))
    curves = pd.DataFrame((sums / count).cpu().numpy(), columns=_CURVES)
    curves.insert(0, "episode", range(1, cohort.episodes + 1))
    return curves


def _assess(
    setup: Setup, cohort: Cohort, learner: Learner, written: Scores, curves: pd.DataFrame
) -> Ordering:
    """Test the greedy policies, and export the best."""
    problem, states = setup.problem, cohort.states
    tests = {"task": (problem.task, CHECKING)}
    if problem.test_task:
        tests["held_out"] = (problem.test_task, HELD_OUT)
    tables, figures = {}, {}
    for test, (task, purpose) in tests.items():
        reference = written if purpose == CHECKING else score_model(setup, task, problem.written, purpose)
        scores = score_learners(setup, task, learner, states, cohort.learners, purpose)
        table = tables[test] = judged(scores, reference)
        figures[test] = {"learners": table.mean().to_dict(), "written": means(reference).iloc[0].to_dict()}
    export = export_best(setup, learner, states, tables["task"])  # the held-out test has no say
    model = with_first_trial(setup, export.model)
    for test, (task, purpose) in tests.items():
        figures[test]["exported"] = means(score_model(setup, task, model, purpose)).iloc[0].to_dict()
    learners = pd.concat(tables, names=["test", "learner"]).reset_index()
    summary: dict[Any, Any] = {
        **learners.groupby("learner")[["solved", "as_good"]].all().mean().to_dict(),
        "cut_off": round(curves["cut_off"].sum() * cohort.learners * cohort.actors),
        "tests": figures,
        "exported_learner": export.learner,
        "states": int(states.open.sum()),
    }
    values = value_table(problem, learner, states, export.learner, export.visits)
    return Ordering(model, rule_table(problem, export), values, curves, learners, summary)
