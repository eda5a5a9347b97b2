"""What is to be learned: a model with conditions struck out, its task, and the rewards."""

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

from neuroactr.engine.task import Experiment, Lab, Task
from neuroactr.equations import Noise
from neuroactr.io.errors import NeuroactrError, suggest
from neuroactr.language.items import item_value, parse_item, with_items
from neuroactr.language.model import Model
from neuroactr.language.parameters import check_setting, parameter_name, setting
from neuroactr.language.stand_ins import without_stand_ins
from neuroactr.ordering.builtin import load_tasks, published_strike
from neuroactr.ordering.endings import Ending, named_ending, own_ending, untested_states
from neuroactr.ordering.features import Feature, features_of
from neuroactr.ordering.rewards import REWARDS, Rewards
from neuroactr.ordering.striking import Struck, goal_conditions, named_conditions, strike_out
from neuroactr.tasks.catalogue import TaskLike, load_task
from neuroactr.tasks.simulation import ModelLike, model_for

_MOST = 10**7


class Alone(Task):
    """The task of a model that needs none."""

    def stage(self, lab: Lab) -> Experiment:
        return Experiment(lab)


@dataclass(frozen=True)
class Problem:
    """Get one from `pose`."""

    task: Task
    test_task: Task | None
    written: Model
    struck: Struck
    model: Model  # without the struck-out conditions
    features: Mapping[Feature, bool]  # and whether a struck-out condition tests each
    finals: tuple[Ending, ...]  # the model is done when the conditions of one of these hold
    rewards: Rewards
    noise: Noise
    options: Mapping[str, Any]  # as they were given, for the record

    @property
    def name(self) -> str:
        return self.model.name if isinstance(self.task, Alone) else self.task.name

    @property
    def actions(self) -> list[str]:
        """What a learner can do, by number: wait, or fire one of the rules."""
        return ["(wait)", *(rule.name for rule in self.model.productions)]

    @property
    def conditions(self) -> list[str]:
        """The features, as they would be written."""
        return [feature.describe(self.model) for feature in self.features]


def pose(
    task: TaskLike | None,
    model: ModelLike | None = None,
    *,
    stimuli: int | None = None,
    fixed: bool = False,
    test_task: TaskLike | None = None,
    strike: str | Sequence[str] | None = None,
    until: str | Sequence[str] | None = None,
    rewards: str | Rewards = "correct",
    parameters: Mapping[str, Any] | None = None,
    functions: Mapping[str, Callable[..., Any]] | None = None,
    noise: Noise = "logistic",
) -> Problem:
    """Check a problem, and derive from the model what its learners see.

    `strike` names conditions as `[RULE:]BUFFER[.SLOT]`; by default the goal's tests against constants go.
    `until` gives the conditions, as `BUFFER.SLOT=VALUE`, under which the model is done. With no `task` the
    model runs alone. `stimuli` and `fixed` shape the built-in lexical decision and parser tasks.
    """
    if task is None and model is None:
        raise NeuroactrError("give a task, a model, or both.")
    if not isinstance(rewards, Rewards) and rewards not in REWARDS:
        raise NeuroactrError(f"unknown rewards '{rewards}'. {suggest(str(rewards), REWARDS)}")
    training, held_out = load_tasks(Alone() if task is None else task, stimuli, fixed)
    if functions:
        training = copy(training)
        training.functions = {**training.functions, **functions}
    written = _orderable(_with_parameters(model_for(training, model), parameters or {}))
    if strike is None and model is None:
        strike = published_strike(training)
    struck = goal_conditions(written) if strike is None else named_conditions(written, _listed(strike))
    return Problem(
        training,
        held_out if test_task is None else load_task(test_task),
        written,
        struck,
        strike_out(written, struck),
        features_of(written, struck),
        _finals(training, written, struck, until),
        rewards if isinstance(rewards, Rewards) else REWARDS[rewards],
        noise,
        {
            "stimuli": stimuli,
            "fixed": fixed,
            "strike": strike,
            "until": until,
            "parameters": parameters or {},
        },
    )


def check_counts(**counts: int | None) -> None:
    """Raise unless each count that is given is a sensible one."""
    for name, count in counts.items():
        if count is not None and not (isinstance(count, Integral) and 1 <= count <= _MOST):
            raise NeuroactrError(f"{name} must be a whole number from 1 to {_MOST:,}, not {count}.")


def _listed(names: str | Sequence[str]) -> Sequence[str]:
    return [names] if isinstance(names, str) else names


def _orderable(model: Model) -> Model:
    if not model.productions:
        raise NeuroactrError(f"the model {model.name} has no rules to order.")
    if setting(model, "epl"):
        raise NeuroactrError("production compilation would add rules as they are ordered. Set epl=nil.")
    return without_stand_ins(model)


def _finals(
    task: Task, model: Model, struck: Struck, until: str | Sequence[str] | None
) -> tuple[Ending, ...]:
    if until:
        return (named_ending(model, _listed(until)),)
    return (own_ending(model),) if isinstance(task, Alone) else (*untested_states(model, struck),)


def _with_parameters(model: Model, parameters: Mapping[str, Any]) -> Model:
    """Write the parameters into the model, so that the learned model has them too."""
    for name, value in parameters.items():
        if item := parse_item(model, name):
            model = with_items(model, {item: item_value(item, value)})
        else:
            name = parameter_name(name)
            model = replace(model, parameters={**model.parameters, name: check_setting(name, value)})
    return model
