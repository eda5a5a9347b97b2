"""What the learners have in common."""

from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Protocol

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor

from neuroactr.engine.noise import uniforms
from neuroactr.engine.state import Schema
from neuroactr.ordering.episodes import STEPS, Decision, Outcome
from neuroactr.ordering.states import States

Values = Float[Tensor, "*batch action"]

_EXPLORING = 0.8  # the share of the episodes over which epsilon falls to 0
_LOOKAHEAD = 12  # the fewest later decisions that one is learned with, before its episode is over
_WINDOW = 2 * _LOOKAHEAD + STEPS + 1


@dataclass(frozen=True)
class Settings:
    """How a learner learns. None is for a setting that it does not have."""

    rate: float
    exploration: float
    discount: Any = None  # for each decision
    trace: Any = None  # lambda


@dataclass(frozen=True)
class Cohort:
    """`learners` that are each fed by `actors` neighbouring agents, which play `episodes` episodes each."""

    states: States
    learners: int
    actors: int
    episodes: int
    seed: int
    optimism: float  # the value of an action that has not been tried
    settings: Settings


class Learner(Protocol):
    """A batch of independent learners."""

    defaults: ClassVar[Settings]

    def __init__(self, cohort: Cohort) -> None: ...

    def __call__(self, decision: Decision) -> Int[Tensor, " row"]:
        """Return each agent's action, exploring."""

    def learn(self, outcome: Outcome) -> None:
        """Learn from the decisions so far. It is called every few steps, with any ended episodes."""

    def values(self, learners: Int[Tensor, "*#batch"], states: Int[Tensor, "*batch"]) -> Values:
        """Return the value of each action: -inf if it is not on offer, and NaN if nothing is known of it."""


def best(values: Values) -> Int[Tensor, "*batch"]:
    """Return the action of the highest value. As in ACT-R, a tie goes to the rule defined last."""
    known = values.nan_to_num(nan=-1e30, neginf=-torch.inf)
    return values.shape[-1] - 1 - known.flip(-1).max(dim=-1).indices


class Segment(NamedTuple):
    """Consecutive decisions of some agents, padded to one length."""

    agents: Int[Tensor, " row"]
    states: Int[Tensor, "row step"]
    actions: Int[Tensor, "row step"]
    rewards: Float[Tensor, "row step"]  # that followed each
    goes_on: Bool[Tensor, "row step"]  # another decision followed, in the same episode
    closed: Bool[Tensor, "row step"]  # its reward is known
    ripe: Bool[Tensor, "row step"]  # it is to be learned from now, and will not come again


class ValueLearner(Learner):
    """Acts epsilon-greedily, and learns from returns over several steps.

    The reward for a key comes some decisions after its rule, in a state that is the same whether the key is
    right or wrong. A return over one step would never carry it back to the rule.
    """

    def __init__(self, cohort: Cohort) -> None:
        self.cohort, self.states, self.settings = cohort, cohort.states, cohort.settings
        count, device = cohort.learners * cohort.actors, cohort.states.available.device
        schema = Schema()  # which refuses what does not fit in memory
        fields = [*(schema.field(blank, _WINDOW) for blank in (0, 0, 0.0)), schema.field(0)]
        window = schema.new_state(count, device)
        # Each agent's latest decisions, with the reward that came before each.
        self._states, self._actions, self._rewards, self._length = (field.of(window) for field in fields)
        self._owners = torch.arange(count, device=device) // cohort.actors
        self.epsilon = torch.full((count,), self.settings.exploration, device=device)

    def estimates(self, learners: Int[Tensor, "*#batch"], states: Int[Tensor, "*batch"]) -> Values:
        """As `values`, with a guess where nothing is known."""
        raise NotImplementedError

    def update(self, segment: Segment) -> None:
        raise NotImplementedError

    def __call__(self, decision: Decision) -> Int[Tensor, " row"]:
        agents, states = decision.rows.agents, decision.states
        actions = self.estimates(self._owners.index_select(0, agents), states).max(dim=1).indices
        keys = decision.keys()
        if exploring := decision.rows.where(uniforms(keys) < self.epsilon.index_select(0, agents)):
            chosen = self.states.any_offered(exploring.pick(states), exploring.pick(keys))
            actions = exploring.place(actions, chosen)
        length = self._length.index_select(0, agents)
        places = length + agents * _WINDOW
        self._states.view(-1).scatter_(0, places, states)
        self._actions.view(-1).scatter_(0, places, actions)
        self._rewards.view(-1).scatter_(0, places, decision.rewards)
        self._length.scatter_(0, agents, length + 1)
        return actions

    def learn(self, outcome: Outcome) -> None:
        self._rewards[outcome.agents, self._length[outcome.agents]] = outcome.last_reward
        ended = torch.zeros_like(self._length, dtype=torch.bool).index_fill_(0, outcome.agents, True)
        agents = ((ended & (self._length > 0)) | (self._length > 2 * _LOOKAHEAD)).nonzero()[:, 0]
        if len(agents):
            self.update(self._take(agents, ended[agents]))
        progress = (outcome.episode + 1) / (_EXPLORING * self.cohort.episodes)
        self.epsilon[outcome.agents] = self.settings.exploration * (1 - progress).clamp(min=0)

    def _take(self, agents: Int[Tensor, " row"], ended: Bool[Tensor, " row"]) -> Segment:
        """Return these agents' decisions, and keep only those that are still to be learned from."""
        length = self._length[agents]
        steps = torch.arange(int(length.max()), device=agents.device)
        histories = (self._states, self._actions, self._rewards)
        states, actions, rewards = held = [history.index_select(0, agents) for history in histories]
        ripe = length.where(ended, _LOOKAHEAD)
        self._length[agents] = length - ripe
        if not ended.all():
            for history, entries in zip(histories, held, strict=True):
                history[agents[~ended]] = entries[~ended].roll(-_LOOKAHEAD, dims=1)
        return Segment(
            agents,
            states[:, : len(steps)],
            actions[:, : len(steps)],
            rewards[:, 1 : len(steps) + 1],
            steps < length[:, None] - 1,
            steps < (length - 1 + ended)[:, None],
            steps < ripe[:, None],
        )
