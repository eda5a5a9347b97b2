"""What a run of learning gives back."""

from dataclasses import dataclass
from typing import Any

import pandas as pd
import torch
from jaxtyping import Int
from torch import Tensor

from neuroactr.language.model import Model
from neuroactr.language.writer import write_clause
from neuroactr.ordering.evaluation import Scores
from neuroactr.ordering.export import Export
from neuroactr.ordering.learner import Learner, best
from neuroactr.ordering.lines import joined
from neuroactr.ordering.problem import Problem
from neuroactr.ordering.states import States

_ROUNDING = 1e-3  # of a sum of rewards in float32


@dataclass(frozen=True)
class Ordering:
    """The result of `order_rules`. `model`, `rules` and `values` are those of the best learner."""

    model: Model  # with the learned conditions or priorities
    rules: pd.DataFrame  # each rule's struck-out and learned conditions
    values: pd.DataFrame  # a row for each state, and each action on offer there
    curves: pd.DataFrame  # the means of each training episode
    learners: pd.DataFrame  # each greedy policy's means in each test
    summary: dict[str, Any]

    @property
    def solved(self) -> float:
        """The share of learners whose greedy policy is right and shortest in every test."""
        return float(self.summary["solved"])

    @property
    def verdict(self) -> str:
        """How many learners succeeded. Where the written model errs too, a fairer figure is added."""
        agents, tests = self.summary["agents"], self.summary["tests"].values()
        text = f"{round(self.solved * agents):,} of {agents:,} learners end with a right and shortest policy."
        if all(test["written"]["right"] == 1 for test in tests):
            return text
        as_good = round(self.summary["as_good"] * agents)
        return (
            f"{text} The model as written is not always right either, and {as_good:,} earn at least as much."
        )


def judged(learners: Scores, written: Scores) -> pd.DataFrame:
    """Return each learner's means, whether it has `solved` the task, and whether it earns what the model did.

    To solve it is to earn that and be right in every episode, in no more firings than any policy that does.
    """
    as_good = torch.cat([learners.reward, written.reward]).mean(dim=1) >= written.reward.mean() - _ROUNDING
    right = as_good & torch.cat([learners.right, written.right]).all(dim=1)
    firings = torch.cat([learners.firings, written.firings]).sum(dim=1)
    solved = right & (firings == firings.where(right, firings.max()).min())
    return means(learners).assign(solved=solved[:-1].cpu().numpy(), as_good=as_good[:-1].cpu().numpy())


def means(scores: Scores) -> pd.DataFrame:
    """Return each policy's means over its episodes."""
    names = ("right", "firings", "reward", "seconds", "cut_off")
    return pd.DataFrame({name: getattr(scores, name).double().mean(dim=1).cpu().numpy() for name in names})


def rule_table(problem: Problem, export: Export) -> pd.DataFrame:
    """Return what was struck out of each rule, and what it has in the learned model."""
    model, utilities = problem.model, {rule.name: rule.u for rule in export.model.productions}
    rows = []
    for rule in model.productions:
        clauses = [
            [line for literal in clause for line in literal.lines] for clause in export.clauses[rule.name]
        ]
        struck, *learned = (
            " ".join(write_clause(model, condition) for condition in joined(lines))
            for lines in (problem.struck[rule.name], *clauses)
        )
        if utilities.get(rule.name, rule.u) != rule.u:
            learned = [f":u {utilities[rule.name]:g}"]
        rows.append(
            (rule.name, struck, " OR ".join(learned) if learned else "(it never fires, and is left out)")
        )
    return pd.DataFrame(rows, columns=["rule", "struck_out", "learned"])


def value_table(
    problem: Problem, learner: Learner, states: States, number: int, visits: Int[Tensor, " state"]
) -> pd.DataFrame:
    """Return a learner's value of each action in each state with a choice, the most visited first."""
    order = visits.argsort(descending=True, stable=True).to(states.open.device)
    order = order[states.open[order]]
    values = learner.values(torch.full_like(order, number), order).cpu()
    conditions, actions = problem.conditions, problem.actions
    true = [
        "; ".join(c for c, holds in zip(conditions, row, strict=True) if holds)
        for row in states.truth[order].tolist()
    ]
    state, action = (values != -torch.inf).nonzero().T
    return pd.DataFrame(
        {
            "state": (state + 1).numpy(),
            "conditions": [true[each] for each in state.tolist()],
            "visits": visits[order.cpu()][state].numpy(),
            "action": [actions[each] for each in action.tolist()],
            "value": values[state, action].numpy(),
            "greedy": (best(values)[state] == action).numpy(),
        }
    )
