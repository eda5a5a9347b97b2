"""The services that every part of an engine shares."""

import functools
import itertools
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import torch
from jaxtyping import Bool, Float
from torch import Tensor, nn

from neuroactr.engine.clock import Clock, Milliseconds, milliseconds
from neuroactr.engine.noise import Contest, Draws
from neuroactr.engine.rows import Rows
from neuroactr.engine.state import Field, Schema, State
from neuroactr.engine.values import NIL, Codes, Symbols
from neuroactr.equations import Noise
from neuroactr.equations.parameters import PerAgent
from neuroactr.io.errors import ModelError
from neuroactr.language.items import Item
from neuroactr.language.model import Model, Setting
from neuroactr.language.parameters import PARAMETERS, setting
from neuroactr.language.values import Value


class Core:
    """A model with its settings, on a device, and the state that the parts have declared so far."""

    def __init__(
        self,
        model: Model,
        overrides: Mapping[str | Item, Setting | Tensor],
        networks: Mapping[str, nn.Module],
        noise: Noise,
        device: torch.device,
    ) -> None:
        self.model, self.networks, self.noise, self.device = model, networks, noise, device
        self._settings: dict[str | Item, Any] = {name: setting(model, name) for name in PARAMETERS}
        self._settings.update(overrides)
        leaves = [
            *overrides.values(),
            *(leaf for network in networks.values() for leaf in network.parameters()),
        ]
        wanted = any(isinstance(leaf, Tensor) and leaf.requires_grad for leaf in leaves)
        self.differentiable = wanted and torch.is_grad_enabled()
        self.schema = Schema()
        self.field, self.lasting_field = self.schema.field, self.schema.lasting_field
        self.clock = Clock(self.schema, self.differentiable)
        # The log-probability of each agent's noisy choices so far.
        self.score = self.lasting_field(0.0) if self.differentiable else None
        self.agent = self.lasting_field(0)  # its number
        self.key = self.lasting_field(0)  # the seed of its draws
        self.symbols = Symbols()
        # Numbering the chunks first makes a chunk's symbol its row in the shared table.
        for name in model.chunks:
            self.symbols.encode(name)
        self._tensors = {
            name: (self.lasting_field(0.0), value)
            for name, value in overrides.items()
            if isinstance(value, Tensor)
        }
        self._fault = self.lasting_field(0)
        self._faults = {"": 0}
        self.streams: list[Draws] = []
        # What makes each `Contest`. A likelihood puts its own here, to steer them by people's responses.
        self.contests: Callable[[Draws, Noise, bool, Field | None], Contest] = Contest
        self._spread = self.draws("randomize-time") if self.has("randomize-time") else None

    def setting(self, name: str) -> Any:
        """Return a parameter as it was given, for deciding what work there is."""
        return self._settings[name]

    def has(self, name: str) -> bool:
        """Tell whether a parameter is anything but nil."""
        return self.setting(name) is not None

    def nonzero(self, name: str) -> bool:
        """Tell whether a parameter may be other than nil or 0 for some agent."""
        return name in self._tensors or bool(self.setting(name))

    def number(self, name: str, rows: Rows) -> PerAgent:
        """Return the value of a numeric parameter for these agents."""
        return self._tensors[name][0][rows] if name in self._tensors else float(self.setting(name))

    def assign(self, name: str, rows: Rows, values: Float[Tensor, " row"]) -> None:
        """Change, from now on, a parameter that was given as a tensor."""
        next(field for key, (field, _) in self._tensors.items() if str(key) == name)[rows] = values

    def own_values(self, kind: str, rows: Rows) -> Iterator[tuple[tuple[str, ...], Float[Tensor, "row 1"]]]:
        """Yield the productions or chunks whose `kind` of parameter is a tensor, with its values."""
        for name, (field, _) in self._tensors.items():
            if isinstance(name, Item) and name.kind == kind:
                yield name.owners, field[rows][:, None]

    def duration(self, name: str, rows: Rows) -> Milliseconds:
        """Return a parameter that is a time, on the clock's grid."""
        return milliseconds(self.number(name, rows))

    def tensor(self, data: Any, dtype: torch.dtype = torch.int64) -> Tensor:
        """Return a constant table on the engine's device."""
        return torch.as_tensor(data, dtype=dtype, device=self.device)

    def draws(self, purpose: str) -> Draws:
        """Declare a stream of random draws."""
        self.streams.append(Draws(purpose, self.key, self.field(0)))
        return self.streams[-1]

    def contest(self, purpose: str) -> Contest:
        """Declare a kind of noisy selection."""
        return self.contests(self.draws(purpose), self.noise, self.has("er"), self.score)

    def randomized(self, rows: Rows, seconds: PerAgent) -> PerAgent:
        """Apply `:randomize-time` to a continuous duration."""
        if self._spread is None:
            return seconds
        return seconds * (1 + (2 * self._spread.uniform(rows) - 1) / self._spread_divisor())

    def randomized_ms(self, rows: Rows, delay: Milliseconds) -> Milliseconds:
        """Apply `:randomize-time` to a delay that is drawn in whole milliseconds."""
        if self._spread is None:
            return delay
        reach = (delay / rows.full(self._spread_divisor())).round().long()
        return delay - reach + (self._spread.uniform(rows) * (2 * reach + 1)).long()

    def _spread_divisor(self) -> float:
        divisor = self.setting("randomize-time")
        return 3.0 if divisor is True else float(divisor)

    def on_host(
        self, rows: Rows, function: Callable[..., Value], *arguments: Codes, pure: bool = False
    ) -> Codes:
        """Call a Python function of plain values for each agent or, if `pure`, for each distinct case."""
        host, symbols = rows.on_host(), self.symbols
        cases = (
            torch.stack([host.pick(codes) for codes in arguments], dim=1) if arguments else host.full(0, 0)
        )

        def call(*codes: int) -> int:
            return symbols.encode(function(*map(symbols.decode, codes)))

        results = itertools.starmap(functools.cache(call) if pure else call, cases.tolist())
        return host.place(rows.full(NIL), self.tensor(list(results)))

    def fail(self, rows: Rows, where: Bool[Tensor, " row"], message: str) -> None:
        """Mark agents whose model has done something impossible. `raise_faults` reports it."""
        if faulty := rows.where(where):
            earlier = self._fault[faulty]
            number = self._faults.setdefault(message, len(self._faults))
            self._fault[faulty] = earlier.where(earlier != 0, number)

    def raise_faults(self, state: State) -> None:
        """Raise `ModelError` if any agent has been marked."""
        if len(self._faults) > 1 and (faults := self._fault.of(state)).any():
            agent = int(faults.nonzero()[0])
            raise ModelError(
                f"{list(self._faults)[int(faults[agent])]} (agent {int(self.agent.of(state)[agent])})."
            )

    def start(self, everyone: Rows) -> None:
        """Give a new state the parameters that are tensors."""
        for field, values in self._tensors.values():
            field[everyone] = values.to(self.device, torch.float32)
