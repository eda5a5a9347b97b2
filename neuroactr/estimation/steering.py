"""Noisy selection for agents that follow a participant: each way that a trial could go, and its chance.

A particle begins the trial as several *clones*, which share all their draws. At each contest before the
response they part, one to each outcome. The retrieval that the response waits for is *aimed*: its latency is
integrated against the observed time. To aim, a first run of the trial *scouts* how long the rest takes.
"""

from dataclasses import dataclass, field
from functools import partial

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor

from neuroactr import equations
from neuroactr.engine.clock import drift_of, in_seconds, milliseconds
from neuroactr.engine.noise import Contest, Draws, Entrants, Result
from neuroactr.engine.rows import Rows
from neuroactr.engine.state import Field
from neuroactr.engine.task import Lab
from neuroactr.equations import Noise
from neuroactr.equations.tangent import Tangent
from neuroactr.estimation.levels import Levels, Race
from neuroactr.estimation.observation import Timing, log_of

_NEGLIGIBLE = 1e-8  # an outcome less likely than this gets no clone
_RESIDUAL_EDGES = (-6, -4, -2.75, -1.75, -0.85, 0, 0.85, 1.75, 2.75, 4, 6)  # as standard normal values


@dataclass
class Course:
    """One run of one trial. Each tensor has an entry for each clone, and each method is for some of them."""

    clones: int  # of each particle
    steered: Bool[Tensor, " clone"]  # false where the response is not known
    option: Int[Tensor, " clone"]  # the one observed, from 1, where its productions are known; else 0
    dice: Float[Tensor, " clone"]  # for choosing among those productions, spread evenly over the particles
    timing: Timing | None = None
    scouting: bool = False
    aim: Int[Tensor, " clone"] | None = None  # which race to aim, from 1, or 0 for none
    tail: Float[Tensor, " clone"] | None = None  # the seconds from that race's end to the response
    latest: Float[Tensor, " clone"] | None = None  # the model time by which an aimed response must come
    notes: dict[str, Tensor] = field(default_factory=dict)

    def __post_init__(self) -> None:
        numbers = torch.arange(len(self.dice), device=self.dice.device)
        zeros = torch.zeros_like(self.dice, dtype=torch.float64)
        self.notes = {
            "place": numbers % self.clones,  # among the clones that have gone the same way
            "company": torch.full_like(numbers, self.clones),  # how many those are
            "needed": torch.ones_like(numbers),  # to give every way so far a clone
            "races": torch.zeros_like(numbers),
            "race_end": zeros + torch.nan,  # of the latest, if it retrieved a chunk
            "log_weight": zeros,  # times `clones`, the probability of its way
            "aimed_at": zeros + torch.nan,  # the model time that its aim should give
            "log_fit": zeros,  # of the observed time, over all latencies of the aimed race
            "slope": zeros,  # of `log_fit`, by the time that the rest of the trial takes
        }

    def get(self, name: str, rows: Rows) -> Tensor:
        return self.notes[name].index_select(0, rows.agents)

    def set(self, rows: Rows, **values: Tensor) -> None:
        for name, each in values.items():
            self.notes[name] = self.notes[name].index_copy(0, rows.agents, each.to(self.notes[name].dtype))


class Steering:
    """Makes an engine's contests follow the present `course`."""

    course: Course

    def __init__(self, lab: Lab) -> None:
        self.lab = lab
        lab.core.contests = partial(_SteeredContest, self)

    def awaits(self, rows: Rows, column: str) -> Bool[Tensor, " row"]:
        """Tell which clones are steered and have yet to record their `choice` or `rt`."""
        records = self.lab.records
        assert records
        own = records.read(rows, column)
        blank = own.isnan() if column == "rt" else ~records.filled(column, own)
        return blank & self.course.steered.index_select(0, rows.agents)


def _each(rows: Rows, value: float | Tensor) -> Float[Tensor, " row"]:
    return rows.full(0.0) + value


class _SteeredContest(Contest):
    def __init__(
        self, steering: Steering, draws: Draws, noise: Noise, random_ties: bool, score: Field | None
    ) -> None:
        super().__init__(draws, noise, random_ties, score)
        self._steering, self._core = steering, steering.lab.core

    def choose(self, rows: Rows, entrants: Entrants) -> Result:
        if entrants.scale is None and not self._random_ties:
            return super().choose(rows, entrants)
        if not self._steering.awaits(rows, "choice").any():
            return super().choose(rows, entrants)
        return self._part(rows, entrants)[0]

    def race(self, rows: Rows, entrants: Entrants) -> Result:
        if entrants.scale is None or entrants.threshold is None:
            return self.choose(rows, entrants)
        (winner, level, passed), log_chance = self._part(rows, entrants)
        course, uniform = self._steering.course, self._draws.uniform(rows)
        race = Race(entrants.values, _each(rows, entrants.scale), _each(rows, entrants.threshold))
        timed = self._steering.awaits(rows, "rt") if course.timing else rows.full(False)
        races = course.get("races", rows) + timed
        aimed = timed & (races == course.aim[rows.agents]) if course.aim is not None else rows.full(False)
        for method, which in ((self._drawn, passed & ~aimed), (self._aimed, passed & aimed)):
            if some := rows.where(which):
                own = Race(*map(some.pick, race))
                found = method(some, own, some.pick(winner), some.pick(log_chance), some.pick(uniform))
                level = some.place(level, found.float())
        if course.scouting and course.timing:
            # A scout's retrieval must leave time for the response.
            elapsed, shape = self._steering.lab.trial_time(rows), self._latency_shape(rows)
            most = ((course.timing.target[rows.agents] - elapsed) / 2).clamp(min=1e-3).float()
            level = level.maximum(equations.latency_activation(most, *shape).where(timed, -torch.inf))
            end = elapsed + in_seconds(milliseconds(equations.retrieval_latency(level, *shape)))
            course.set(rows, race_end=end.where(passed, torch.nan).where(timed, course.get("race_end", rows)))
        course.set(rows, races=races)
        return Result(winner, level, passed)

    def _latency_shape(self, rows: Rows) -> tuple[Float[Tensor, " row"], Float[Tensor, " row"]]:
        return _each(rows, self._core.number("lf", rows)), _each(rows, self._core.number("le", rows))

    def _add_score(self, rows: Rows, score: Float[Tensor, " row"]) -> None:
        if self._score:
            self._score[rows] = self._score[rows] + score

    def _part(self, rows: Rows, entrants: Entrants) -> tuple[Result, Float[Tensor, " row"]]:
        """Give each clone its outcome, and return that with its log-probability."""
        course, values, count = self._steering.course, entrants.values, entrants.values.shape[1]
        bar = [] if entrants.threshold is None else [_each(rows, entrants.threshold)]
        tangent = Tangent(values, _each(rows, 0.0 if entrants.scale is None else entrants.scale), *bar)
        chances = self._chances(*tangent.leaves)
        waiting, uniform = self._steering.awaits(rows, "choice"), self._draws.uniform(rows)
        allowed = chances.detach() > _NEGLIGIBLE
        parting = waiting
        if entrants.options is not None:
            options = torch.nn.functional.pad(entrants.options, (0, 1)) * allowed
            observed = course.option.index_select(0, rows.agents)[:, None]
            fitting = allowed & ((options == observed) | (options == 0))
            mapped = waiting & (observed[:, 0] > 0) & (options > 0).any(dim=1) & fitting.any(dim=1)
            allowed, parting = fitting.where(mapped[:, None], allowed), waiting & ~mapped
            dice = course.dice.index_select(0, rows.agents)
            course.dice = course.dice.index_copy(0, rows.agents, uniform.where(mapped, dice))
            uniform = dice.where(mapped, uniform)
        allowed, log_thinning = self._share_out(rows, chances.detach(), allowed, parting)
        through = (chances.detach() * allowed).cumsum(dim=1)
        outcome = (through < uniform[:, None] * through[:, -1:]).sum(dim=1)
        log_allowed = tangent(log_of((chances * allowed).sum(dim=1)))
        log_chance = log_allowed
        if (allowed.sum(dim=1) > 1).any():
            log_chance = tangent(log_of(chances.gather(1, outcome[:, None])[:, 0]))
            self._add_score(rows, log_chance - log_allowed)
        course.set(rows, log_weight=course.get("log_weight", rows) + log_allowed * waiting + log_thinning)
        passed = outcome < count
        winner = outcome.where(passed, values.argmax(dim=1))
        return Result(winner, values.gather(1, winner[:, None])[:, 0], passed), log_chance

    def _chances(
        self, values: Float[Tensor, "row item"], scale: Float[Tensor, " row"], threshold: Tensor | None = None
    ) -> Float[Tensor, "row item+1"]:
        """Return the probability that each entrant wins and, last, that none does."""
        shares = equations.choice_probabilities(values, scale, threshold, self._noise)
        none = (shares.sum(dim=1) == 0).float()
        if threshold is not None:
            # Its own formula is precise where 1 minus the rest is not.
            first, failed = (
                torch.zeros_like(scale, dtype=torch.long),
                torch.zeros_like(scale, dtype=torch.bool),
            )
            noisy = scale.where(scale > 0, 1.0)
            failure = equations.winning_log_density(
                values, first, threshold, failed, noisy, threshold, self._noise
            )
            none = failure.exp().where(scale > 0, none)
        return torch.cat([shares, none[:, None]], dim=1)

    def _share_out(
        self,
        rows: Rows,
        chances: Float[Tensor, "row outcome"],
        live: Bool[Tensor, "row outcome"],
        parting: Tensor,
    ) -> tuple[Bool[Tensor, "row outcome"], Float[Tensor, " row"]]:
        """Return the outcomes left to each clone, and the log of the factor by which its company shrinks.

        The likeliest outcomes get clones first. If there are too few, the last one stands for the rest.
        """
        course = self._steering.course
        place, company = course.get("place", rows), course.get("company", rows)
        outcomes = live.sum(dim=1).where(parting, 1)
        ways = outcomes.minimum(company)
        way = place % ways
        left = (company - way + ways - 1) // ways
        needed = (course.get("needed", rows) * outcomes).clamp(max=1 << 20)
        course.set(rows, place=place // ways, company=left, needed=needed)
        ranks = (-chances * live).argsort(dim=1, stable=True).argsort(dim=1)
        return live & (ranks.minimum(ways[:, None] - 1) == way[:, None]), (company.double() / left).log()

    def _drawn(
        self, rows: Rows, race: Race, winner: Tensor, log_chance: Tensor, uniform: Tensor
    ) -> Float[Tensor, " row"]:
        """Return a level for the winner, scored and held as in any simulation."""
        with torch.no_grad():
            levels = Levels(race, winner, self._noise)
            level = levels.draw(levels.log_mass, uniform)
        level = level + (drift_of(race.threshold) if self._noise == "logistic" else 0.0)
        if self._score and torch.is_grad_enabled():
            density = equations.winning_log_density(
                race.values, winner, level, rows.full(True), race.scale, race.threshold, self._noise
            )
            self._add_score(rows, density - log_chance)
        return level

    def _aimed(
        self, rows: Rows, race: Race, winner: Tensor, log_chance: Tensor, uniform: Tensor
    ) -> Float[Tensor, " row"]:
        """Integrate the winner's latency against the observed time, and return a level that suits both."""
        course = self._steering.course
        assert course.timing and course.tail is not None and course.latest is not None
        timing, shape = course.timing.pick(rows.agents), self._latency_shape(rows)
        rest = self._steering.lab.trial_time(rows).detach() + course.tail[rows.agents]
        tangent = Tangent(*race, *shape, *timing[3:], rest.clone().requires_grad_(self._core.differentiable))
        *leaves, others = (leaf.double() for leaf in tangent.leaves)
        timing, others = Timing(*timing[:3], *leaves[5:]), others[:, None]
        # The edges move with the residual, or else its gradient would be a difference of large terms.
        latencies = (timing.times_at(rest.new_tensor(_RESIDUAL_EDGES)) - others).clamp(min=1e-9)
        edges = equations.latency_activation(latencies, *(each.clamp(min=1e-9) for each in leaves[3:5]))
        levels = Levels(Race(*leaves[:3]), winner, self._noise, edges)
        times = others + equations.retrieval_latency(levels.nodes, *leaves[3:5]).clamp(max=1e7)
        joint = levels.log_mass + timing.log_fit(times)
        log_fit = tangent(joint.logsumexp(dim=1)) - log_chance
        # A residual can bring a late response within the limit. The story needs the response all the same.
        longest = (course.latest[rows.agents] - rest).clamp(min=1e-3).float()
        least = equations.latency_activation(longest, *(each.detach().clamp(min=1e-9) for each in shape))
        level = levels.draw(joint, uniform).float().maximum(least)
        latency = equations.retrieval_latency(level, *shape).detach().clamp(1e-9, 1e7)
        course.set(rows, log_fit=log_fit, aimed_at=rest + in_seconds(milliseconds(latency)))
        if tangent.slopes:
            course.set(rows, slope=tangent.slopes[-1])
        # It is the latency that the data hold, so the level moves with `:lf` and `:le` to keep it.
        return level + drift_of(
            equations.latency_activation(latency, *(each.clamp(min=1e-9) for each in shape))
        )
