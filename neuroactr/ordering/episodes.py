"""Episodes of a task on the engine, with a player in place of conflict resolution."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor

from neuroactr.engine.agents import Agents
from neuroactr.engine.clock import NEVER
from neuroactr.engine.noise import agent_keys, derive
from neuroactr.engine.procedural.matching import ConflictSet
from neuroactr.engine.procedural.rules import Rules
from neuroactr.engine.rows import Rows
from neuroactr.engine.task import FINISHED, RUNNING, STOPPED, Experiment, Lab, Task
from neuroactr.language.model import Model
from neuroactr.language.productions import Production
from neuroactr.ordering.lines import joined
from neuroactr.ordering.problem import Alone, Problem
from neuroactr.ordering.rewards import Account
from neuroactr.ordering.states import WAIT, States
from neuroactr.tasks.supervision import Supervisor

HOLD = -1  # an action that keeps the agent at its decision, until `Episodes.release`
STEPS = 8  # of the engine between two looks for ended episodes, which is cheaper than one after each

# Picks those of the free agents that start an episode, and gives the keys of their random draws.
Assign = Callable[[Rows], tuple[Rows, Int[Tensor, " row"]]]

_HELD, _DONE, _RESTING = -1, -2, -3  # statuses beside the engine's


@dataclass(frozen=True)
class Decision:
    """Agents for whom at least one rule matches."""

    rows: Rows
    states: Int[Tensor, " row"]
    rewards: Float[Tensor, " row"]  # since each agent's last decision
    episodes: "Episodes"

    def keys(self) -> Int[Tensor, " row"]:
        """Return a fresh key of random draws for each agent."""
        return self.episodes.draws.keys(self.rows)


class Outcome(NamedTuple):
    """Episodes that have just ended."""

    agents: Int[Tensor, " row"]
    episode: Int[Tensor, " row"]  # how many the agent had played before
    last_reward: Float[Tensor, " row"]  # since its last decision
    reward: Float[Tensor, " row"]  # in all
    firings: Int[Tensor, " row"]
    seconds: Float[Tensor, " row"]
    right: Bool[Tensor, " row"]  # it ended well, and no trial was wrong
    cut_off: Bool[Tensor, " row"]
    trials: Int[Tensor, " row"]
    events: Int[Tensor, " row"]  # in its longest trial


class Player(Protocol):
    def __call__(self, decision: Decision) -> Int[Tensor, " row"]:
        """Return each agent's action: `WAIT`, `HOLD`, or the number from 1 of a rule that matches."""


@dataclass(frozen=True)
class Setup:
    """What all the episodes of one problem share."""

    problem: Problem
    seed: int
    device: torch.device
    firing: float  # the reward of each
    limit: int  # the events of one trial after which its episode is cut off

    def states(self, model: Model) -> States:
        """Return an empty table for the states of this model."""
        problem = self.problem
        return States(1 + len(model.productions), len(problem.features), len(problem.finals), self.device)


class Episodes(Task):
    """Agents that each play one episode after another. With no player, ACT-R resolves the conflicts.

    Each feature is a production that is never selected, so the engine's matcher gives the state.
    """

    def __init__(
        self, setup: Setup, task: Task, model: Model, count: int, states: States, player: Player | None
    ) -> None:
        self._problem, self._seed, self._firing = setup.problem, setup.seed, setup.firing
        problem = setup.problem
        self._task, self._player, self._limit, self._states = task, player, setup.limit, states
        self._rewards, self._count, self._rules = problem.rewards, count, len(model.productions)
        tests = [*(joined(feature.lines) for feature in problem.features), *problem.finals]
        probes = [Production(f"(probe {number})", conditions, ()) for number, conditions in enumerate(tests)]
        agents = Agents(replace(model, productions=(*model.productions, *probes)), count, noise=problem.noise)
        run = agents.to(setup.device).start(self)
        self._engine, self._state = run.engine, run.state
        self.core, self.everyone = run.engine.core, run.everyone
        self.played = self.everyone.full(0)
        self._status[self.everyone] = _RESTING

    def stage(self, lab: Lab) -> Experiment:
        task = self._task
        experiment = (task if isinstance(task, Alone) else Supervisor(task, self._count)).stage(lab)
        lab.policy, self._status, self.draws = self, lab.status, lab.draws("exploration")
        self.account = Account(lab, task, self._rewards)
        self.latest = lab.field(0)  # the state at the latest conflict resolution
        self._events, self._most_events = lab.field(0), lab.field(0)  # in this trial, and in any before it
        self._lingered = lab.field(False)  # the task has gone on after its last trial
        return experiment

    def play(self, total: int, assign: Assign) -> Iterator[Outcome]:
        """Play the `total` episodes that `assign` hands out. Every `STEPS` steps, yield those that ended."""
        free = self.everyone
        while total:
            starting, keys = assign(free)
            if starting:
                self.restart(starting, keys)
            for _ in range(STEPS):
                self.step()
            free, outcome = self.collect()
            total -= free.size
            yield outcome

    def in_turn(self, purpose: int, episodes: int) -> Iterator[Outcome]:
        """Have each agent play this many episodes of its own."""

        def assign(free: Rows) -> tuple[Rows, Int[Tensor, " row"]]:
            starting = free.where(self.played[free.agents] < episodes)
            return starting, episode_keys(self._seed, purpose, starting.agents, self.played[starting.agents])

        return self.play(episodes * self._count, assign)

    def restart(self, rows: Rows, keys: Int[Tensor, " row"]) -> None:
        """Start the model and the task afresh."""
        self.core.schema.clear(rows)
        self.core.key[rows], self.core.agent[rows] = keys, rows.agents
        self._engine.start(rows)

    def step(self) -> None:
        """Move each agent that is neither held nor done to its next event."""
        self._events.of(self._state).add_(self.running())
        self._engine.reserve(self._state, 1)
        self._engine.step(self.everyone)

    def running(self) -> Bool[Tensor, " agent"]:
        return self._status.of(self._state) == RUNNING

    def release(self) -> None:
        """Put their decisions to the held agents again."""
        held = self._status.of(self._state) == _HELD
        self._status[self.everyone.where(held)] = RUNNING
        self._engine.procedural.resolve(self.everyone, held)

    def seconds(self, rows: Rows) -> Float[Tensor, " row"]:
        """Return the time since each agent's episode began."""
        return (self.core.clock.now[rows] + self.core.clock.earlier[rows]) / 1000

    def collect(self) -> tuple[Rows, Outcome]:
        """End the episodes that are over, stuck or too long, and return them."""
        state, clock, account = self._state, self.core.clock, self.account
        self.core.raise_faults(state)
        self._score(self.everyone)
        status, running = self._status.of(state), self.running()
        stuck = running & ~clock.taking_part(state) & (clock.earliest(state) == NEVER)
        endless = stuck | (self._events.of(state) > self._limit)
        rows = self.everyone.where(torch.where(running | (status == _HELD), endless, status != _RESTING))
        status = rows.pick(status)
        # A task that goes on after its last trial waits for the model to be done.
        done = (status == _DONE) | ((status == FINISHED) & ~self._lingered[rows])
        done |= (status == STOPPED) & account.trials_over(rows)
        account.earn(rows, torch.where(done, self._rewards.done, self._rewards.cut_off))
        outcome = Outcome(
            agents=rows.agents,
            episode=self.played[rows.agents],
            last_reward=account.pay(rows),
            reward=account.paid[rows],
            firings=self._engine.procedural.firings[rows],
            seconds=self.seconds(rows),
            right=done & ~account.erred[rows],
            cut_off=~done,
            trials=account.trials[rows],
            events=torch.maximum(self._events[rows], self._most_events[rows]),
        )
        self._status[rows] = _RESTING
        self.played[rows.agents] += 1
        return rows, outcome

    def __call__(
        self, rows: Rows, rules: Rules, conflict: ConflictSet
    ) -> tuple[Int[Tensor, " row"], Bool[Tensor, " row"]]:
        """Resolve conflicts, as the engine's `Policy`."""
        matching = (conflict.productions + 1) * conflict.matched
        states = self.latest[rows] = self._states(self.core, rows, matching)
        self._score(rows)
        choosing = self._states.open.index_select(0, states) & ~self._finish(rows, states)
        if self._player is None:
            conflict.matched &= (conflict.productions < self._rules) & choosing[:, None]
            position, found = self._engine.procedural.by_utility(rows, rules, conflict)
        else:
            actions = self._decide(self._player, rows, states, choosing)
            found, position = actions > WAIT, rows.full(0)
            if firing := rows.where(found):
                matches, places = (firing.pick(matching) == firing.pick(actions)[:, None]).max(dim=1)
                found, position = firing.place(found, matches), firing.place(position, places)
        self.account.earn(rows, found * self._firing)
        return position, found

    def reward(self, rows: Rows, amounts: Float[Tensor, " row"]) -> None:
        self.account.earn(rows, amounts.nan_to_num() * self._rewards.own)

    def _decide(self, player: Player, rows: Rows, states: Tensor, choosing: Tensor) -> Int[Tensor, " row"]:
        actions = rows.full(WAIT)
        if asked := rows.where(choosing):
            chosen = player(Decision(asked, asked.pick(states), self.account.pay(asked), self))
            actions = asked.place(actions, chosen)
            if held := asked.where(chosen == HOLD):
                self._status[held] = _HELD
        return actions

    def _score(self, rows: Rows) -> None:
        if scored := self.account.score(rows):
            self._most_events[scored] = self._most_events[scored].maximum(self._events[scored])
            self._events[scored] = 0

    def _finish(self, rows: Rows, states: Int[Tensor, " row"]) -> Bool[Tensor, " row"]:
        """End the episodes whose trials are over and whose model is done, and tell which they are."""
        over = self.account.trials_over(rows)
        if late := rows.where(over):
            self._lingered[late] = True
            if self._problem.finals:
                over = over & self._states.final.index_select(0, states)
            if done := rows.where(over):
                self._status[done] = _DONE
        return over


def episode_keys(
    seed: int, purpose: int, owners: Int[Tensor, " row"], episodes: Int[Tensor, " row"]
) -> Tensor:
    """Return the key of each owner's numbered episode."""
    return derive(derive(agent_keys(seed, purpose, 1, owners.device), owners), episodes)
