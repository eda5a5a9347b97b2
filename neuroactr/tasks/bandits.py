"""Two-armed bandits: games of a few choices between two slot machines whose mean payoffs are hidden.

The model meets a game through its goal. Before a choice the goal is `step choose`, with `left` choices
to go and, on a forced trial, the machine to play in `forced`. It presses `1` or `2`. The goal then
becomes `step learn`, with the `machine` played and its `payoff`. The next trial starts when the model
has nothing left to do, and the model starts afresh for each game.
"""

import copy
import math
from abc import abstractmethod
from pathlib import Path

import pandas as pd
import torch
from jaxtyping import Float, Int
from torch import Tensor

from neuroactr.engine.noise import Draws
from neuroactr.engine.rows import Rows
from neuroactr.engine.task import Experiment, Lab, Task
from neuroactr.engine.values import Codes
from neuroactr.io.errors import NeuroactrError
from neuroactr.io.tables import flags, need_columns, numbers, refuse

_LONGEST_GAME = 10
_TIME_LIMIT = 30.0  # seconds

# Each machine's mean, the number of trials, and the machine forced on each trial (0 if it is free).
Game = tuple[Float[Tensor, "row machine"], Int[Tensor, " row"], Int[Tensor, "row trial"]]


def _normal(draws: Draws, rows: Rows) -> Float[Tensor, " row"]:
    return torch.special.ndtri(draws.uniform(rows))


class _BanditTask(Task):
    options = ("1", "2")
    maskable = True
    model = Path(__file__).parent / "models" / "instance_based.lisp"
    spread: float  # the SD of a machine's payoffs
    bounds = (-math.inf, math.inf)
    longest = _LONGEST_GAME
    needs: tuple[str, ...] = ("reward",)  # columns of people's trials

    def __init__(self, games: int) -> None:
        if games < 1:
            raise NeuroactrError(f"there must be at least 1 game, not {games}.")
        self.games = games

    @abstractmethod
    def new_game(self, rows: Rows, draws: Draws) -> Game:
        """Draw a game for each agent."""

    def stage(self, lab: Lab) -> Experiment:
        return _Session(self, lab)

    def measured(self, trials: pd.DataFrame) -> pd.DataFrame:
        """By turn within a game: how often a free choice went to the better machine, and how long it took."""
        free = trials[~trials["forced"] & trials["choice"].notna() & (trials["mean_1"] != trials["mean_2"])]
        correct = (free["choice"] == "1") == (free["mean_1"] > free["mean_2"])
        return free.assign(correct=correct).set_index(["agent", "trial"])[["turn", "correct", "rt"]]

    def episodes(self, trials: pd.DataFrame) -> pd.Series:
        name = "block" if "block" in trials and "game" not in trials else "game"
        need_columns(trials, name)
        refuse(trials, name, trials[name].isna(), "each trial belongs to a game")
        return trials[name]

    def following(self, trials: pd.DataFrame, longest: int) -> tuple[Task, pd.DataFrame]:
        """A game is as long as its `horizon`, or else its trials. A trial with no `choice` pays nothing."""
        need_columns(trials, *self.needs)
        played, task = trials["choice"].notna(), copy.copy(self)
        unpaid = played & numbers(trials, "reward", allow_missing=True).isna()
        refuse(trials, "reward", unpaid, "a choice needs its payoff")
        forced = flags(trials, "forced").fillna(False) if "forced" in trials else played & False
        lengths = trials.groupby("EPISODE")["EPISODE"].transform("size")
        if "horizon" in trials:
            stated = (
                numbers(trials, "horizon", allow_missing=True).groupby(trials["EPISODE"]).transform("max")
            )
            lengths = lengths.clip(lower=stated)
        task.games, task.longest = 1, max(longest, _LONGEST_GAME)
        machine = trials["choice"].map({"1": 1, "2": 2}).where(forced & played, 0)
        return task, trials.assign(horizon=lengths, played=played, forced_machine=machine, SCORED=~forced)


class Bandit(_BanditTask):
    """Games of 10 free choices. Means are drawn with SD 8, and payoffs around them with SD 1.

    Those are the spreads in the data of experiment 2 of Gershman, S. J. (2018). Deconstructing the human
    algorithms for exploration. Cognition.
    """

    name, spread = "bandit", 1.0

    def __init__(self, games: int = 20) -> None:
        super().__init__(games)

    def new_game(self, rows: Rows, draws: Draws) -> Game:
        means = torch.stack([8 * _normal(draws, rows) for _ in self.options], dim=1).round()
        return means, rows.full(_LONGEST_GAME), rows.full(0, _LONGEST_GAME)


class Horizon(_BanditTask):
    """Four forced trials, 2 and 2 or 1 and 3, and then one or six free choices. Payoffs have SD 8.

    After Wilson, R. C., Geana, A., White, J. M., Ludvig, E. A., & Cohen, J. D. (2014). Humans use
    directed and random exploration to solve the explore-exploit dilemma.
    """

    name, spread, bounds = "horizon", 8.0, (1, 99)
    needs = ("reward", "forced")

    def __init__(self, games: int = 320) -> None:
        super().__init__(games)

    def new_game(self, rows: Rows, draws: Draws) -> Game:
        def coin() -> Int[Tensor, " row"]:
            return draws.below(rows, 2)

        size = draws.below(rows, 5)
        gap = (4 * (size + 1)).where(size < 3, 10 * (size - 1))  # 4, 8, 12, 20 or 30
        difference = gap * (2 * coin() - 1)
        anchor, side = 40 + 20 * coin(), coin()
        means = torch.stack([anchor + side * difference, anchor + (1 - side) * difference], dim=1).float()
        ranks = torch.stack([draws.keys(rows) for _ in range(4)], dim=1).argsort(dim=1)
        ones = 2 + coin() * (2 * coin() - 1)  # how many forced trials go to machine 1
        forced = torch.nn.functional.pad(1 + (ranks >= ones[:, None]), (0, _LONGEST_GAME - 4))
        return means, 5 + 5 * coin(), forced


class _Session(Experiment):
    def __init__(self, task: _BanditTask, lab: Lab) -> None:
        super().__init__(lab)
        self._task, self._draws = task, lab.draws("games")
        lab.supply("goal", ("step", "left", "forced", "machine", "payoff"))
        self._machine_of = lab.responses(task.options)
        self._machines = lab.values([None, 1, 2])
        self._means, self._forced = lab.field(0.0, 2), lab.field(0, _LONGEST_GAME)
        self._game, self._length, self._turn = (lab.field(0) for _ in range(3))
        columns = {"rt": float, "game": int, "turn": int, "horizon": int, "forced": bool}
        payoffs = dict.fromkeys(("reward", "mean_1", "mean_2"), float)
        self._records = lab.record(task.games * task.longest, choice=task.options, **columns, **payoffs)

    def start(self, rows: Rows) -> None:
        self._means[rows], length, self._forced[rows] = self._task.new_game(rows, self._draws)
        self._length[rows] = self.lab.observed(rows, "horizon", length)
        self._game[rows], self._turn[rows] = self._game[rows] + 1, 0
        self._ask(rows)

    def _ask(self, rows: Rows) -> None:
        lab, turn, length = self.lab, self._turn[rows], self._length[rows]
        forced, (first, second) = self._forced_machine(rows), self._means[rows].unbind(dim=1)
        self._records.write(rows, game=self._game[rows], turn=turn + 1, horizon=length, forced=forced > 0)
        self._records.write(rows, mean_1=first, mean_2=second)
        lab.set_buffer(
            rows, "goal", {"step": "choose", "left": length - turn, "forced": self._machines[forced]}
        )
        lab.after(rows, _TIME_LIMIT)

    def _forced_machine(self, rows: Rows) -> Int[Tensor, " row"]:
        own = self._forced.at(rows, self._turn[rows] % _LONGEST_GAME)
        return self.lab.observed(rows, "forced_machine", own)

    def on_key(self, rows: Rows, keys: Codes) -> None:
        machine, forced = self._machine_of(keys), self._forced_machine(rows)
        allowed = (machine >= 0) & ((forced == 0) | (forced == machine + 1))
        if playing := rows.where(allowed & (self._records.read(rows, "choice") < 0)):
            lab, machine = self.lab, playing.pick(machine).clamp(min=0)
            payoff = self._means.at(playing, machine) + self._task.spread * _normal(self._draws, playing)
            payoff = lab.observed(playing, "reward", payoff.round().clamp(*self._task.bounds))
            self._records.write(playing, choice=machine, reward=payoff, rt=lab.trial_time(playing))
            if paid := playing.where(lab.observed(playing, "played", playing.full(True))):
                machine = lab.observed(paid, "choice", paid.pick(machine))
                outcome = {"machine": machine + 1, "payoff": paid.pick(payoff)}
                lab.set_buffer(paid, "goal", {"step": "learn", **outcome})

    def on_idle(self, rows: Rows) -> None:
        turn = self._turn[rows] + 1
        self._turn[rows], over = turn, turn == self._length[rows]
        if not (going_on := self.lab.next_trial(rows, last=over & (self._game[rows] == self._task.games))):
            return
        if new := going_on.where(going_on.pick(over)):
            self.lab.reset(new)
            self.start(new)
        if same := going_on.where(~going_on.pick(over)):
            self._ask(same)

    on_timer = on_stop = on_idle
