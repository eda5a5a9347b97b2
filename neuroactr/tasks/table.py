"""The general task: an experiment that is a table of trials."""

import copy
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from jaxtyping import Bool, Int
from torch import Tensor

from neuroactr.engine.clock import NEVER, milliseconds
from neuroactr.engine.display import Item
from neuroactr.engine.noise import derive, uniforms
from neuroactr.engine.rows import Rows
from neuroactr.engine.sounds import Playlist
from neuroactr.engine.task import FINISHED, RUNNING, Experiment, Lab, Task, response_name
from neuroactr.engine.values import NIL, Codes, equal
from neuroactr.io.errors import NeuroactrError
from neuroactr.io.tables import read_table, refuse, spellings, tidy_table, with_numbers
from neuroactr.io.text import plain_name
from neuroactr.language.model import Model, Sound
from neuroactr.language.values import String
from neuroactr.tasks.columns import HEADER_NAMES
from neuroactr.tasks.design import Design, Text, model_slot

# Responses count in the first two. The stimulus of an exposure is to vanish before the trial ends.
_EXPOSURE, _WAITING, _FEEDBACK, _ENDING = range(4)


class TableTask(Task):
    """Each row shows a `stimulus`, takes the first key press or spoken word, and may give `feedback`.

    `trials` is a file, a DataFrame or a list of dictionaries. With `shuffle`, every agent gets its own
    order within each `block`. With `draws`, it gets that many rows at random, by their `weight`. With
    `reset`, the model starts afresh on each trial. `labels` renames responses, as {"h": "heads"}.
    A trial with no `duration` ends after its number of `responses`, at `end_key`, or after `time_limit`
    seconds. `ending` is shown after the last trial. (x, y) is where text goes unless the table says.
    With `fixation`, text is centred there and attention rests there, so that it is seen with no request.
    """

    maskable = True
    reads: tuple[str, ...] = ()  # further columns on which a subclass's trials depend
    longest_trial = math.inf  # every trial has its time limit

    def __init__(
        self,
        trials: str | Path | pd.DataFrame | Iterable[Mapping[str, Any]],
        *,
        model: Model | str | Path | None = None,
        shuffle: bool = False,
        draws: int | None = None,
        reset: bool = False,
        labels: Mapping[str, str] | None = None,
        responses: int = 1,
        end_key: str | None = None,
        time_limit: float = 30.0,
        ending: str = "",
        fixation: bool = False,
        x: int = 150,
        y: int = 150,
        by: str | None = None,
    ) -> None:
        if isinstance(trials, str | Path):
            self.name, self.table = plain_name(trials).stem, read_table(trials, expected=HEADER_NAMES)
        else:
            self.table = tidy_table(
                trials if isinstance(trials, pd.DataFrame) else pd.DataFrame(list(trials))
            )
        if (draws is not None and draws < 1) or responses < 1 or not 0 < time_limit < 1e9:
            raise NeuroactrError("a table task needs `draws`, `responses` and `time_limit` above 0.")
        self.model, self.by = model or self.model, by or self.by
        self.design = Design(self.table, x, y)
        self.shuffle, self.draws, self.reset, self.time_limit = shuffle, draws, reset, time_limit
        self.responses, self.end_key = responses, end_key and response_name(end_key)
        self.fixation, self.ending = fixation, Text(ending, x, y, "black")
        self.labels = {response_name(str(key)): label for key, label in (labels or {}).items()}
        cells = [cell or "" for cell in self.design.answers]
        self.answer_words = [[*filter(None, cell.split() if responses > 1 else [cell])] for cell in cells]
        self.answers = self._read_answers()
        expected = dict.fromkeys([*self.labels, *sorted({each[0] for each in self.answers if each})])
        self._reported = spellings(word for each in self.answer_words for word in each) | self.labels
        self.options = tuple(dict.fromkeys(self._reported.get(response, response) for response in expected))

    def _read_answers(self) -> list[list[str]]:
        """Return the responses that are right in each row. A cell may give them by their labels."""
        keys = {str(label).lower(): key for key, label in self.labels.items()}
        too_many = pd.Series([len(each) > self.responses for each in self.answer_words])
        refuse(self.table, "answer", too_many, f"a trial takes only {self.responses} responses")
        answers = [[response_name(name) for name in each] for each in self.answer_words]
        return [[name if name in self.labels else keys.get(name, name) for name in each] for each in answers]

    def numbered(self, column: str) -> list[str]:
        """Return the name of `choice` or `rt` for each response of a trial."""
        return [column, *(f"{column}_{number}" for number in range(2, self.responses + 1))]

    def stage(self, lab: Lab) -> Experiment:
        return TableSession(self, lab)

    def finish(self, trials: pd.DataFrame) -> pd.DataFrame:
        """Label responses, or spell them as `answer` does. With no answer, none is correct or wrong."""
        if self._reported:
            trials = trials.assign(
                **{name: trials[name].replace(self._reported) for name in self.numbered("choice")}
            )
        if any(self.answers) and not all(self.answers):
            trials = trials.assign(
                correct=trials["correct"].astype("boolean").where(trials["answer"].notna())
            )
        return trials

    def episodes(self, trials: pd.DataFrame) -> pd.Series | None:
        return pd.Series(range(len(trials)), index=trials.index) if self.reset else None

    def following(self, trials: pd.DataFrame, longest: int) -> tuple[Task, pd.DataFrame]:
        """Each trial is a row of the table. One that the data lack and the order does not fix is drawn."""
        rows = self.design.rows_of(trials, not (self.shuffle or self.draws), self.reads)
        limits = pd.Series(self.design.durations).fillna(self.time_limit).reindex(rows).to_numpy()
        task = copy.copy(self)
        task.draws, task.ending = longest, replace(self.ending, words="")
        return task, trials.assign(row=rows, TIME_LIMIT=limits)


def _as_spoken(word: str, response: str) -> str:
    """Return the word of an answer that names a key, and the response of one that is a label."""
    return word.lower() if response_name(word) == response else response


class TableSession(Experiment):
    """Runs a `TableTask`. A subclass can extend `begin`, which starts each trial."""

    def __init__(self, task: TableTask, lab: Lab) -> None:
        super().__init__(lab)
        self._task, design = task, task.design
        self._window = lab.open_window()
        self._declare_screens([*design.stimuli, *design.feedback, [task.ending]])
        self._sounds = [self._declare_sounds(column) for column in design.sounds if any(column)]
        slots = lab.core.model.slots
        self._goal = {model_slot(slot, slots): lab.values(values) for slot, values in design.goal.items()}
        if self._goal:
            lab.supply("goal", self._goal)
        self._answer = self._declare_answers(task.answers)
        # The answer `period` is the key ".", or else that word when it is spoken.
        words = [[*map(_as_spoken, *both)] for both in zip(task.answer_words, task.answers, strict=True)]
        self._spoken = self._declare_answers(words)
        self._scored, self._end_key = any(task.answers), lab.encode(String(task.end_key or ""))
        self._reward = lab.tensor(design.rewards, torch.float32) if "reward" in task.table else None
        self._declare_times()
        self._declare_records()
        self._phase, self._given, self._draws = lab.field(_WAITING), lab.field(0), lab.draws("trial order")

    def _declare_answers(self, answers: Sequence[Sequence[str]]) -> Int[Tensor, "row response"]:
        padded = [[*map(String, each), *[None] * (self._task.responses - len(each))] for each in answers]
        return self.lab.tensor([[*map(self.lab.encode, each)] for each in padded])

    def _declare_times(self) -> None:
        design, tensor = self._task.design, self.lab.tensor
        limits = [self._task.time_limit if math.isnan(seconds) else seconds for seconds in design.durations]
        self._fixed = tensor([not math.isnan(seconds) for seconds in design.durations], torch.bool)
        self._duration = tensor([*map(milliseconds, limits)])
        self._exposure = tensor(
            [NEVER if math.isnan(each) else milliseconds(each) for each in design.exposures]
        )
        self._pause = tensor([*map(milliseconds, design.feedback_durations)])

    def _declare_records(self) -> None:
        task = self._task
        self._choices, self._times = task.numbered("choice"), task.numbered("rt")
        columns: dict[str, type] = {}
        for choice, time in zip(self._choices, self._times, strict=True):
            columns |= {choice: str, time: float}
        columns |= {"correct": bool} if self._scored else {}
        self.records = self.lab.record(task.draws or len(task.table), **columns, row=int)
        taken = {name: f"{name}_in_table" for name in ("agent", "trial", "correct", *columns)}
        # These stay text, so that an `answer` of 1 equals a `choice` of 1.
        words = [name for name in task.table.columns if re.fullmatch(r"stimulus_?\d*|answer|feedback", name)]
        self.records.join("row", with_numbers(task.table, skip=words).rename(columns=taken))

    def _declare_sounds(self, column: Sequence[Sound | None]) -> tuple[Playlist, Int[Tensor, " row"]]:
        """Return a column's sounds, and the position among them of each row's, or -1."""
        positions = {sound: position for position, sound in enumerate(dict.fromkeys(filter(None, column)))}
        which = self.lab.tensor([positions[sound] if sound else -1 for sound in column])
        return self.lab.sounds.add(list(positions)), which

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
        self._begin_next(rows)

    def _begin_next(self, rows: Rows) -> None:
        own = self.records.read(rows, "row")
        if (row := self.lab.observed(rows, "row", own)) is not own:
            self.records.write(rows, row=row)
        self.begin(rows, row)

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
        duration, exposure = self._duration.index_select(0, row), self._exposure.index_select(0, row)
        self._phase[rows], self._given[rows] = torch.where(exposure < duration, _EXPOSURE, _WAITING), 0
        self._show(rows, row)
        for playlist, positions in self._sounds:
            which = positions.index_select(0, row)
            if hearing := rows.where(which >= 0):
                playlist.play(hearing, hearing.pick(which).clamp(min=0))
        if self._task.fixation:
            lab.fixate(rows, self._window.x + self._task.ending.x, self._window.y + self._task.ending.y)
        if self._goal:
            lab.set_buffer(rows, "goal", {slot: values[row] for slot, values in self._goal.items()})
        lab.timer.start(rows, torch.minimum(duration, exposure))

    def on_key(self, rows: Rows, keys: Codes) -> None:
        given, most = self._given[rows], self._task.responses
        open_, last = (self._phase[rows] <= _WAITING) & (given < most), equal(keys, self._end_key)
        for number, giving in rows.split((given + 1) * (open_ & ~last), most + 1):
            response = {self._choices[number - 1]: giving.pick(keys)}
            self.records.write(giving, **response, **{self._times[number - 1]: self.lab.trial_time(giving)})
        given = (given + 1).masked_fill(last, most)
        self._given[rows] = given.clamp(max=most)
        if complete := rows.where(open_ & (given == most)):
            self._complete(complete)

    def _complete(self, rows: Rows) -> None:
        """The agents have given their last response of the trial."""
        row = self.records.read(rows, "row")
        if self._reward is not None:
            earned = self._correct(rows, row) | (self._answer[row, 0] == NIL)
            reward = self._reward.index_select(0, row) * earned
            if paid := rows.where(~reward.isnan()):
                self.lab.reward(paid, paid.pick(reward))
        if ended := rows.where(~self._fixed.index_select(0, row)):
            self._close(ended)

    def _correct(self, rows: Rows, row: Int[Tensor, " row"]) -> Bool[Tensor, " row"]:
        responses = torch.stack([self.records.read(rows, choice) for choice in self._choices], dim=1)
        keys, words = (each.index_select(0, row) for each in (self._answer, self._spoken))
        return (equal(responses, keys) | equal(responses, words)).all(dim=1)

    def on_speech(self, rows: Rows, words: Codes) -> None:
        self.on_key(rows, words)

    def on_timer(self, rows: Rows) -> None:
        phase = self._phase[rows]
        if exposed := rows.where(phase == _EXPOSURE):
            row = self.records.read(exposed, "row")
            self._phase[exposed] = _WAITING
            if self._screen:
                self._screen.hide(exposed)
            self.lab.timer.start(exposed, self._duration[row] - self._exposure[row])
        if waited := rows.where(phase == _WAITING):
            self._close(waited)
        if informed := rows.where(phase == _FEEDBACK):
            self._end_trial(informed)
        if over := rows.where(phase == _ENDING):
            self.lab.status[over] = FINISHED

    def _close(self, rows: Rows) -> None:
        """Take no more responses, and go on to any feedback."""
        row = self.records.read(rows, "row")
        if self._scored:
            self.records.write(rows, correct=self._correct(rows, row))
        pause = self._pause.index_select(0, row)
        if showing := rows.where(pause > 0):
            self._phase[showing] = _FEEDBACK
            self._show(showing, showing.pick(row) + len(self._pause))
            self.lab.timer.start(showing, showing.pick(pause))
        if ending := rows.where(pause == 0):
            self._end_trial(ending)

    def _end_trial(self, rows: Rows) -> None:
        if going_on := self.lab.next_trial(rows):
            if self._task.reset:
                self.lab.reset(going_on)
            self._begin_next(going_on)
        if self._task.ending.words and (last := rows.where(self.lab.status[rows] == FINISHED)):
            self.lab.status[last], self._phase[last] = RUNNING, _ENDING
            self._show(last, last.full(len(self._look) - 1))
            self.lab.timer.start(last, milliseconds(self._task.time_limit))

    def on_stop(self, rows: Rows) -> None:
        """A `!stop!` ends only one call of Lisp's `run`, so the experiment goes on."""
