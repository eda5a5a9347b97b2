"""Matching, buffer actions and their order. The figures are Lisp ACT-R 7.27.7's."""

import pytest
from probes import DRIVERS, Probe, check, check_end_times

PROBES = {
    "an action time rounds halves to even": Probe(
        "(sgp :dat 0.0625)",
        ["==>", "==>"],
        fired=(62, 124),
        end=124,
    ),
    "the last production defined wins a tie": Probe(
        "(p early =goal> step 0 ==> =goal> step 5 !output! (1))",
        ["==> !output! (2)"],
        fired=(50,),
        end=50,
        outputs=(2,),
    ),
    "a request to busy imaginal is ignored": Probe(
        "",
        [
            "==> +imaginal> kept 1",
            "?imaginal> state busy ==> +imaginal> kept 2",
            "=imaginal> kept =k ==> !output! (=k)",
        ],
        fired=(50, 100, 300),
        end=300,
        outputs=(1,),
    ),
    "a failure is not a buffer that is not empty": Probe(
        "",
        [
            "==> +retrieval> kept 1",
            "?retrieval> buffer failure ==> +retrieval> kept 1",
            "?retrieval> - buffer empty ==>",
        ],
        fired=(50, 100),
        end=100,
    ),
    "an overwrite can name the chunk that it replaces": Probe(
        "",
        [
            "==> +imaginal> kept 1",
            "=imaginal> ==> @imaginal> kept =imaginal",
            "=imaginal> kept =old ==> +imaginal> =old",
            "=imaginal> kept =k ==> !output! (=k)",
        ],
        fired=(50, 300, 350, 600),
        end=600,
        outputs=(1,),
    ),
    "an indirect request is read before a goal modification request": Probe(
        "(p change =goal> step 1 ==> *goal> step 9 +imaginal> =goal) (p tell =imaginal> step =s ==> "
        "!output! (=s))",
        ["==>"],
        fired=(50, 100, 350),
        end=350,
        outputs=(1,),
    ),
    "an indirect modification is read before other modifications": Probe(
        "",
        ["==> +imaginal> kept 1", "=imaginal> ==> =imaginal> =goal", "=imaginal> step =s ==> !output! (=s)"],
        fired=(50, 300, 350),
        end=350,
        outputs=(1,),
    ),
    "an indirect modification request is read before modifications": Probe(
        "",
        ["==> +imaginal> kept 1", "=imaginal> ==> *imaginal> =goal", "=imaginal> step =s ==> !output! (=s)"],
        fired=(50, 300, 550),
        end=550,
        outputs=(1,),
    ),
    "an imaginal modification lands before a firing at its instant": Probe(
        "(sgp :imaginal-delay 0.05)",
        [
            "==> +imaginal> kept 1",
            "=imaginal> ==> *imaginal> kept 2",
            "==> -imaginal> +retrieval> - kept nil",
            "=retrieval> kept =k ==> !output! (=k)",
        ],
        fired=(50, 150, 200, 250),
        end=250,
        outputs=(2,),
    ),
}


@pytest.mark.parametrize("driver", DRIVERS)
@pytest.mark.parametrize("name", PROBES)
def test_agrees_with_lisp(name, driver):
    check(PROBES[name], driver)


def test_randomized_firings_and_imaginal_delays():
    steps = ["==> +imaginal> kept 1", "=imaginal> ==>"]
    check_end_times("(sgp :randomize-time t :vpft t :vidt t)", steps, mean=0.3011, sd=0.0416)
