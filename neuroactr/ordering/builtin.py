"""The two tasks that `order` can size by name, and pair with a held-out one."""

from pathlib import Path

from neuroactr.engine.task import Task
from neuroactr.io.errors import NeuroactrError
from neuroactr.tasks.catalogue import TaskLike, load_task
from neuroactr.tasks.lexical_decision import LexicalDecision
from neuroactr.tasks.parsing import Parsing

# What leaves the lexical decision rules as Brasoveanu and Dotlačil print them.
_AS_PRINTED = ("goal", "retrieving:visual.state", "retrieving:manual.state")


def load_tasks(given: TaskLike, stimuli: int | None, fixed: bool) -> tuple[Task, Task | None]:
    """Return the task to learn on and, for the built-in tasks that have one, the held-out task."""
    task = load_task(given)
    by_name = isinstance(given, str) and not Path(given).suffix
    sizes = () if stimuli is None else (stimuli,)
    if by_name and isinstance(task, LexicalDecision):
        return LexicalDecision(*sizes, random=not fixed), LexicalDecision(*sizes, random=True, held_out=True)
    if fixed:
        raise NeuroactrError("a fixed list of stimuli is an option of lexical-decision only.")
    if by_name and isinstance(task, Parsing):
        return Parsing(*sizes), Parsing(*sizes, held_out=True)
    if sizes:
        raise NeuroactrError("the number of stimuli is an option of lexical-decision and parser only.")
    return task, None


def published_strike(task: Task) -> tuple[str, ...] | None:
    """Return what a paper has struck out of the task's own model, if one has."""
    return _AS_PRINTED if isinstance(task, LexicalDecision) else None
