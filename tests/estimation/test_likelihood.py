import itertools
import math

import numpy as np
import pandas as pd
import pytest
import torch
from designs import HIDDEN, calls, recalls
from scipy import integrate, special, stats

import neuroactr as na

NO_LAPSE = {"lapse": 0}
# A firing, a firing, and a key under a resting finger: 150 ms to prepare, 50 to start and 10 to close.
AROUND_RETRIEVAL = 0.05 + 0.05 + 0.21


def people(*sequences, **columns):
    rows = [
        {"participant": person, "trial": trial + 1, "choice": None if key == "-" else key}
        for person, keys in enumerate(sequences)
        for trial, key in enumerate(keys)
    ]
    return pd.DataFrame(rows).assign(**columns)


def by_participant(result, data):
    return pd.Series(result.log_likelihood.detach().numpy()).groupby(data["participant"]).sum().to_numpy()


def learned_paths(utilities, keys, answers, choices, delays, alpha, egs):
    """Sum over every sequence of rules that gives these keys, under softmax."""
    if not choices:
        return 1.0
    total, chances = 0.0, special.softmax(np.array(utilities) / (math.sqrt(2) * egs))
    for rule in (rule for rule, key in enumerate(keys) if key == choices[0]):
        after = list(utilities)
        after[rule] += alpha * (2 * (choices[0] == answers[0]) - delays[0] - after[rule])
        total += chances[rule] * learned_paths(after, keys, answers[1:], choices[1:], delays[1:], alpha, egs)
    return total


def delays_of(task, choices):
    """The time from selection to reward is the response time, which the keys alone decide."""
    trials = na.simulate(task, agents=400, parameters={"egs": 100}).trials
    same = trials.groupby("agent").filter(lambda rows: "".join(rows["choice"]) == choices)
    return same["rt"].head(len(choices)).tolist()


def test_choices_that_fix_the_rules_have_an_exact_likelihood():
    task, choices = calls("ffjf"), "fjjf"
    result = na.likelihood(task, people(choices), parameters=NO_LAPSE, noise="softmax")
    expected = learned_paths([0, 0], "fj", "ffjf", choices, delays_of(task, choices), 0.3, 0.6)
    assert result.log_likelihood.sum().item() == pytest.approx(math.log(expected), abs=1e-5)
    assert result.error == 0


def test_particles_sum_out_hidden_rules_with_an_honest_error_and_gradient():
    task, choices, copies = calls("fjffj", HIDDEN), "fffjf", 60
    delays = delays_of(task, choices)

    def exact(alpha):
        return math.log(learned_paths([0, 1, 0], "ffj", "fjffj", choices, delays, alpha, 0.6))

    data, alpha = people(*[choices] * copies), torch.full((copies,), 0.5, requires_grad=True)
    result = na.likelihood(task, data, parameters={"alpha": alpha, "lapse": 0}, noise="softmax", particles=64)
    result.log_likelihood.sum().backward()
    each = by_participant(result, data)
    assert result.error / math.sqrt(copies) == pytest.approx(each.std(), rel=0.5)  # two estimates from 60
    assert each.mean() == pytest.approx(exact(0.5), abs=4 * each.std() / math.sqrt(copies) + 0.003)
    slope = (exact(0.501) - exact(0.499)) / 0.002
    assert alpha.grad.mean().item() == pytest.approx(
        slope, abs=4 * alpha.grad.std().item() / math.sqrt(copies) + 0.02
    )


@pytest.mark.parametrize("noise", ["logistic", "softmax"])
@pytest.mark.parametrize(
    ("task", "keys"), [(calls("fjf"), "fj"), (recalls(["two", "one"]), "fj-")], ids=["utility", "retrieval"]
)
def test_simulated_frequencies_match_the_likelihood(task, keys, noise):
    sequences = ["".join(each) for each in itertools.product(keys, repeat=len(task.table))]
    data, agents = people(*sequences), 20_000
    chances = np.exp(by_participant(na.likelihood(task, data, parameters=NO_LAPSE, noise=noise), data))
    choices = na.simulate(task, agents=agents, noise=noise).trials["choice"].fillna("-").to_numpy()
    shares = pd.Series(choices.reshape(agents, -1).sum(axis=1)).value_counts(normalize=True)
    assert chances.sum() == pytest.approx(1, abs=1e-4)
    allowed = 4 * np.sqrt(chances * (1 - chances) / agents) + 1e-9
    assert (np.abs(shares.reindex(sequences, fill_value=0) - chances) <= allowed).all()


def test_building_sticks_frequencies_match_the_likelihood():
    task, agents = na.BuildingSticks(na.tasks.building_sticks.CLASSIC[:3]), 2000
    sequences = list(itertools.product(task.options, repeat=3))
    data = people(*sequences)
    chances = np.exp(by_participant(na.likelihood(task, data, parameters=NO_LAPSE, particles=200), data))
    trials = na.simulate(task, agents=agents).trials
    shares = trials.groupby("agent")["choice"].agg(tuple).value_counts(normalize=True)
    for sequence, chance in zip(sequences, chances, strict=True):
        assert shares[sequence] == pytest.approx(chance, abs=4 * math.sqrt(chance / agents))


def time_density(seconds, rt=-0.5, ans=0.4, lf=0.6, shift=0.1, spread=0.05, kernel="pdf"):
    """Of retrieving the one chunk and responding at this time."""
    level = np.linspace(rt, 12, 100_001)
    residual = getattr(stats.norm, kernel)(seconds - AROUND_RETRIEVAL - lf * np.exp(-level), shift, spread)
    return integrate.simpson(stats.logistic.pdf(level, 0.2, ans) * residual, x=level)


@pytest.mark.parametrize("spread", [0.01, 0.3])
def test_a_latency_is_integrated_against_the_observed_time(spread):
    times, start = [0.5, 0.8, 1.2, 1.4], {"rt": -0.5, "ans": 0.4, "lf": 0.6}
    leaves = {name: torch.tensor(value, requires_grad=True) for name, value in start.items()}
    residual = {"residual-shift": 0.1, "residual-spread": spread, "lapse": 0}
    result = na.likelihood(recalls(["one"]), people(*"ffff", rt=times), parameters=leaves | residual)
    result.log_likelihood.sum().backward()

    def exact(**changed):
        return np.log([time_density(time, spread=spread, **(start | changed)) for time in times])

    assert result.log_likelihood.tolist() == pytest.approx(exact().tolist(), abs=2e-3)  # our 54 nodes
    assert result.error < 1e-6
    for name, value in start.items():
        slope = (exact(**{name: value + 1e-5}) - exact(**{name: value - 1e-5})).sum() / 2e-5
        assert leaves[name].grad.item() == pytest.approx(slope, rel=0.01, abs=0.02), name


def test_the_time_of_a_firing_reaches_the_likelihood():
    dat = torch.tensor(0.05, requires_grad=True)
    parameters = {"dat": dat, "residual-shift": 0.1, "residual-spread": 0.05, "lapse": 0}
    na.likelihood(
        recalls(["one"]), people("f", rt=0.6), parameters=parameters
    ).log_likelihood.sum().backward()
    slope = math.log(time_density(0.6 - 1e-4) / time_density(0.6 + 1e-4)) / 2e-4
    assert dat.grad.item() == pytest.approx(2 * slope, rel=0.01)


@pytest.mark.parametrize("limit", ["task", "timeout"])
def test_a_time_out_is_censored(limit):
    task, options = (recalls(["one"], 1), {}) if limit == "task" else (recalls(["one"]), {"timeout": 1})
    data = people("f", "-" if limit == "task" else "f", rt=[0.7, None if limit == "task" else 1.3])
    parameters = {"residual-shift": 0.1, "residual-spread": 0.02, "lapse": 0}
    result = na.likelihood(task, data, parameters=parameters, **options)
    expected = stats.logistic.cdf(-0.5, 0.2, 0.4) + time_density(1, spread=0.02, kernel="sf")
    assert result.log_likelihood[1].item() == pytest.approx(math.log(expected), abs=2e-3)


def test_a_response_just_within_the_limit_may_be_a_later_one_of_the_model():
    parameters = {"residual-shift": 0, "residual-spread": 0.2, "lapse": 0}
    data = people(*"f" * 20, rt=[0.98] * 20)
    result = na.likelihood(recalls(["one"], 1), data, parameters=parameters, particles=1)
    expected = math.log(time_density(0.98, shift=0, spread=0.2))
    assert result.log_likelihood.tolist() == pytest.approx([expected] * 20, abs=2e-3)


def test_a_lapse_explains_what_the_model_cannot_do():
    data, task = people("j", "f"), recalls(["one"])
    result = na.likelihood(task, data, parameters={"lapse": 0.1})
    expected = [0.1 / 2, 0.9 * stats.logistic.sf(-0.5, 0.2, 0.4) + 0.1 / 2]
    assert result.log_likelihood.exp().tolist() == pytest.approx(expected, abs=1e-5)
    assert na.likelihood(task, data, parameters=NO_LAPSE).log_likelihood[0] == -math.inf


def test_an_outlying_time_leaves_the_choice_its_probability():
    parameters = {"lapse": 0, "residual-outliers": 0.1}
    result = na.likelihood(recalls(["one"]), people("f", rt=4.0), parameters=parameters)
    stray = 1 / (1 + 4) ** 2 / (1 - 1 / (1 + 5))  # within the limit of 5 s
    expected = stats.logistic.sf(-0.5, 0.2, 0.4) * 0.1 * stray
    assert result.log_likelihood.exp().item() == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("how", ["skipped", "marked"])
def test_a_missing_trial_is_summed_out(how):
    task, both = calls("fff"), people("ffj", "fjj")
    chances = np.exp(by_participant(na.likelihood(task, both, parameters=NO_LAPSE), both))
    data = people("ffj", missing=[False, True, False])
    data = data.drop(index=1) if how == "skipped" else data
    result = na.likelihood(task, data, parameters=NO_LAPSE, particles=2000)
    assert result.log_likelihood.sum().exp().item() == pytest.approx(chances.sum(), rel=0.03)  # 4 errors
    assert result.scored.tolist() == ([True] * 2 if how == "skipped" else [True, False, True])


def test_rows_may_come_in_any_order_and_length():
    task, data = calls("ffjf"), people("fj", "jffj", "f")
    plain = na.likelihood(task, data, particles=1).log_likelihood
    order = np.random.default_rng(0).permutation(len(data))
    shuffled = na.likelihood(task, data.iloc[order], particles=1).log_likelihood
    assert shuffled.tolist() == pytest.approx(plain[order].tolist())
    assert plain[[0, 2, 6]].exp().tolist() == pytest.approx([0.5] * 3, abs=1e-5)


def test_bandit_agents_learn_from_what_the_participant_got():
    data = people("121", game=1, reward=[3, 5, 0])
    parameters = {"ans": None, "egs": 2, "try-new:u": 4, "explore:u": 1, "lapse": 0}
    result = na.likelihood(
        "bandit", data.assign(horizon=10), parameters=parameters, noise="softmax", probabilities=True
    )
    # Try the new machine (4) or stay (3); then go back (3 + 1) or stay (5).
    second, third = special.expit(np.array([1, -1]) / (2 * math.sqrt(2)))
    expected = [[0.5, 0.5], [1 - second, second], [third, 1 - third]]
    assert result.probabilities.numpy() == pytest.approx(np.array(expected), abs=1e-5)
    assert result.log_likelihood.exp().tolist() == pytest.approx([0.5, second, third], abs=1e-5)


def test_forced_trials_are_followed_and_not_scored():
    trials = na.simulate(na.Horizon(2), agents=2).trials
    result = na.likelihood("horizon", trials, choices_only=True)
    assert result.scored.tolist() == (~trials["forced"]).tolist()
    assert ((result.log_likelihood < 0) == result.scored).all()


def test_a_network_gets_its_gradient():
    class Bias(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.offsets = torch.nn.Parameter(torch.zeros(3))

        def forward(self, productions, slot):
            return self.offsets[productions]

    network = Bias()
    options = {"parameters": NO_LAPSE, "noise": "softmax", "networks": {"utility_offsets": network}}
    na.likelihood(calls("f"), people("f"), **options).log_likelihood.sum().backward()
    slope = 0.5 / (math.sqrt(2) * 0.6)
    assert network.offsets.grad.tolist() == pytest.approx([slope, -slope, 0], abs=1e-5)


class Lottery(na.Experiment):
    model, options, follows = calls("f").model, ("f", "j"), False

    def declare(self, lab):
        lab.supply("goal", ["step"])
        self.results = lab.record(2, choice=str, prize=float)

    def start(self, rows):
        self.lab.set_buffer(rows, "goal", {"step": "ask"})

    def on_key(self, rows, keys):
        prize = 4 * self.lab.uniform(rows)
        prize = self.lab.observed(rows, "prize", prize) if self.follows else prize
        self.results.write(rows, choice=keys, prize=prize)
        self.lab.reward(rows, prize)
        self.start(self.lab.next_trial(rows))


def test_a_task_of_ones_own_reads_its_draws_from_the_data():
    data = people("ff", prize=[3, 0])
    with pytest.raises(na.NeuroactrError, match=r"draws at random.*lab\.observed"):
        na.likelihood(Lottery, data)
    following = type("Following", (Lottery,), {"follows": True})
    result = na.likelihood(following, data, parameters=NO_LAPSE, noise="softmax")
    utility = 0.3 * (3 - 0.05 - 0.21)
    assert result.log_likelihood[1].exp().item() == pytest.approx(
        special.expit(utility / (math.sqrt(2) * 0.6))
    )
    with pytest.warns(na.ModelWarning, match="no column 'prize'"):
        na.likelihood(following, data.drop(columns="prize"))
