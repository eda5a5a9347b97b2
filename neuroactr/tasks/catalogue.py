"""Finds a task by its name or its file."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any

from neuroactr.engine.task import Experiment, Lab, Task
from neuroactr.io.errors import NeuroactrError, suggest
from neuroactr.io.scripts import blamed_on, run_script, script_functions
from neuroactr.tasks.bandits import Bandit, Horizon
from neuroactr.tasks.building_sticks import BuildingSticks
from neuroactr.tasks.fan import Fan
from neuroactr.tasks.lexical_decision import LexicalDecision
from neuroactr.tasks.paired_associates import PairedAssociates
from neuroactr.tasks.parsing import Parsing
from neuroactr.tasks.probability_learning import ProbabilityLearning
from neuroactr.tasks.table import TableTask

_BUILT_IN = (
    BuildingSticks,
    PairedAssociates,
    Fan,
    ProbabilityLearning,
    LexicalDecision,
    Parsing,
    Bandit,
    Horizon,
)
TASKS: dict[str, Callable[[], Task]] = {task.name: task for task in _BUILT_IN}


TaskLike = Task | type[Task] | type[Experiment] | str | Path


def load_task(name: TaskLike) -> Task:
    """Return a built-in task, whose name may be spelt with `-` or `_`, or the task in a file or class.

    A Python file is run, and must set `task` or define one subclass of `Task` or of `Experiment`.
    Any other file is read as a table of trials.
    """
    if not isinstance(name, str | Path):
        return _from_object(name)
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


class _LoneExperiment(Task):
    """The task of an `Experiment` that needs no design. Its class may have any attribute of `Task`."""

    def __init__(self, experiment: type[Experiment]) -> None:
        self._experiment = experiment
        for name in Task.__annotations__:
            setattr(self, name, getattr(experiment, name, getattr(self, name)))

    def stage(self, lab: Lab) -> Experiment:
        return self._experiment(lab)


def _from_object(task: Any) -> Task:
    if not isinstance(task, type) and Task in type(task).__mro__:
        return task
    if not inspect.isclass(task) or not {Task, Experiment} & {*task.__mro__}:
        raise NeuroactrError(
            f"a task is a name, a file, a `Task` or an `Experiment`, not {type(task).__name__}."
        )
    return _from_class(task)


def _from_class(task: Any) -> Task:
    if inspect.isabstract(task):
        raise NeuroactrError(f"{task.__name__} needs a method `stage`.")
    lone = Experiment in task.__mro__
    try:
        inspect.signature(task).bind(*["lab"] * lone)
    except TypeError:
        raise NeuroactrError(
            f"{task.__name__} needs arguments, so give a `Task` that is made with them."
        ) from None
    return _LoneExperiment(task) if lone else task()


def _from_script(path: Path) -> Task:
    names = run_script(path)
    own = [item for item in names.values() if inspect.isclass(item) and item.__module__ == names["__name__"]]
    tasks, experiments = ([item for item in own if kind in item.__mro__] for kind in (Task, Experiment))
    found = [names["task"]] if "task" in names else tasks or experiments
    if len(found) != 1 or isinstance(found[0], str | Path):
        raise NeuroactrError(
            f"{path}: the file must set `task` to a task, or define one subclass of `Task` or `Experiment`."
        )
    with blamed_on(path):
        task = _from_object(found[0])
    if task.name == Task.name:
        task.name = path.stem
    task.functions = {**script_functions(names), **task.functions}
    task.model = task.model or names.get("model")
    if isinstance(task.model, str | Path) and (path.parent / task.model).is_file():
        task.model = path.parent / task.model
    return task
