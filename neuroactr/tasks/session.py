"""Drives a batch of agents step by step from the caller's own program."""

import math
from collections.abc import Sequence
from typing import Any

import pandas as pd
import torch

from neuroactr.engine.agents import Agents
from neuroactr.engine.rows import Rows
from neuroactr.engine.task import STOPPED, Experiment, Lab, Task, Values
from neuroactr.engine.values import NIL, Codes
from neuroactr.io.errors import NeuroactrError, suggest
from neuroactr.language.printing import show
from neuroactr.tasks.design import model_slot, slot_value


class Session:
    """An experiment with no script: show something, wait for the responses, reward them, and so on.

        session = Session(Agents(model, 1000))
        session.show("choose")
        responses = session.respond()
        session.reward((responses["choice"] == "h") * 1.0)

    Every argument is one value for all agents, or a sequence with a value for each. The screen holds
    at most `words` words.
    """

    def __init__(self, agents: Agents, *, words: int = 16, traced: bool = False) -> None:
        self._words, self._count = words, agents.count
        self._stage = _OpenTask(words)
        self.run = agents.start(self._stage, traced=traced)
        self._lab, self._looks = self.run.engine.lab, dict[tuple[str, int, int, str], int]()

    def show(self, text: str | Sequence[str], x: int = 150, y: int = 150, *, color: str = "black") -> None:
        """Replace what is on the screen. An empty text leaves it blank."""
        screens = [(str(each), x, y, color.lower()) for each in self._each(text)]
        new = [screen for screen in dict.fromkeys(screens) if screen not in self._looks]
        looks = [self._stage.live.window.text(words, x, y, color=color.lower()) for words, *_ in new]
        if max(map(len, looks), default=0) > self._words:
            raise NeuroactrError(f"the screen holds {self._words} words. Give the session more `words`.")
        if new:
            first = self._stage.live.screen.add_looks(looks)
            self._looks |= {screen: first + number for number, screen in enumerate(new)}
        self._stage.live.screen.show(
            self.run.everyone, self._lab.tensor([self._looks[each] for each in screens])
        )

    def set_goal(self, **slots: Any) -> None:
        """Replace the goal with a chunk of these slots. Write `_` for `-` in a slot's name."""
        self._lab.set_buffer(self.run.everyone, "goal", self._encoded(slots))

    def modify_goal(self, **slots: Any) -> None:
        """Change some slots of the goal."""
        self._lab.modify_buffer(self.run.everyone, "goal", self._encoded(slots))

    def read(self, slot: str, buffer: str = "goal") -> list[Any]:
        """Return each agent's value of a slot, or None."""
        buffers = self.run.engine.parts.buffers
        if buffer not in buffers:
            raise NeuroactrError(f"the model does not use the buffer '{buffer}'. {suggest(buffer, buffers)}")
        codes = buffers[buffer].slot(self.run.everyone, model_slot(slot, buffers[buffer].layout.slots))
        return [self._lab.core.symbols.decode(code) for code in codes.tolist()]

    def reward(self, amount: float | Sequence[float] | torch.Tensor) -> None:
        """Pay a reward now. NaN pays nothing to that agent."""
        amounts = self._lab.tensor(self._each(amount), torch.float32)
        paid = self.run.everyone.where(~amounts.isnan())
        self._lab.reward(paid, paid.pick(amounts))

    def respond(self, seconds: float = 30.0) -> pd.DataFrame:
        """Run each agent until it presses a key or speaks, or for `seconds`. Return `choice` and `rt`."""
        live, everyone = self._stage.live, self.run.everyone
        self._run_for(seconds, listening=True)
        said = [
            None if code == NIL else show(self._lab.core.symbols.decode(code)).lower()
            for code in live.response[everyone].tolist()
        ]
        times = self._lab.seconds_since(everyone, live.onset).where(live.response[everyone] != NIL, math.nan)
        return pd.DataFrame({"choice": pd.array(said, dtype="str"), "rt": times.cpu().numpy()})

    def wait(self, seconds: float) -> None:
        """Let exactly this much time pass for every agent."""
        self._run_for(seconds, listening=False)

    def _run_for(self, seconds: float, *, listening: bool) -> None:
        if not 0 <= seconds < 1e9:
            raise NeuroactrError(f"the time must be a finite number of seconds, 0 or more, not {seconds}.")
        live, everyone = self._stage.live, self.run.everyone
        live.listening[everyone], live.response[everyone] = listening, NIL
        live.onset[everyone] = self._lab.now[everyone]
        self._lab.after(everyone, seconds)
        self.run.advance()

    def _each(self, value: Any) -> list[Any]:
        value = value.tolist() if hasattr(value, "tolist") else value
        if isinstance(value, str) or not isinstance(value, Sequence):
            return [value] * self._count
        if len(value) != self._count:
            raise NeuroactrError(f"there are {self._count:,} agents, but {len(value):,} values were given.")
        return list(value)

    def _encoded(self, slots: dict[str, Any]) -> dict[str, Values]:
        known = self._lab.supplies["goal"]
        return {
            model_slot(name, known): self._lab.values(map(slot_value, self._each(value)))
            for name, value in slots.items()
        }


class _OpenTask(Task):
    live: "_Live"

    def __init__(self, words: int) -> None:
        self._words = words

    def stage(self, lab: Lab) -> Experiment:
        self.live = _Live(lab, self._words)
        return self.live


class _Live(Experiment):
    def __init__(self, lab: Lab, words: int) -> None:
        super().__init__(lab)
        self.window = lab.open_window()
        lab.supply("goal", lab.core.model.slots)
        self.screen = lab.display.add([self.window.text("x " * words)])
        self.response, self.listening, self.onset = lab.field(NIL), lab.field(False), lab.field(0)

    def on_key(self, rows: Rows, keys: Codes) -> None:
        if heard := rows.where(self.listening[rows] & (self.response[rows] == NIL)):
            self.response[heard] = heard.pick(keys)
            self.on_timer(heard)

    def on_speech(self, rows: Rows, words: Codes) -> None:
        self.on_key(rows, words)

    def on_timer(self, rows: Rows) -> None:
        self.lab.status[rows] = STOPPED

    def on_stop(self, rows: Rows) -> None:
        """A `!stop!` ends the wait for a response, and does not cut short a `wait`."""
        self.on_timer(rows.where(self.listening[rows]))
