"""Finds a task by its name or its file."""

import inspect
from collections.abc import Callable
from pathlib import Path

from neuroactr.engine.task import Task
from neuroactr.io.errors import NeuroactrError, suggest
from neuroactr.io.scripts import blamed_on, run_script
from neuroactr.tasks.bandits import Bandit, Horizon
from neuroactr.tasks.building_sticks import BuildingSticks
from neuroactr.tasks.fan import Fan
from neuroactr.tasks.lexical_decision import LexicalDecision
from neuroactr.tasks.paired_associates import PairedAssociates
from neuroactr.tasks.probability_learning import ProbabilityLearning
from neuroactr.tasks.table import TableTask

_BUILT_IN = (BuildingSticks, PairedAssociates, Fan, ProbabilityLearning, LexicalDecision, Bandit, Horizon)
TASKS: dict[str, Callable[[], Task]] = {task.name: task for task in _BUILT_IN}


def load_task(name: str | Path) -> Task:
    """Return a built-in task, whose name may be spelt with `-` or `_`, or the task in a file.

    A Python file is run, and must set `task` or define one subclass of `Task`. Any other file is
    read as a table of trials.
    """
    path, key = Path(name), str(name).strip().lower().replace("_", "-")
    if isinstance(name, str) and key in TASKS:
        return TASKS[key]()
    if path.suffix.lower() == ".py":
        return _from_script(path)
    if path.suffix.lower() == ".lisp":
        raise NeuroactrError(
            f"{path} is a model, not a task. Run it alone with `run`, or give it as the model."
        )
    if path.suffix or path.is_file():
        return TableTask(path)
    raise NeuroactrError(f"unknown task '{name}'. {suggest(key, TASKS)}")


def _from_script(path: Path) -> Task:
    names = run_script(path)
    task = names.get("task")
    own = [item for item in names.values() if inspect.isclass(item) and item.__module__ == names["__name__"]]
    if task is None and len(classes := [item for item in own if Task in item.__mro__]) == 1:
        try:
            inspect.signature(classes[0]).bind()
        except TypeError:
            raise NeuroactrError(
                f"{path}: {classes[0].__name__} needs arguments, so set `task` to one."
            ) from None
        with blamed_on(path):
            task = classes[0]()
    if task is None or Task not in type(task).__mro__:
        raise NeuroactrError(f"{path}: the file must set `task` to a task, or define one subclass of `Task`.")
    if task.name == Task.name:
        task.name = path.stem
    return task
