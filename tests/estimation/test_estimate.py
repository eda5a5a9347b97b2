import math

import numpy as np
import pandas as pd
import pytest
from designs import LABELS, RECALLER, calls, recalls
from scipy import optimize, special, stats

import neuroactr as na

NO_LAPSE = {"lapse": 0}


def recall_data(counts, trials=100):
    """Each participant recalls the one chunk this many times."""
    rows = [
        {"participant": f"p{person}", "goal_cue": "one", "choice": "f" if trial < count else None}
        for person, count in enumerate(counts)
        for trial in np.random.default_rng(person).permutation(trials)
    ]
    return pd.DataFrame(rows)


def threshold_for(share):
    return 0.2 - 0.4 * special.logit(share)


def test_a_shared_parameter_has_the_binomial_estimate_interval_and_criteria():
    data = recall_data([70, 70, 70, 70])
    result = na.estimate(recalls(["one"]), data, free=["rt"], parameters=NO_LAPSE)
    found, error = result.parameters.loc["rt"], 0.4 / math.sqrt(400 * 0.7 * 0.3)
    assert found["estimate"] == pytest.approx(threshold_for(0.7), abs=0.1 * error)
    assert found["high"] - found["low"] == pytest.approx(2 * 1.96 * error, rel=0.02)
    value = 400 * (0.7 * math.log(0.7) + 0.3 * math.log(0.3))
    assert (result.scores["aic"], result.scores["bic"]) == pytest.approx(
        (2 - 2 * value, math.log(400) - 2 * value), abs=0.02
    )
    assert result.scores["exact"] and result.settings["converged"] and not result.concerns


def test_held_out_trials_are_scored_by_a_fit_without_them():
    data = pd.DataFrame(
        {"participant": 1, "goal_cue": "one", "choice": ["f"] * 60 + [None] * 20 + ["f"] * 5 + [None] * 15}
    )
    expected = -(5 * math.log(0.75) + 15 * math.log(0.25)) / 20
    last = na.estimate(recalls(["one"]), data, free=["rt"], parameters=NO_LAPSE)
    assert last.scores["held_out_nll"] == pytest.approx(expected, rel=0.04)  # that fit stops sooner
    assert last.parameters.loc["rt", "estimate"] == pytest.approx(threshold_for(0.65), abs=0.01)
    marked = na.estimate(
        recalls(["one"]), data.assign(held_out=data.index >= 80), free=["rt"], parameters=NO_LAPSE
    )
    assert marked.scores["held_out_nll"] == pytest.approx(expected, rel=0.02)
    assert marked.parameters.loc["rt", "estimate"] == pytest.approx(threshold_for(0.75), abs=0.01)


def test_people_who_differ_widen_a_shared_interval():
    alike, unlike = (
        na.estimate(recalls(["one"]), recall_data(counts), free=["rt"], parameters=NO_LAPSE).parameters
        for counts in ([70] * 6, [50, 90] * 3)
    )
    widths = [(each["high"] - each["low"]).item() for each in (alike, unlike)]
    assert widths[1] / widths[0] == pytest.approx(20 / math.sqrt(21), rel=0.05)  # SDs of their counts


def test_each_participant_gets_their_own_value():
    counts = [30, 55, 90]
    result = na.estimate(recalls(["one"]), recall_data(counts), per_participant=["rt"], parameters=NO_LAPSE)
    assert result.participants["participant"].tolist() == ["p0", "p1", "p2"]
    assert result.participants["rt"].tolist() == pytest.approx(
        threshold_for(np.array(counts) / 100), abs=0.015
    )
    assert result.parameters.loc["rt", "estimate"] == result.participants["rt"].median()


def test_pooling_finds_the_population_that_quadrature_finds():
    generator = np.random.default_rng(1)
    counts = generator.binomial(40, special.expit((0.2 - generator.normal(0, 0.25, 60)) / 0.4))
    result = na.estimate(recalls(["one"]), recall_data(counts, 40), pooled=["rt"], parameters=NO_LAPSE)
    nodes, weights = np.polynomial.hermite_e.hermegauss(40)

    def cost(x):
        chances = special.expit((0.2 - x[0] - x[1] * nodes) / 0.4)
        return -np.log(stats.binom.pmf(counts[:, None], 40, chances) @ weights).sum()

    mean, spread = optimize.minimize(cost, [0, 0.2], method="Nelder-Mead").x
    found = result.parameters.loc["rt"]
    # Ours is the Laplace approximation.
    assert (found["estimate"], found["spread"]) == pytest.approx((mean, spread), abs=0.015)
    assert result.participants["rt"].std() < np.std(threshold_for(counts / 40)) * 0.9
    assert 20 < result.scores["free_parameters"] < 60


def test_a_parameter_can_change_with_the_condition_within_a_session():
    task = na.TableTask(
        [{"goal_step": "ask", "goal_cue": "one", "duration": 5}], model=RECALLER, labels=LABELS, draws=10
    )
    data = recall_data([80, 40], 100).assign(
        condition=np.repeat(["easy", "hard"], 100), participant=np.arange(200) % 20
    )
    result = na.estimate(task, data, per_condition=["rt"], parameters=NO_LAPSE)
    expected = {"rt[easy]": threshold_for(0.8), "rt[hard]": threshold_for(0.4)}
    assert result.parameters["estimate"].to_dict() == pytest.approx(expected, abs=0.015)


def test_a_participant_has_no_value_for_a_condition_that_they_never_had():
    data = recall_data([80, 80, 80, 40]).assign(condition=["easy"] * 300 + ["hard"] * 100)
    result = na.estimate(
        recalls(["one"]), data, per_condition=["rt"], per_participant=["rt"], parameters=NO_LAPSE
    )
    assert result.parameters.loc["rt[hard]", "estimate"] == pytest.approx(threshold_for(0.4), abs=0.015)
    assert result.participants["rt[hard]"].isna().tolist() == [True, True, True, False]
    assert result.scores["free_parameters"] == 4
    assert not result.concerns


def test_a_free_lapse_rate_may_start_at_0():
    data = recall_data([70])
    data.loc[:9, "choice"] = "j"  # which the model cannot give, and a third of lapses do
    result = na.estimate(recalls(["one"]), data, free=["lapse"], parameters=NO_LAPSE)
    assert result.parameters.loc["lapse", "low"] < 0.3 < result.parameters.loc["lapse", "high"]


def test_times_give_the_latency_factor_and_a_skewed_residual():
    task = recalls(["one", "two"] * 10)
    data = na.simulate(task, agents=150, parameters={"lf": 0.9}).trials
    data["rt"] += np.random.default_rng(0).lognormal(math.log(0.3), 0.4, len(data))
    result = na.estimate(task, data, free=["lf"])
    found = pd.concat([result.parameters, result.observation])
    assert found.loc["lf", "low"] < 0.9 < found.loc["lf", "high"] < 1
    assert found.loc["residual-shift", "estimate"] == pytest.approx(0.3, abs=0.04)
    assert found.loc["residual-skew", "estimate"] > 0 == result.scores["blur"]


def test_recovery_covers_the_truth():
    task, truth = recalls(["one", "two"] * 5), {"rt": -0.2, "ans": 0.3, "lf": 0.8}
    summary = na.recover(task, free=[*truth], parameters=truth, participants=30, datasets=20).summary
    assert summary["estimate"].to_dict() == pytest.approx(truth, rel=0.1)
    assert (summary["coverage"] >= 0.8).all()  # 95% intervals fall below that in 1 of 400 runs of 20


def test_recovery_of_own_values_reports_their_correlation():
    found = na.recover(
        calls("ffjf" * 10), per_participant=["egs"], participants=30, spread=0.8, choices_only=True
    )
    assert len(found.estimates) == 30
    assert found.summary.loc["egs", "correlation"] > 0.4


def test_a_fit_to_means_finds_the_parameters_behind_them():
    task = recalls(["one", "two"], by="goal_cue")
    # Recalling `one` is a logistic of its activation; and its time is 0.31 s more than the mean latency.
    level = np.linspace(-0.1, 12, 20_001)
    density = stats.logistic.pdf(level, 0.2, 0.4)
    table = pd.DataFrame(
        {"goal_cue": ["one", "two"], "rt": [0.31 + (density * np.exp(-level)).sum() / density.sum(), None]}
    )
    table.loc[1, "rt"] = (
        na.simulate(task, agents=20_000, parameters={"rt": -0.1, "lf": 1}).trials["rt"][1::2].mean()
    )
    result = na.estimate(task, table, free=["lf"], parameters={"rt": -0.1}, agents=4000)
    assert result.parameters.loc["lf", "estimate"] == pytest.approx(1, abs=0.04)  # 4 errors of 4,000 agents
    assert result.scores["mean_deviation"]["rt"] < 0.015


def test_a_start_at_which_no_agent_answers_is_passed_over():
    means = pd.DataFrame({"goal_cue": ["one", "two"], "rt": [0.75, 0.66]})
    options = {"parameters": {"ans": 0.05}, "agents": 50, "starts": 6}
    result = na.estimate(recalls(["one", "two"], by="goal_cue"), means, free=["only:base-level"], **options)
    assert result.parameters["estimate"].item() == pytest.approx(math.log(0.6 / (0.75 - 0.31)), abs=0.06)


def test_a_share_that_the_others_imply_is_not_counted_again():
    both = pd.DataFrame({"trial": [1, 2, 3], "f": [0.5, 0.7, 0.8], "j": [0.5, 0.3, 0.2]})
    assert na.estimate(calls("fff"), both, free=["egs"], agents=200).scores["means"] == 3


def test_times_with_no_noise_at_all_are_fitted():
    task, quiet = recalls(["one", "two"] * 20), {"ans": None}
    data = na.simulate(task, agents=5, parameters={**quiet, "lf": 0.9}).trials
    result = na.estimate(task, data, free=["lf"], parameters=quiet)
    assert result.settings["converged"]
    assert 0.8 < result.parameters.loc["lf", "low"] < 0.9 < result.parameters.loc["lf", "high"] < 1


def test_a_fit_to_published_means_improves_on_its_start():
    task, start = na.ProbabilityLearning(), {"egs": 2.5}
    before = task.means(na.simulate(task, agents=500, parameters=start).trials)["heads"] - task.human["heads"]
    result = na.estimate(task, free=["egs"], parameters=start, agents=500)
    assert result.scores["mean_deviation"]["heads"] < 0.03 < 0.1 < before.abs().mean()
    assert result.scores["leave_one_out_deviation"]["heads"] > result.scores["mean_deviation"]["heads"]


def concerns(counts=(70, 60), **options):
    result = na.estimate(recalls(["one"]), recall_data(counts), **options)
    assert result.parameters[["estimate", "low", "high"]].notna().all(axis=None)
    return " ".join(result.concerns)


def test_parameters_that_trade_off_are_named():
    assert "cannot tell rt and only:base-level apart" in concerns(free=["rt", "only:base-level"])


@pytest.mark.parametrize(("duration", "hidden"), [(1.5, True), (8, False)])
def test_a_threshold_that_the_time_limit_hides_has_no_lower_end(duration, hidden):
    task = recalls(["one"] * 20, duration)  # the slowest retrieval takes 0.6 * e^1.2 = 2 s
    data = na.simulate(task, agents=100, seed=2, parameters={"rt": -1.2}).trials
    result = na.estimate(task, data, free=["rt"])
    low, high = result.parameters.loc["rt", ["low", "high"]]
    assert low < -1.2 < high < -0.5
    assert (low < -5) == hidden == any("time limit hides rt" in concern for concern in result.concerns)


def test_a_bound_is_named():
    assert "rt is at a bound" in concerns(free=["rt"], bounds={"rt": (0.3, 1)}, parameters=NO_LAPSE)


def test_a_fit_that_stops_early_says_so(monkeypatch):
    monkeypatch.setattr("neuroactr.estimation.search._MOST_STEPS", 1)
    assert "has not converged" in concerns(free=["rt"], parameters={"rt": -3, "lapse": 0})


@pytest.mark.filterwarnings("ignore:a chunk's own base level")
def test_decay_under_optimised_learning_is_called_poorly_identified():
    assert "poorly identified under :ol t" in concerns(free=["bll"], parameters={"rt": 2})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"free": ["egs"]}, "cannot depend on egs"),
        ({"free": ["lf"]}, "cannot depend on lf"),
        ({"free": ["residual-shift"]}, "cannot depend on residual-shift"),
        ({"free": ["esc"]}, "no continuous number"),
        ({"free": ["motor-burst-time"]}, "no gradient reaches"),
        ({"free": ["anz"]}, "Did you mean"),
        ({}, "at least one parameter"),
        ({"free": ["ans"], "bounds": {"ans": (1, 0.5)}}, "two rising numbers"),
        ({"free": ["ans"], "bounds": {"rt": (0, 1)}}, "is not free"),
        ({"free": ["ans"], "parameters": {"lapse": 2}}, "lapse must be"),
        ({"per_condition": ["ans"]}, "no column 'condition'"),
        ({"pooled": ["ans"]}, "at least 3 participants"),
    ],
)
def test_a_fit_that_cannot_be_made_is_refused(options, message):
    with pytest.raises(na.NeuroactrError, match=message):
        na.estimate(recalls(["one"]), recall_data([7], 10), **options)


def test_an_impossible_response_without_lapses_gets_its_row():
    data = recall_data([7], 10)
    data.loc[3, "choice"] = "j"
    with pytest.raises(na.NeuroactrError, match="row 4: 'choice' is 'j': the model gives this response no"):
        na.estimate(recalls(["one"]), data, free=["rt"], parameters=NO_LAPSE)


def test_the_comparison_shows_how_often_a_choice_is_repeated():
    data = pd.DataFrame({"participant": 1, "game": [1, 1, 1, 2, 2, 2], "choice": [*"112211"], "reward": 5})
    comparison = na.estimate("bandit", data, free=["egs"]).comparison
    repeated = comparison[comparison["measure"] == "repeated"]
    assert repeated["people"].tolist() == pytest.approx([math.nan, 0.5, 0.5], nan_ok=True)
    assert repeated["model"].notna().tolist() == [False, True, True]


def test_a_pooled_fit_to_simulated_times_converges():
    task, truth = recalls(["one", "two"] * 60, duration=8), {"rt": -0.8, "ans": 0.4, "lf": 0.8}
    summary = na.recover(task, pooled=[*truth], parameters=truth, participants=12).summary
    assert (summary["converged"] == 1).all()
    assert (summary["coverage"] >= 0.75).all()  # 95% intervals fall below that in 1 of 450 runs of 12
