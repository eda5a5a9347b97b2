import math

import pandas as pd
import pytest
import torch

import neuroactr as na

RECALL = na.parse_model(
    """(define-model recall (sgp :esc t :rt -5)
      (chunk-type fact kind) (chunk-type task step)
      (add-dm (strong kind bird) (weak kind bird) (other kind fish))
      (define-chunks (loose kind bird))
      (set-base-levels (strong 2) (weak 1))
      (goal-focus (step ask))
      (p ask =goal> step ask ==> =goal> step wait +retrieval> kind bird)
      (p finish =goal> step wait =retrieval> kind bird ==> =goal> step done))"""
)


@pytest.mark.parametrize(
    "task", [na.ProbabilityLearning(trials=6), na.Horizon(2)], ids=lambda task: task.name
)
def test_a_replayed_agent_does_what_it_did_in_any_block_of_the_batch(task, monkeypatch):
    parameters = {"dat": torch.linspace(0.04, 0.1, 11)}
    whole = na.simulate(task, agents=11, seed=3, parameters=parameters).trials
    monkeypatch.setattr("neuroactr.tasks.blocks.block_size", lambda *_: 4)
    pd.testing.assert_frame_equal(na.simulate(task, agents=11, seed=3, parameters=parameters).trials, whole)
    for agent in (0, 9):
        run = na.replay(task, agent=agent, seed=3, parameters=parameters)
        own = whole[whole["agent"] == agent].reset_index(drop=True)
        pd.testing.assert_frame_equal(na.trial_table(run, task), own)


def test_details_give_the_softmax_of_the_utilities():
    result = na.simulate(na.ProbabilityLearning(trials=5), agents=30, noise="softmax", details=True)
    calls = result.details[result.details["item"].str.startswith("call-")]
    table = calls.pivot(index=["agent", "trial"], columns="item")
    gap = table["value"]["call-heads"] - table["value"]["call-tails"]
    expected = [1 / (1 + math.exp(-each / (math.sqrt(2) * 0.8))) for each in gap]
    assert table["probability"]["call-heads"].tolist() == pytest.approx(expected, abs=1e-5)  # float32
    assert table["chosen"]["call-heads"].tolist() == (result.trials["choice"] == "heads").tolist()


def test_details_give_the_activation_of_a_learned_chunk():
    details = na.simulate(na.PairedAssociates(2), agents=1, details=True).details
    first = details[details["kind"] == "retrieval"].iloc[0]
    assert first["trial"] == 21
    assert "word" in first["item"]
    # The logistic chance of passing the model's :rt of -1.9, with :ans 0.5.
    assert first["probability"] == pytest.approx(1 / (1 + math.exp((-1.9 - first["value"]) / 0.5)), abs=1e-3)


@pytest.mark.parametrize(
    ("seconds", "name", "reason"),
    [
        (0, "ask", "matches"),
        (0, "strong", "there has been no retrieval request"),
        (0.06, "finish", "fails the condition `=retrieval>`. The buffer has no chunk"),
        (1, "ASK", "fails the condition `=goal> step ask`. The buffer holds: step done"),
        (1, "strong", "was the one retrieved"),
        (1, "weak", "lost to strong (2.000). Its activation before noise was 1.000"),
        (1, "other", "failed the test `kind bird`: its kind is fish"),
        (1, "loose", "not in declarative memory"),
    ],
)
def test_why_not_gives_the_reason(seconds, name, reason):
    assert reason in na.why_not(na.run_model(RECALL, seconds).run, name)


def test_why_not_knows_of_the_threshold_the_task_and_near_names():
    run = na.run_model(RECALL, 1, parameters={"rt": 3}).run
    assert "nothing reached the retrieval threshold" in na.why_not(run, "strong")
    assert "disabled by the task" in na.why_not(na.replay("fan", seconds=0.1), "retrieve-from-location")
    with pytest.raises(na.NeuroactrError, match="Did you mean 'finish'"):
        na.why_not(run, "finnish")
