"""Experiments that users write, as a class or step by step."""

import math

import pandas as pd
import pytest

from neuroactr import (
    Agents,
    Experiment,
    ModelWarning,
    NeuroactrError,
    Session,
    String,
    load_task,
    parse_model,
    simulate,
    trial_table,
)

TYPIST = parse_model(
    """(define-model typist (chunk-type order key)
      (p type =goal> key =key ?manual> state free ==> =goal> key nil +manual> cmd press-key key =key))"""
)
GUESSER = parse_model(
    """(define-model guesser (sgp :esc t :ul t :egs 0.3)
      (p look =visual-location> ?visual> state free
       ==> +visual> cmd move-attention screen-pos =visual-location)
      (p left =visual> ?visual> buffer requested ?manual> state free ==> +manual> cmd press-key key "f")
      (p right =visual> ?visual> buffer requested ?manual> state free ==> +manual> cmd press-key key "j"))"""
)


class Dictation(Experiment):
    """Each trial resets the model and tells it a key: f, j or, on the last, the trial's number."""

    model = TYPIST

    def declare(self, lab):
        lab.supply("goal", ["key"])
        self.keys, self.position = lab.values([String("f"), String("j")]), lab.responses(["F", "J"])
        self.results = lab.record(3, choice=str, rt=float, told=["left", "right"], heard=int)

    def start(self, rows):
        which, trial = self.lab.below(rows, 2), self.results.trial(rows)
        self.results.write(rows, told=which)
        self.lab.set_buffer(rows, "goal", {"key": self.keys[which]})
        last = rows.where(trial == 2)
        self.lab.modify_buffer(last, "goal", {"key": last.pick(trial) + 1})

    def on_key(self, rows, keys):
        self.results.write(rows, choice=keys, rt=self.lab.trial_time(rows), heard=self.position(keys))
        going_on = self.lab.next_trial(rows)
        self.lab.reset(going_on)
        self.start(going_on)


def test_an_experiment_sets_goals_hears_keys_and_resets():
    trials = simulate(Dictation, agents=20).trials
    first, last = trials[trials["trial"] < 3], trials[trials["trial"] == 3]
    assert set(first[["told", "choice", "heard"]].itertuples(index=False)) == {
        ("left", "f", 0),
        ("right", "j", 1),
    }
    assert set(first["rt"]) == {0.26}  # ACT-R's 50 ms and 210 ms. With no reset, a second press is quicker.
    assert set(last[["choice", "heard"]].itertuples(index=False)) == {("3", -1)}
    task = load_task(Dictation)
    masked = Agents(TYPIST, 20).start(task, driver="masked").advance()
    pd.testing.assert_frame_equal(trial_table(masked, task), trials)


def test_agents_that_get_stuck_are_reported():
    class Forgetful(Dictation):
        def on_key(self, rows, keys):
            self.lab.next_trial(rows)

    with pytest.warns(ModelWarning, match="2 of 2 agents had nothing left to do.*trial 2 of agent 0"):
        assert len(simulate(Forgetful, agents=2).trials) == 2


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"on_keys": lambda self, rows, keys: None}, "Did you mean 'on_key'"),
        ({"on_key": lambda self, rows: None}, r"must take \(self, rows, keys\)"),
        ({"declare": lambda self, lab: None}, "records no trials"),
        ({"declare": lambda self, lab: lab.record(0)}, "at least 1 trial"),
        ({"declare": lambda self, lab: lab.record(1, rt=0.0)}, "must be bool, int, float"),
        ({"start": lambda self, rows: self.results.write(rows, choise=1)}, "Did you mean 'choice'"),
        ({"start": lambda self, rows: self.lab.set_buffer(rows, "goal", {"n": 1})}, "lab.supply"),
        ({"start": lambda self, rows: self.lab.after(rows, -1)}, "0 or more"),
        ({"start": lambda self, rows: None}, "nothing left to do"),
        (dict.fromkeys(["start", "on_timer"], lambda self, rows: self.lab.after(rows, 10)), "does not end"),
    ],
)
def test_a_faulty_experiment_is_refused(members, message):
    with pytest.raises(NeuroactrError, match=message):
        simulate(type("Faulty", (Dictation,), members), agents=2)


def test_a_session_gives_each_agent_its_own_goal_and_clock():
    session = Session(Agents(TYPIST, 3))
    session.set_goal(key=[String("f"), None, String("j")])
    responses = session.respond(2)
    assert responses["choice"].fillna("-").tolist() == ["f", "-", "j"]
    assert responses["rt"].tolist() == pytest.approx([0.26, math.nan, 0.26], nan_ok=True)
    session.wait(1)
    assert session.run.time.tolist() == [1.26, 3, 1.26]
    assert session.read("key") == [None] * 3
    with pytest.raises(NeuroactrError, match="3 agents, but 2 values"):
        session.show(["a", "b"])
    with pytest.raises(NeuroactrError, match="Did you mean 'key'"):
        session.modify_goal(kye=1)


def test_two_groups_learn_to_coordinate():
    groups = [Session(Agents(GUESSER, 400, seed=seed)) for seed in (1, 2)]
    agreement = []
    for _ in range(15):
        for group in groups:
            group.show("")
            group.wait(0.5)
            group.show("choose")
        first, second = (group.respond()["choice"] for group in groups)
        assert first.notna().all()
        for group in groups:
            group.reward(5.0 * (first == second))
        agreement.append((first == second).mean())
    assert agreement[0] == pytest.approx(0.5, abs=0.1)  # 4 standard errors
    assert agreement[-1] > 0.9
