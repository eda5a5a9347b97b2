"""Blocks World, Rocket and the Tower of Hanoi, and the skills that their smallest problems teach."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import permutations, product

from neuroactr.induction.planning import Action, Plan, find_plan
from neuroactr.induction.rules import InducedRules, induce
from neuroactr.io.errors import NeuroactrError, suggest

Stacks = frozenset[tuple[int, ...]]  # each from its top block down

# What a learner knows of blocks beforehand. 0 is the table, and put(B,D,S) is S after B has moved onto D.
BLOCKS_LIBRARY = """\
istower(0,S) = true
istower(s(N),S) = istower(N,S) if on(s(N),N,S)
istower(N,S) = false
clear(0,S) = S
clear(B,S) = remove(above(B,S),S)
remove(none,S) = S
remove(A,S) = put(A,0,clear(A,S))
on(B,D,put(B,D,S)) = true
on(B,D,put(B,E,S)) = false
on(B,D,put(A,E,S)) = on(B,D,S)
on(B,0,[[B]|R]) = true
on(B,D,[[B,D|T]|R]) = true
on(B,D,[[A|T]|R]) = on(B,D,[T|R])
on(B,D,[[]|R]) = on(B,D,R)
on(B,D,[]) = false
above(B,put(A,B,S)) = A
above(B,put(A,D,S)) = unless(A,above(B,S))
above(B,[[A,B|T]|R]) = A
above(B,[[A|T]|R]) = above(B,[T|R])
above(B,[[]|R]) = above(B,R)
above(B,[]) = none
unless(A,A) = none
unless(A,B) = B
"""


@dataclass(frozen=True)
class Hanoi:
    """Move discs 0 (the smallest) to `discs - 1` from peg a to peg c."""

    discs: int

    @property
    def call(self) -> str:
        return f"hanoi({self.discs - 1},a,b,c,start)"

    @property
    def start(self) -> str:
        return "a" * self.discs  # each disc's peg

    def moves(self, state: str) -> Iterator[tuple[Action, str]]:
        for source, target in permutations("abc", 2):
            if (disc := state.find(source)) >= 0 and target not in state[:disc]:
                yield f"move({disc},{source},{target})", state[:disc] + target + state[disc + 1 :]

    def is_solved(self, state: str) -> bool:
        return state == "c" * self.discs


@dataclass(frozen=True)
class Rocket:
    """Bring objects to the moon with a rocket that can fly only once."""

    objects: int

    @property
    def call(self) -> str:
        return f"rocket([{','.join(f'o{at + 1}' for at in range(self.objects))}],start)"

    @property
    def start(self) -> str:
        return "e" * (1 + self.objects)  # the rocket's place and each object's: earth, moon or rocket

    def moves(self, state: str) -> Iterator[tuple[Action, str]]:
        def moved(at: int, place: str) -> str:
            return state[:at] + place + state[at + 1 :]

        objects = range(1, len(state))
        yield from ((f"load(o{at})", moved(at, "r")) for at in objects if state[at] == state[0])
        yield from ((f"unload(o{at})", moved(at, state[0])) for at in objects[::-1] if state[at] == "r")
        if state[0] == "e":
            yield "move", moved(0, "m")

    def is_solved(self, state: str) -> bool:
        return set(state) == {"m"}


@dataclass(frozen=True)
class Tower:
    """Stack blocks 1 to `height`, with 1 on the table. `stacks` lists each stack from its top down."""

    height: int
    stacks: Sequence[Sequence[int]]

    @property
    def situation(self) -> str:
        return str([list(stack) for stack in self.stacks]).replace(" ", "")

    @property
    def call(self) -> str:
        return f"tower({self.height},{self.situation})"

    @property
    def start(self) -> Stacks:
        return frozenset(map(tuple, self.stacks))

    def moves(self, state: Stacks) -> Iterator[tuple[Action, Stacks]]:
        for target, source in product([(), *sorted(state)], sorted(state)):
            if source != target and (target or source[1:]):
                after = state - {source, target} | {source[1:], (source[0], *target)}
                yield f"put({source[0]},{target[0] if target else 0})", after - {()}

    def is_solved(self, state: Stacks) -> bool:
        tower = tuple(range(self.height, 0, -1))
        return not tower or any(stack[-self.height :] == tower for stack in state)


@dataclass(frozen=True)
class _Clear:
    """Uncover a block, in the `situation` that earlier moves have led to."""

    block: int
    start: Stacks
    situation: str

    @property
    def call(self) -> str:
        return f"clear({self.block},{self.situation})"

    def moves(self, state: Stacks) -> Iterator[tuple[Action, Stacks]]:
        return Tower(0, ()).moves(state)

    def is_solved(self, state: Stacks) -> bool:
        return not any(self.block in stack[1:] for stack in state)


def _arrangements(blocks: int) -> list[tuple[tuple[int, ...], ...]]:
    problem = Tower(0, [[block + 1] for block in range(blocks)])
    found = [problem.start]
    for state in found:
        found += [after for _, after in problem.moves(state) if after not in found]
    return [tuple(sorted(state)) for state in found]


def _blocks_background(plans: Sequence[Plan], blocks: int) -> Iterator[str]:
    """Yield whether each goal holds at the start, and how to clear each block at each step of a plan."""
    for plan in plans:
        tower = plan.problem
        assert isinstance(tower, Tower)
        yield f"istower({tower.height},{tower.situation}) = {str(not plan.actions).lower()}"
        state = tower.start
        for done in range(len(plan.actions) + 1):
            state = dict(tower.moves(state))[plan.actions[done - 1]] if done else state
            situation = replace(plan, actions=plan.actions[:done]).equation.partition(" = ")[2]
            yield from (find_plan(_Clear(block, state, situation)).equation for block in range(blocks + 1))


def acquire_skill(domain: str) -> InducedRules:
    """Induce rules from a planner's solutions to the smallest "hanoi", "rocket" or "tower" problems."""
    if domain == "hanoi":
        return induce([find_plan(Hanoi(discs)).equation for discs in (1, 2, 3)])
    if domain == "rocket":
        return induce([find_plan(Rocket(objects)).equation for objects in (0, 1, 2)])
    if domain == "tower":
        plans = [find_plan(Tower(height, stacks)) for stacks in _arrangements(3) for height in range(4)]
        background = dict.fromkeys(_blocks_background(plans, 3))
        return induce([plan.equation for plan in plans], background, [BLOCKS_LIBRARY])
    raise NeuroactrError(f"unknown domain '{domain}'. {suggest(domain, ['hanoi', 'rocket', 'tower'])}")
