import functools
import itertools
import math

import numpy as np
import pytest
import torch

from neuroactr import (
    Agents,
    BayesianNetwork,
    ImpossibleEvidence,
    LearnableNetwork,
    ModelWarning,
    NeuroactrError,
    Node,
    infer,
)
from neuroactr.engine.run import Run

BINARY = ["yes", "no"]


def noisy(name, parents, chance):
    """A yes-or-no variable whose `chance` of yes depends on which parents are yes."""
    keys = itertools.product(BINARY, repeat=len(parents))
    chances = {key: chance(*(state == "yes" for state in key)) for key in keys}
    return Node(name, BINARY, {key: [p, 1 - p] for key, p in chances.items()}, parents)


def z_scores(result, truth):
    assert result.posteriors.keys() == truth.keys()
    pairs = [
        (result.posteriors[name][state] - p, result.standard_errors[name][state])
        for name in truth
        for state, p in truth[name].items()
    ]
    assert all(abs(miss) < 1e-12 for miss, error in pairs if not error)
    return np.array([miss / error for miss, error in pairs if error])


@pytest.mark.parametrize("evidence", [{}, {"grass": "12+"}, {"grass": "12+", "rain": "no"}])
@pytest.mark.parametrize("method", ["weight", "drop"])
@pytest.mark.parametrize("encoding", ["exact", "copies"])
def test_estimates_agree_with_enumeration(garden, exact, evidence, method, encoding):
    result = infer(BayesianNetwork(garden), evidence, worlds=20_000, method=method, encoding=encoding)
    truth, chance = exact(garden, evidence)

    assert abs(z_scores(result, truth)).max() < 4
    assert result.table["standard_error"].max() < 0.01
    assert result.evidence_probability == pytest.approx(
        chance, abs=4 * result.evidence_probability_error + 1e-9
    )
    if method == "drop":
        assert result.effective_worlds == pytest.approx(20_000 * result.evidence_probability)


def test_standard_errors_are_honest_and_shrink_as_the_root_of_the_worlds(garden, exact):
    network, evidence = BayesianNetwork(garden), {"grass": "Wet/Soaked"}
    truth, misses = exact(garden, evidence)[0], []
    for worlds in (500, 8000):
        results = [infer(network, evidence, worlds=worlds, seed=seed) for seed in range(40)]
        scores = np.concatenate([z_scores(result, truth) for result in results])
        assert scores.std() == pytest.approx(1, abs=0.25)  # 3.5 standard errors for 120 free shares
        misses.append(
            np.sqrt(np.mean([(r.posteriors["rain"]["yes"] - truth["rain"]["yes"]) ** 2 for r in results]))
        )
    assert 2.5 < misses[0] / misses[1] < 6.5


def test_a_rare_cause_that_explains_the_evidence_is_found(exact):
    causes = [noisy(name, [], lambda: 1e-3) for name in "abcd"]
    effect = noisy("e", list("abcd"), lambda a, b, c, d: 0.9 if (a and b) or (c and d) else 1e-6)
    result = infer(BayesianNetwork([*causes, effect]), {"e": "yes"}, worlds=60_000)
    truth, chance = exact([*causes, effect], {"e": "yes"})

    assert abs(z_scores(result, truth)).max() < 4
    assert result.standard_errors["a"]["yes"] < 0.006
    assert result.evidence_probability == pytest.approx(chance, rel=0.04)


def test_adaptation_finds_what_messages_around_a_loop_miss(exact):
    # Five copies of one cause all report to the evidence, so messages count it five times over.
    copies = [noisy(f"copy{k}", ["cause"], float) for k in range(5)]
    effect = noisy(
        "e", [node.name for node in copies], lambda *seen: 0.2 ** (5 - sum(seen)) if any(seen) else 0.01
    )
    nodes = [noisy("cause", [], lambda: 0.01), *copies, effect]
    few, many = (infer(BayesianNetwork(nodes), {"e": "yes"}, worlds=n) for n in (1900, 40_000))

    assert abs(z_scores(many, exact(nodes, {"e": "yes"})[0])).max() < 4
    assert many.counted_worlds < many.worlds
    assert many.effective_worlds / many.counted_worlds > 1.5 * few.effective_worlds / few.worlds


def test_evidence_too_rare_for_a_float_still_has_a_posterior():
    signs = [noisy(f"sign{k}", ["cause"], lambda on, k=k: 2e-9 if on and not k else 1e-9) for k in range(40)]
    network = BayesianNetwork([noisy("cause", [], lambda: 0.5), *signs])
    result = infer(network, {sign.name: "yes" for sign in signs}, worlds=4000)

    assert result.posteriors["cause"]["yes"] == pytest.approx(2 / 3, abs=0.03)
    assert result.log_evidence_probability == pytest.approx(40 * math.log(1e-9) + math.log(1.5), abs=0.01)
    assert "e-360 (standard error" in result.headline


def test_a_state_that_no_world_reached_has_an_error_and_a_settled_one_has_none():
    nodes = [noisy("rare", [], lambda: 1e-7), noisy("never", [], lambda: 0)]
    result = infer(BayesianNetwork(nodes), worlds=1000)
    assert result.posteriors["rare"]["yes"] == 0 < result.standard_errors["rare"]["yes"]
    assert result.standard_errors["never"] == {"yes": 0, "no": 0}


def test_worlds_do_not_depend_on_the_blocks(garden_file, monkeypatch):
    whole = infer(garden_file, {"rain": "no"}, worlds=9001, method="drop")
    monkeypatch.setattr("neuroactr.bayes.sampling.block_size", lambda *_: 1)
    assert infer(garden_file, {"rain": "no"}, worlds=9001, method="drop").posteriors == whole.posteriors
    assert (
        infer(garden_file, {"rain": "no"}, worlds=9001, method="drop", seed=1).posteriors != whole.posteriors
    )


@pytest.mark.parametrize("options", [{}, {"method": "drop"}, {"encoding": "copies"}])
def test_impossible_evidence_is_called_so(garden_file, options):
    with pytest.raises(ImpossibleEvidence, match="grass=12\\+, rain=no, sprinkler=None is impossible"):
        infer(garden_file, {"grass": "12+", "rain": "no", "sprinkler": "None"}, **options)

    # No single table shows that three coins cannot all differ.
    coins = [noisy(name, [], lambda: 0.5) for name in "abc"]
    pairs = [noisy(pair, list(pair), lambda x, y: float(x != y)) for pair in ("ab", "bc", "ac")]
    with pytest.raises(ImpossibleEvidence):
        infer(BayesianNetwork(coins + pairs), {pair.name: "yes" for pair in pairs}, worlds=100, **options)


def test_rare_evidence_is_not_called_impossible():
    network = BayesianNetwork([noisy("rare", [], lambda: 0.002), noisy("other", [], lambda: 0.5)])
    with pytest.raises(NeuroactrError, match="none of the 10 worlds agrees"):
        infer(network, {"rare": "yes"}, worlds=10, method="drop")
    with pytest.warns(ModelWarning, match="of 5,000 worlds are effective"):
        infer(network, {"rare": "yes"}, worlds=5000, method="drop")
    with pytest.raises(NeuroactrError, match="is rounded to probability 0"):
        infer(network, {"rare": "yes"}, encoding="copies")


def test_copies_simulate_the_rounded_tables_and_say_by_how_much():
    network = BayesianNetwork([Node("a", ["x", "y", "z"], [0.62, 0.37, 0.01]), noisy("b", [], lambda: 0.5)])
    result = infer(network, worlds=40_000, encoding="copies", copies=5)

    assert list(result.posteriors["a"].values()) == pytest.approx([0.6, 0.4, 0], abs=0.01)
    rounding = result.rounding
    assert (rounding.productions, rounding.lost) == (5 + 2, 1)
    assert (rounding.largest_error, rounding.bound) == pytest.approx((0.03, 0.03))


def test_the_gradient_of_a_posterior_is_that_of_bayes_rule():
    nodes = [noisy("a", [], lambda: 0.3), noisy("b", ["a"], lambda a: 0.8 if a else 0.4)]
    learner = LearnableNetwork(BayesianNetwork(nodes))
    learner({"b": "yes"}, worlds=40_000)["a"][0].backward()

    logits = torch.tensor([[0.3, 0.7], [0.8, 0.2], [0.4, 0.6]]).log().requires_grad_()
    tables = logits.softmax(dim=1)
    joint = tables[0] * tables[1:, 0]
    (joint[0] / joint.sum()).backward()
    assert learner.offsets.values.grad.tolist() == pytest.approx(logits.grad.flatten().tolist(), abs=0.006)


def test_tables_can_be_learned():
    learner = LearnableNetwork(BayesianNetwork([Node("a", ["x", "y", "never"], [0.5, 0.5, 0])]))
    optimiser = torch.optim.SGD(learner.parameters(), lr=1.0)
    for _ in range(25):
        optimiser.zero_grad()
        (-(torch.tensor([0.8, 0.2]) * learner(worlds=4000)["a"][:2].log()).sum()).backward()
        optimiser.step()
    assert learner.network().tables[0].tolist() == pytest.approx([0.8, 0.2, 0], abs=0.02)


def test_causes_that_the_evidence_ties_together_are_drawn_together():
    # Each of twelve pairs is seen to differ. Drawn apart, one world in 4,096 would have a weight.
    nodes = []
    for k in range(12):
        nodes += [noisy(f"a{k}", [], lambda: 0.3), noisy(f"b{k}", [], lambda: 0.6)]
        nodes.append(noisy(f"differ{k}", [f"a{k}", f"b{k}"], lambda a, b: float(a != b)))
    result = infer(BayesianNetwork(nodes), {f"differ{k}": "yes" for k in range(12)}, worlds=10_000)

    assert result.effective_worlds > 4000
    assert result.posteriors["a7"]["yes"] == pytest.approx(0.3 * 0.4 / (0.3 * 0.4 + 0.7 * 0.6), abs=0.025)


@pytest.mark.parametrize(("prior", "if_all", "if_none"), [(0.5, 1e-3, 4e-4), (1e-5, 0.9, 1e-5)])
def test_a_second_explanation_is_not_lost_around_loops(exact, prior, if_all, if_none):
    # Four relays report one cause. Messages settle on all saying yes, and each then leans away from no.
    nodes = [noisy("cause", [], lambda: prior)]
    for k in range(4):
        nodes.append(noisy(f"near{k}", ["cause"], lambda on: 0.999 if on else 0.001))
        nodes.append(noisy(f"far{k}", [f"near{k}"], lambda on: 0.999 if on else 0.001))
    reports = [f"far{k}" for k in range(4)]
    nodes.append(noisy("e", reports, lambda *on: if_all if all(on) else 1e-7 if any(on) else if_none))
    result = infer(BayesianNetwork(nodes), {"e": "yes"})
    truth, chance = exact(nodes, {"e": "yes"})

    assert 0.2 < truth["cause"]["yes"] < 0.8
    assert abs(z_scores(result, truth)).max() < 4
    assert result.table["standard_error"].max() < 0.004
    assert result.evidence_probability == pytest.approx(chance, abs=4 * result.evidence_probability_error)


def test_coins_that_are_seen_to_agree_may_all_lie_either_way(exact):
    coins = [noisy(f"coin{k}", [], lambda: 0.52) for k in range(8)]
    pairs = [(f"coin{k}", f"coin{(k + gap) % 8}") for k in range(8) for gap in (1, 2)]
    alike = [noisy("=".join(pair), pair, lambda a, b: 0.99 if a == b else 0.01) for pair in pairs]
    evidence = {node.name: "yes" for node in alike}
    result = infer(BayesianNetwork(coins + alike), evidence, worlds=40_000)

    assert abs(z_scores(result, exact(coins + alike, evidence)[0])).max() < 4
    assert result.table["standard_error"].max() < 0.01


def test_certain_evidence_never_has_a_probability_above_one():
    network = BayesianNetwork([noisy("a", [], lambda: 1e-6), noisy("b", ["a"], lambda on: 0.5 if on else 1)])
    chances = [infer(network, {"b": "yes"}, worlds=500, seed=k).evidence_probability for k in range(6)]
    assert all(0.97 < chance <= 1 for chance in chances)


@pytest.mark.parametrize("driver", ["masked", "phased"])
def test_the_drivers_of_gpus_adapt_and_weight_alike(garden_file, monkeypatch, driver):
    monkeypatch.setattr("neuroactr.bayes.sampling._EFFICIENT", 2)
    usual = infer(garden_file, {"grass": "12+"}, worlds=6000)
    monkeypatch.setattr(Agents, "start", functools.partialmethod(Agents.start, driver=driver))
    monkeypatch.setattr("neuroactr.bayes.worlds.Run", functools.partial(Run, driver=driver))
    other = infer(garden_file, {"grass": "12+"}, worlds=6000)

    assert other.counted_worlds == usual.counted_worlds < 6000
    # A few agents may part at a rounding boundary.
    assert other.posteriors["rain"] == pytest.approx(usual.posteriors["rain"], abs=0.001)
