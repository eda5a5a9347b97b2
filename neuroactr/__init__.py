"""The ACT-R cognitive architecture as batched PyTorch tensor operations."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from neuroactr import equations
    from neuroactr.engine.agents import Agents
    from neuroactr.engine.run import Run
    from neuroactr.engine.running import run_model
    from neuroactr.engine.task import Experiment, Lab, Task
    from neuroactr.io.errors import ModelError, ModelWarning, NeuroactrError
    from neuroactr.language.builder import ModelBuilder
    from neuroactr.language.model import Model
    from neuroactr.language.reader import load_model, parse_model
    from neuroactr.language.values import String
    from neuroactr.language.writer import write_model
    from neuroactr.llm.prediction import load_head
    from neuroactr.tasks import Simulation, load_task, simulate
    from neuroactr.tasks.building_sticks import BuildingSticks, random_problems

# Names load on first use, so that the command line and the reader start without torch.
_HOMES = {
    "engine.agents": ("Agents",),
    "engine.run": ("Run",),
    "engine.running": ("run_model",),
    "engine.task": ("Experiment", "Lab", "Task"),
    "io.errors": ("ModelError", "ModelWarning", "NeuroactrError"),
    "language.builder": ("ModelBuilder",),
    "language.model": ("Model",),
    "language.reader": ("load_model", "parse_model"),
    "language.values": ("String",),
    "language.writer": ("write_model",),
    "llm.prediction": ("load_head",),
    "tasks": ("Simulation", "load_task", "simulate"),
    "tasks.building_sticks": ("BuildingSticks", "random_problems"),
}

__all__ = [
    "Agents", "BuildingSticks", "Experiment", "Lab", "Model", "ModelBuilder", "ModelError", "ModelWarning",
    "NeuroactrError", "Run", "Simulation", "String", "Task", "equations", "load_head", "load_model", "load_task",
    "parse_model", "random_problems", "run_model", "simulate", "write_model",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    if name == "equations":
        return import_module("neuroactr.equations")
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"neuroactr.{home}"), name)
    raise AttributeError(f"module 'neuroactr' has no attribute '{name}'")


def __dir__() -> list[str]:
    return __all__
