"""Expected times are sums of ACT-R's defaults.

A production takes 50 ms and a shift of attention 85 ms. A first press of a home key closes after 210 ms.
"""

import pandas as pd
import pytest

from neuroactr import (
    Agents,
    ModelWarning,
    NeuroactrError,
    TableTask,
    parse_model,
    replay,
    simulate,
    trial_table,
)

LOOK = """(p look =visual-location> ?visual> state free
           ==> +visual> cmd move-attention screen-pos =visual-location)"""
TYPIST = parse_model(
    f"""(define-model typist {LOOK}
      (p type =visual> value =key ?visual> buffer requested ?manual> state free
       ==> +manual> cmd press-key key =key))"""
)
PLANNER = parse_model(
    """(define-model planner (sgp :esc t :ul t :alpha 1) (chunk-type plan first-key next_key)
      (p type =goal> first-key =key next_key =next ?manual> state free
       ==> =goal> first-key =next next_key "space" +manual> cmd press-key key =key))"""
)
PARROT = parse_model(
    """(define-model parrot (chunk-type entry heard said)
      (add-dm (heard 3 said "Three") (heard 1000 said "beep") (heard "go" said "went"))
      (p listen =aural-location> ?aural> state free ==> +aural> event =aural-location)
      (p recall =aural> content =sound ==> +retrieval> heard =sound)
      (p speak =retrieval> said =word ?vocal> state free ==> +vocal> cmd speak string =word))"""
)


def one(rows, model=TYPIST, **options):
    return simulate(TableTask(rows, **options), model, agents=1).trials


def from_csv(tmp_path, text):
    (tmp_path / "trials.csv").write_text(text, encoding="utf-8")
    return TableTask(tmp_path / "trials.csv")


def test_responses_are_timed_labelled_and_scored():
    rows = [{"stimulus": "f", "answer": "Left"}, {"stimulus": "j", "answer": "F"}, {"stimulus": "j"}]
    trials = one(rows, labels={"f": "left"}, reset=True)
    assert trials["choice"].tolist() == ["left", "j", "j"]
    assert trials["rt"].tolist() == [0.395] * 3
    assert trials["correct"].tolist() == [True, False, pd.NA]


def test_a_response_is_spelt_as_the_table_spells_it():
    rows = [
        {"sound": "3", "answer": "THREE"},
        {"sound": "go", "answer": "None"},
        {"sound": "3", "answer": "NA"},
    ]
    assert TableTask(rows).options == ("NA", "None", "THREE")
    trials = one(rows, PARROT, reset=True)
    assert trials["choice"].tolist() == ["THREE", "went", "THREE"]
    assert trials["correct"].tolist() == [True, False, False]


def test_a_key_that_pandas_wrote_as_a_float_is_still_right(tmp_path):
    task = from_csv(tmp_path, "stimulus,answer\n1,1.0\nf,\n2,10.0\n")
    assert simulate(task, TYPIST, agents=1).trials["correct"].tolist() == [True, pd.NA, False]


def test_a_response_that_names_a_measure_leaves_the_measure_alone():
    task = TableTask(
        [{"stimulus": "f", "answer": answer} for answer in ("f", "correct", "trial")], reset=True
    )
    means = task.means(simulate(task, TYPIST, agents=1).trials)
    assert means["correct"].tolist() == [1, 0, 0]
    assert means["choice_trial"].tolist() == [0, 0, 0]


def test_a_spreadsheets_error_is_no_stimulus(tmp_path):
    with pytest.raises(NeuroactrError, match=r"csv:3: 'stimulus' is '#NAME\?'.*spreadsheet's error"):
        from_csv(tmp_path, "stimulus\n#\n#NAME?\n")


def test_durations_feedback_and_the_time_limit_set_the_clock():
    rows = [
        {"stimulus": "f", "duration": 2, "feedback_duration": 0.5},
        {"duration": 0.25},
        {"feedback": "j", "stimulus_duration": 0.01, "stimulus": "f"},  # gone too soon to be seen
    ]
    task = TableTask(rows, time_limit=4)
    run = Agents(TYPIST)(task)
    assert run.time.item() == 2 + 0.5 + 0.25 + 4 + 1
    assert trial_table(run, task)["choice"].isna().tolist() == [False, True, True]


def test_a_response_counts_after_the_stimulus_has_vanished():
    task = TableTask([{"stimulus": "f", "stimulus_duration_ms": 200, "duration": 1}])
    run = replay(task, TYPIST)
    assert [line.split()[0] for line in run.trace.splitlines() if "visicon-update" in line] == [
        "0.000",
        "0.200",
    ]
    assert trial_table(run, task)["rt"].tolist() == [0.395]


def test_sounds_are_heard_and_speech_is_recorded():
    rows = [
        {"sound": 3, "answer": "three"},
        {"sound": "1000 Hz"},
        {"sound": "go"},
        {"sound": 3, "sound_onset": 0.75},
    ]
    trials = one(rows, PARROT, reset=True)
    assert trials["choice"].tolist() == ["three", "beep", "went", "three"]
    assert trials["correct"][0]
    assert trials["rt"][3] - trials["rt"][0] == pytest.approx(0.75)


@pytest.mark.parametrize("driver", ["indexed", "masked"])
def test_a_trial_takes_several_responses_up_to_its_end_key(driver):
    rows = [
        {"goal_first_key": '"f"', "goal_next_key": '"j"', "answer": answer, "sound": sound}
        for answer, sound in (("f j", 3), ("f", None), ("j f", None))
    ]
    task = TableTask(rows, responses=3, end_key="Space", reset=True, shuffle=True)
    trials = trial_table(Agents(PLANNER, 4).start(task, driver=driver).advance(), task)
    assert (
        trials[["choice", "choice_2", "choice_3"]].fillna("-").to_numpy().tolist() == [["f", "j", "-"]] * 12
    )
    assert (trials["correct"] == (trials["answer"] == "f j")).all()
    assert (trials["rt_2"] > trials["rt"]).all()


@pytest.mark.parametrize(("answer", "paid"), [("f", 5), ("j", 0), (None, 5)])
def test_a_reward_is_for_a_right_answer(answer, paid):
    task = TableTask([{"goal_first_key": '"f"', "goal_next_key": '"f"', "answer": answer, "reward": 5}])
    # With :alpha 1, a utility is the reward less the time since the production was selected.
    assert Agents(PLANNER)(task).utilities.item() == pytest.approx(paid - 0.26)


def test_shuffling_stays_within_blocks_and_draws_follow_weights():
    rows = [{"stimulus": "f", "item": n, "block": 2 - n // 3, "weight": 1 + 4 * (n == 0)} for n in range(6)]
    orders = (
        simulate(TableTask(rows, shuffle=True), TYPIST, agents=400).trials.groupby("agent")["item"].agg(tuple)
    )
    assert orders.nunique() == 36
    assert all(set(order[:3]) == {0, 1, 2} for order in orders)
    drawn = simulate(TableTask(rows, draws=4), TYPIST, agents=400).trials["item"]
    assert (drawn == 0).mean() == pytest.approx(0.5, abs=0.05)  # 4 standard errors


def test_other_columns_are_copied_with_their_types(tmp_path):
    task = from_csv(
        tmp_path, "```\nStimulus;Duration (ms);id;height;rt;stimulus type\nf;1500;007;10;0,5;a\n```\n"
    )
    run = Agents(TYPIST)(task)
    row = trial_table(run, task).iloc[0]
    assert run.time.item() == 1.5
    assert row[["id", "height", "rt_in_table", "stimulus_type"]].tolist() == ["007", 10, 0.5, "a"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("stimulus,durations\nf,1", "'durations' has no effect. Did you mean 'duration'"),
        ("stimulus,anwser\nf,f", "Did you mean 'answer'"),
        ("stimulus,correct key\nf,f", "Did you mean 'answer'"),
        ("stimulus,colour\nf,red", "Did you mean 'color'"),
        ("stimulus,stimulsu2\nf,j", "Did you mean 'stimulus_2'"),
        ("stimulus,FeedbackDuration\nf,1", "Did you mean 'feedback_duration'"),
        ("stimulus,duraton_ms\nf,1", "Did you mean 'duration'"),
        ("stimuli\nf", "Did you mean 'stimulus'"),
        ("stimulus,x2\nf,1", "no 'stimulus_2'"),
        ("word,answer\nf,f", "needs a column 'stimulus'"),
        ("stimulus,duration,duration_ms\nf,1,1", "both 'duration' and 'duration_ms'"),
        ("stimulus,duration\nf,1\nj,soon", "trials.csv:3: 'duration' is 'soon': a number is needed"),
        ("stimulus,duration\nf,-1", "trials.csv:2: .* a time must be from 0"),
        ("stimulus,duration\nf,1500", "duration_ms"),
        ("stimulus,stimulus_duration\nf,33", "stimulus_duration_ms"),
        ("stimulus,weight\nf,0", "above 0"),
        ("block,stimulus\n1,f\nExported on Monday", "trials.csv:3: the row has no stimulus"),
    ],
)
def test_a_faulty_table_is_refused_with_its_cause(tmp_path, text, message):
    with pytest.raises(NeuroactrError, match=message):
        from_csv(tmp_path, text)


def test_a_misspelt_goal_slot_is_refused():
    with pytest.raises(NeuroactrError, match="Did you mean 'first-key'"):
        one([{"goal_frist_key": "f"}], PLANNER)


def test_a_model_that_never_answers_brings_a_warning():
    with pytest.warns(ModelWarning, match="never answered"):
        assert one([{"stimulus": "f"}], PARROT)["rt"].isna().all()


def test_numbers_in_a_goal_are_numbers_however_a_spreadsheet_wrote_them(tmp_path):
    task = from_csv(tmp_path, "goal_n;answer\n2,5;f\n\N{MINUS SIGN}2;f\n1E-03;f\nlots;f\n")
    assert task.design.goal == {"n": [2.5, -2, 0.001, "lots"]}
