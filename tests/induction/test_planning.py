"""From search to rules."""

import random

import pytest

from neuroactr.induction.domains import Hanoi, Rocket, Tower, acquire_skill
from neuroactr.induction.planning import actions_of, find_plan, solves
from neuroactr.io.errors import NeuroactrError


def random_tower(blocks, seed):
    rng, stacks = random.Random(seed), [[] for _ in range(blocks // 2)]
    for block in rng.sample(range(1, blocks + 1), blocks):
        rng.choice(stacks).append(block)
    return Tower(rng.randint(blocks // 2, blocks), [stack for stack in stacks if stack])


def test_the_planner_finds_the_published_plan():
    plan = find_plan(Tower(2, [[4, 1], [3, 2]]))
    assert sorted(plan.actions) == ["put(2,1)", "put(3,0)", "put(4,0)"]
    assert find_plan(Rocket(1)).equation == "rocket([o1],start) = unload(o1,move(load(o1,start)))"


@pytest.mark.parametrize(
    ("domain", "problem", "length"), [("hanoi", Hanoi(10), 1023), ("rocket", Rocket(60), 121)]
)
def test_the_rules_give_shortest_plans_for_large_problems(domain, problem, length):
    actions = actions_of(problem, acquire_skill(domain).evaluate(problem.call))
    assert solves(problem, actions)
    assert len(actions) == length
    assert not solves(problem, actions[1:]) and not solves(problem, actions[:-1])


def test_the_tower_rules_solve_large_problems_and_match_the_planner_on_small_ones():
    rules = acquire_skill("tower")
    for seed in range(10):
        large, small = random_tower(16, seed), random_tower(5, seed)
        assert solves(large, actions_of(large, rules.evaluate(large.call)))
        assert len(actions_of(small, rules.evaluate(small.call))) == len(find_plan(small).actions)


def test_the_search_has_a_limit():
    with pytest.raises(NeuroactrError, match="among the first 100 states"):
        find_plan(Hanoi(8), most_states=100)
