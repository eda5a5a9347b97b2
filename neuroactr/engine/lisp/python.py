"""Calls the Python functions that a model names, for one agent at a time."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

from neuroactr.engine.core import Core
from neuroactr.engine.layout import Layout
from neuroactr.engine.memory.store import Memory
from neuroactr.engine.rows import Indexed, Rows
from neuroactr.engine.state import State
from neuroactr.engine.values import NIL, Codes, made_at_run_time
from neuroactr.io.errors import ModelError
from neuroactr.language.library import context_wanted
from neuroactr.language.values import Value, python_value


class PythonFunction:
    """One of the model's Python functions. It takes and returns plain values."""

    def __init__(self, core: Core, memory: Memory, name: str) -> None:
        self._core, self._memory, self._name = core, memory, name
        self._function = core.model.python_functions[name]
        self._wanted = context_wanted(self._function)
        # A similarity is the same for all who ask, unless it looks at who is asking.
        self._pure = name == core.setting("sim-hook") and not self._wanted

    def __call__(self, rows: Rows, arguments: Sequence[Codes]) -> Codes:
        core, host = self._core, rows.on_host()
        cases = [host.pick(codes).tolist() for codes in arguments]
        if self._wanted:
            agents = zip(
                host.agents.tolist(), core.agent[host].tolist(), core.clock.now[host].tolist(), strict=True
            )
            call = functools.partial(self._call_in_context, host.state)
            results = list(map(call, agents, *cases))
        else:
            plain: Callable[..., int] = functools.cache(self._call) if self._pure else self._call
            results = list(map(plain, *cases)) if cases else [plain() for _ in range(host.size)]
        return host.place(rows.full(NIL), core.tensor(results))

    def _call_in_context(self, state: State, agent: tuple[int, int, int], *codes: int) -> int:
        row, number, now = agent
        names = Names(self._core)

        def slots(chunk: Value) -> dict[str, Value]:
            alone = Indexed(state, self._core.tensor([row]))
            held = self._memory.slots_of(alone, alone.full(names.encode(python_value(chunk))))[0].tolist()
            return names.slots(self._memory.layout, held)

        context = {"agent": number, "time": now / 1000, "slots": slots}
        return self._call(*codes, names=names, **{key: context[key] for key in self._wanted})

    def _call(self, *codes: int, names: "Names | None" = None, **context: Any) -> int:
        names = names or Names(self._core)
        result = self._function(*map(names.decode, codes), **context)
        try:
            return names.encode(python_value(result))
        except TypeError:
            raise ModelError(
                f"the Python function {self._name} returned {result!r}, which no slot can hold."
            ) from None


class Names:
    """A chunk made at run time reaches Python as a name, which must find its way back."""

    def __init__(self, core: Core) -> None:
        self._symbols = core.symbols
        self._lent: dict[Value, int] = {}

    def decode(self, code: int) -> Value:
        value = self._symbols.decode(code)
        if made_at_run_time(code):
            self._lent[value] = code
        return value

    def slots(self, layout: Layout, chunk: Sequence[int]) -> dict[str, Value]:
        return {slot: self.decode(code) for slot, code in layout.filled(chunk).items()}

    def encode(self, value: Value) -> int:
        return self._lent.get(value) or self._symbols.encode(value)
