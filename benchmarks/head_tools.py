"""What the benchmarks of the choice head share."""

import logging
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from lightning import Trainer, seed_everything

from neuroactr.training.data import Choices
from neuroactr.training.module import HeadModule

logging.getLogger("lightning.pytorch").setLevel(logging.ERROR)
logging.getLogger("lightning.fabric").setLevel(logging.ERROR)
warnings.filterwarnings("ignore", module="lightning")


def trainer(epochs: int, **settings: Any) -> Trainer:
    """Return a trainer that writes nothing and, unless told to, does not validate."""
    quiet = dict.fromkeys(
        ("logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary"), False
    )
    usual = {"devices": 1, "gradient_clip_val": 1.0, "num_sanity_val_steps": 0, "limit_val_batches": 0}
    return Trainer(max_epochs=epochs, **quiet, **usual | settings)


def train(data: Choices, epochs: int, **model: Any) -> HeadModule:
    """Train a LoRA adapter and its head, from seed 0."""
    seed_everything(0, verbose=False)
    module = HeadModule(method="lora", **model)
    trainer(epochs).fit(module, datamodule=data)
    return module


def nll(second: np.ndarray, share: np.ndarray) -> np.ndarray:
    """Return each row's nats per choice, from the second option's probability and observed share."""
    second = np.clip(np.asarray(second, dtype=float), 1e-7, 1 - 1e-7)
    return -(share * np.log(second) + (1 - share) * np.log1p(-second))


@contextmanager
def timed(name: str) -> Iterator[None]:
    """Print the wall and CPU time of a step."""
    wall, cpu = time.perf_counter(), time.process_time()
    yield
    print(
        f"[{name}: {time.perf_counter() - wall:.0f} s, {time.process_time() - cpu:.0f} s of CPU]", flush=True
    )
