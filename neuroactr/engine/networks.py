"""A user's own `nn.Module`s as terms of similarity, activation and utility."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from jaxtyping import Float, Int
from torch import Tensor

from neuroactr.engine.core import Core
from neuroactr.engine.lookup import ValueLookup
from neuroactr.engine.plan import find
from neuroactr.engine.rows import Rows
from neuroactr.engine.values import Codes, numbers
from neuroactr.language.model import Model
from neuroactr.language.productions import Slot
from neuroactr.language.values import String, Value

if TYPE_CHECKING:
    from neuroactr.engine.parts import Parts


class Values(NamedTuple):
    """Slot values in the forms that a network can take."""

    word: Int[Tensor, "..."]  # the position in `vocabulary(model)`, or 0 for anything that is not in it
    number: Float[Tensor, "..."]  # NaN for anything that is not a number


def vocabulary(model: Model) -> list[Value]:
    """Return nil, and then each symbol and string of the model's chunks and productions."""
    held = [value for chunk in model.chunks.values() for value in (chunk.name, *chunk.slots.values())]
    written = [slot.value for slot in find(model.productions, Slot)]
    words = [value for value in (*held, *written) if isinstance(value, str | String)]
    return [None, *dict.fromkeys(String(w.text.lower()) if isinstance(w, String) else w for w in words)]


class Networks:
    """Calls the networks with `Values`."""

    def __init__(self, core: Core) -> None:
        self._networks: Mapping[str, Callable[..., Tensor]] = core.networks
        words = vocabulary(core.model) if core.networks else []
        self._word_of = ValueLookup(core, {word: position for position, word in enumerate(words)}, 0)

    def __contains__(self, name: str) -> bool:
        return name in self._networks

    def values(self, codes: Codes) -> Values:
        return Values(self._word_of(codes), numbers(codes).float())

    def __call__(self, name: str, *arguments: object) -> Float[Tensor, "row item"]:
        return self._networks[name](*arguments).float()


@dataclass(frozen=True)
class Slots:
    """Called with a buffer and a slot, it gives the value that each of `rows` has there."""

    parts: "Parts"
    rows: Rows

    def __call__(self, buffer: str, slot: str) -> Values:
        return self.parts.networks.values(self.parts.buffers[buffer].slot(self.rows, slot))
