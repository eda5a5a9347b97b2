"""Compares our results with those of Lisp ACT-R 7.27.7, by the rules in tests/conformance/README.md."""

import json
import math
from pathlib import Path

import pytest

FOLDER = Path(__file__).parent.parent / "conformance"
EXPECTED = {path.stem: json.loads(path.read_text()) for path in sorted(FOLDER.glob("*.json"))}
AGENTS = 5000


def same(actual, expected):
    """Numbers agree to 1e-4, as ACT-R computes in 32-bit floats. All else agrees exactly."""
    if isinstance(expected, dict):
        return (
            isinstance(actual, dict)
            and actual.keys() == expected.keys()
            and all(same(actual[k], expected[k]) for k in expected)
        )
    if isinstance(expected, list):
        return isinstance(actual, list) and len(actual) == len(expected) and all(map(same, actual, expected))
    if isinstance(expected, int | float):
        return isinstance(actual, int | float) and actual == pytest.approx(expected, rel=1e-4, abs=1e-4)
    return actual == expected


def check_deterministic(data, expected):
    actual = json.loads(json.dumps(data))
    assert actual["fired"] == expected["fired"]
    assert (actual["end_time"], actual["end_reason"]) == (expected["end_time"], expected["end_reason"])
    for key in ("retrievals", "outputs", "actions"):
        if key in expected:
            assert [entry[0] for entry in actual[key]] == [entry[0] for entry in expected[key]], key
            assert same(actual[key], expected[key]), (actual[key], expected[key])
    assert same(actual["utilities"], expected["utilities"]), (actual["utilities"], expected["utilities"])
    for name, slots in expected["final_buffers"].items():
        assert same(actual["final_buffers"][name], slots), (name, actual["final_buffers"][name], slots)
    remaining = actual["final_memory"]
    for chunk in expected["final_memory"]:
        twins = [other for other in remaining if same(other, chunk)]
        assert twins, (chunk, remaining)
        remaining.remove(twins[0])
    assert remaining == []


def check_stochastic(actual, expected):
    error = math.sqrt(1 / actual["runs"] + 1 / expected["runs"])

    def check(name, ours, theirs):
        assert ours["mean"] == pytest.approx(theirs["mean"], abs=max(4.5 * theirs["sd"] * error, 1e-4)), name
        assert ours["sd"] == pytest.approx(
            theirs["sd"], rel=0.2 if abs(theirs["mean"]) < 0.05 else 0.1, abs=1e-4
        ), name

    for key in ("firing_stats", "utility_stats"):
        assert (actual[key] or {}).keys() == (expected[key] or {}).keys()
        for name, theirs in (expected[key] or {}).items():
            check(name, actual[key][name], theirs)
    check("end time", actual["end_time_stats"], expected["end_time_stats"])
    return error
