import pytest
import torch
from conformance_checks import AGENTS, EXPECTED, FOLDER, check_deterministic, check_stochastic

from neuroactr.engine.agents import Agents
from neuroactr.engine.running import describe_agent, describe_batch

DETERMINISTIC = [name for name, expected in EXPECTED.items() if expected["kind"] == "deterministic"]
STOCHASTIC = [name for name in EXPECTED if name not in DETERMINISTIC]


def run(name, count, **options):
    with torch.inference_mode():
        return Agents(FOLDER / f"{name}.lisp", count).start(**options).advance(EXPECTED[name]["run_seconds"])


@pytest.mark.parametrize("driver", ["indexed", "masked"])
@pytest.mark.parametrize("name", DETERMINISTIC)
def test_one_agent_does_what_lisp_act_r_did(name, driver):
    check_deterministic(describe_agent(run(name, 1, traced=True, driver=driver)).data, EXPECTED[name])


@pytest.mark.parametrize("name", DETERMINISTIC)
def test_a_batch_that_keeps_only_the_memory_it_needs_does_the_same(name):
    batch, expected = run(name, 3), EXPECTED[name]
    fired = [production for _, production in expected["fired"]]

    assert batch.time.tolist() == [expected["end_time"]] * 3
    assert batch.firings.tolist() == [[fired.count(production) for production in batch.productions]] * 3


@pytest.mark.parametrize("name", STOCHASTIC)
def test_many_agents_have_the_statistics_of_lisp_act_r(name):
    batch, expected = run(name, AGENTS), EXPECTED[name]
    error = check_stochastic({"runs": AGENTS, **describe_batch(batch).data}, expected)

    ending = expected["end_time_stats"]
    shares = [(batch.time <= decile + 1e-9).double().mean().item() for decile in ending["deciles"]]
    assert shares == pytest.approx(ending["cdf_at_deciles"], abs=2.25 * error)


@pytest.mark.parametrize("name", STOCHASTIC)
def test_both_drivers_give_each_agent_the_same_history(name):
    indexed, masked = (run(name, 200, driver=driver) for driver in ("indexed", "masked"))

    # A float sum may differ in its last bit with the shape of the batch, and so round another way.
    assert (indexed.time == masked.time).double().mean() >= 0.99
    assert (indexed.firings == masked.firings).all(dim=1).double().mean() >= 0.99
