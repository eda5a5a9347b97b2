"""Merging, ties and activation. The figures are Lisp ACT-R 7.27.7's."""

import pytest
from probes import DRIVERS, Probe, check

RECALL = "=retrieval> kept =k ==> !output! (=k)"
CROWD = "(add-dm (hub) (one kept hub step 11) (two kept hub step 12) (three kept hub step 13))"

PROBES = {
    "3 and 3.0 match but do not merge": Probe(
        "(add-dm (whole kept 3))",
        [
            "==> +imaginal> kept 3.0",
            "=imaginal> kept 3 ==> +retrieval> kept 3",
            "=retrieval> ==> +retrieval> kept 3 :recently-retrieved nil",
            "=retrieval> ==>",
        ],
        fired=(50, 300, 350, 400),
        end=400,
    ),
    "the first chunk in the alphabet wins a tie": Probe(
        "(add-dm (moth kept 1) (gnat kept 2) (wasp kept 3))",
        ["==> +retrieval> - kept nil", RECALL],
        fired=(50, 100),
        end=100,
        outputs=(2,),
    ),
    "a negative Sji becomes 0": Probe(
        f"(sgp :esc t :mas 1 :ga 1 :rt -5) {CROWD}",
        ["==> =goal> kept hub +retrieval> step 11", "=retrieval> ==>"],
        fired=(50, 1100),
        end=1100,
    ),
    "a negative Sji counts under :nsji": Probe(
        f"(sgp :esc t :mas 1 :ga 1 :rt -5 :nsji t) {CROWD}",
        ["==> =goal> kept hub +retrieval> step 11", "=retrieval> ==>"],
        fired=(50, 1572),
        end=1572,
    ),
    "a changed copy keeps its base level": Probe(
        "(sgp :esc t) (add-dm (fact kept 1)) (set-base-levels (fact 1.5))",
        [
            "==> +retrieval> kept 1",
            "=retrieval> ==> =retrieval> kept 2 +retrieval> kept 2",
            "=retrieval> ==>",
        ],
        fired=(50, 323, 596),
        end=596,
    ),
    "a changed copy keeps its Sji": Probe(
        "(sgp :esc t :mas 2 :ga 1) (add-dm (cue) (fact kept 1)) (add-sji (cue fact 1.2))",
        [
            "==> =goal> kept cue",
            "==> +retrieval> kept 1",
            "=retrieval> ==> =retrieval> kept 2 +retrieval> kept 2",
            "=retrieval> ==>",
        ],
        fired=(50, 100, 451, 802),
        end=802,
    ),
    "an overwritten copy keeps its base level": Probe(
        "(sgp :esc t) (add-dm (fact kept 1)) (set-base-levels (fact 1.5))",
        [
            "==> @imaginal> fact",
            "=imaginal> ==> =imaginal> kept 2 -imaginal> +retrieval> kept 2",
            "=retrieval> ==>",
        ],
        fired=(50, 100, 373),
        end=373,
    ),
    "a changed chunk is neither recently retrieved nor not": Probe(
        "(add-dm (fact kept 1)) (p stale =goal> step 2 ?retrieval> recently-retrieved nil ==> -goal>)",
        [
            "==> +retrieval> kept 1",
            "=retrieval> ?retrieval> recently-retrieved t ==> =retrieval> kept 2",
            "?retrieval> recently-retrieved t ==>",
        ],
        fired=(50, 100),
        end=100,
    ),
    "evenly spaced references fall between milliseconds": Probe(
        "(sgp :esc t :bll 0.5 :ol nil :lf 50) (add-dm (fact kept 1)) (set-base-levels (fact 3 -0.01))",
        ["==> +retrieval> kept 1", "=retrieval> ==>"],
        fired=(50, 4064),
        end=4064,
    ),
    "a chunk that comes to equal another takes its later merges": Probe(
        "(sgp :esc t :bll 0.5 :lf 0.3 :rt -9) (add-dm (part kept 1) (whole kept part step 20))",
        [
            "==> +retrieval> kept 1",
            "=retrieval> ==> =retrieval> +imaginal> kept =retrieval step 20",
            "=imaginal> ==> -imaginal>",
            "==> -retrieval> +imaginal> kept part step 20",
            "=imaginal> ==> +retrieval> step 20",
            "=retrieval> ==>",
        ],
        fired=(50, 134, 384, 434, 684, 775),
        end=775,
    ),
}


@pytest.mark.parametrize("driver", DRIVERS)
@pytest.mark.parametrize("name", PROBES)
def test_agrees_with_lisp(name, driver):
    check(PROBES[name], driver)
