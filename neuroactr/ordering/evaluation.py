"""Plays episodes with no exploration and no learning, to see how good a policy is."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor

from neuroactr.engine.devices import block_size
from neuroactr.engine.task import Task
from neuroactr.io.errors import ModelWarning
from neuroactr.language.model import Model
from neuroactr.language.parameters import setting
from neuroactr.ordering.episodes import Decision, Episodes, Player, Setup, episode_keys
from neuroactr.ordering.learner import Learner, best
from neuroactr.ordering.problem import Problem
from neuroactr.ordering.states import States

TRAINING, CHECKING, HELD_OUT, EXPORTING = range(4)  # each has episodes of its own
TEST_EPISODES = 32

_FIRST_LIMIT, _LEAST_LIMIT, _SLACK = 2000, 100, 4


class Scores(NamedTuple):
    """How each policy did in each episode. All policies get the same episodes."""

    reward: Float[Tensor, "policy episode"]
    firings: Int[Tensor, "policy episode"]
    seconds: Float[Tensor, "policy episode"]
    right: Bool[Tensor, "policy episode"]
    cut_off: Bool[Tensor, "policy episode"]
    trials: Int[Tensor, "policy episode"]
    events: Int[Tensor, "policy episode"]


def score_model(setup: Setup, task: Task, model: Model, purpose: int) -> Scores:
    """Score a model under ACT-R's own conflict resolution."""
    return _score(setup, task, model, setup.states(model), purpose, 1, lambda _: None)


def score_learners(
    setup: Setup, task: Task, learner: Learner, states: States, count: int, purpose: int
) -> Scores:
    """Score the greedy policy of each of `count` learners."""

    def greedy(copies: int) -> Player:
        def player(decision: Decision) -> Int[Tensor, " row"]:
            return best(learner.values(decision.rows.agents // copies, decision.states))

        return player

    return _score(setup, task, setup.problem.model, states, purpose, count, greedy)


def _score(
    setup: Setup,
    task: Task,
    model: Model,
    states: States,
    purpose: int,
    count: int,
    player_for: Callable[[int], Player | None],
) -> Scores:
    copies = TEST_EPISODES  # of each policy, which share its episodes out
    while copies > 1 and copies * count > block_size(setup.device):
        copies //= 2

    def number(agents: Tensor, played: Tensor) -> Tensor:
        return agents % copies + played * copies

    episodes = Episodes(setup, task, model, count * copies, states, player_for(copies))
    outcomes = list(
        episodes.play(
            TEST_EPISODES // copies,
            lambda agents, played: episode_keys(setup.seed, purpose, 0 * agents, number(agents, played)),
        )
    )
    ended = {
        name: torch.cat([getattr(each, name) for each in outcomes])
        for name in ("agents", "episode", *Scores._fields)
    }
    order = (ended["agents"] // copies * TEST_EPISODES + number(ended["agents"], ended["episode"])).argsort()
    return Scores(*(ended[name][order].view(count, -1) for name in Scores._fields))


def set_up(
    problem: Problem, seed: int | None, device: torch.device, limit: int | None
) -> tuple[Setup, Scores]:
    """Score the model as it was written, and unless there is a `limit`, take one from its longest trial."""
    own_seed: Any = setting(problem.written, "seed")
    setup = Setup(problem, int(own_seed or 0) if seed is None else seed, device, limit or _FIRST_LIMIT)
    scores = score_model(setup, problem.task, problem.written, CHECKING)
    if scores.cut_off.all():
        warnings.warn(
            f"the model as written never ends an episode, with at most {setup.limit:,} events to a trial. "
            "If it should, check the limit and the conditions under which it is done.",
            ModelWarning,
            stacklevel=3,
        )
    longest = int((scores.events * ~scores.cut_off).max())
    return replace(setup, limit=limit or max(_LEAST_LIMIT, _SLACK * longest)), scores
