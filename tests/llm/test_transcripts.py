import pandas as pd
import pytest

from neuroactr.io.errors import NeuroactrError
from neuroactr.llm.transcripts import check_trials, transcribe
from neuroactr.tasks.building_sticks.narration import SticksNarration

C_NEARER = {"a": 15, "b": 250, "c": 55, "target": 125}  # 125 over, 70 under
B_NEARER = {"a": 10, "b": 243, "c": 37, "target": 159}  # 84 over, 122 under
NEITHER = {"a": 10, "b": 155, "c": 22, "target": 101}  # 54 over, 79 under
OPENING = "Sticks: go over or under?\n"


def texts(rows):
    trials = check_trials(pd.DataFrame(rows), SticksNarration(), ["overshoot", "undershoot"])
    return [transcript.text for transcript in transcribe(trials, SticksNarration())]


def test_a_transcript_follows_trial_order_and_stops_before_the_last_choice():
    rows = [
        {**B_NEARER, "trial": 4, "choice": "overshoot", "resets": 0},
        {**C_NEARER, "trial": 1, "choice": "undershoot", "resets": 0},
        {**NEITHER, "trial": 2, "choice": "Undershoot", "resets": 1},
        {**NEITHER, "trial": 3, "choice": "overshoot", "resets": 3, "solved": "no"},
    ]
    past = (
        "125 over 70 under: under worked\n54 over 79 under: under then over\n54 over 79 under: over failed\n"
    )
    assert texts(rows) == [f"{OPENING}{past}84 over 122 under:"]


def test_rows_with_no_choice_share_the_past_but_not_each_other():
    rows = [{**C_NEARER, "choice": "overshoot", "resets": 1}, B_NEARER, NEITHER]
    past = f"{OPENING}125 over 70 under: over then under\n"
    assert texts(rows)[1:] == [f"{past}84 over 122 under:", f"{past}54 over 79 under:"]


def test_distances_are_whole_pixels():
    assert texts([{**C_NEARER, "b": 249.8, "c": 55.0}]) == [f"{OPENING}125 over 70 under:"]


def test_lengths_in_another_unit_get_a_warning():
    with pytest.warns(UserWarning, match="target .72 to 159"):
        texts([{name: length / 10 for name, length in C_NEARER.items()}])


def test_players_do_not_share_a_past():
    rows = [{**C_NEARER, "Participant": name, "choice": "overshoot", "resets": 0} for name in ("007", "7")]
    assert texts(rows) == [f"{OPENING}125 over 70 under:"] * 2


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
