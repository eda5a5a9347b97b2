"""The processes that share one simulation, as torchrun starts them."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeVar

import torch
import torch.distributed as distributed

from neuroactr.io.errors import NeuroactrError

_Item = TypeVar("_Item")

_PATIENCE = timedelta(days=7)  # one block of a slow model can take any time; a process that dies is noticed


@dataclass(frozen=True)
class Team:
    """This process, among `size` of them. The first one collects the results."""

    rank: int = 0
    size: int = 1
    group: Any = None

    def gather(self, item: _Item) -> list[_Item]:
        """Give the first process everyone's item, in their order, and the others none."""
        if self.size == 1:
            return [item]
        items: list[Any] = [None] * self.size if self.rank == 0 else []
        try:
            distributed.gather_object(item, items or None, group=self.group, group_dst=0)
        except RuntimeError:
            raise NeuroactrError("another process of this simulation has stopped. See its message.") from None
        return items

    def device(self, chosen: torch.device) -> torch.device:
        """Deal a machine's GPUs to its processes, unless one was named."""
        if self.size == 1 or chosen.type != "cuda" or chosen.index is not None:
            return chosen
        return torch.device("cuda", int(os.environ.get("LOCAL_RANK", self.rank)) % torch.cuda.device_count())


def is_first_process() -> bool:
    """Tell whether this process is the only one, or the one of torchrun's that is to write the results."""
    return not distributed.is_torchelastic_launched() or os.environ["RANK"] == "0"


@contextmanager
def team(sharded: bool) -> Iterator[Team]:
    """Join the processes of `torch.distributed` or of torchrun, if `sharded` and there are any."""
    if sharded and distributed.is_available() and distributed.is_initialized():
        group = distributed.new_group(backend="gloo", timeout=_PATIENCE)
    elif sharded and distributed.is_torchelastic_launched():
        distributed.init_process_group("gloo", timeout=_PATIENCE)
        group = None
    else:
        yield Team()
        return
    try:
        yield Team(distributed.get_rank(), distributed.get_world_size(), group)
    finally:
        distributed.destroy_process_group(group)
