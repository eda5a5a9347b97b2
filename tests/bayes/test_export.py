import pytest

from neuroactr import BayesianNetwork, Node, export_network, parse_model, run_model


def test_the_export_runs_as_an_ordinary_model_and_drops_worlds(garden_file, garden, exact):
    text, rounding = export_network(garden_file, {"grass": "12+"})
    model = parse_model(text)
    firings = {
        name: each["mean"] for name, each in run_model(model, agents=20_000).data["firing_stats"].items()
    }
    truth, chance = exact(garden, {"grass": "12+"})

    assert (model.parameters["er"], model.warnings, rounding.largest_error) == (True, (), 0)
    assert str(rounding).endswith("the rounding error is 0.")
    assert all(production.u is None for production in model.productions)
    # About four standard errors.
    assert firings["keep-world"] == pytest.approx(chance, abs=0.013)
    assert firings["rain.yes"] / firings["keep-world"] == pytest.approx(truth["rain"]["yes"], abs=0.025)


def test_the_rounding_error_is_stated():
    text, _ = export_network(BayesianNetwork([Node("a", ["x", "y"], [0.27, 0.73])]), copies=4)
    assert "rounding error in a table is 0.02." in text.partition("(clear-all)")[0].replace("\n;;", "")


def test_any_name_comes_back_as_it_was_written():
    names = [
        "<5",
        "12+",
        "Asy/Patch",
        "None",
        "none",
        "nil",
        "t",
        "1",
        "1.0",
        "=x",
        'a "b" ~a',
        "日本",
        "中",
        "isa",
    ]
    names += ["step", "world", "free", "(;|", "lt-5", "a\nb"]
    nodes = [Node(name, names, [float(state == name) for state in names]) for name in names]
    text, _ = export_network(BayesianNetwork(nodes, name='1 "odd"\n(name)'))
    outcome = run_model(parse_model(text))
    data = outcome.data

    # Lisp ACT-R would obey a `~` in an !output!, so such a name is printed by other means.
    plain = [name for name in names if "~" not in name]
    assert [line[1:-1] for _, (line,) in data["outputs"]] == [f"{name} = {name}" for name in plain]
    assert 'a "b" ~a = a "b" ~a' in str(outcome)
    facts = [slots for slots, _ in data["final_memory"]]
    assert [fact["world"] for fact in facts] == [1] * len(names)
