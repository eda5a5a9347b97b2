"""Building Sticks (Lovett & Anderson, 1996): make a stick of a target length from three others."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from jaxtyping import Float, Int
from torch import Tensor

from neuroactr.engine.rows import Rows
from neuroactr.engine.task import Experiment, Lab, Task
from neuroactr.engine.window import Window
from neuroactr.io.errors import NeuroactrError
from neuroactr.io.tables import need_columns, numbers, refuse
from neuroactr.language.model import Feature
from neuroactr.tasks.building_sticks.narration import SticksNarration
from neuroactr.tasks.building_sticks.problems import CLASSIC, HUMAN_OVERSHOOT_PERCENT, Problem

OPTIONS = ("overshoot", "undershoot")
LEADS_TO = {"overshoot": ("decide-over", "force-over"), "undershoot": ("decide-under", "force-under")}
TIME_LIMIT = 60.0  # seconds

_LONGEST = 2000  # pixels
_LEFT, _BUILT_Y = 75, 135
_STICKS = ((35, "black"), (60, "black"), (85, "black"), (110, "green"))  # A, B, C and the target
_BUTTONS = (("A", 23, 40), ("B", 48, 40), ("C", 73, 40), ("Reset", 123, 65))  # label, y, width
_A, _B, _C, _RESET = range(4)


class BuildingSticks(Task):
    """Each agent solves `problems` in order or, if `trials` is given, that many drawn from them at random.

    A click on A, B or C adds that stick's length, or takes it off while the built stick is too long.
    The first click on B is the choice `overshoot`, and on A or C `undershoot`. A trial ends when the
    model has nothing left to do, or after a minute. `leads_to` names the productions that make
    each choice; the probabilities `p_overshoot` and `p_undershoot` are sums over them.
    """

    name = "building-sticks"
    options = OPTIONS
    maskable = True
    model = Path(__file__).with_name("model.lisp")

    def __init__(
        self,
        problems: Sequence[Sequence[int]] = CLASSIC,
        trials: int | None = None,
        leads_to: Mapping[str, Sequence[str]] = LEADS_TO,
    ) -> None:
        self.problems = tuple(map(_checked, problems))
        if not self.problems or (trials is not None and trials < 1):
            raise NeuroactrError("Building Sticks needs at least one problem and one trial.")
        self.trials, self.leads_to = trials, leads_to
        self.narration = SticksNarration()
        if self.problems == CLASSIC and trials is None:
            shares = pd.Series(HUMAN_OVERSHOOT_PERCENT) / 100
            self.human = pd.DataFrame({"trial": shares.index + 1, "overshoot": shares})

    def stage(self, lab: Lab) -> Experiment:
        return _Session(self, lab)

    def following(self, trials: pd.DataFrame, longest: int) -> tuple[Task, pd.DataFrame]:
        """The problems are those in `a`, `b`, `c` and `target` or else the task's own, in order."""
        in_order = None if self.trials else pd.DataFrame(self.problems).reindex(trials["trial"] - 1)
        if in_order is not None and not any(name in trials for name in Problem._fields):
            beyond = trials["trial"] > len(self.problems)
            refuse(trials, "trial", beyond, f"the task has {len(self.problems)} problems. Give their lengths")
            lengths = in_order.set_axis(trials.index)
        else:
            need_columns(trials, *Problem._fields)
            lengths = pd.DataFrame({n: numbers(trials, n, allow_missing=True) for n in Problem._fields})
            for name, sizes in lengths.items():
                bad = ~(sizes.between(1, _LONGEST) & (sizes % 1 == 0)) & ~trials["ABSENT"]
                refuse(trials, str(name), bad, f"a length is a whole number from 1 to {_LONGEST}")
            if in_order is not None:
                lengths = lengths.mask(lengths.isna(), in_order.set_axis(lengths.index))
        seen = lengths.dropna().astype(int).drop_duplicates()
        task = BuildingSticks(seen.to_numpy().tolist(), longest, self.leads_to)
        problem = pd.MultiIndex.from_frame(seen).get_indexer(pd.MultiIndex.from_frame(lengths))
        return task, trials.assign(problem=np.where(problem < 0, np.nan, problem))


def _checked(lengths: Sequence[int]) -> Problem:
    if len(lengths) != 4 or not all(
        isinstance(length, Integral) and 0 < int(length) <= _LONGEST for length in lengths
    ):
        raise NeuroactrError(
            f"a problem is four whole lengths (a, b, c, target) from 1 to {_LONGEST}, not {lengths}."
        )
    return Problem(*map(int, lengths))


def _stick(window: Window, y: int, color: str, length: int) -> list[Feature]:
    return [window.line((_LEFT, y), (_LEFT + length, y), color=color)] if length else []


class _Session(Experiment):
    def __init__(self, task: BuildingSticks, lab: Lab) -> None:
        super().__init__(lab)
        window = lab.open_window()
        lab.decision = [task.leads_to.get(option, ()) for option in OPTIONS]
        self._problems = lab.tensor(task.problems)
        self._draws = lab.draws("problem") if task.trials else None
        self._buttons = [window.button(label, 5, y, width=width, height=24) for label, y, width in _BUTTONS]
        self._panel = lab.display.add([[feature for button in self._buttons for feature in button.features]])
        # A stick has a look for each length. Clicks can take the built one past either end of the others.
        self._longest = longest = max(map(max, task.problems))
        self._sticks = [
            lab.display.add([_stick(window, *kind, n) for n in range(longest + 1)]) for kind in _STICKS
        ]
        self._built_stick = lab.display.add(
            [_stick(window, _BUILT_Y, "blue", n) for n in range(-longest, 2 * longest + 1)]
        )
        self._done = lab.display.add([window.text("Done", 180, 200)])

        self._lengths, self._built = lab.field(0, 4), lab.field(0)
        times = dict.fromkeys(("rt", "first_click", "last_click"), float)
        counts = {**dict.fromkeys(Problem._fields, int), "solved": bool, "clicks": int, "resets": int}
        probabilities = {f"p_{option}": float for option in OPTIONS}
        self._records = lab.record(
            task.trials or len(task.problems), choice=OPTIONS, **times, **counts, **probabilities
        )

    def start(self, rows: Rows) -> None:
        lab = self.lab
        problem = self._draws.below(rows, len(self._problems)) if self._draws else self._records.trial(rows)
        lengths = self._problems.index_select(0, lab.observed(rows, "problem", problem))
        self._lengths[rows], self._built[rows] = lengths, 0
        self._records.write(rows, **dict(zip(Problem._fields, lengths.unbind(dim=1), strict=True)))
        self._panel.show(rows)
        for stick, length in zip(self._sticks, lengths.unbind(dim=1), strict=True):
            stick.show(rows, length)
        self._built_stick.hide(rows)
        self._done.hide(rows)
        lab.hand_to_mouse(rows)
        lab.after(rows, TIME_LIMIT)

    def on_decision(self, rows: Rows, probabilities: Float[Tensor, "row option"]) -> None:
        if first := rows.where(self._records.read(rows, "choice") < 0):
            shares = first.pick(probabilities).unbind(dim=1)
            self._records.write(
                first, **{f"p_{option}": share for option, share in zip(OPTIONS, shares, strict=True)}
            )

    def on_click(self, rows: Rows, points: Float[Tensor, "row xy"]) -> None:
        hit, button = torch.stack([button.contains(points) for button in self._buttons], dim=1).max(dim=1)
        if pressing := rows.where(hit & ~self._records.read(rows, "solved")):
            self._press(pressing, pressing.pick(button))

    def _press(self, rows: Rows, button: Int[Tensor, " row"]) -> None:
        records, reset = self._records, button == _RESET
        built, target, length = (
            self._built[rows],
            self._lengths.columns(rows, 3),
            self._lengths.at(rows, button),
        )
        was, built = built, (built + length.where(built <= target, -length)) * ~reset
        self._built[rows] = built
        records.write(
            rows, clicks=records.read(rows, "clicks") + ~reset, resets=records.read(rows, "resets") + reset
        )
        if first := rows.where(~reset & (records.read(rows, "choice") < 0)):
            records.write(
                first,
                choice=(first.pick(button) != _B).long(),
                first_click=self.lab.trial_time(first),
            )
        if changed := rows.where(built != was):
            self._built_stick.change(
                changed, changed.pick(built).clamp(-self._longest, 2 * self._longest) + self._longest
            )
        if solved := rows.where(built == target):
            records.write(solved, solved=True, last_click=self.lab.trial_time(solved))
            self._done.show(solved)

    def perform(self, rows: Rows, options: Int[Tensor, " row"]) -> None:
        """For a player with no hands: climb from the chosen stick and, if that fails, from the other."""
        self._climb(rows, _B + options)
        if failed := rows.where(~self._records.read(rows, "solved")):
            self._press(failed, failed.full(_RESET))
            self._climb(failed, _C - failed.pick(options))

    def _climb(self, rows: Rows, button: Int[Tensor, " row"]) -> None:
        while rows:
            self._press(rows, button)
            a, _, c, target = self._lengths[rows].unbind(dim=1)
            gap = (target - self._built[rows]).abs()
            rows = rows.where(gap >= torch.minimum(a, c))
            button = rows.pick(torch.where(gap >= c, _C, _A))

    def on_idle(self, rows: Rows) -> None:
        records = self._records
        records.write(rows, rt=self.lab.trial_time(rows).where(records.read(rows, "solved"), torch.nan))
        if going_on := self.lab.next_trial(rows):
            self.start(going_on)

    on_timer = on_stop = on_idle
