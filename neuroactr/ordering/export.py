"""Turns a learner's greedy policy into an ordinary model."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count
from typing import Any

import pandas as pd
import torch
from jaxtyping import Bool, Int
from torch import Tensor

from neuroactr.engine.plan import find
from neuroactr.language.buffers import BUFFERS
from neuroactr.language.composition_terms import rewritten
from neuroactr.language.implied import clears
from neuroactr.language.model import Model
from neuroactr.language.parameters import setting
from neuroactr.language.productions import Condition, Production, Query, Slot
from neuroactr.language.values import Term, Variable
from neuroactr.ordering.episodes import Decision, Episodes, Setup
from neuroactr.ordering.evaluation import EXPORTING
from neuroactr.ordering.features import Feature
from neuroactr.ordering.learner import Learner, best
from neuroactr.ordering.lines import lines_of, with_conditions
from neuroactr.ordering.states import WAIT, States
from neuroactr.ordering.utility import UtilityLearning

_EPISODES, _CANDIDATES = 512, 8
# What would make the engine pass over a rule that the learner fires.
_SELECTION = ("ut", "utility-offsets")
_UTILITY_LEARNING = ("egs", "ul", "alpha", "reward-hook")


@dataclass(frozen=True)
class Export:
    """`clauses` has, for each rule, the conditions of each of its copies: none if it never fires."""

    learner: int
    model: Model
    clauses: dict[str, list[list[Feature]]]
    visits: Int[Tensor, " state"]  # how often the policy decided in each of the learner's states


@dataclass(frozen=True)
class _Survey:
    """The states that a policy meets, told apart by `literals`: the features and their opposites."""

    literals: dict[Feature, bool]
    truth: Bool[Tensor, "state literal"]
    available: Bool[Tensor, "state action"]
    actions: Int[Tensor, " state"]  # -1 where it does not matter
    visits: Int[Tensor, " known"]


def export_best(setup: Setup, learner: Learner, states: States, results: pd.DataFrame) -> Export:
    """Export one of the learners with the best `results`: of a few, the one that needs fewest conditions."""
    merit = results[["solved", "reward"]].round(4)
    tied = results[(merit == merit.sort_values(["solved", "reward"]).iloc[-1]).all(axis=1)]
    # Equally good policies differ in their timing, so one of each speed is tried.
    numbers = tied.round(4).sort_values("seconds", kind="stable").drop_duplicates("seconds").index.tolist()
    if isinstance(learner, UtilityLearning):
        return _with_priorities(setup, learner, states, numbers[0])
    candidates = numbers[:: -(-len(numbers) // _CANDIDATES)]
    exports = (_with_learned_conditions(setup, learner, states, number) for number in candidates)
    return min(exports, key=lambda export: sum(len(c) for each in export.clauses.values() for c in each))


def _with_learned_conditions(setup: Setup, learner: Learner, states: States, number: int) -> Export:
    """Give each rule the fewest conditions found that make it match just where this learner fires it."""
    model, survey = setup.problem.model, _survey(setup, learner, states, number)
    unharvested: Any = setting(model, "do-not-harvest")
    clauses, rules, taken = {}, [], {rule.name for rule in model.productions}
    for action, rule in enumerate(model.productions, 1):
        usable = [not _harvests_more(literal, clears(rule, unharvested)) for literal in survey.literals]
        clauses[rule.name] = list(_cover(survey, action, torch.tensor(usable)))
        names = (name for k in count(2) if (name := f"{rule.name}-{k}") not in taken)
        for position, clause in enumerate(clauses[rule.name]):
            lines = [*lines_of(rule.conditions), *_fresh_lines(rule, clause)]
            rules.append(
                replace(
                    with_conditions(rule, lines, unharvested), name=next(names) if position else rule.name
                )
            )
    return Export(
        number, _without(replace(model, productions=tuple(rules)), _SELECTION), clauses, survey.visits
    )


def _with_priorities(setup: Setup, learner: UtilityLearning, states: States, number: int) -> Export:
    """Give each rule its learned utility, and take the noise away."""
    model = _without(setup.problem.model, (*_SELECTION, *_UTILITY_LEARNING))
    learned = zip(model.productions, learner.utilities[number, WAIT + 1 :].tolist(), strict=True)
    rules = tuple(replace(rule, u=round(utility, 5)) for rule, utility in learned)
    model = replace(model, productions=rules)
    return Export(
        number, model, {rule.name: [[]] for rule in rules}, _survey(setup, learner, states, number).visits
    )


def _without(model: Model, names: tuple[str, ...]) -> Model:
    return replace(model, parameters={name: v for name, v in model.parameters.items() if name not in names})


def _survey(setup: Setup, learner: Learner, states: States, number: int) -> _Survey:
    """Play the greedy policy on the training task, with the engine testing the opposites too."""
    problem = setup.problem
    literals = {**problem.features}
    for feature, struck in problem.features.items():
        literals.setdefault(feature.opposite(), struck)
    wider = replace(setup, problem=replace(problem, features=literals))
    finer, decisions = wider.states(problem.model), []
    actions, features, finals = len(problem.actions), len(problem.features), len(problem.finals)

    def player(decision: Decision) -> Int[Tensor, " row"]:
        own, _, ends = finer.matches[decision.states].split(
            [actions + features, len(literals) - features, finals], 1
        )
        numbers = torch.arange(states.matches.shape[1], device=setup.device)
        known = states(decision.episodes.core, decision.rows, torch.cat([own, ends], dim=1) * numbers)
        chosen = best(learner.values(decision.rows.full(number), known))
        decisions.append(torch.stack([decision.states, known, chosen]))
        return chosen

    episodes = Episodes(wider, problem.task, problem.model, _EPISODES, finer, player)
    for _ in episodes.in_turn(EXPORTING, 1):
        pass
    met, known, chosen = torch.cat([episodes.played.new_zeros(3, 0), *decisions], dim=1).cpu()
    # Once the model is done, no rule should go on firing.
    taken = torch.where(finer.final.cpu(), WAIT, -1).scatter(0, met, chosen)
    return _Survey(
        literals, finer.truth.cpu(), finer.available.cpu(), taken, known.bincount(minlength=len(states))
    )


def _harvests_more(literal: Feature, cleared: list[str]) -> bool:
    test = literal.test
    return isinstance(test, Query) and Slot("buffer", "failure") in test.slots and test.buffer not in cleared


def _cover(survey: _Survey, action: int, usable: Bool[Tensor, " literal"]) -> Iterator[list[Feature]]:
    """Yield conjunctions that cover the states where the action is taken, and none where it is not."""
    literals, struck = list(survey.literals), torch.tensor(list(survey.literals.values()))
    passed_over = survey.available[:, action] & (survey.actions != action) & (survey.actions >= 0)
    wanted, unwanted = survey.truth[survey.actions == action] & usable, survey.truth[passed_over]
    while len(wanted):
        chosen = _conjunction(wanted, unwanted, struck)
        for literal in sorted(chosen, key=lambda literal: (bool(struck[literal]), -literal)):
            others = [other for other in chosen if other != literal]
            if unwanted[:, others].all(dim=1).equal(unwanted[:, chosen].all(dim=1)):
                chosen = others
        wanted = wanted[~wanted[:, chosen].all(dim=1)]
        yield [literals[literal] for literal in sorted(chosen)]


def _conjunction(
    wanted: Bool[Tensor, "wanted literal"], unwanted: Bool[Tensor, "unwanted literal"], struck: Tensor
) -> list[int]:
    """Prefer a literal that keeps most wanted states, then a struck-out one, then one that drops most."""
    chosen: list[int] = []
    while True:
        kept, dropped = wanted.sum(dim=0), (~unwanted).sum(dim=0)
        merit = ((2 * kept + struck) * (len(unwanted) + 1) + dropped) * ((kept > 0) & (dropped > 0))
        if not merit.any():
            return chosen
        chosen.append(literal := int(merit.argmax()))
        wanted, unwanted = wanted[wanted[:, literal]], unwanted[unwanted[:, literal]]


def _fresh_lines(rule: Production, clause: list[Feature]) -> Iterator[Condition]:
    """Yield the literals' lines, each with variables that nothing else in the rule has."""
    taken = set(find(rule, Variable))
    fresh = (variable for k in count(1) if (variable := Variable(f"x{k}")) not in taken)
    for literal in clause:
        names: dict[Term, Term] = {
            name: next(fresh)
            for name in dict.fromkeys(find(literal.lines, Variable))
            if name.name not in BUFFERS
        }
        yield from rewritten(literal.lines, lambda term, names=names: names.get(term, term))  # type: ignore[misc]
