"""Plays episodes with no exploration and no learning, to see how good a policy is."""

import warnings
from dataclasses import replace
from typing import Any, NamedTuple

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor

from neuroactr.engine.devices import block_size
from neuroactr.engine.rows import Rows
from neuroactr.engine.task import Task
from neuroactr.io.errors import ModelWarning
from neuroactr.language.model import Model
from neuroactr.language.parameters import setting
from neuroactr.ordering.episodes import Decision, Episodes, Player, Setup, episode_keys
from neuroactr.ordering.learner import Learner, best
from neuroactr.ordering.problem import Problem
from neuroactr.ordering.rewards import FIRING
from neuroactr.ordering.states import States

TRAINING, CHECKING, HELD_OUT, EXPORTING = range(4)  # each has episodes of its own
TEST_EPISODES = 32

_FIRST_LIMIT, _LEAST_LIMIT, _SLACK = 2000, 100, 4
_MOST_COST = 0.75  # of the firings of a trial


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
    return _Test(setup, purpose, 1).run(task, model, setup.states(model), None)


def score_learners(
    setup: Setup, task: Task, learner: Learner, states: States, count: int, purpose: int
) -> Scores:
    """Score the greedy policy of each of `count` learners."""
    test = _Test(setup, purpose, count)

    def greedy(decision: Decision) -> Int[Tensor, " row"]:
        return best(learner.values(test.jobs[decision.rows.agents] // TEST_EPISODES, decision.states))

    return test.run(task, setup.problem.model, states, greedy)


class _Test:
    """A queue of each policy's episodes. A free agent takes the next, so a slow policy holds up no other."""

    def __init__(self, setup: Setup, purpose: int, policies: int) -> None:
        self._setup, self._purpose, self._total, self._taken = setup, purpose, policies * TEST_EPISODES, 0
        self.jobs = torch.arange(min(self._total, block_size(setup.device)), device=setup.device)

    def _assign(self, free: Rows) -> tuple[Rows, Int[Tensor, " row"]]:
        jobs = self._taken + torch.arange(free.size, device=self.jobs.device)
        starting = free.where(jobs < self._total)
        jobs = self.jobs[starting.agents] = starting.pick(jobs)
        self._taken += starting.size
        return starting, episode_keys(self._setup.seed, self._purpose, 0 * jobs, jobs % TEST_EPISODES)

    def run(self, task: Task, model: Model, states: States, player: Player | None) -> Scores:
        episodes = Episodes(self._setup, task, model, len(self.jobs), states, player)
        ended = [
            (self.jobs[outcome.agents], *(getattr(outcome, name) for name in Scores._fields))
            for outcome in episodes.play(self._total, self._assign)
        ]
        jobs, *columns = map(torch.cat, zip(*ended, strict=True))
        order = jobs.argsort()
        return Scores(*(column[order].view(-1, TEST_EPISODES) for column in columns))


def set_up(
    problem: Problem, seed: int | None, device: torch.device, limit: int | None
) -> tuple[Setup, Scores]:
    """Score the model as it was written, and take from that what the user has left open."""
    own_seed: Any = setting(problem.written, "seed")
    setup = Setup(problem, int(own_seed or 0) if seed is None else seed, device, 0.0, limit or _FIRST_LIMIT)
    scores = score_model(setup, problem.task, problem.written, CHECKING)
    if not (ended := ~scores.cut_off).any():
        warnings.warn(
            f"the model as written never ends an episode, with at most {setup.limit:,} events to a trial. "
            "If it should, check the limit and the conditions under which it is done.",
            ModelWarning,
            stacklevel=3,
        )
    if (firing := problem.rewards.firing) is None:
        # If a trial's firings cost more than its answer brings, it is best to guess or to give up.
        each = int(scores.firings[ended].sum()) / max(int(scores.trials[ended].clamp(min=1).sum()), 1)
        firing = max(FIRING, round(-_MOST_COST / max(each, 1), 4))
    limit = limit or max(_LEAST_LIMIT, _SLACK * int((scores.events * ended).max()))
    scores = scores._replace(reward=scores.reward + firing * scores.firings)
    return replace(setup, firing=firing, limit=limit), scores
