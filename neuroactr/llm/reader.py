"""Many transcripts that grow side by side, read with a key-value cache."""

from collections.abc import Sequence
from typing import Any

import torch
from jaxtyping import Float, Int
from torch import Tensor

from neuroactr.llm.backbone import Backbone
from neuroactr.llm.windows import latest


class Reader:
    """Reads each token once. When the context is full, it starts again from the latest trials."""

    _unread: list[list[int]]
    _cache: Any
    _real: Int[Tensor, "copy token"]  # 0 where the cache holds padding
    _states: Float[Tensor, "copy width"]

    def __init__(self, backbone: Backbone, instructions: str, copies: int) -> None:
        self._backbone, self._encoder = backbone, backbone.encoder
        self._opening = self._encoder.opening(self._encoder.tokens([instructions])[instructions])
        self._trials: list[list[list[int]]] = [[] for _ in range(copies)]
        self._restart([self._opening] * copies)

    def begin(self, situations: Sequence[str]) -> None:
        """Start a trial in each transcript."""
        for trials in self._trials:
            trials.append([])
        self.add(situations)

    def add(self, texts: Sequence[str]) -> None:
        """Add to each transcript's present trial."""
        known = self._encoder.tokens(texts)
        for unread, trials, text in zip(self._unread, self._trials, texts, strict=True):
            unread += known[text]
            trials[-1] += known[text]
            self._encoder.require_room(len(trials[-1]), text)

    @torch.no_grad()
    def states(self) -> Float[Tensor, "copy width"]:
        """Return the hidden state at the last token of each transcript."""
        if self._real.shape[1] + max(map(len, self._unread)) > self._encoder.context:
            self._restart([self._window(trials) for trials in self._trials])
        if not (width := max(map(len, self._unread))):
            return self._states
        # Padding goes before the new tokens, is masked, and takes up no position.
        ids = torch.tensor([[-1] * (width - len(unread)) + unread for unread in self._unread])
        self._real = torch.cat([self._real, (ids >= 0).long().to(self._real.device)], dim=1)
        positions = (self._real.cumsum(dim=1) - 1).clamp(min=0)[:, -width:]
        settings = {"attention_mask": self._real, "position_ids": positions, "cache": self._cache}
        output = self._backbone.read(ids.clamp(min=0), use_cache=True, **settings)
        self._cache, self._unread = output.cache, [[] for _ in self._unread]
        states = output.last_hidden_state[:, -1].float().to(self._real.device)
        self._states = states.where(self._real[:, -1:] > 0, self._states)
        return self._states

    def _window(self, trials: list[list[int]]) -> list[int]:
        room = self._encoder.context - len(self._opening) - len(trials[-1])
        earlier = latest(trials[:-1], min(self._encoder.overlap, room))
        return [*self._opening[: self._encoder.context - len(trials[-1])], *earlier, *trials[-1]]

    def _restart(self, windows: Sequence[list[int]]) -> None:
        device = self._backbone.device
        self._unread = [list(window) for window in windows]
        self._cache = None
        self._real = torch.zeros(len(windows), 0, dtype=torch.long, device=device)
        self._states = torch.zeros(len(windows), self._backbone.width, device=device)
