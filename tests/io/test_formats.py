"""Every later version must open the results folders that are kept here. Never write them again."""

import shutil
from pathlib import Path

import pytest

import neuroactr as na
from neuroactr.estimation.data import read_data, read_seconds

KEPT = Path(__file__).parent / "format_1"


def test_a_folder_of_format_1_opens_as_data():
    table = read_data(KEPT / "simulated", {})
    assert table["item"].tolist() == ["007", "7"] * 3
    assert table["choice"].tolist() == [*"jjffjf"]
    assert read_seconds(table).tolist() == pytest.approx([0.395, 0.33, 0.395, 0.33, 0.395, 0.43])

    found = na.likelihood(KEPT / "words.csv", KEPT / "simulated", KEPT / "guess.lisp", choices_only=True)

    # The model's two rules are equally good. The tolerance is that of the integral over their noise.
    assert found.log_likelihood.exp().tolist() == pytest.approx([0.5] * 6, abs=1e-3)


@pytest.mark.parametrize(
    ("summary", "message"), [('{"format": 99}', "has format 99"), ("", "no whole result")]
)
def test_a_later_or_unfinished_folder_is_refused(tmp_path, summary, message):
    shutil.copy(KEPT / "simulated" / "trials.parquet", tmp_path)
    (tmp_path / "summary.json").write_text(summary)
    with pytest.raises(na.NeuroactrError, match=message):
        read_data(tmp_path, {})
