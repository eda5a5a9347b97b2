import numpy as np
import pytest

from neuroactr import BuildingSticks, ModelBuilder, NeuroactrError, random_problems, replay, simulate

# The model of unit 6 of the ACT-R 7 tutorial: means of 4,000 runs in Lisp ACT-R 7.27.7.
OVERSHOOT = [
    24.75,
    50.05,
    63.4,
    71.65,
    90.05,
    43.28,
    81.32,
    85.42,
    56.15,
    40.72,
    31.15,
    23.05,
    59.32,
    69.4,
    47.98,
]
SECONDS = [5.49, 9.70, 7.94, 7.60, 7.07, 8.78, 7.52, 7.02, 8.58, 7.62, 7.03, 10.24, 8.11, 7.69, 5.73]
# Lovett and Anderson (1996), as that unit gives them.
PEOPLE = [20, 67, 20, 47, 87, 20, 80, 93, 83, 13, 29, 27, 80, 73, 53]
# Where Lisp ACT-R's window puts the buttons' centres.
BUTTONS = {"A": (325, 335), "B": (325, 360), "C": (325, 385), "Reset": (337, 435)}


@pytest.fixture(scope="module")
def trials():
    table = simulate("building-sticks", agents=10_000).trials
    return table.assign(over=table["choice"] == "overshoot")


def test_choices_follow_the_reference_model_and_people(trials):
    shares = 100 * trials.groupby("trial")["over"].mean().to_numpy()
    assert shares == pytest.approx(OVERSHOOT, abs=5)
    assert np.corrcoef(shares, PEOPLE)[0, 1] >= 0.73


def test_solution_times_follow_the_reference_model(trials):
    assert trials["solved"].all()
    assert trials.groupby("trial")["rt"].mean().to_numpy() == pytest.approx(SECONDS, rel=0.1)


def test_recorded_probabilities_are_the_frequencies_of_choices(trials):
    assert np.allclose(trials["p_overshoot"] + trials["p_undershoot"], 1, atol=1e-3)  # a numerical integral
    for _, tenth in trials.groupby((10 * trials["p_overshoot"]).astype(int)):
        p = tenth["p_overshoot"]
        assert abs(tenth["over"].sum() - p.sum()) <= 4 * np.sqrt((p * (1 - p)).sum()) + 1


def test_random_problems_all_get_solved():
    problems = random_problems(300, seed=1)
    table = simulate(BuildingSticks(problems, trials=4), agents=300).trials
    assert table["solved"].all()
    drawn = set(table[["a", "b", "c", "target"]].itertuples(index=False, name=None))
    assert len(drawn) > 250
    assert drawn <= set(problems)


def clicker(*labels):
    """Return a model that clicks these buttons, and then looks for the built stick."""
    model = ModelBuilder().sgp(needs_mouse=True).chunk_type("plan", "step").goal_focus(step=0)
    for label, (x, y) in BUTTONS.items():
        model.define_chunks(f"at-{label}", {"screen-x": x, "screen-y": y, "distance": 1080})
    moves = [
        move
        for label in labels
        for move in ({"cmd": "move-cursor", "loc": f"at-{label}"}, {"cmd": "click-mouse"})
    ]
    for step, move in enumerate([*moves, None]):
        request = {"+manual": move} if move else {"+visual-location": {"color": "blue"}}
        model.p(
            f"step-{step}",
            {"=goal": {"step": step}, "?manual": {"state": "free"}},
            {"=goal": {"step": step + 1}, **request},
        )
    return model


@pytest.mark.parametrize(
    ("labels", "choice", "solved", "clicks", "resets"),
    [
        (["B", "C", "C", "A"], "overshoot", True, 4, 0),  # 250 - 55 - 55 - 15
        (["C", "C", "A", "B"], "undershoot", True, 3, 0),  # a click after the end does not count
        (["B", "Reset", "A", "C", "C"], "overshoot", True, 4, 1),
        (["Reset", "A"], "undershoot", False, 1, 1),
    ],
)
def test_clicks_add_and_take_off_lengths(labels, choice, solved, clicks, resets):
    row = simulate(BuildingSticks([(15, 250, 55, 125)]), clicker(*labels), agents=1).trials.iloc[0]
    assert row[["choice", "solved", "clicks", "resets"]].tolist() == [choice, solved, clicks, resets]
    assert np.isnan(row["rt"]) != solved


def test_the_built_stick_is_a_blue_line_of_its_length():
    trace = replay(BuildingSticks([(15, 250, 55, 125)]), clicker("B", "C")).trace
    found = [line for line in trace.splitlines() if "color blue" in line][-1]
    # From x = 375 on the screen, 195 pixels long.
    assert all(part in found for part in ("kind line", "screen-x 472", "screen-y 435", "width 195"))


@pytest.mark.parametrize("problems", [[], [(1, 2, 3)], [(0, 250, 55, 125)], [(1.5, 250, 55, 125)]])
def test_a_faulty_problem_is_refused(problems):
    with pytest.raises(NeuroactrError, match="problem"):
        BuildingSticks(problems)
