"""The general task: an experiment that is a table of trials."""

import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from jaxtyping import Int
from torch import Tensor

from neuroactr.engine.clock import milliseconds
from neuroactr.engine.display import Item
from neuroactr.engine.lookup import ValueLookup
from neuroactr.engine.modules import keyboard
from neuroactr.engine.noise import derive, uniforms
from neuroactr.engine.rows import Rows
from neuroactr.engine.task import FINISHED, RUNNING, Experiment, Lab, Task
from neuroactr.engine.values import Codes
from neuroactr.io.errors import NeuroactrError
from neuroactr.io.tables import read_table, tidy_table
from neuroactr.language.model import Model
from neuroactr.language.values import String
from neuroactr.tasks.design import RESULT_COLUMNS, Design, Text

_STIMULUS, _FEEDBACK, _ENDING = range(3)


class TableTask(Task):
    """Each row shows a `stimulus`, takes the first key press or spoken word, and may give `feedback`.

    `trials` is a file, a DataFrame or a list of dictionaries. With `shuffle`, every agent gets its own
    order within each `block`. With `draws`, it gets that many rows at random, by their `weight`. With
    `reset`, the model starts afresh on each trial. `labels` renames responses, as {"h": "heads"}.
    A trial with no `duration` ends at the response, or after `time_limit` seconds. `ending` is shown
    after the last trial. (x, y) is where text goes unless the table says. With `fixation`, text is
    centred there and attention rests there from the start, so that it is seen with no request.
    """

    def __init__(
        self,
        trials: str | Path | pd.DataFrame | Iterable[Mapping[str, Any]],
        *,
        model: Model | str | Path | None = None,
        shuffle: bool = False,
        draws: int | None = None,
        reset: bool = False,
        labels: Mapping[str, str] | None = None,
        time_limit: float = 30.0,
        ending: str = "",
        fixation: bool = False,
        x: int = 150,
        y: int = 150,
    ) -> None:
        if isinstance(trials, str | Path):
            self.name, self.table = Path(trials).stem, read_table(trials, expected=("stimulus", "answer"))
        else:
            self.table = tidy_table(
                trials if isinstance(trials, pd.DataFrame) else pd.DataFrame(list(trials))
            )
        if (draws is not None and draws < 1) or not 0 < time_limit < 1e9:
            raise NeuroactrError("a table task needs `draws` and `time_limit` above 0.")
        self.model = model or self.model
        self.design = Design(self.table, x, y)
        self.shuffle, self.draws, self.reset, self.time_limit = shuffle, draws, reset, time_limit
        self.fixation = fixation
        self.ending = Text(ending, x, y, "black")
        self.labels = {key.lower(): label for key, label in (labels or {}).items()}
        self.responses = list(
            dict.fromkeys([*self.labels, *sorted(filter(None, map(_key, self.design.answers)))])
        )
        self.options = tuple(self.labels.get(response, response) for response in self.responses)

    def stage(self, lab: Lab) -> Experiment:
        return TableSession(self, lab)


def _key(response: str | None) -> str | None:
    """Return the name under which the keyboard reports a key that has several."""
    stroke = keyboard.strokes().get(response or "")
    return stroke.key if stroke else response


class TableSession(Experiment):
    """Runs a `TableTask`. A subclass can extend `begin`, which starts each trial."""

    def __init__(self, task: TableTask, lab: Lab) -> None:
        super().__init__(lab)
        self._task, design = task, task.design
        self._window = lab.open_window()
        lab.devices.add("microphone")
        self._declare_screens([*design.stimuli, *design.feedback, [task.ending]])
        encode = lab.encode
        self._goal = {
            slot: lab.tensor([encode(value) for value in values]) for slot, values in design.goal.items()
        }
        if self._goal:
            lab.supply("goal", self._goal)

        responses = list(
            dict.fromkeys(
                [*task.responses, *keyboard.KEYS.values(), *map(str.lower, lab.core.symbols.strings())]
            )
        )
        position = {response: number for number, response in enumerate(responses)}
        self._choice_of = ValueLookup(lab.core, {String(r): n for r, n in position.items()}, len(responses))
        self._answer = lab.tensor([position.get(_key(answer) or "", -1) for answer in design.answers])
        self._fixed = lab.tensor([not math.isnan(seconds) for seconds in design.durations], torch.bool)
        self._duration = lab.tensor(
            [milliseconds(task.time_limit if math.isnan(s) else s) for s in design.durations]
        )
        self._pause = lab.tensor([milliseconds(seconds) for seconds in design.feedback_durations])
        self._reward = lab.tensor(design.rewards, torch.float32) if "reward" in task.table else None

        count = task.draws or len(task.table)
        choices = [*(task.labels.get(response, response) for response in responses), "(other)"]
        scored = {"correct": False} if any(design.answers) else {}
        self.records = lab.record(count, {"choice": choices, "rt": math.nan, **scored, "row": 0})
        self.records.join(
            "row", task.table.rename(columns={name: f"{name}_in_table" for name in RESULT_COLUMNS})
        )
        self._phase, self._onset, self._draws = lab.field(_STIMULUS), lab.field(0), lab.draws("trial order")

    def _declare_screens(self, screens: Sequence[Sequence[Text]]) -> None:
        looks = {screen: look for look, screen in enumerate(dict.fromkeys(map(tuple, screens)))}
        features = [
            [feature for text in screen for feature in text.features(self._window, self._task.fixation)]
            for screen in looks
        ]
        self._screen: Item | None = self.lab.display.add(features) if any(features) else None
        self._look = self.lab.tensor([looks[tuple(screen)] for screen in screens])

    def _show(self, rows: Rows, screen: Int[Tensor, " row"]) -> None:
        if self._screen:
            self._screen.show(rows, self._look.index_select(0, screen))

    def start(self, rows: Rows) -> None:
        self.records.write_all(rows, "row", self._order(rows))
        self.begin(rows, self.records.read(rows, "row"))

    def _order(self, rows: Rows) -> Int[Tensor, "#row trial"]:
        """Return the row of the table that each agent gets on each trial."""
        task, tensor = self._task, self.lab.tensor
        trials = tensor(range(self.records.trials))
        if not (task.shuffle or task.draws):
            return trials
        keys = derive(self._draws.keys(rows)[:, None], trials)
        if task.draws:
            bounds = tensor(task.design.weights, torch.float64).cumsum(dim=0)
            return torch.searchsorted(bounds / bounds[-1], uniforms(keys).double())
        order = keys.argsort(dim=1)
        return order.gather(1, tensor(task.design.blocks).take(order).argsort(dim=1, stable=True))

    def begin(self, rows: Rows, row: Int[Tensor, " row"]) -> None:
        """Start a trial with this row of the table."""
        lab = self.lab
        self._phase[rows], self._onset[rows] = _STIMULUS, lab.now[rows]
        self._show(rows, row)
        if self._task.fixation:
            lab.fixate(rows, self._window.x + self._task.ending.x, self._window.y + self._task.ending.y)
        if self._goal:
            lab.set_buffer(
                rows, "goal", {slot: codes.index_select(0, row) for slot, codes in self._goal.items()}
            )
        lab.timer.start(rows, self._duration.index_select(0, row))

    def on_key(self, rows: Rows, keys: Codes) -> None:
        records = self.records
        if not (first := rows.where((self._phase[rows] == _STIMULUS) & (records.read(rows, "choice") < 0))):
            return
        row, choice = records.read(first, "row"), self._choice_of(first.pick(keys))
        answer = self._answer.index_select(0, row)
        records.write(first, choice=choice, rt=self.lab.seconds_since(first, self._onset))
        if any(self._task.design.answers):
            records.write(first, correct=choice == answer)
        if self._reward is not None:
            reward = self._reward.index_select(0, row) * ((choice == answer) | (answer < 0))
            if paid := first.where(~reward.isnan()):
                self.lab.reward(paid, paid.pick(reward))
        if ended := first.where(~self._fixed.index_select(0, row)):
            self.on_timer(ended)

    def on_speech(self, rows: Rows, words: Codes) -> None:
        self.on_key(rows, words)

    def on_timer(self, rows: Rows) -> None:
        phase, row = self._phase[rows], self.records.read(rows, "row")
        pause = self._pause.index_select(0, row)
        feedback = (phase == _STIMULUS) & (pause > 0)
        if showing := rows.where(feedback):
            self._phase[showing] = _FEEDBACK
            self._show(showing, showing.pick(row) + len(self._pause))
            self.lab.timer.start(showing, showing.pick(pause))
        if self._task.ending.words and (over := rows.where(phase == _ENDING)):
            self.lab.status[over] = FINISHED
        if ending := rows.where(~feedback & (phase != _ENDING)):
            self._end_trial(ending)

    def _end_trial(self, rows: Rows) -> None:
        if going_on := self.lab.next_trial(rows):
            if self._task.reset:
                self.lab.reset(going_on)
            self.begin(going_on, self.records.read(going_on, "row"))
        if self._task.ending.words and (last := rows.where(self.lab.status[rows] == FINISHED)):
            self.lab.status[last], self._phase[last] = RUNNING, _ENDING
            self._show(last, last.full(len(self._look) - 1))
            self.lab.timer.start(last, milliseconds(self._task.time_limit))

    def on_stop(self, rows: Rows) -> None:
        """A `!stop!` ends only one call of Lisp's `run`, so the experiment goes on."""
