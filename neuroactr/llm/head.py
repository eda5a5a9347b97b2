"""The choice head: a hidden state in, a probability for each option out."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor, nn

from neuroactr import equations
from neuroactr.llm.specs import Competition, Following, TaskSpec

LEAST_PROBABILITY = 1e-7  # keeps one surprise from making a whole score infinite

# The log-probabilities of agents that follow these decisions, given what is added to productions' utilities.
Follow = Callable[[dict[str, Float[Tensor, " decision"]]], Float[Tensor, "decision option"]]


class Reading(NamedTuple):
    """What the head makes of some decisions. All but the first need a task with competing productions."""

    log_probabilities: Float[Tensor, "decision option"]
    utilities: Float[Tensor, "decision production"] | None = None
    conflict_sets: Float[Tensor, "decision set"] | None = None  # the log-probability of each
    firing: Float[Tensor, "decision production"] | None = None  # the probability of each
    added: Float[Tensor, "decision production"] | None = (
        None  # to following agents' utilities, in units of :egs
    )

    def take(self, rows: Int[Tensor, " decision"]) -> "Reading":
        parts: Any = [None if part is None else part[rows] for part in self]
        return Reading(*parts)


class Softmax(nn.Linear):
    """One free score for each option."""

    def read(self, hidden: Float[Tensor, "decision unit"]) -> Reading:
        return Reading(self(hidden).log_softmax(dim=-1))


class ConflictResolution(nn.Linear):
    """ACT-R's own rule: a utility for each production, and which productions match.

    P(option) = sum over conflict sets S of P(S) * P(a production of the option wins within S),
    where the last term is `equations.choice_probabilities` at the agents' `:egs`.
    """

    matches: Bool[Tensor, "set production"]
    options: Float[Tensor, "production option"]
    usual_utility: Float[Tensor, " production"]

    def __init__(self, units: int, competition: Competition, options: int) -> None:
        count, sets = len(competition.productions), competition.conflict_sets
        super().__init__(units, count + len(sets))
        self.competition = competition
        matches = torch.tensor([[production in each for production in range(count)] for each in sets])
        self.register_buffer("matches", matches, persistent=False)
        self.register_buffer("options", torch.eye(options)[competition.leads_to], persistent=False)
        self.register_buffer("usual_utility", torch.zeros(count))

    def read(self, hidden: Float[Tensor, "decision unit"]) -> Reading:
        (sets, count), egs = self.matches.shape, self.competition.egs
        offsets, conflict_sets = self(hidden).split([count, sets], dim=-1)
        utilities, conflict_sets = self.usual_utility + egs * offsets, conflict_sets.log_softmax(dim=-1)
        competing = utilities[:, None].where(self.matches, -torch.inf).flatten(0, 1)
        wins = equations.choice_probabilities(competing, egs, noise=self.competition.noise)
        firing = (conflict_sets.exp()[:, :, None] * wins.view(-1, sets, count)).sum(dim=1)
        options = (firing @ self.options + LEAST_PROBABILITY).log().log_softmax(dim=-1)
        return Reading(options, utilities, conflict_sets, firing)


class AddedUtilities(nn.Linear):
    """A utility for each competing production, which following agents add to their own when they choose.

    Where no productions are named, P(option) = softmax(gain * log P_agents(option) + utility(option)).
    """

    def __init__(self, units: int, following: Following, options: int) -> None:
        super().__init__(units, len(following.productions) or options + 1)
        self.productions = following.productions
        self.steps = nn.Parameter(torch.zeros(len(following.free)))  # of the free ACT-R parameters

    def read(self, hidden: Float[Tensor, "decision unit"], follow: Follow) -> Reading:
        outputs = self(hidden)
        if self.productions:
            own = follow(dict(zip(self.productions, outputs.T, strict=True)))
            return Reading(own.to(outputs), added=outputs)
        return Reading((outputs[:, :1].exp() * follow({}).to(outputs) + outputs[:, 1:]).log_softmax(dim=-1))


class ChoiceHead(nn.Module):
    """One hidden layer of `units` over standardised states, and a readout for each task.

    With no units each readout is linear in the states.
    """

    mean: Float[Tensor, " width"]
    scale: Float[Tensor, " width"]

    def __init__(self, width: int, units: int, tasks: Sequence[TaskSpec]) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("scale", torch.ones(width))
        self.hidden = nn.Sequential(*([nn.Linear(width, units), nn.GELU()] if units else []))
        self.readouts = nn.ModuleList(_readout(units or width, task) for task in tasks)

    def standardise_on(self, states: Float[Tensor, "decision width"]) -> None:
        """Take each dimension's mean and spread from training states: a Llama's differ by far."""
        spread = states.std(dim=0, correction=0)
        self.mean.copy_(states.mean(dim=0))
        self.scale.copy_(spread.clamp(min=1e-3 * float(states.square().mean().sqrt())))

    def forward(
        self, states: Float[Tensor, "decision width"], task: int = 0, follow: Follow | None = None
    ) -> Reading:
        """`follow` is for a task in which agents follow people."""
        with torch.autocast(self.mean.device.type, enabled=False):  # probabilities need the digits
            hidden = self.hidden((states.to(self.mean) - self.mean) / self.scale)
            readout: Any = self.readouts[task]
            return readout.read(hidden) if follow is None else readout.read(hidden, follow)


def _readout(units: int, task: TaskSpec) -> nn.Linear:
    readout: nn.Linear
    if task.following:
        readout = AddedUtilities(units, task.following, len(task.options))
    elif task.competition:
        readout = ConflictResolution(units, task.competition, len(task.options))
    else:
        readout = Softmax(units, len(task.options))
    with torch.no_grad():
        readout.weight *= 0.1  # so that training starts near chance, or near the agents
    return readout
