import pytest
import torch

from neuroactr import Agents, FallingBall, NeuroactrError, Recall, judge, parse_model, run_model, simulate

PERFECT = {"rt": -20}
# The chances of the eight paths through the default junctions, summed by bin.
BINS = [0.075, 0.425, 0.44, 0.06]


def test_with_a_perfect_memory_the_mean_judgement_is_the_probability():
    result = judge(FallingBall(worlds=5), agents=3000, parameters=PERFECT)
    trials = result.simulation.trials

    assert (trials["recalled"] == 5).all()
    assert list(result.posteriors["bin"].values()) == pytest.approx(BINS, abs=0.016)  # four standard errors
    assert (trials["p_4"] == 0).mean() == pytest.approx(0.94**5, abs=0.032)
    shares = trials[[f"p_{k}" for k in range(1, 5)]].to_numpy()
    assert (shares[range(3000), trials["choice"].astype(int) - 1] == shares.max(axis=1)).all()


def test_no_world_is_counted_twice_however_slow_the_recall():
    task = FallingBall([[0.5]], worlds=2)
    trials = simulate(task, agents=200, parameters={**PERFECT, "lf": 1e5}).trials

    both = trials[trials["first_world"] != trials["last_world"]]
    assert len(both) > 50 and (both["p_1"] == 0.5).all()
    assert ":declarative-finst-span 1000000000)" in task.export().text  # Lisp ACT-R would warn of a float


def test_evidence_is_the_retrieval_cue(garden_file, garden, exact):
    result = judge(Recall(garden_file, "rain", {"grass": "12+"}, worlds=4), agents=3000, parameters=PERFECT)
    truth, chance = exact(garden, {"grass": "12+"})

    assert result.posteriors["rain"] == pytest.approx(truth["rain"], abs=0.035)
    assert result.answered / 3000 == pytest.approx(1 - (1 - chance) ** 4, abs=0.03)
    assert result.effective_worlds == pytest.approx(4 * chance, abs=0.07)


def test_decay_favours_the_last_world_and_the_threshold_loses_worlds():
    trials = simulate(FallingBall(), agents=2000, parameters={"ans": 0.05}, sweep={"rt": [-1, 0.3]}).trials
    lenient, strict = (group for _, group in trials.groupby(trials["agent"] // 2000))

    assert strict["recalled"].mean() < lenient["recalled"].mean() - 3
    assert (strict["choice"] == strict["last_world"]).mean() > 0.7
    assert (strict["choice"] == strict["first_world"]).mean() < 0.45


def test_the_exported_model_stores_its_worlds_as_chunks():
    model = parse_model(FallingBall([[1.0], [0.5, 0.0]], worlds=3).export().text)
    data = run_model(model, parameters=PERFECT).data

    assert [(slots["world"], uses) for slots, uses in data["final_memory"]] == [(1, 2), (2, 2), (3, 2)]
    assert [line for _, line in data["outputs"]] == [["bin.2"]]


def test_both_drivers_give_the_same_judgements():
    task = FallingBall(worlds=3)
    with torch.inference_mode():
        first, second = (
            Agents(task.model, 100).start(task, driver=d).advance() for d in ("indexed", "masked")
        )
    assert (first.trials["choice"] == second.trials["choice"]).double().mean() >= 0.99


@pytest.mark.filterwarnings("ignore:the model never answered")
def test_recalling_nothing_is_an_error_and_no_nan():
    with pytest.raises(NeuroactrError, match="no agent recalled a world"):
        judge(FallingBall(worlds=2), agents=5, parameters={"rt": 20})
