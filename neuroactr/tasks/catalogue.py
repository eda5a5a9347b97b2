"""Finds a task by its name."""

from collections.abc import Callable

from neuroactr.engine.task import Task
from neuroactr.io.errors import NeuroactrError, suggest
from neuroactr.tasks.building_sticks import BuildingSticks
from neuroactr.tasks.paired_associates import PairedAssociates

TASKS: dict[str, Callable[[], Task]] = {
    "building-sticks": BuildingSticks,
    "paired-associates": PairedAssociates,
}


def load_task(name: str) -> Task:
    """Return a built-in task. Its name may be spelt with `-` or `_`, in any case."""
    key = name.strip().lower().replace("_", "-")
    if key not in TASKS:
        raise NeuroactrError(f"unknown task '{name}'. {suggest(key, TASKS)}")
    return TASKS[key]()
