"""The utilities of each agent's productions, and how rewards change them."""

import torch
from jaxtyping import Float, Int
from torch import Tensor

from neuroactr import equations
from neuroactr.engine.indexing import looked_up
from neuroactr.engine.memory.similarity import unless_nan
from neuroactr.engine.parts import Parts
from neuroactr.engine.procedural.rules import Rules
from neuroactr.engine.rows import Rows
from neuroactr.engine.state import ByColumn, State
from neuroactr.engine.values import TRUE, float_codes
from neuroactr.equations.parameters import across


class Utilities:
    """Utilities that never change, and so are not kept per agent."""

    def __init__(self, parts: Parts) -> None:
        self._parts, self._core = parts, parts.core

    def start(self, everyone: Rows, rules: Rules) -> None:
        """Set up a blank state."""

    def of(self, rows: Rows, rules: Rules, productions: Int[Tensor, "row item"]) -> Float[Tensor, "row item"]:
        """Return each agent's utility of these productions."""
        utilities = looked_up(rules.utility, productions)
        if rules.lack_utilities:
            utilities = unless_nan(utilities, across(self._core.number("iu", rows), productions))
        for (name,), values in self._core.own_values("u", rows):
            utilities = values.where(productions == rules.row_of[name], utilities)
        if len(rules.rules) == rules.originals:
            return utilities
        return utilities.where(
            productions < rules.originals, across(self._core.number("nu", rows), productions)
        )

    def built(self, rows: Rows, productions: Int[Tensor, " row"]) -> None:
        """Start productions that have just been compiled."""

    def rebuilt(self, rows: Rows, productions: Int[Tensor, " row"], parents: Int[Tensor, " row"]) -> None:
        """Move productions that have been compiled again toward their first parents."""

    def selected(self, rows: Rows, productions: Int[Tensor, " row"]) -> None:
        """Note a selection, for the next reward."""

    def reward(self, rows: Rows, rules: Rules, amounts: Float[Tensor, " row"]) -> None:
        """Pay a reward. NaN only forgets the selections so far."""

    def reserve(self, state: State, rules: Rules, steps: int) -> None:
        """Make room for new productions, and for this many steps."""


class LearnedUtilities(Utilities):
    """Utilities under `:ul t`. Two running sums for each production stand for ACT-R's list of selections."""

    def __init__(self, parts: Parts) -> None:
        super().__init__(parts)
        count = len(self._core.model.productions)
        self.utility, self._weight, self._weighted_time = (
            self._core.field(0.0, count, kind=ByColumn) for _ in range(3)
        )
        self._one = self._core.tensor(1.0, torch.float32)
        self._rewarded = self._core.field(0)  # times count from here, which keeps float32 precise

    def start(self, everyone: Rows, rules: Rules) -> None:
        every = torch.arange(self.utility.width(everyone.state), device=self._core.device)
        every = every.clamp(max=len(rules.rules) - 1)  # as there may be room for more
        self.utility[everyone] = super().of(everyone, rules, every.expand(everyone.size, -1))

    def of(self, rows: Rows, rules: Rules, productions: Int[Tensor, "row item"]) -> Float[Tensor, "row item"]:
        return self.utility.at(rows, productions)

    def built(self, rows: Rows, productions: Int[Tensor, " row"]) -> None:
        self.utility.put(rows, productions, self._core.number("nu", rows))

    def rebuilt(self, rows: Rows, productions: Int[Tensor, " row"], parents: Int[Tensor, " row"]) -> None:
        own, parent = self.utility.at(rows, productions), self.utility.at(rows, parents)
        self.utility.put(
            rows, productions, equations.learn_utility(own, parent, self._core.number("alpha", rows))
        )

    def _seconds(self, rows: Rows) -> Float[Tensor, " row"]:
        clock = self._core.clock
        seconds = clock.now[rows].sub_(self._rewarded[rows]) / 1000
        return seconds + clock.drift(rows) if clock.drifts else seconds

    def selected(self, rows: Rows, productions: Int[Tensor, " row"]) -> None:
        rate = self._core.number("alpha", rows)
        for field, target in ((self._weight, self._one), (self._weighted_time, self._seconds(rows))):
            field.put(rows, productions, equations.learn_utility(field.at(rows, productions), target, rate))

    def reward(self, rows: Rows, rules: Rules, amounts: Float[Tensor, " row"]) -> None:
        if self._parts.trace:
            self._parts.trace.note(
                rows, "utility", "PROPAGATE-REWARD", float_codes(amounts).where(~amounts.isnan(), TRUE)
            )
        if self._core.has("esc") and (paid := rows.where(~amounts.isnan())):
            self._pay(paid, rules, paid.pick(amounts).nan_to_num())
        self._forget(rows)

    def _pay(self, rows: Rows, rules: Rules, amount: Float[Tensor, " row"]) -> None:
        self.reserve(rows.state, rules, 0)  # a task may pay between steps
        part = slice(len(rules.productions))
        utility, weight, time = (
            f.columns(rows, part) for f in (self.utility, self._weight, self._weighted_time)
        )
        learned = equations.reward_utility(utility, weight, time, amount, self._seconds(rows))
        self.utility.set_columns(rows, part, learned.where(rules.learns, utility))

    def _forget(self, rows: Rows) -> None:
        self._weight[rows] = self._weighted_time[rows] = 0.0
        self._rewarded[rows] = self._core.clock.now[rows]

    def reserve(self, state: State, rules: Rules, steps: int) -> None:
        for field in (self.utility, self._weight, self._weighted_time):
            field.reserve(state, len(rules.productions))


class HookedUtilities(LearnedUtilities):
    """Utility learning with a `:reward-hook`, which must see every selection by itself."""

    def __init__(self, parts: Parts) -> None:
        super().__init__(parts)
        self._productions, self._times, self._count = (
            self._core.field(0, 1),
            self._core.field(0.0, 1),
            self._core.field(0),
        )

    def selected(self, rows: Rows, productions: Int[Tensor, " row"]) -> None:
        count = self._count[rows]
        self._productions.put(rows, count, productions)
        self._times.put(rows, count, self._seconds(rows))
        self._count[rows] = count + 1

    def _pay(self, rows: Rows, rules: Rules, amount: Float[Tensor, " row"]) -> None:
        count = self._count[rows]
        part = slice(rows.most(count, self._times.width(rows.state)))
        productions, elapsed = (
            self._productions.columns(rows, part),
            self._seconds(rows)[:, None] - self._times.columns(rows, part),
        )
        logged = (torch.arange(part.stop, device=count.device) < count[:, None]) & rules.learns[productions]
        arguments = (
            rules.names[productions],
            float_codes(amount[:, None]),
            float_codes(elapsed.round(decimals=3)),
        )
        rewards = unless_nan(
            self._parts.lisp.hook("reward-hook", rows, logged, *arguments), amount[:, None] - elapsed
        )
        rate = self._core.number("alpha", rows)
        for production, reward, counts in zip(productions.T, rewards.T, logged.T, strict=True):
            utility = self.utility.at(rows, production)
            self.utility.put(
                rows, production, equations.learn_utility(utility, reward, rate).where(counts, utility)
            )

    def _forget(self, rows: Rows) -> None:
        self._count[rows], self._rewarded[rows] = 0, self._core.clock.now[rows]

    def reserve(self, state: State, rules: Rules, steps: int) -> None:
        super().reserve(state, rules, steps)
        if steps:
            state.make_room((self._productions, self._times), self._count.of(state), steps + 1)


def utilities_for(parts: Parts) -> Utilities:
    """Return the least that the model's parameters call for."""
    # Rewards need `:esc`, but being compiled again does not.
    if not (parts.core.has("ul") and (parts.core.has("esc") or parts.core.has("epl"))):
        return Utilities(parts)
    return HookedUtilities(parts) if parts.core.has("reward-hook") else LearnedUtilities(parts)
