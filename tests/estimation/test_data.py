import pandas as pd
import pytest
from designs import CALLER, LABELS, calls
from scipy import stats

import neuroactr as na
from neuroactr.estimation.data import read_data
from neuroactr.estimation.trials import read_trials

CLEAN = "participant,trial,choice,rt\n007,1,f,0.5\n007,2,j,0.45\n7,1,j,0.3\n7,2,,\n"


def score(tmp_path, text, task=None, **options):
    (tmp_path / "data.csv").write_text(text, encoding="utf-8")
    return na.likelihood(task or calls("ff"), tmp_path / "data.csv", particles=1, **options)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("My study\n\nSubject;Trial;Choice;RT\n007;1;F;0,5\n007;2;J;0,45\n\n7;1;J;0,3\n7;2;;NA\n", {}),
        ("agent,trial,choice,RT (ms)\n007,0,f,500\n007,1,j,450\n7,0,j,300\n7,1,,30000\n", {}),
        ("participant,choice,Reaction time [msec]\n007,f,500\n007,j,450\n7,j,300\n7,,\n", {}),
        ("participant,choice,t_ms\n007,f,500\n007,j,450\n7,j,300\n7,,\n", {"columns": {"rt": "t_ms"}}),
        ("participant,choice,rt\n007,f,0.5\n007,j,0.45\n7,j,0.3\n7,,\n", {}),
        ("participant,block,trial,choice,rt\n007,1,1,f,0.5\n007,2,1,j,0.45\n7,1,1,j,0.3\n7,2,1,,\n", {}),
        (
            "id,trial,choice,key,time\n007,1,x,L,500\n007,2,x,R,450\n7,1,x,R,300\n7,2,x,None,\n",
            {
                "columns": {"participant": "ID", "choice": "key", "rt_ms": "time"},
                "labels": {"f": "L", "j": "R", "": ["None", "miss"]},
            },
        ),
    ],
)
def test_data_as_people_save_them_score_as_clean_ones(tmp_path, text, options):
    clean, saved = score(tmp_path, CLEAN), score(tmp_path, text, **options)
    assert saved.log_likelihood.tolist() == pytest.approx(clean.log_likelihood.tolist())
    assert saved.participants == ["007", "7"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("choice", "key", "no column 'choice'.*--column choice=THEIRS"),
        ("participant", "who", "no column 'participant'"),
        ("2,j,", "2,k,", r"data.csv:3: 'choice' is 'k': it is no response of the task"),
        ("0.45", "-0.45", r"data.csv:3: 'rt' is '-0.45': a time cannot be negative"),
        ("0.45", "fast", r"data.csv:3: 'rt' is 'fast': a number is needed"),
        ("0.45", "45", r"data.csv:3: .*time limit is shorter"),
        ("j,0.3", "j,300", r"data.csv:4: .*this participant's times look like milliseconds"),
        ("0.", "100", r"data.csv:2: .*milliseconds"),
        ("007,2", "007,1", r"data.csv:3: .*has had that trial already"),
        ("007,2", "007,200", r"data.csv:3: .*most trial numbers are skipped"),
        ("\n7,1", "\n,1", r"data.csv:4: 'participant' is empty"),
    ],
)
def test_a_fault_gets_its_row_and_cause(tmp_path, old, new, message):
    with pytest.raises(na.NeuroactrError, match=message):
        score(tmp_path, CLEAN.replace(old, new))


@pytest.mark.parametrize("answers", [{}, {"answer": ["NA", "None"]}])
def test_responses_stay_the_text_that_they_were(tmp_path, answers):
    rules = (
        f'(p say-{w} =goal> ?vocal> state free ==> +vocal> cmd speak string "{w}" -goal>)'
        for w in ("na", "none")
    )
    model = na.parse_model(f"(define-model m (sgp :esc t :egs 1) (chunk-type g n) {''.join(rules)})")
    task = na.TableTask(pd.DataFrame({"goal_n": [1, 2], **answers}), model=model, reset=True)
    found = score(tmp_path, "participant,choice\n007,NA\n007,None\n", task, probabilities=True)
    assert tuple(found.options) == ("NA", "None")
    assert found.log_likelihood.exp().flatten().tolist() == pytest.approx([0.5, 0.5], abs=1e-3)


@pytest.mark.parametrize(
    ("task", "text", "message"),
    [
        ("paired-associates", "participant,choice\n1,3\n", "no column 'stimulus'"),
        (
            "paired-associates",
            "participant,stimulus,choice\n1,barn,\n1,zebra,3\n",
            ":3: 'stimulus' is 'zebra'",
        ),
        ("bandit", "participant,choice,reward\n1,1,3\n", "no column 'game'"),
        ("bandit", "participant,game,choice,reward\n1,1,1,\n", ":2: 'reward' is empty"),
        ("horizon", "participant,game,choice,reward\n1,1,1,3\n", "no column 'forced'"),
        ("building-sticks", "participant,trial,choice,a\n1,1,overshoot,3\n", "no column 'b'"),
    ],
)
def test_a_task_asks_for_what_it_needs_to_replay_a_trial(tmp_path, task, text, message):
    with pytest.raises(na.NeuroactrError, match=message):
        score(tmp_path, text, task)


def test_agents_get_each_participants_own_order():
    rows = [("a", "barn", None), ("a", "barn", "0"), ("b", "coin", None), ("b", "barn", "0")]
    data = pd.DataFrame(rows, columns=["participant", "stimulus", "choice"])
    chances = na.likelihood("paired-associates", data, parameters={"lapse": 0}).log_likelihood.exp()
    assert 0.5 < chances[1] < 1
    assert chances[3] == 0  # b has not been shown that digit


def test_building_sticks_takes_its_problems_from_the_data():
    task = na.BuildingSticks([(12, 180, 40, 88), (20, 230, 50, 160), (15, 190, 35, 120)])
    trials = na.simulate(task, agents=4).trials
    first = trials[trials["trial"] == 1]
    result = na.likelihood("building-sticks", first, probabilities=True, parameters={"lapse": 0})
    assert result.probabilities[:, 0].tolist() == pytest.approx(first["p_overshoot"].tolist(), abs=1e-5)


@pytest.fixture(scope="module")
def fan():
    return na.simulate("fan", agents=1).trials


@pytest.mark.parametrize("form", ["no numbers", "another order", "numbers by block"])
def test_a_table_trial_is_found_by_whatever_tells_it_apart(fan, form):
    data = fan[["agent", "trial", "probe", "cue", "choice", "rt"]]
    if form == "no numbers":
        data = data.drop(columns="trial")
    elif form == "another order":
        data = data[::-1].assign(trial=range(1, 37))
    else:
        data = data.drop(columns=["probe", "cue"]).assign(block=fan.index // 18 + 1, trial=fan["probe"])
    result = na.likelihood("fan", data, parameters={"residual-spread": 0.001, "lapse": 0}, particles=1)
    assert result.log_likelihood.tolist() == pytest.approx([stats.norm.logpdf(0, 0, 0.001)] * 36)


def test_numbers_within_blocks_are_numbers_of_the_session():
    task, data = (
        calls("ffjfjj"),
        pd.DataFrame({"participant": 1, "trial": range(1, 7), "choice": [*"fjjffj"]}),
    )
    blocked = data.assign(block=[9, 9, 9, 10, 10, 10], trial=[1, 2, 3] * 2)
    plain, by_block = (
        na.likelihood(task, each.drop(index=1)[::-1]).log_likelihood for each in (data, blocked)
    )
    assert by_block.tolist() == pytest.approx(plain.tolist())


def test_a_response_is_checked_where_the_task_lists_none(tmp_path):
    task = na.TableTask([{"goal_step": "ask"}] * 2, model=calls("f").model)
    assert score(tmp_path, CLEAN, task).options == ("f", "j")
    with pytest.raises(na.NeuroactrError, match="'choice' is 'NA': it is no response"):
        score(tmp_path, CLEAN.replace("2,j", "2,NA"), task)


def test_a_column_of_the_users_does_not_unscore_trials():
    data = pd.DataFrame({"participant": 1, "choice": [*"fj"], "scored": [1, 0]})
    assert na.likelihood(calls("ff"), data).scored.all()


@pytest.mark.parametrize("name", ["episode", "step", "source", "absent", "scored", "time_limit"])
def test_a_column_of_any_name_reaches_the_task(name):
    rows = [{"goal_step": "ask", "answer": key, "reward": 2, name: n} for key, n in (("j", 5), ("f", 6))]
    task = na.TableTask(rows, model=CALLER, labels=LABELS, shuffle=True)
    data = pd.DataFrame({"participant": 1, "choice": "f", "answer": [*"fj"], name: [6, 5]})
    trials = read_trials(read_data(data, {}), task, CALLER, labels={}, choices_only=True, timeout=None)
    assert trials.script[name].tolist() == trials.table[name].tolist() == [6, 5]
    assert trials.script["row"].tolist() == [1, 0]


def test_a_timeout_in_milliseconds_is_refused(tmp_path):
    with pytest.raises(na.NeuroactrError, match="2000 looks like milliseconds"):
        score(tmp_path, CLEAN, timeout=2000)


def test_fan_trials_in_another_order_need_their_cue(fan):
    with pytest.raises(na.NeuroactrError, match=r"no column 'cue'.* rt\.$"):
        na.likelihood("fan", fan[::-1][["agent", "stimulus", "stimulus_2", "answer", "choice", "rt"]])


def test_a_late_response_is_scored_as_none_and_still_followed(tmp_path):
    text = "participant,game,choice,reward,rt\n1,1,1.0,20,3\n1,1,2.0,-20,3\n1,1,1.0,20,1\n1,1,NA,NA,NA\n"
    options = {"labels": {"": "NA"}, "choices_only": True, "parameters": {"ans": None, "lapse": 0.03}}
    chances = score(tmp_path, text, "bandit", timeout=2, **options).log_likelihood.exp()
    assert chances.tolist() == pytest.approx([0.01, 0.01, 0.98, 0.01], abs=1e-4)


def test_a_spoken_word_that_also_names_a_key_is_that_word():
    say = "(p say =goal> word =word ?vocal> state free ==> +vocal> cmd speak string =word -goal>)"
    model = na.parse_model(f"(define-model m (chunk-type g word) {say})")
    rows = [{"goal_word": f'"{word}"', "answer": word} for word in ("period", "dog")]
    task = na.TableTask(rows, model=model, reset=True)
    trials = na.simulate(task, agents=1).trials
    assert trials["choice"].tolist() == ["period", "dog"]
    assert trials["correct"].all()
    period, dog = na.likelihood(task, trials, choices_only=True).log_likelihood.tolist()
    assert period == pytest.approx(dog)
