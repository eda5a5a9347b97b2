"""ACT-R's own utility learning, as a learner to compare the others with."""

import torch
from jaxtyping import Float, Int
from torch import Tensor

from neuroactr import equations
from neuroactr.engine.noise import derive, uniforms
from neuroactr.ordering.episodes import Decision, Outcome
from neuroactr.ordering.learner import Cohort, Learner, Settings, Values
from neuroactr.ordering.states import WAIT


class UtilityLearning(Learner):
    """A utility for each rule, whatever the state, and no waiting. `exploration` is `:egs`, `rate` `:alpha`.

    A reward reaches back only as far as the one before it, so each trial's are paid together at its end.
    """

    defaults = Settings(rate=0.2, exploration=0.5)

    def __init__(self, cohort: Cohort) -> None:
        self._cohort, offered = cohort, cohort.states.available
        count, actions = cohort.learners * cohort.actors, offered.shape[1]
        self.utilities = torch.zeros(cohort.learners, actions, device=offered.device)
        self._weight, self._weighted_time = torch.zeros(2, count, actions, device=offered.device)
        self._earned = torch.zeros(count, device=offered.device)
        self._trials = torch.zeros(count, dtype=torch.int64, device=offered.device)

    def values(self, learners: Int[Tensor, "*#batch"], states: Int[Tensor, "*batch"]) -> Values:
        values = self.utilities[learners].where(self._cohort.states.available[states], -torch.inf)
        values[..., WAIT] = -torch.inf
        return values

    def __call__(self, decision: Decision) -> Int[Tensor, " row"]:
        rows, episodes, settings = decision.rows, decision.episodes, self._cohort.settings
        agents, now, trials = rows.agents, episodes.seconds(rows), episodes.account.trials[rows]
        self._earned[agents] += decision.rewards
        if paid := rows.where(trials != self._trials[agents]):
            self._pay(paid.agents, paid.pick(now))
            self._trials[agents] = trials
        values = self.values(agents // self._cohort.actors, decision.states)
        draws = uniforms(
            derive(decision.keys()[:, None], torch.arange(values.shape[1], device=agents.device))
        )
        noisy = equations.add_noise(values, draws, settings.exploration, episodes.core.noise)
        actions = equations.select(noisy, None, draws)[0]
        for sums, target in ((self._weight, 1.0), (self._weighted_time, now)):
            sums[agents, actions] = equations.learn_utility(sums[agents, actions], target, settings.rate)
        return actions

    def learn(self, outcome: Outcome) -> None:
        self._earned[outcome.agents] += outcome.last_reward
        self._pay(outcome.agents, outcome.seconds)
        self._trials[outcome.agents] = 0

    def _pay(self, agents: Int[Tensor, " row"], now: Float[Tensor, " row"]) -> None:
        """Pay what these agents have earned. Those that feed one learner move it by their mean."""
        learners = agents // self._cohort.actors
        before = self.utilities[learners]
        sums = self._weight[agents], self._weighted_time[agents]
        change = equations.reward_utility(before, *sums, self._earned[agents], now) - before
        self.utilities.index_add_(0, learners, change / learners.bincount()[learners, None])
        self._weight[agents] = self._weighted_time[agents] = self._earned[agents] = 0.0
