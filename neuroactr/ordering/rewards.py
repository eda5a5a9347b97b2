"""What a learner is paid, and each agent's account of an episode."""

import math
from dataclasses import dataclass, fields

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor

from neuroactr.engine.rows import Rows
from neuroactr.engine.task import Lab, Task
from neuroactr.engine.values import NIL
from neuroactr.io.errors import NeuroactrError
from neuroactr.tasks.table import TableTask

FIRING = -0.15  # as in Brasoveanu and Dotlačil
_READ = ("choice", "correct", "reward")  # of the columns that a task records


@dataclass(frozen=True)
class Rewards:
    """`right`, `wrong` and `unanswered` are for each trial.

    A `firing` of None is -0.15, or less where the written model's firings would eat up a right answer.
    """

    done: float = 1.0
    firing: float | None = None
    right: float = 1.0
    wrong: float = -1.0
    unanswered: float = -1.0
    cut_off: float = -1.0
    own: float = 1.0  # the weight of the rewards that the task and the productions pay themselves

    def __post_init__(self) -> None:
        for field in fields(self):
            amount = getattr(self, field.name)
            if amount is None and field.name == "firing":
                continue
            if not (isinstance(amount, int | float) and math.isfinite(amount)):
                raise NeuroactrError(f"the reward '{field.name}' must be a finite number, not {amount!r}.")
            object.__setattr__(self, field.name, float(amount))


REWARDS = {"correct": Rewards(), "paper": Rewards(firing=FIRING, right=0.0, wrong=0.0, own=0.0)}


class Account:
    """The rewards and the trials of each agent's present episode."""

    def __init__(self, lab: Lab, task: Task, rewards: Rewards) -> None:
        self._records, self._rewards = lab.records, rewards
        self._unpaid, self.paid = lab.field(0.0), lab.field(0.0)
        self.trials, self.erred = lab.field(0), lab.field(False)
        # A row of a table that has no answer is neither right nor wrong.
        partly = isinstance(task, TableTask) and not all(task.answers)
        self._has_answer = lab.tensor([*map(bool, task.answers)], torch.bool) if partly else None  # type: ignore[attr-defined]

    def earn(self, rows: Rows, amounts: Float[Tensor, " row"]) -> None:
        self._unpaid[rows] = self._unpaid[rows] + amounts

    def pay(self, rows: Rows) -> Float[Tensor, " row"]:
        """Return what has been earned since the last call."""
        amounts = self._unpaid[rows]
        self._unpaid[rows], self.paid[rows] = 0.0, self.paid[rows] + amounts
        return amounts

    def trials_over(self, rows: Rows) -> Bool[Tensor, " row"]:
        return self.trials[rows] >= (self._records.trials if self._records else 0)

    def score(self, rows: Rows) -> Rows | None:
        """Credit the trials that have ended since the last call, and return their agents."""
        if not self._records:
            return None
        behind = scored = rows.where(self.trials[rows] < self._records.done[rows])
        while behind:
            trial, columns = self.trials[behind], self._records.tensors(rows.state)
            self.trials[behind] = trial + 1
            self._judge(behind, trial, columns)
            behind = behind.where(trial + 1 < self._records.done[behind])
        return scored

    def _judge(self, rows: Rows, trial: Int[Tensor, " row"], columns: dict[str, Tensor]) -> None:
        rewards = self._rewards
        read = {name: columns[name][rows.agents, trial] for name in _READ if name in columns}
        missing = _missing(read["choice"]) if "choice" in read else rows.full(False)
        wrong = ~read["correct"].bool() if "correct" in read else missing
        amounts = torch.where(wrong, rewards.wrong, rewards.right * ("correct" in read))
        amounts = amounts.masked_fill(wrong & missing, rewards.unanswered)
        if self._has_answer is not None:
            counts = self._has_answer[columns["row"][rows.agents, trial]]
            amounts, wrong = amounts * counts, wrong & counts
        self.earn(rows, amounts + rewards.own * read["reward"].nan_to_num() if "reward" in read else amounts)
        self.erred[rows] = self.erred[rows] | wrong


def _missing(choices: Tensor) -> Bool[Tensor, " row"]:
    """Tell where a recorded number, label or key is still blank."""
    return choices.isnan() if choices.is_floating_point() else (choices.long() == NIL) | (choices == -1)
