"""Q-learning and expected Sarsa, with a table of values for each learner."""

from dataclasses import replace

import torch
from jaxtyping import Float, Int
from torch import Tensor

from neuroactr.engine.state import Schema
from neuroactr.ordering.episodes import Outcome
from neuroactr.ordering.learner import Cohort, Segment, Settings, ValueLearner, Values

_FORGETTING = 10  # how often, in all the episodes, the weight of past returns falls to 1/e


class QLearning(ValueLearner):
    """Q(lambda): a decision's error is its own one-step error plus the later ones', discounted.

    Exploring does not cut that sum, as it does in Watkins's form. A cut ends a return at a state's value,
    which credits a blind guess with the reward that right answers usually find there.
    """

    defaults = Settings(rate=0.02, discount=0.75, trace=0.9, exploration=0.6)

    def __init__(self, cohort: Cohort) -> None:
        super().__init__(cohort)
        schema, device = Schema(), self.epsilon.device
        self._value, self._visits = schema.field(cohort.optimism, 1), schema.field(0.0, 1)
        self._tables = schema.new_state(cohort.learners, device)
        # Only the actions that are on offer get a column. All the others share the first.
        self._value.of(self._tables)[:, 0] = -torch.inf
        self._columns = self.states.available[:0].long()

    def _places(
        self, learners: Int[Tensor, "*#batch"], states: Int[Tensor, "*batch"]
    ) -> Int[Tensor, "*batch action"]:
        """Return where each action's entry is in the flat tables."""
        if len(self._columns) < len(self.states):
            offered = self.states.available & self.states.open[:, None]
            self._columns = offered.flatten().cumsum(dim=0).view_as(offered) * offered
            for field in (self._value, self._visits):
                field.reserve(self._tables, int(offered.sum()) + 1)
        columns = self._columns.index_select(0, states.flatten()).view(*states.shape, -1)
        return columns.add_(learners[..., None], alpha=self._value.width(self._tables))

    def estimates(self, learners: Int[Tensor, "*#batch"], states: Int[Tensor, "*batch"]) -> Values:
        places = self._places(learners, states)
        return self._value.of(self._tables).take(places)

    def values(self, learners: Int[Tensor, "*#batch"], states: Int[Tensor, "*batch"]) -> Values:
        places = self._places(learners, states)
        values, visits = (field.of(self._tables).take(places) for field in (self._value, self._visits))
        return values.where((visits > 0) | (values == -torch.inf), torch.nan)

    def worth(self, agents: Int[Tensor, " row"], estimates: Values) -> Float[Tensor, "row step"]:
        """Return the value of each state, from those of its actions."""
        return estimates.amax(dim=2)

    def learn(self, outcome: Outcome) -> None:
        super().learn(outcome)
        # An action that is seldom tried would otherwise keep a value from the time of a worse policy.
        learners, ended = (outcome.agents // self.cohort.actors).unique_consecutive(return_counts=True)
        fading = (ended * (-_FORGETTING / (self.cohort.episodes * self.cohort.actors))).exp()
        self._visits.of(self._tables)[learners] *= fading[:, None]

    def update(self, segment: Segment) -> None:
        places = self._places((segment.agents // self.cohort.actors)[:, None], segment.states)
        table, visits = (field.of(self._tables).view(-1) for field in (self._value, self._visits))
        estimates, places = table.take(places), places.gather(2, segment.actions[:, :, None])[:, :, 0]
        taken = table.take(places)
        later = self.worth(segment.agents, estimates).roll(-1, dims=1).where(segment.goes_on, 0.0)
        errors = (segment.rewards + self.settings.discount * later - taken).where(segment.closed, 0.0)
        errors = discounted_sums(errors, self.settings.discount * self.settings.trace)[segment.ripe]
        places = places[segment.ripe]
        # A value is a weighted mean of its returns, in which a new one has at least the learning rate.
        visits[places] = visits[places].clamp(max=1 / self.settings.rate - 1)
        visits.index_add_(0, places, torch.ones_like(errors))
        table.index_add_(0, places, errors / visits[places])


class ExpectedSarsa(QLearning):
    """Expected Sarsa(lambda): it learns the values of the exploring policy itself."""

    defaults = replace(QLearning.defaults, exploration=0.3)

    def worth(self, agents: Int[Tensor, " row"], estimates: Values) -> Float[Tensor, "row step"]:
        offered = estimates > -torch.inf
        mean = estimates.where(offered, 0.0).sum(dim=2) / offered.sum(dim=2)
        return estimates.amax(dim=2).lerp(mean, self.epsilon[agents, None])


def discounted_sums(terms: Float[Tensor, "row step"], factor: float) -> Float[Tensor, "row step"]:
    """Return, for each step t, the sum over k of factor ** k * terms[t + k]."""
    steps = torch.arange(terms.shape[1], device=terms.device)
    return terms @ (factor ** (steps[:, None] - steps).clamp(min=0)).tril().float()
