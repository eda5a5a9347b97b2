import pytest
from probes import DRIVERS, Probe, check, check_end_times, model_text

from neuroactr.language.reader import parse_model
from neuroactr.language.writer import write_model

SALES = (
    "(chunk-type sale wood price grade note rank) (define-chunks (oak) (ash)) "
    "(add-dm (poor rank 1) (mid rank 2) (top rank 3)) "
    '(add-dm (a wood oak price 80 grade poor note "dry") '
    '(b wood oak price 120 grade top note "wet") (c wood ash price 40 note "wet")) '
)
LEVELS = "(set-base-levels (a .5) (b .3) (c .1)) "
SIMILAR = "(set-similarities (poor mid -.3) (mid top -.3) (oak ash -.4))"
USUAL = "(sgp :esc t :tmp .5 :lf .4 :rt -1) "
PRICE = "=blending> price =p ==> !output! (=p)"
GRADE = "=blending> grade =g ==> !output! (=g)"

# The figures are those of Lisp ACT-R 7.27.7.
PROBES = {
    "a chunk without the slot still takes its share": Probe(
        USUAL + SALES + "(add-dm (d wood oak))" + LEVELS,
        ["==> +blending> wood oak", PRICE],
        fired=(50, 200),
        end=200,
        outputs=(78.7158,),
    ),
    "a chunk between the votes can win": Probe(
        USUAL + SALES + LEVELS + SIMILAR,
        ["==> +blending> wood oak", GRADE],
        fired=(50, 233),
        end=233,
        outputs=("mid",),
    ),
    "unless the slot is not generalized": Probe(
        USUAL + SALES + LEVELS + SIMILAR,
        ["==> +blending> wood oak :do-not-generalize (grade)", GRADE],
        fired=(50, 233),
        end=233,
        outputs=("poor",),
    ),
    "strings vote among themselves": Probe(
        USUAL + SALES + LEVELS,
        ["==> +blending> > price 0", "=blending> note =n ==> !output! (=n)"],
        fired=(50, 197),
        end=197,
        outputs=('"wet"',),
    ),
    "a tie among all of memory goes to the newest": Probe(
        USUAL + SALES + LEVELS,
        ["==> +blending> price 40", "=blending> wood =w ==> !output! (=w)"],
        fired=(50, 462),
        end=462,
        outputs=("c",),
    ),
    "ignored slots stay empty": Probe(
        USUAL + SALES + LEVELS,
        [
            "==> +blending> wood oak :ignore-slots (price note)",
            "=blending> price nil note nil - grade nil ==>",
        ],
        fired=(50, 233),
        end=233,
    ),
    "spreading and learning weigh in": Probe(
        USUAL + "(sgp :bll .5 :ol nil :mas 2.5 :mp 1)" + SALES + SIMILAR,
        [
            "==> +imaginal> grade top",
            "?imaginal> state free ==> +blending> wood ash",
            PRICE,
            "==> +blending> wood oak",
            PRICE,
        ],
        fired=(50, 300, 388, 438, 507),
        end=507,
        outputs=(114.5934, 114.8474),
    ),
    "a hook gives the similarities": Probe(
        "(defun alike (x y) (when (and (or (eq x 'mid) (eq y 'mid)) (not (eq x y))) -.2)) "
        + USUAL
        + "(sgp :sim-hook alike)"
        + SALES
        + LEVELS,
        ["==> +blending> wood oak", GRADE],
        fired=(50, 233),
        end=233,
        outputs=("mid",),
    ),
    "a weak blend fails": Probe(
        "(sgp :esc t :tmp .5 :lf .4 :rt 1.2)" + SALES + LEVELS,
        ["==> +blending> wood oak", "?blending> state error buffer failure ==> +blending> > price 0", PRICE],
        fired=(50, 220, 367),
        end=367,
        outputs=(84.1703,),
    ),
    "a new request abandons the last": Probe(
        USUAL + SALES + LEVELS,
        ["==> +blending> wood oak", "?blending> state busy ==> +blending> wood ash", PRICE],
        fired=(50, 100, 512),
        end=512,
        outputs=(40.0,),
    ),
    "it takes time without esc": Probe(
        "(sgp :tmp .5)" + SALES,
        ["==> +blending> wood oak", PRICE],
        fired=(50, 600),
        end=600,
        outputs=(100.0,),
    ),
    "it places no finst": Probe(
        USUAL + SALES + LEVELS,
        [
            "==> +blending> wood ash",
            "=blending> ==> @blending> +retrieval> wood ash :recently-retrieved nil",
            "=retrieval> price =p ==> !output! (=p)",
        ],
        fired=(50, 462, 874),
        end=874,
        outputs=(40,),
    ),
}


@pytest.mark.parametrize("driver", DRIVERS)
@pytest.mark.parametrize("name", PROBES)
def test_an_agent_does_what_lisp_act_r_did(name, driver):
    check(PROBES[name], driver)


def test_noisy_agents_end_when_those_of_lisp_act_r_did():
    steps = ["==> +blending> wood oak", "=blending> > price 95 ==>"]
    check_end_times("(sgp :esc t :ans .4 :lf .4 :rt .3)" + SALES + LEVELS, steps, mean=0.2082, sd=0.0689)


def test_lists_of_slots_are_written_back():
    model = parse_model(model_text(SALES, ["==> +blending> wood oak :ignore-slots (price note)"]))

    assert ":ignore-slots (price note)" in write_model(model)
    assert parse_model(write_model(model)) == model
