"""A breadth-first planner, whose plans become examples."""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Protocol

from neuroactr.induction.reading import read_term
from neuroactr.induction.terms import term
from neuroactr.io.errors import NeuroactrError

Action = str  # such as "put(2,1)" or "move"


class Problem(Protocol):
    """A start, the moves and a goal. A state is any hashable value."""

    @property
    def call(self) -> str:
        """The problem as the left side of an equation. Its last argument is the starting situation."""

    @property
    def start(self) -> Hashable: ...

    def moves(self, state: Any) -> Iterable[tuple[Action, Hashable]]:
        """Yield each legal action with the state that it leads to. The earlier wins a tie between plans."""

    def is_solved(self, state: Any) -> bool: ...


@dataclass(frozen=True)
class Plan:
    """A shortest plan, and how many states the search reached to find it."""

    problem: Problem
    actions: tuple[Action, ...]
    states: int

    @property
    def equation(self) -> str:
        """The plan as an example: each action is wrapped around the situation before it."""
        call = read_term(self.problem.call)
        situation = call.arguments[-1]
        for action in map(read_term, self.actions):
            situation = term(action.head, (*action.arguments, situation))
        return f"{call} = {situation}"


def find_plan(problem: Problem, most_states: int = 1_000_000) -> Plan:
    """Return a shortest plan, by breadth-first search."""
    came_from: dict[Hashable, tuple[Action, Hashable] | None] = {problem.start: None}
    queue = [problem.start]
    for state in queue:
        if problem.is_solved(state):
            return Plan(problem, tuple(_way_back(came_from, state))[::-1], len(queue))
        if len(queue) > most_states:
            raise NeuroactrError(f"no plan for {problem.call} among the first {most_states:,} states.")
        for action, after in problem.moves(state):
            if after not in came_from:
                came_from[after] = (action, state)
                queue.append(after)
    raise NeuroactrError(f"{problem.call} has no solution.")


def _way_back(came_from: dict[Hashable, tuple[Action, Hashable] | None], state: Hashable) -> Iterator[Action]:
    while link := came_from[state]:
        action, state = link
        yield action


def actions_of(problem: Problem, situation: str) -> list[Action]:
    """Return the actions that a situation, such as the value of `problem.call`, adds to the start."""
    first, last, actions = read_term(problem.call).arguments[-1], read_term(situation), []
    while last is not first:
        if not last.arguments:
            raise NeuroactrError(f"this is not a plan that starts from {first}.")
        actions.append(str(term(last.head, last.arguments[:-1])))
        last = last.arguments[-1]
    return actions[::-1]


def solves(problem: Problem, actions: Iterable[Action]) -> bool:
    """Tell whether each action is legal in its turn, and the last reaches the goal."""
    state = problem.start
    for action in actions:
        following = (after for name, after in problem.moves(state) if name == action)
        if (state := next(following, None)) is None:
            return False
    return problem.is_solved(state)
