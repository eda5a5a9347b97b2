import pytest
import torch
from probes import DRIVERS, Probe, check, check_end_times, start

STEADY = "(sgp :time-noise 1e-9 :time-master-start-increment .02)"

# The figures are those of Lisp ACT-R 7.27.7.
PROBES = {
    "ticks lengthen": Probe(
        STEADY,
        ["==> +temporal> isa time", "=temporal> ticks =t >= ticks 9 ==> !output! (=t) +temporal> isa clear"],
        fired=(50, 371),
        end=371,
        outputs=(9,),
    ),
    "a tick lands after a firing at its instant": Probe(
        "(sgp :time-noise 1e-9 :time-master-start-increment .025 :time-mult 1)",
        [
            "==> +temporal> isa time",
            "=temporal> ==> =temporal> ticks 70",
            "=temporal> ticks =t ==> !output! (=t) +temporal> isa clear",
        ],
        fired=(50, 100, 150),
        end=150,
        outputs=(2,),
    ),
    "an emptied buffer stops the count at the next tick": Probe(
        STEADY, ["==> +temporal> isa time", "=temporal> ticks 5 ==> -temporal>"], fired=(50, 222), end=239
    ),
    "a new request starts again from zero": Probe(
        STEADY,
        [
            "==> +temporal> isa time",
            "=temporal> ticks 4 ==> +temporal> ticks 9",
            "=temporal> ticks =t ==> !output! (=t) *temporal> ticks nil",
        ],
        fired=(50, 193, 243),
        end=259,
        outputs=(0,),
    ),
}


@pytest.mark.parametrize("driver", DRIVERS)
@pytest.mark.parametrize("name", PROBES)
def test_an_agent_does_what_lisp_act_r_did(name, driver):
    check(PROBES[name], driver)


def test_noisy_agents_end_when_those_of_lisp_act_r_did():
    steps = [
        "==> +temporal> isa time",
        "=temporal> ticks 12 ==> +temporal> isa time",
        "=temporal> ticks 6 ==> +temporal> isa clear",
    ]
    check_end_times("(sgp :time-noise .05)", steps, mean=0.4718, sd=0.1512)


@pytest.mark.parametrize("driver", DRIVERS)
def test_each_agent_can_have_its_own_pace(driver):
    steps = ["==> +temporal> isa time", "=temporal> ticks 3 ==> +temporal> isa clear"]
    run = start(STEADY, steps, 2, parameters={"time-mult": torch.tensor([1.0, 2.0])}, driver=driver).advance()

    assert run.time.tolist() == [0.16, 0.24]  # two firings, and ticks of 20 + 20 + 20 or 20 + 40 + 80 ms
