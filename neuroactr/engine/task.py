"""How an experiment meets the agents."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from jaxtyping import Bool, Float
from torch import Tensor

from neuroactr.engine.core import Core
from neuroactr.engine.display import Display
from neuroactr.engine.records import Records
from neuroactr.engine.rows import Rows
from neuroactr.engine.sounds import Sounds
from neuroactr.engine.state import Field
from neuroactr.engine.values import Codes, float_codes
from neuroactr.engine.window import Window
from neuroactr.io.errors import NeuroactrError
from neuroactr.language.model import Model

if TYPE_CHECKING:
    import pandas as pd

    from neuroactr.engine.engine import Engine
    from neuroactr.engine.narration import Narration

RUNNING, STOPPED, FINISHED = range(3)


class Task(Protocol):
    """An experiment's design. It holds no state, so one task can serve any number of runs.

    Subclass it and write `stage`. The rest has defaults.
    """

    name: str = "task"
    options: tuple[str, ...] = ()  # the values of the `choice` column
    model: Model | str | Path | None = None  # the model that does it, unless the user gives another
    human: "pd.DataFrame | None" = None  # published results, in the form of `means`
    narration: "Narration | None" = None  # how its trials read as text

    @abstractmethod
    def stage(self, lab: "Lab") -> "Experiment":
        """Declare in `lab` all that the experiment will show and remember, and return its handlers."""

    def finish(self, trials: "pd.DataFrame") -> "pd.DataFrame":
        """Return the table of recorded trials as users are to see it."""
        return trials

    def means(self, trials: "pd.DataFrame") -> "pd.DataFrame":
        """Return each option's share, `correct` and `rt`, by trial or by the first column of `human`."""
        unit = "trial" if self.human is None else self.human.columns[0]
        measures = trials[[name for name in ("correct", "rt") if name in trials]].astype(float)
        if "choice" in trials:
            choices = trials["choice"]
            for option in self.options or sorted(choices.dropna().unique()):
                measures[option] = (choices == option).astype(float).where(choices.notna())
        return measures.groupby(trials[unit]).mean().reset_index()


class Experiment:
    """Responds to what agents do. Override the handlers that the task needs.

    Each handler gets the agents concerned, every one at its own time, and updates them all at once.
    Keep whatever changes in fields from the lab, never in Python attributes.
    """

    def __init__(self, lab: "Lab") -> None:
        self.lab = lab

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


class Lab:
    """What a task can use. Declarations are for `Task.stage`; methods with `rows` are for handlers."""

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
        self.records: Records | None = None
        self.supplies: dict[str, set[str]] = {}
        self.switches: dict[str, Field] = {}

    def open_window(self, x: int = 300, y: int = 300) -> Window:
        """Install a window with its keyboard and, if the model has `:needs-mouse`, a mouse at its corner."""
        self.devices.add("keyboard")
        if self.core.has("needs-mouse"):
            self.devices.add("mouse")
            self.cursor = (x, y)
        return Window(x, y)

    def record(self, trials: int, columns: Mapping[str, bool | int | float | Sequence[str]]) -> Records:
        """Declare the table of results, with a row for each agent and trial."""
        self.records = Records(self.core, trials, columns)
        return self.records

    def supply(self, buffer: str, slots: Iterable[str]) -> None:
        """Declare the slots that `set_buffer` and `modify_buffer` will fill."""
        self.supplies.setdefault(buffer, set()).update(slots)

    def switch(self, production: str) -> Field:
        """Declare a field that disables a production, if the model has it, wherever it is false."""
        return self.switches.setdefault(production.lower(), self.field(True))

    def set_buffer(self, rows: Rows, buffer: str, slots: Mapping[str, Codes | int]) -> None:
        """Put a new chunk in a buffer, as `goal-focus` does."""
        target = self.engine.parts.buffers[buffer]
        target.set(rows, self.tensor(target.layout.encode({})), requested=False)
        self.modify_buffer(rows, buffer, slots)

    def modify_buffer(self, rows: Rows, buffer: str, slots: Mapping[str, Codes | int]) -> None:
        """Change some slots of the chunk in a buffer, as `mod-focus` does."""
        target = self.engine.parts.buffers[buffer]
        for slot, codes in slots.items():
            self.engine.parts.registers.field.set_columns(
                rows, target.slots.start + target.layout.position[slot], codes
            )
        self.engine.wake.start(rows, 0)

    def hand_to_mouse(self, rows: Rows) -> None:
        """Put the right hand on the mouse at no cost. The task must have added "mouse" to `devices`."""
        if motor := self.engine.motor:
            motor.at_mouse[rows] = True

    def reward(self, rows: Rows, amounts: Float[Tensor, " row"] | float) -> None:
        """Pay a reward now, as `trigger-reward` does."""
        self.engine.procedural.reward(rows, float_codes(rows.full(0.0) + amounts))

    def fixate(self, rows: Rows, x: float, y: float) -> None:
        """Rest attention on a point of the screen, as `attend-visual-coordinates` does, if it is free."""
        if vision := self.engine.vision:
            vision.fixate(rows, x, y)

    def seconds_since(self, rows: Rows, onset: Field) -> Float[Tensor, " row"]:
        """Return the time since a field was set to `now`."""
        return (self.now[rows] - onset[rows]).double() / 1000

    def reset(self, rows: Rows) -> None:
        """Reload the model, clear the screen and set the clock to 0. The task's own fields stay."""
        self.engine.reset(rows)

    def next_trial(self, rows: Rows, last: Bool[Tensor, " row"] | bool = False) -> Rows:
        """End the present trial, and return the agents, within `rows`, that have another to do.

        An agent is finished when it has done all the trials of `record`, or where `last` is true.
        """
        if self.records is None:
            raise NeuroactrError("declare the trials with `lab.record` before calling `lab.next_trial`.")
        done = self.records.done[rows] + 1
        self.records.done[rows] = done
        over = (done >= self.records.trials) | last
        if finished := rows.where(over):
            self.status[finished] = FINISHED
        return rows.where(~over)
