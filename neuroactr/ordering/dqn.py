"""Deep Q-learning: a small network for each learner, all trained in one batch."""

import torch
from jaxtyping import Float, Int
from torch import Tensor

from neuroactr.engine.state import Schema
from neuroactr.ordering.episodes import Outcome
from neuroactr.ordering.learner import Cohort, Segment, Settings, ValueLearner, Values

_HIDDEN = 32
_HORIZON = 6  # decisions in a return
_REPLAY, _BATCH, _MOST_SCALE = 512, 32, 8  # the first two grow with the actors, up to the third times
_TARGET_EVERY = 20  # updates


class DQN(ValueLearner):
    """Double DQN with replay, a target network and returns over several steps. Its input is the features."""

    defaults = Settings(rate=0.005, discount=0.75, exploration=0.4)

    def __init__(self, cohort: Cohort) -> None:
        super().__init__(cohort)
        self._device = device = self.epsilon.device
        self._chance = torch.Generator(device).manual_seed(cohort.seed % 2**63)
        self._scale = min(cohort.actors, _MOST_SCALE)
        schema, room = Schema(), _REPLAY * self._scale
        # A transition's state, action and last state, and then its return and the discount of the rest.
        self._codes, self._numbers = schema.field(0, room, 3), schema.field(0.0, room, 2)
        self._replay = schema.new_state(cohort.learners, device)
        self._seen = torch.zeros(cohort.learners, dtype=torch.int64, device=device)
        with torch.inference_mode(False):
            features, actions = self.states.truth.shape[1], self.states.available.shape[1]
            self._weights = [
                *self._layer(features, _HIDDEN, 0.0),
                *self._layer(_HIDDEN, actions, cohort.optimism),
            ]
            self._optimiser = torch.optim.Adam(self._weights, lr=self.settings.rate, fused=True)
        self._target, self._updates = self._weights, 0

    def _layer(self, inputs: int, outputs: int, bias: float) -> list[Tensor]:
        count, device = self.cohort.learners, self._device
        weights = torch.randn(count, inputs, outputs, generator=self._chance, device=device) / inputs**0.5
        return [
            weights.requires_grad_(),
            torch.full((count, 1, outputs), bias, device=device, requires_grad=True),
        ]

    def _forward(self, weights: list[Tensor], states: Int[Tensor, "learner item"]) -> Values:
        first, first_bias, second, second_bias = weights
        features = 2 * self.states.truth[states].float() - 1
        values = torch.baddbmm(second_bias, torch.baddbmm(first_bias, features, first).relu(), second)
        return values.masked_fill(~self.states.available[states], -torch.inf)

    def estimates(self, learners: Int[Tensor, "*#batch"], states: Int[Tensor, "*batch"]) -> Values:
        if self.cohort.learners == 1:
            return self._forward(self._weights, states.view(1, -1)).view(*states.shape, -1)
        own = [weights.index_select(0, learners.expand_as(states).flatten()) for weights in self._weights]
        return self._forward(own, states.view(-1, 1)).view(*states.shape, -1)

    values = estimates

    def update(self, segment: Segment) -> None:
        """Put the ripe transitions in their learners' replay memories."""
        steps = torch.arange(segment.states.shape[1], device=self._device).expand_as(segment.states)
        total, rest = torch.zeros_like(segment.rewards), torch.ones_like(segment.rewards)
        for _ in range(_HORIZON):  # which is within the lookahead of every ripe step
            total += rest * segment.rewards.gather(1, steps)
            rest *= self.settings.discount * segment.goes_on.gather(1, steps)
            steps = (steps + 1).clamp(max=steps.shape[1] - 1)
        codes = torch.stack([segment.states, segment.actions, segment.states.gather(1, steps)], dim=2)
        learners = (segment.agents // self.cohort.actors)[:, None].expand_as(steps)[segment.ripe]
        rank = torch.arange(len(learners), device=self._device) - torch.searchsorted(learners, learners)
        room = self._codes.width(self._replay)
        fits = rank < room
        places = learners[fits], (self._seen[learners] + rank)[fits] % room
        self._codes.of(self._replay)[places] = codes[segment.ripe][fits]
        self._numbers.of(self._replay)[places] = torch.stack([total, rest], dim=2)[segment.ripe][fits]
        self._seen += learners[fits].bincount(minlength=self.cohort.learners)

    def learn(self, outcome: Outcome) -> None:
        super().learn(outcome)
        if self._seen.any():
            for _ in range(self._scale):
                self._train()

    def _train(self) -> None:
        if self._updates % _TARGET_EVERY == 0:
            self._target = [weights.clone() for weights in self._weights]
        self._updates += 1
        draws = torch.rand(len(self._seen), _BATCH, generator=self._chance, device=self._device)
        places = (draws * self._seen.clamp(max=self._codes.width(self._replay))[:, None]).long()
        learners = torch.arange(len(places), device=self._device)[:, None]
        states, actions, last = self._codes.of(self._replay)[learners, places].unbind(dim=2)
        total, rest = self._numbers.of(self._replay)[learners, places].unbind(dim=2)
        chosen = self._forward(self._weights, last).argmax(dim=2, keepdim=True)
        targets = total + rest * self._forward(self._target, last).gather(2, chosen)[:, :, 0]
        self._step(states, actions, targets)

    def _step(self, states: Tensor, actions: Tensor, targets: Float[Tensor, "learner item"]) -> None:
        with torch.inference_mode(False), torch.enable_grad():
            taken = self._forward(self._weights, states).gather(2, actions.clone()[:, :, None])[:, :, 0]
            errors = torch.nn.functional.huber_loss(taken, targets.clone(), reduction="none")
            self._optimiser.zero_grad()
            # A sum over learners, so that each has the gradient that it would have alone.
            (errors.mean(dim=1) * (self._seen > 0)).sum().backward()
            self._optimiser.step()
