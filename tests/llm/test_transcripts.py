import gzip
import json

import numpy as np
import pandas as pd
import pytest

from neuroactr.io.errors import NeuroactrError
from neuroactr.llm.psych101 import read_transcripts
from neuroactr.llm.transcripts import check_trials, transcribe
from neuroactr.tasks.building_sticks.narration import SticksNarration
from neuroactr.tasks.narrations import BanditNarration, TableNarration

C_NEARER = {"a": 15, "b": 250, "c": 55, "target": 125}  # 125 over, 70 under
B_NEARER = {"a": 10, "b": 243, "c": 37, "target": 159}  # 84 over, 122 under
NEITHER = {"a": 10, "b": 155, "c": 22, "target": 101}  # 54 over, 79 under
STICKS = SticksNarration()
OPENING = "Sticks: B goes over, C under.\n"


def texts(rows, narration=STICKS, options=("overshoot", "undershoot")):
    trials = check_trials(pd.DataFrame(rows), narration, options)
    return [transcript.text for transcript in transcribe(trials, narration)]


def test_a_transcript_follows_trial_order_and_gives_a_hill_climbers_clicks_by_default():
    rows = [
        {**B_NEARER, "trial": 4, "choice": "overshoot", "resets": 0},
        {**C_NEARER, "trial": 1, "choice": "undershoot", "resets": 0},
        {**NEITHER, "trial": 2, "choice": "Undershoot", "resets": 1},
        {**NEITHER, "trial": 3, "choice": "overshoot", "resets": 3, "solved": "no", "clicks": 2},
    ]
    past = " C55 under worked3 B25 under failed9 B25 over failed2"
    assert texts(rows) == [f"{OPENING}{past} B38 over worked4"]


def test_rows_with_no_choice_share_the_past_but_not_each_other():
    rows = [{**C_NEARER, "choice": "overshoot", "resets": 1}, B_NEARER, NEITHER]
    past = f"{OPENING} C55 over failed7"
    assert texts(rows)[1:] == [f"{past} B38", f"{past} B25"]


def test_distances_are_whole_pixels():
    assert texts([{**C_NEARER, "b": 249.8, "c": 55.0}]) == [f"{OPENING} C55"]


def test_lengths_in_another_unit_get_a_warning():
    with pytest.warns(UserWarning, match="target .72 to 159"):
        texts([{name: length / 10 for name, length in C_NEARER.items()}])


def test_players_do_not_share_a_past():
    rows = [{**C_NEARER, "Participant": name, "choice": "overshoot", "resets": 0} for name in ("007", "7")]
    assert texts(rows) == [f"{OPENING} C55 over worked4"] * 2


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([{"a": 1, "b": 9, "c": 2}], "no column 'target'"),
        ([{**C_NEARER, "b": "long"}], "row 1: 'b' is 'long'"),
        ([{**C_NEARER, "target": 300}], "less than 'b'"),
        ([{**C_NEARER, "choice": "overshot"}], "Did you mean 'overshoot'"),
        ([{**C_NEARER, "choice": "overshoot"}, NEITHER], "'resets' is empty"),
        ([{**C_NEARER, "chioce": "overshoot", "resets": 0}], "needs a 'choice' column"),
        ([{**C_NEARER, "trial": 1}] * 2, "has that trial twice"),
        ([{**C_NEARER, "agent": 1}, C_NEARER], "row 2: 'agent' is empty"),
    ],
)
def test_a_faulty_table_gets_its_cause(rows, message):
    with pytest.raises(NeuroactrError, match=message):
        texts(rows)


def test_the_plain_wording_works_nothing_out():
    assert texts([C_NEARER], SticksNarration("lengths")) == [f"{OPENING}B250 C55 T125:"]


def test_games_whose_trials_start_anew_are_put_in_order_and_forced_plays_are_only_read():
    rows = [(2, 1, "no", 1, 7), (1, 2, "no", 2.0, 40), (1, 1, "yes", 1, -3.5)]
    table = pd.DataFrame(rows, columns=["game", "trial", "forced", "choice", "reward"]).assign(horizon=5)
    narration = BanditNarration(["1", "2"], horizons=True)
    (transcript,) = transcribe(check_trials(table, narration, ["1", "2"]), narration)
    assert transcript.text == "Slots\nshort A-3.5: B40\nshort: A7"
    assert [passage.row for passage in transcript.passages] == [None, 1, 0]


def test_a_table_shows_only_the_named_columns_however_its_numbers_are_spelt():
    narration = TableNarration(("size",), ("pay",))
    rows = [
        {"size": size, "answer": "x", "choice": "x", "pay": pay} for size, pay in (("2,50", "1.0"), (3.0, 0))
    ]
    assert texts(rows, narration, ["x"]) == ["Choices\nsize 2.5: x, pay 1\nsize 3: x, pay 0\n"]


@pytest.mark.parametrize(
    "narration", [STICKS, BanditNarration(["overshoot", "undershoot"]), TableNarration(("b",), ("reward",))]
)
def test_the_baselines_features_know_nothing_of_a_choice_or_what_follows_it(narration):
    def features(choices, results):
        rows = pd.DataFrame([C_NEARER, NEITHER, NEITHER, NEITHER, B_NEARER]).assign(game=1, resets=results)
        options = np.array(["overshoot", "undershoot"])
        rows = rows.assign(choice=options[choices], reward=results)
        return narration.features(check_trials(rows, narration, options.tolist()))

    one, other = features([0, 1, 0, 1, 0], [0, 1, 1, 0, 1]), features([0, 1, 1, 0, 1], [0, 1, 0, 1, 0])
    assert (one[:3] == other[:3]).all() and (one[3] != other[3]).any()


def test_transcripts_part_at_each_choice_and_line(tmp_path):
    text = "Press keys.\n\nGame 1.\nYou press <<F>> and <<J>>. Good.\nYou press <<>>"
    lines = [{"text": text, "experiment": "e", "participant": 7}, {"text": "<<J>>", "experiment": "other"}]
    (tmp_path / "a.jsonl").write_text("\r\n\r\n".join(map(json.dumps, lines)), encoding="utf-8-sig")
    found = read_transcripts(tmp_path / "a.jsonl")
    trials, (transcript,), _ = found["e"]
    assert list(found) == ["e", "other"] and trials["choice"].fillna("").tolist() == ["F", "J", ""]
    assert transcript.instructions == "Press keys.\n\n"
    passages = [
        ("Game 1.\n", "", None),
        ("You press", " F", 0),
        (" and", " J. Good.\n", 1),
        ("You press", " ", 2),
    ]
    assert transcript.passages == passages


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"text": "a <<b"}', "has no '>>'"),
        ('{"text": "a"}', "has no choice"),
        ('{"prompt": "<<a>>"}', "with a 'text'"),
        ('{"text": "<<a>>"', "not valid JSON"),
    ],
)
def test_a_faulty_transcript_gets_its_line(tmp_path, line, message):
    (tmp_path / "a.jsonl").write_text('{"text": "<<a>>"}\n' + line)
    with pytest.raises(NeuroactrError, match=f"a.jsonl:2: .*{message}"):
        read_transcripts(tmp_path / "a.jsonl")


def test_transcripts_read_the_same_as_an_array_compressed_or_loosely_typed(tmp_path):
    def read(name, text):
        data = text.encode("utf-16")
        (tmp_path / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
        ((name, (trials, transcripts, _)),) = read_transcripts(tmp_path / name).items()
        return name, trials[["agent", "trial", "choice"]].to_numpy().tolist(), [t.text for t in transcripts]

    clean = [
        {"text": f"Caf\u00e9 <<{key}>>", "experiment": "keys", "participant": "007"} for key in ("NA", "f")
    ]
    loose = [clean[0], {"Text": "Cafe\u0301 <<f>>", "Experiment": " Keys", "participant": "007 "}]
    expected = ("keys", [["007", 1, "NA"], ["007", 2, "f"]], ["Caf\u00e9 NA", "Caf\u00e9 f"])
    assert read("a.jsonl.gz", "\r\n".join(map(json.dumps, clean))) == expected
    assert read("a.json", json.dumps(loose, indent=2)) == expected


def test_a_number_in_a_transcript_is_the_option_that_it_would_be_in_a_table(tmp_path):
    (tmp_path / "a.jsonl").write_text(json.dumps({"text": "<<1.0>> <<2.5>> <<1>>"}))
    assert read_transcripts(tmp_path / "a.jsonl")["a"].trials["choice"].tolist() == ["1", "2.5", "1"]
