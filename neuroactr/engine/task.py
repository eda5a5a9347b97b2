"""How an experiment meets the agents."""

import inspect
from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Protocol

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor

from neuroactr.engine import keyboard
from neuroactr.engine.clock import in_seconds, milliseconds
from neuroactr.engine.core import Core
from neuroactr.engine.display import Display, Item
from neuroactr.engine.lookup import ValueLookup
from neuroactr.engine.noise import derive
from neuroactr.engine.records import Kind, Records
from neuroactr.engine.rows import Rows
from neuroactr.engine.sounds import Sounds
from neuroactr.engine.state import Field
from neuroactr.engine.values import Codes, float_codes, integer_codes
from neuroactr.engine.window import Window
from neuroactr.io.errors import NeuroactrError, suggest
from neuroactr.language.model import Model
from neuroactr.language.values import String, Value

if TYPE_CHECKING:
    import pandas as pd

    from neuroactr.engine.engine import Engine
    from neuroactr.engine.narration import Narration
    from neuroactr.engine.procedural.policy import Policy

RUNNING, STOPPED, FINISHED = range(3)
_DEVICES = {"on_key": "keyboard", "on_click": "mouse", "on_speech": "microphone"}  # that each handler needs


class Task(Protocol):
    """An experiment's design. It holds no state, so one task can serve any number of runs.

    Subclass it and write `stage`. The rest has defaults.
    """

    name: str = "task"
    options: tuple[str, ...] = ()  # the values of the `choice` column
    labels: Mapping[str, str] = MappingProxyType({})  # the option that `finish` makes of a key or word
    model: Model | str | Path | None = None  # the model that does it, unless the user gives another
    functions: Mapping[str, Callable[..., Any]] = MappingProxyType({})  # for a model that is read from a file
    measures: tuple[str, ...] = ("correct", "rt")  # the columns that `means` averages, if they are there
    by: str | None = None  # the column that it groups by: if None, the first of `human`, or else the trial
    longest_trial: float = 600.0  # seconds of model time, after which the task counts as endless
    # Whether its handlers keep no state in Python, and every index in range for agents outside the rows.
    # A GPU can then replay them, and `simulate` can run them in forked processes.
    maskable: bool = False
    human: "pd.DataFrame | None" = None  # published results, in the form of `means`
    narration: "Narration | None" = None  # how its trials read as text
    leads_to: Mapping[str, Sequence[str]] = MappingProxyType({})  # each option's competing productions

    @abstractmethod
    def stage(self, lab: "Lab") -> "Experiment":
        """Declare in `lab` all that the experiment will show and remember, and return its handlers."""

    def finish(self, trials: "pd.DataFrame") -> "pd.DataFrame":
        """Return the table of recorded trials as users are to see it."""
        return trials

    def measured(self, trials: "pd.DataFrame") -> "pd.DataFrame":
        """Return what `means` averages: the column `by`, each of `measures`, and 1 or 0 for each option.

        The index is the `agent`, and the last `trial` on which a row depends. The column of an option
        such as `correct`, which also names a measure, is `choice_correct`.
        """
        unit = self.by or ("trial" if self.human is None else self.human.columns[0])
        if unit not in trials:
            raise NeuroactrError(
                f"the trials have no column '{unit}' to group by. {suggest(unit, trials.columns)}"
            )
        measures = trials[[name for name in self.measures if name in trials]].astype(float)
        if "choice" in trials:
            choices = trials["choice"]
            for option in self.options or sorted(choices.dropna().unique()):
                name = f"choice_{option}" if option in (*self.measures, unit) else option
                measures[name] = (choices == option).astype(float).where(choices.notna())
        measures.insert(0, unit, trials[unit])
        return measures.set_index([trials["agent"].rename(None), trials["trial"].rename(None)])

    def means(self, trials: "pd.DataFrame") -> "pd.DataFrame":
        """Return the means of `measured`, for each value of its first column."""
        measured = self.measured(trials)
        return measured.groupby(measured.columns[0]).mean().reset_index()

    def episodes(self, trials: "pd.DataFrame") -> "pd.Series | None":
        """Label people's trials by the stretches, if any, between which the model starts afresh."""
        return None

    def following(self, trials: "pd.DataFrame", longest: int) -> "tuple[Task, pd.DataFrame]":
        """Return the task that replays people's episodes, and their trials as `Lab.observed` is to read them.

        No episode has more than `longest` trials. Beside the data's columns, which are in lower case, are
        `EPISODE` and `STEP` (from 0), and `ABSENT` for a trial that the data skip. The task may add
        `TIME_LIMIT`, to tell when a trial timed out, and `SCORED`, to tell which responses were free.
        """
        return self, trials


class Experiment:
    """Responds to what agents do. Override the handlers that the task needs.

    Each handler gets the agents concerned, every one at its own time, and updates them all at once.
    Keep whatever changes in fields from the lab, never in Python attributes.
    """

    def __init__(self, lab: "Lab") -> None:
        self.lab = lab
        for handler, device in _DEVICES.items():
            if getattr(type(self), handler) is not getattr(Experiment, handler):
                lab.devices.add(device)
        self.declare(lab)

    def __init_subclass__(cls) -> None:
        """Refuse a handler that would never be called, or could not be."""
        handlers = {name: own for name, own in vars(Experiment).items() if inspect.isfunction(own)}
        for name, method in vars(cls).items():
            if name.startswith("_") or not inspect.isfunction(method):
                continue
            if name in handlers:
                wanted = list(inspect.signature(handlers[name]).parameters)
                try:
                    inspect.signature(method).bind(*wanted)
                except TypeError:
                    raise NeuroactrError(f"`{name}` must take ({', '.join(wanted)}).") from None
            elif name.startswith("on_"):
                known = [handler for handler in handlers if handler.startswith("on_")]
                raise NeuroactrError(f"an experiment has no handler '{name}'. {suggest(name, known)}")

    def declare(self, lab: "Lab") -> None:
        """Declare all that the experiment will show and remember. It is called once, before the run."""

    def start(self, rows: Rows) -> None:
        """The run begins."""

    def on_key(self, rows: Rows, keys: Codes) -> None:
        """A key closes. Its name is a string value, such as "f" or "space"."""

    def on_click(self, rows: Rows, points: Float[Tensor, "row xy"]) -> None:
        """A mouse button closes, with the cursor at these screen coordinates."""

    def on_speech(self, rows: Rows, words: Codes) -> None:
        """The agent starts to say a string aloud."""

    def on_timer(self, rows: Rows) -> None:
        """The lab's timer rings."""

    def on_idle(self, rows: Rows) -> None:
        """The agent has no event left, which is where Lisp ACT-R's `run` would return."""

    def on_stop(self, rows: Rows) -> None:
        """A production says `!stop!`. The agent halts, unless this is overridden."""
        self.lab.status[rows] = STOPPED

    def on_decision(self, rows: Rows, probabilities: Float[Tensor, "row option"]) -> None:
        """A production of `Lab.decision` is selected, and each option was this likely."""


@dataclass(frozen=True)
class Values:
    """Slot values, such as symbols. Indexing with a tensor picks one for each agent."""

    codes: Codes

    def __getitem__(self, index: Int[Tensor, " row"] | int) -> "Values":
        return Values(self.codes[index])


def response_name(response: str) -> str:
    """Return the name under which a key or word is reported: in lower case, and `.` for `period`."""
    stroke = keyboard.strokes().get(response.lower())
    return stroke.key if stroke else response.lower()


class Lab:
    """What a task can use. Methods that take `rows` are for handlers, and the others declare things."""

    engine: "Engine"

    def __init__(self, core: Core) -> None:
        self.core = core
        self.field, self.tensor, self.draws = core.lasting_field, core.tensor, core.draws
        self.now, self.encode = core.clock.now, core.symbols.encode
        self.display, self.sounds = Display(core), Sounds(core)
        self.timer = core.clock.timer(task=True)
        self.status = core.lasting_field(RUNNING)
        self.devices: set[str] = set()
        self.cursor = (0, 0)
        self.decision: Sequence[Iterable[str]] = ()  # for each option, the productions that lead to it
        self.policy: Policy | None = None  # takes the place of conflict resolution
        # While agents follow people's trials, what answers for `observed`.
        self.script: Callable[[Rows, str, Tensor], Tensor] | None = None
        self.records: Records | None = None
        self.pauses = False  # whether agents stop as each trial begins, until the run is advanced again
        self.supplies: dict[str, set[str]] = {}
        self.switches: dict[str, Field] = {}
        self._window: Window | None = None
        self._began = core.lasting_field(0)  # when the present trial did, counted across resets
        self._began_drift = core.field(0.0) if core.differentiable else None
        self.chance = core.draws("lab")

    def open_window(self, x: int = 300, y: int = 300) -> Window:
        """Install a window with its keyboard and, if the model has `:needs-mouse`, a mouse at its corner."""
        self.devices.add("keyboard")
        if self.core.has("needs-mouse"):
            self.devices.add("mouse")
            self.cursor = (x, y)
        self._window = Window(x, y)
        return self._window

    def texts(self, texts: Iterable[str], x: int = 150, y: int = 150, *, color: str = "black") -> Item:
        """Declare a place in the window that shows one of these texts at a time."""
        window = self._window or self.open_window()
        texts = [texts] if isinstance(texts, str) else texts
        return self.display.add([window.text(str(text), x, y, color=color) for text in texts])

    def responses(self, names: Iterable[str]) -> Callable[[Codes], Int[Tensor, " row"]]:
        """Declare keys or words. The result gives the position of a response among them, or -1."""
        positions = enumerate(map(response_name, map(str, names)))
        return ValueLookup(self.core, {String(name): position for position, name in positions})

    def values(self, values: Iterable[Value]) -> Values:
        """Declare slot values from which each agent can get its own in `set_buffer`."""
        return Values(self.tensor([self._code(value) for value in values]))

    def record(self, trials: int, /, **columns: Kind) -> Records:
        """Declare the table of results, with a row for each agent and trial."""
        self.records = Records(self.core, trials, columns)
        return self.records

    def supply(self, buffer: str, slots: Iterable[str]) -> None:
        """Declare the slots that `set_buffer` and `modify_buffer` will fill."""
        self.supplies.setdefault(buffer, set()).update(slots)

    def switch(self, production: str) -> Field:
        """Declare a field that disables a production, if the model has it, wherever it is false."""
        return self.switches.setdefault(production.lower(), self.field(True))

    def set_buffer(self, rows: Rows, buffer: str, slots: Mapping[str, Value | Values | Tensor]) -> None:
        """Put a new chunk in a buffer, as `goal-focus` does. A tensor gives a number for each agent."""
        self._check_supplied(buffer, slots)
        target = self.engine.parts.buffers[buffer]
        target.set(rows, self.tensor(target.layout.encode({})), requested=False)
        self.modify_buffer(rows, buffer, slots)

    def modify_buffer(self, rows: Rows, buffer: str, slots: Mapping[str, Value | Values | Tensor]) -> None:
        """Change some slots of the chunk in a buffer, as `mod-focus` does."""
        self._check_supplied(buffer, slots)
        target = self.engine.parts.buffers[buffer]
        for slot, value in slots.items():
            column = target.slots.start + target.layout.position[slot]
            self.engine.parts.registers.field.set_columns(rows, column, self._code(value))
        self.engine.wake.start(rows, 0)

    def _check_supplied(self, buffer: str, slots: Iterable[str]) -> None:
        if buffer not in self.supplies or not self.supplies[buffer].issuperset(slots):
            raise NeuroactrError(f"declare the slots first, with `lab.supply({buffer!r}, {list(slots)})`.")

    def _code(self, value: Value | Values | Tensor) -> Codes | int:
        if isinstance(value, Values):
            return value.codes
        if isinstance(value, Tensor):
            return float_codes(value) if value.is_floating_point() else integer_codes(value)
        if isinstance(value, bool):
            return self.encode("t" if value else None)
        return self.encode(value.lower() if isinstance(value, str) else value)

    def after(self, rows: Rows, seconds: Float[Tensor, " row"] | float) -> None:
        """Have `on_timer` called in this many seconds, in place of any call that is pending."""
        if not isinstance(seconds, Tensor) and not seconds >= 0:
            raise NeuroactrError(f"a timer needs a time of 0 or more seconds, not {seconds}.")
        delay = milliseconds(seconds.clamp(min=0)) if isinstance(seconds, Tensor) else milliseconds(seconds)
        self.timer.start(rows, delay, seconds)

    def uniform(self, rows: Rows) -> Float[Tensor, " row"]:
        """Return a draw between 0 and 1 for each agent. Like all its draws, it is the same in any batch."""
        return self.chance.uniform(rows)

    def below(self, rows: Rows, count: int) -> Int[Tensor, " row"]:
        """Return a whole number from 0 to `count - 1` for each agent."""
        return self.chance.below(rows, count)

    def permutation(self, rows: Rows, count: int) -> Int[Tensor, "row count"]:
        """Return the numbers from 0 to `count - 1`, in an order of each agent's own."""
        numbers = torch.arange(count, device=self.core.device)
        return derive(self.chance.keys(rows)[:, None], numbers).argsort(dim=1)

    def observed(self, rows: Rows, column: str, own: Tensor) -> Tensor:
        """Return `own` or, where agents follow people's trials, their data's value for this trial."""
        return self.script(rows, column, own) if self.script else own

    def hand_to_mouse(self, rows: Rows) -> None:
        """Put the right hand on the mouse at no cost."""
        if motor := self.engine.motor:
            motor.at_mouse[rows] = True

    def reward(self, rows: Rows, amounts: Float[Tensor, " row"] | float) -> None:
        """Pay a reward now, as `trigger-reward` does."""
        self.engine.procedural.reward(rows, rows.full(0.0) + amounts)

    def fixate(self, rows: Rows, x: float, y: float) -> None:
        """Rest attention on a point of the screen, as `attend-visual-coordinates` does, if it is free."""
        if vision := self.engine.vision:
            vision.fixate(rows, x, y)

    def seconds_since(self, rows: Rows, onset: Field) -> Float[Tensor, " row"]:
        """Return the time since a field was set to `now`. Unlike `trial_time`, it carries no gradient."""
        return in_seconds(self.now[rows] - onset[rows])

    def trial_time(self, rows: Rows) -> Float[Tensor, " row"]:
        """Return the seconds since the present trial began."""
        seconds = in_seconds(self._lived(rows) - self._began[rows])
        return (
            seconds + self.core.clock.drift(rows) - self._began_drift[rows] if self._began_drift else seconds
        )

    def _lived(self, rows: Rows) -> Int[Tensor, " row"]:
        return self.now[rows] + self.core.clock.earlier[rows]

    def reset(self, rows: Rows) -> None:
        """Reload the model, clear the screen and set the clock to 0. The task's own fields stay."""
        if rows:
            self.engine.reset(rows)

    def next_trial(self, rows: Rows, last: Bool[Tensor, " row"] | bool = False) -> Rows:
        """End the present trial and its timer, and return the agents, within `rows`, that have another.

        An agent is finished when it has done all the trials of `record`, or where `last` is true.
        """
        if self.records is None:
            raise NeuroactrError("declare the trials with `lab.record` before calling `lab.next_trial`.")
        if self.core.score and self.records.scores:
            self.records.scores.put(rows, self.records.trial(rows), self.core.score[rows])
        if self._began_drift:
            self._began_drift[rows] = self.core.clock.drift(rows)
        done = self.records.done[rows] + 1
        self.records.done[rows], self._began[rows] = done, self._lived(rows)
        self.timer.cancel(rows)
        over = (done >= self.records.trials) | last
        if self.pauses:
            self.status[rows] = STOPPED
        if finished := rows.where(over):
            self.status[finished] = FINISHED
        return rows.where(~over)
