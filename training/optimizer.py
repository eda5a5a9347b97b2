"""Muon for matrices and AdamW for the rest, as the one optimiser that Lightning steps."""

from collections.abc import Callable
from typing import Any

import torch

_MUON: dict[str, Any] = {"momentum": 0.9, "adjust_lr_fn": "match_rms_adamw"}  # so one rate suits both
_ADAMW: dict[str, Any] = {"betas": (0.9, 0.98), "fused": True}


class MuonAndAdamW(torch.optim.Optimizer):
    """Each group has `muon`, `lr` and `weight_decay`. Muon evens out a step over all directions.

    A language model's states vary far more in a few directions than in the rest, so an adapter learns
    from several times fewer examples than with AdamW alone.
    """

    def __init__(self, groups: list[dict[str, Any]]) -> None:
        self._parts = [
            torch.optim.Muon([group], **_MUON) if group["muon"] else torch.optim.AdamW([group], **_ADAMW)
            for group in groups
        ]
        super().__init__([part.param_groups[0] for part in self._parts], {})

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        loss = closure() if closure else None
        for part, group in zip(self._parts, self.param_groups, strict=True):
            part.param_groups, part.state = [group], self.state  # `load_state_dict` replaces both
            part.step()
        return loss
