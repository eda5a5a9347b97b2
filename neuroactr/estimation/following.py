"""The particle filter: agents follow each episode trial by trial, and score what the participant did."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor, nn

from neuroactr.engine.noise import derive, identity, uniforms
from neuroactr.engine.run import Run
from neuroactr.engine.task import RUNNING, STOPPED
from neuroactr.estimation.context import Context, already_warned
from neuroactr.estimation.observation import (
    IMPOSSIBLE,
    NO_LIMIT,
    OBSERVATION,
    RESIDUAL,
    Timing,
    log_of,
    stray_density,
)
from neuroactr.estimation.script import Follower, Script
from neuroactr.estimation.steering import Course
from neuroactr.estimation.trials import Trials

MOST_CLONES = 16
_MISS = 0.0015  # seconds between where a clone was aimed and its response, beyond the clock's rounding
# Where no clone explains a response, it is a lapse. The story then goes on from the nearest, by these logs.
_WRONG_TIME, _WRONG_CHOICE = -40.0, -80.0


@dataclass
class Study:
    """People's trials, and a model to follow them."""

    trials: Trials
    context: Context
    device: torch.device
    clones: int = 1  # of each particle: as many as any trial has needed
    firings: int = 0  # the most that any agent has made

    @cached_property
    def script(self) -> Script:
        return Script(self.trials)

    @cached_property
    def responses(self) -> Float[Tensor, "episode step 4"]:
        """Each trial's time, time limit, option (-1 for none), and whether its response is known."""
        table, grid = self.trials.table, self.trials.grid
        option = table["choice"].map({name: n for n, name in enumerate(self.trials.options)}).fillna(-1)
        columns = table["rt"], table["TIME_LIMIT"].clip(upper=NO_LIMIT), option, ~table["missing"]
        return torch.stack([*map(grid, columns)], dim=2)

    @cached_property
    def outcomes(self) -> int:
        """How many things a lapse can do. It gives no response only if the data have such trials."""
        table = self.trials.table
        return len(self.trials.options) + bool((table["choice"].isna() & ~table["missing"]).any())


class Followed(NamedTuple):
    """For each episode and step. The last two are filled only for a forecast."""

    log_likelihood: Float[Tensor, "episode step"]
    probabilities: Float[Tensor, "episode step *option"]
    seconds: Float[Tensor, "episode step"]  # the model's mean time, if it responds


def follow(
    study: Study,
    episodes: Int[Tensor, " episode"],
    values: Mapping[str, Float[Tensor, "episode #step"]],
    particles: int,
    *,
    repeats: Int[Tensor, " episode"] | int = 0,
    forecast: bool = False,
) -> Followed:
    """Follow these episodes, with parameters of their own. Each number in `repeats` has independent draws.

    A `forecast` goes by the choices alone, and also gives what the model expected of each trial.
    """
    order = study.trials.lengths[episodes].argsort(descending=True, stable=True)
    keys = derive(derive(identity(f"seed {study.context.seed}"), episodes + 1), torch.as_tensor(repeats) + 1)
    own = {name: each[order.to(each.device)].to(study.device) for name, each in values.items()}
    steps = _Filter(study, episodes[order], own, particles, keys[order].to(study.device), forecast).run()
    back, longest = order.argsort(), study.responses.shape[1]
    parts = (nn.utils.rnn.pad_sequence([*part]).cpu()[back] for part in zip(*steps, strict=True))
    return Followed(
        *(nn.functional.pad(p, (0, 0) * (p.dim() - 2) + (0, longest - p.shape[1])) for p in parts)
    )


class _Filter:
    """Follows episodes that are sorted from the longest. Tensors of clones are [episode, particle, clone]."""

    def __init__(
        self,
        study: Study,
        episodes: Int[Tensor, " episode"],
        values: Mapping[str, Float[Tensor, "episode #step"]],
        particles: int,
        keys: Int[Tensor, " episode"],
        forecast: bool,
    ) -> None:
        self._study, self._values, self._particles, self._keys = study, values, particles, keys
        self._forecast, self._timed = forecast, study.trials.timed and not forecast
        self._lengths = study.trials.lengths[episodes]
        self._responses = study.responses[episodes].to(study.device)
        self._follower = Follower(study.script, episodes, particles)
        self._numbers = torch.arange(particles, device=study.device)
        self._step, self._alive = 0, len(episodes)

    def run(self) -> list[Followed]:
        """Return each step's results, for the episodes that reach it."""
        run, steps = self._start(), []
        past = self._responses.new_zeros(self._alive, self._particles)  # only carries gradients
        for step in range(int(self._lengths[0])):
            self._step = step
            self._prepare(run)
            run, course = self._trial(run)
            followed, log_joint = self._weigh(run, course, past)
            steps.append(followed)
            self._alive = int((self._lengths > self._step + 1).sum())
            if self._alive:
                run, past = self._resample(run, log_joint[: self._alive])
        self._study.firings = max(self._study.firings, int(run.firings.max()))
        return steps

    def _start(self) -> Run:
        study = self._study
        own = {name: self._now(name, self._particles) for name in self._values if name not in OBSERVATION}
        with already_warned():
            agents = study.context.agents(self._alive * self._particles, own)
        return agents.to(study.device).start(self._follower, driver="indexed")

    def _now(self, name: str, copies: int = 1) -> Float[Tensor, " copy"]:
        """Return a parameter's value on this trial, `copies` times for each episode."""
        if (values := self._values.get(name)) is None:
            return self._responses.new_full(
                (self._alive * copies,), self._study.context.fixed.get(name, OBSERVATION[name])
            )
        return values[: self._alive, min(self._step, values.shape[1] - 1)].repeat_interleave(copies)

    def _draws(self, purpose: int) -> Int[Tensor, "episode particle"]:
        """Return keys that are the same whatever has happened, so that a fit sees less of their noise."""
        return derive(
            derive(self._keys[: self._alive, None], self._numbers[:1] + 4 * self._step + purpose),
            self._numbers + 1,
        )

    def _spread(self, purpose: int) -> Float[Tensor, "episode particle"]:
        """Return uniform draws that cover 0 to 1 evenly among an episode's particles."""
        keys = self._draws(purpose)
        return (keys.argsort(dim=1) + uniforms(derive(keys, self._numbers + 1)).double()) / self._particles

    def _prepare(self, run: Run) -> None:
        core, state = run.engine.core, run.state
        core.key.of(state).copy_(self._draws(1).flatten())
        for column in run.trials.values():
            column.detach_()
        if core.score:
            core.score.of(state).detach_()
        for name, values in self._values.items():
            if self._step and values.shape[1] > 1 and name not in OBSERVATION:
                core.assign(name, run.everyone, self._now(name, self._particles))

    def _course(self, run: Run) -> Course:
        clones = self._study.clones
        copies = clones * self._particles
        seconds, limit, option, known = (
            self._responses[: self._alive, self._step].repeat_interleave(copies, 0).T
        )
        mapped = bool(run.engine.lab.decision) and not self._forecast
        dice = self._spread(2).float().flatten().repeat_interleave(clones)
        course = Course(clones, known > 0, (option.long() + 1) * mapped, dice)
        if self._timed:
            shape = (self._now(name, copies).double() for name in RESIDUAL)
            course.timing = Timing(
                seconds.where(~seconds.isnan(), limit), ~seconds.isnan(), option < 0, *shape
            )
            course.latest = (limit - _MISS).where(option >= 0, NO_LIMIT)
        return course

    def _trial(self, run: Run) -> tuple[Run, Course]:
        """Run the trial with enough clones. Where an aim misses, the response did not wait for that race."""
        core = run.engine.core
        while True:
            plan = self._course(run)
            if plan.timing and core.has("ans") and "retrieval" in run.engine.parts.buffers:
                with torch.no_grad():
                    scouts, course = self._clones(run, replace(plan, scouting=True))
                if self._outgrown(course):
                    continue
                plan.tail = self._read(scouts, "rt") - course.notes["race_end"]
                useful = (plan.tail >= 0) & (plan.timing.after | self._matches(scouts))
                plan.aim = course.notes["races"] * (useful & (plan.timing.target < NO_LIMIT))
            clones, course = self._clones(run, replace(plan))
            if self._outgrown(course):
                continue
            missed = (
                (self._read(clones, "rt") - course.notes["aimed_at"]).abs() > _MISS if self._timed else None
            )
            if plan.aim is not None and missed is not None and missed.any():
                clones, course = self._clones(run, replace(plan, aim=plan.aim * ~missed))
            self._follower.check_trial(clones, self._step)
            return clones, course

    def _outgrown(self, course: Course) -> bool:
        self._study.clones = max(course.clones, min(int(course.notes["needed"].max()), MOST_CLONES))
        return self._study.clones > course.clones

    def _clones(self, run: Run, course: Course) -> tuple[Run, Course]:
        steering, status = self._follower.steering, run.engine.lab.status
        steering.course = course

        def watch(clones: Run) -> None:
            self._follower.supervisor.watch(clones)
            if course.scouting:
                done = ~steering.awaits(clones.everyone, "rt") & (status.of(clones.state) == RUNNING)
                status.of(clones.state).masked_fill_(done, STOPPED)

        which = torch.arange(run.state.count * course.clones, device=self._study.device) // course.clones
        return run.select(which).advance(watch=watch), course

    def _read(self, clones: Run, column: str) -> Tensor:
        return clones.trials[column][:, self._step]

    def _matches(self, clones: Run) -> Bool[Tensor, " clone"]:
        """Tell which clones gave the participant's response."""
        codes, known = (each[: self._alive, self._step, None] for each in self._follower.column("choice"))
        own = self._read(clones, "choice").view(self._alive, -1)
        return (self._follower.records.same("choice", own, codes) & known).flatten()

    def _log_fits(
        self, clones: Run, course: Course
    ) -> tuple[Float[Tensor, " clone"], Bool[Tensor, " clone"]]:
        """Return how likely the observation is after each clone's response, and where the two are alike."""
        records, copies = self._follower.records, len(course.dice) // self._alive
        observed, limit, option, _ = self._responses[: self._alive, self._step].repeat_interleave(copies, 0).T
        silent, unanswered = ~records.filled("choice", self._read(clones, "choice")), option < 0
        seconds = self._read(clones, "rt") if "rt" in records else limit * torch.nan
        untimed, seconds = seconds.isnan(), seconds.where(~seconds.isnan(), 0.0)
        if course.timing:
            fits = course.timing.log_fit(seconds[:, None])[:, 0].where(
                ~(untimed & course.timing.exact), IMPOSSIBLE
            )
            notes = course.notes
            aimed = notes["log_fit"] + notes["slope"] * (seconds - seconds.detach())
            # An aim may overshoot the time limit, which suits only a time-out.
            fits = fits.where(~silent, log_of(unanswered.double())).where(
                notes["aimed_at"].isnan() | (silent & ~unanswered), aimed
            )
            outliers = self._now("residual-outliers", copies).double() * ~silent
            stray = outliers * stray_density(observed, limit) * ~unanswered
            fits = torch.logaddexp(fits + (-outliers).log1p(), log_of(stray))
        else:
            fits = log_of((((seconds > limit) | silent) == unanswered).double())
        alike = self._matches(clones) | unanswered
        return fits.where(alike, IMPOSSIBLE).where(course.steered, 0.0), alike

    def _weigh(
        self, clones: Run, course: Course, past: Float[Tensor, "episode particle"]
    ) -> tuple[Followed, Float[Tensor, "episode particle clone"]]:
        """Return the trial's results, and the log-weight with which the story goes on from each clone."""
        shape, core = (self._alive, self._particles, course.clones), clones.engine.core
        weights = (course.notes["log_weight"] - math.log(course.clones)).view(shape)
        score = core.score.of(clones.state).view(shape) if core.score else torch.zeros_like(weights)
        score, before = score - score.detach(), past.softmax(dim=1)
        log_fits, alike = (each.view(shape) for each in self._log_fits(clones, course))
        seconds, limit, _, known = self._responses[: self._alive, self._step].T
        lapse = self._now("lapse").double()
        lapsed = (
            lapse
            * stray_density(seconds if self._timed else seconds * torch.nan, limit)
            / self._study.outcomes
        )

        def explained(shares: Float[Tensor, "episode particle clone"]) -> Float[Tensor, "episode particle"]:
            return (1 - lapse[:, None]) * shares.sum(dim=2)

        def mean(shares: Float[Tensor, "episode particle clone"]) -> Float[Tensor, " episode"]:
            # What was drawn, not summed over, reaches the gradient by its score. The others are the baseline.
            surprise = (shares - shares.mean(dim=1, keepdim=True)).detach() * shape[1] / max(shape[1] - 1, 1)
            return (before * explained(shares + surprise * score)).sum(dim=1)

        shares = (weights + log_fits).exp()
        each = log_of(explained(shares) + lapsed[:, None]) * known[:, None]
        nearest = torch.logaddexp(log_fits, torch.where(alike, _WRONG_TIME, _WRONG_CHOICE).double())
        log_joint = (past + each)[:, :, None] + (weights + nearest).log_softmax(dim=2) + score
        followed = Followed(log_of(mean(shares) + lapsed) * known, known, known)
        if not self._forecast:
            return followed, log_joint
        records, own = self._follower.records, self._read(clones, "choice").view(shape)
        times = self._read(clones, "rt").detach().view(shape) if "rt" in records else weights * torch.nan
        shares = weights.exp() * ~(times > limit[:, None, None])
        chosen = [
            records.same("choice", own, records.code("choice", name)) for name in self._study.trials.recorded
        ]
        probabilities = torch.stack([mean(shares * each) + lapsed for each in chosen], dim=1)
        seconds = (mean(shares * times.nan_to_num()) / mean(shares * ~times.isnan())).detach()
        return followed._replace(probabilities=probabilities, seconds=seconds), log_joint

    def _resample(
        self, clones: Run, log_joint: Float[Tensor, "episode particle clone"]
    ) -> tuple[Run, Float[Tensor, "episode particle"]]:
        """Keep a clone for each particle, in proportion to its weight."""
        log_joint = log_joint.flatten(1)
        through = log_joint.detach().softmax(dim=1).cumsum(dim=1)
        points = (self._numbers + self._spread(3)) / self._particles
        kept = torch.searchsorted(through, points * through[:, -1:]).clamp(max=through.shape[1] - 1)
        past = log_joint.gather(1, kept)
        first = torch.arange(self._alive, device=kept.device)[:, None] * through.shape[1]
        return clones.select((first + kept).flatten()), past - past.detach()
