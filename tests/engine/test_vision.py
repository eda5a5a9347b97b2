"""Locations, attention and displays that change. The figures are Lisp ACT-R 7.27.7's."""

import pytest
from probes import DRIVERS, Probe, check, start

from neuroactr import Agents, parse_model
from neuroactr.engine.task import Experiment, Task
from neuroactr.engine.window import Window

WORDS = """(add-visicon-features
    '(isa (visual-location text) screen-x 50 screen-y 300 color red value (text "elm"))
    '(isa (visual-location text) screen-x 200 screen-y 20 color black value (text "fir")))"""
ATTEND = "=visual-location> ==> +visual> cmd move-attention screen-pos =visual-location"
READ = "=visual> value =v ==> !output! (=v)"
WHERE = "=visual-location> screen-x =x ==> !output! (=x)"
CLOSE = """(add-visicon-features
    '(screen-x 101 screen-y 100 color red value 1) '(screen-x 106 screen-y 100 color blue value 2))"""
BOX = "=visual-location> screen-x =x screen-y =y width =w height =h ==> !output! (=x =y =w =h)"
SLOW = "(spp slow :at 0.135) (sgp :auto-attend t)"  # fires just as an automatic shift is encoded

PROBES = {
    "a request sees the object's value": Probe(
        WORDS,
        [
            "==> +visual-location> value text",
            '?visual-location> buffer failure ==> +visual-location> value "fir"',
            WHERE,
        ],
        fired=(50, 100, 150),
        end=150,
        outputs=(200,),
    ),
    "a test of current is dropped before any shift": Probe(
        WORDS,
        ["==> +visual-location> color current screen-x highest", WHERE],
        fired=(50, 100),
        end=100,
        outputs=(200,),
    ),
    "current starts at the origin": Probe(
        WORDS,
        ["==> +visual-location> :nearest current", WHERE],
        fired=(50, 100),
        end=100,
        outputs=(200,),
    ),
    "a second shift is ignored": Probe(
        f"{WORDS} (define-chunks (there screen-x 200 screen-y 20))",
        [ATTEND, "?visual> state busy ==> +visual> cmd move-attention screen-pos there", READ],
        fired=(50, 100, 185),
        end=185,
        outputs=('"elm"',),
    ),
    "a shift finds the feature most like the location": Probe(
        f"{CLOSE} (define-chunks (there screen-x 100 screen-y 100 color blue))",
        ["==> +visual> cmd move-attention screen-pos there", READ],
        fired=(50, 185),
        end=500,
        outputs=(2,),
    ),
    "a shift otherwise finds the nearest": Probe(
        f"{CLOSE} (define-chunks (there screen-x 105 screen-y 100))",
        ["==> +visual> cmd move-attention screen-pos there", READ],
        fired=(50, 185),
        end=500,
        outputs=(2,),
    ),
    "a firing comes before unstuffing": Probe(
        f"{WORDS} (sgp :unstuff-visual-location 0.1)",
        ["==>", "==> -visual-location> +retrieval> color red", "=retrieval> ==>"],
        fired=(50, 100, 150),
        end=150,
    ),
    "two automatic shifts are both encoded": Probe(
        f"{WORDS} (sgp :auto-attend t)",
        ["==> +visual-location> color red", "==> +visual-location> color black", READ, READ],
        fired=(50, 100, 235),
        end=235,
        outputs=('"elm"',),
    ),
    "a clear frees execution but the object still arrives": Probe(
        WORDS,
        [
            ATTEND,
            "?visual> state busy ==> +visual> cmd clear",
            "?visual> execution free processor busy ==>",
            READ,
        ],
        fired=(50, 100, 150, 200),
        end=200,
        outputs=('"elm"',),
    ),
    "a location request is the last command": Probe(
        WORDS,
        ["==> +visual-location> color red", "?visual> last-command find-location ==>"],
        fired=(50, 100),
        end=100,
    ),
    "a harvest is cleared before the buffer of a request": Probe(
        f"{WORDS} (sgp :esc t :bll 0.5 :lf 0.2 :rt -9)",
        [
            "==> +visual-location> color red",
            f"{ATTEND} =visual-location>",
            "=visual> ==> +visual-location> color black",
            "==> +visual-location> color red",
            f"{ATTEND} =visual-location>",
            "=visual> ==> +visual-location> color black",
            '==> +retrieval> value "elm"',
            '=retrieval> ==> +retrieval> value "elm" :recently-retrieved nil',
            "=retrieval> ==>",
        ],
        fired=(50, 100, 235, 285, 335, 470, 520, 592, 702),
        end=702,
    ),
    "automatic shifts 20 ms apart are all made": Probe(
        f"{WORDS} (sgp :auto-attend t :dat 0.02)",
        [
            "==> +visual-location> color red",
            "==> +visual-location> color black",
            "==> +visual-location> color red",
            READ,
            READ,
            READ,
        ],
        fired=(20, 40, 60, 175, 215),
        end=215,
        outputs=('"elm"', '"elm"'),
    ),
    "a shift after a clear does not replace an encoding": Probe(
        f"{WORDS} (sgp :dat 0.03) (define-chunks (far screen-x 200 screen-y 20))",
        [
            ATTEND,
            "?visual> state busy ==> +visual> cmd clear",
            "?visual> execution free ==> +visual> cmd move-attention screen-pos far",
            READ,
            READ,
        ],
        fired=(30, 60, 90, 145, 205),
        end=205,
        outputs=('"elm"', '"fir"'),
    ),
    "a new default stuffs nothing at the instant of a shift": Probe(
        f"{WORDS} (p at-once =goal> step 1 ==> =goal> step 2"
        " +visual-location> isa set-visloc-default color black) (spp at-once :at 0)",
        [ATTEND, "=imaginal> ==>", "?visual-location> buffer empty ==>"],
        fired=(50, 50, 100),
        end=135,
    ),
    "an unstuffing erases what a new default stuffs at its instant": Probe(
        f"{WORDS} (sgp :unstuff-visual-location 0.1)",
        [
            "==>",
            "==> +visual-location> isa set-visloc-default color black",
            "?visual-location> buffer empty ==>",
        ],
        fired=(50, 100, 150),
        end=150,
    ),
    "a firing that was scheduled first precedes an encoding": Probe(
        f"{WORDS} (p slow =goal> step 1 ==> =goal> step 2 -visual>) {SLOW}",
        ["==> +visual-location> color red", "=imaginal> ==>", READ],
        fired=(50, 185, 235),
        end=235,
        outputs=('"elm"',),
    ),
    "an encoding that follows a firing precedes its requests": Probe(
        f"{WORDS} (define-chunks (far screen-x 200 screen-y 20)) (p slow =goal> step 1 ?visual> state busy"
        f" ==> =goal> step 2 +visual> cmd move-attention screen-pos far) {SLOW}",
        ["==> +visual-location> color red", "=imaginal> ==>", READ, READ],
        fired=(50, 185, 235, 320),
        end=320,
        outputs=('"elm"', '"fir"'),
    ),
}

WINDOW = Window()
# Each change is a time in milliseconds, a method of `Item`, an item, and its new look.
CHANGES = {
    "the latest onset wins": (
        [(0, "show", 0, WINDOW.text("elm", 20, 40)), (30, "show", 1, WINDOW.text("fir", 90, 40))],
        Probe(
            "",
            ["==> +visual-location> kind text", WHERE],
            fired=(50, 100),
            end=100,
            outputs=(401,),
        ),
    ),
    "the display is read at the end of a shift": (
        [(0, "show", 0, WINDOW.text("elm", 20, 40)), (100, "show", 0, WINDOW.text("fir", 20, 40))],
        Probe(
            "",
            [ATTEND, READ],
            fired=(50, 185),
            end=600,
            outputs=('"fir"',),
        ),
    ),
    "an update waits for the conflict resolution after a shift is asked for": (
        [(0, "show", 0, WINDOW.text("elm", 20, 40)), (20, "show", 1, WINDOW.text("fir", 90, 40))],
        Probe(
            "",
            [ATTEND, "?visual-location> buffer empty ==>", WHERE],
            fired=(50, 100, 150),
            end=150,
            outputs=(331,),
        ),
    ),
    "an update waits for a second visual request too": (
        [(0, "show", 0, WINDOW.text("elm", 20, 40)), (20, "show", 1, WINDOW.text("fir", 90, 40))],
        Probe(
            "",
            [ATTEND, "?visual> state busy ==> +visual> cmd clear-all-finsts", WHERE],
            fired=(50, 100, 150),
            end=150,
            outputs=(331,),
        ),
    ),
    "a replaced feature is encoded again": (
        [(0, "show", 0, WINDOW.text("elm", 20, 40)), (300, "show", 0, WINDOW.text("fir", 20, 40))],
        Probe(
            "",
            [
                ATTEND,
                READ,
                "?visual> execution busy processor free ==>",
                f"?visual> buffer unrequested {READ}",
            ],
            fired=(50, 185, 350, 435),
            end=800,
            outputs=('"elm"', '"fir"'),
        ),
    ),
    "a deleted feature is an error": (
        [(0, "show", 0, WINDOW.text("elm", 20, 40)), (300, "show", 0, [])],
        Probe(
            "",
            [ATTEND, READ, "?visual> state error buffer failure buffer unrequested ==>"],
            fired=(50, 185, 435),
            end=435,
            outputs=('"elm"',),
        ),
    ),
    "a chunk stays when its feature goes": (
        [(0, "show", 0, WINDOW.text("elm", 20, 40)), (300, "show", 0, [])],
        Probe(
            "",
            [ATTEND, f"?visual> state error {READ}"],
            fired=(50, 435),
            end=435,
            outputs=('"elm"',),
        ),
    ),
    "another feature on the spot is not encoded": (
        [(0, "show", 0, WINDOW.text("elm", 20, 40)), (300, "show", 1, WINDOW.text("fir", 20, 40))],
        Probe(
            "",
            [ATTEND, READ, READ],
            fired=(50, 185),
            end=800,
            outputs=('"elm"',),
        ),
    ),
    "a feature is encoded where nothing was, and the error stays": (
        [
            (0, "show", 0, WINDOW.text("elm", 20, 40)),
            (100, "show", 0, []),
            (300, "show", 0, WINDOW.text("fir", 20, 40)),
        ],
        Probe(
            "",
            [ATTEND, f"?visual> state error {READ}"],
            fired=(50, 435),
            end=800,
            outputs=('"fir"',),
        ),
    ),
    "a feature that is drawn again keeps its finst": (
        [(0, "show", 0, WINDOW.text("elm", 20, 40)), (300, "show", 0, WINDOW.text("elm", 20, 40))],
        Probe(
            "",
            [ATTEND, READ, "?visual> state busy ==> +visual-location> :attended t", WHERE],
            fired=(50, 185, 350, 400),
            end=400,
            outputs=('"elm"', 331),
        ),
    ),
    "a changed line is encoded again but is not new": (
        [
            (0, "show", 0, [WINDOW.line((20, 50), (60, 50))]),
            (700, "change", 0, [WINDOW.line((20, 50), (61, 49))]),
        ],
        Probe(
            "",
            [ATTEND, READ, f"{READ} +visual-location> :attended new", "?visual-location> buffer failure ==>"],
            fired=(50, 185, 835, 885),
            end=885,
            outputs=(90, 89),
        ),
    ),
    "a scene change lasts until it is cleared": (
        [(0, "show", 0, WINDOW.text("elm", 20, 40)), (700, "show", 1, WINDOW.text("fir", 90, 40))],
        Probe(
            "",
            [
                "?visual> scene-change t ==> +visual> cmd clear-scene-change",
                "?visual> scene-change nil ==>",
                "?visual> scene-change t ==>",
            ],
            fired=(50, 100, 750),
            end=1200,
        ),
    ),
    "a small change is no scene change": (
        [(0, "show", 0, WINDOW.text("a b c d", 20, 40)), (100, "show", 1, WINDOW.text("fir", 90, 40))],
        Probe(
            "",
            ["?visual> scene-change nil ==>"],
            fired=(150,),
            end=500,
        ),
    ),
    "text has a feature for each run of letters or signs": (
        [(0, "show", 0, WINDOW.text("elm,fir", 20, 40))],
        Probe(
            "",
            [f'{BOX} +visual-location> value ","', f'{BOX} +visual-location> value "fir"', BOX],
            fired=(50, 100, 150),
            end=150,
            outputs=(331, 346, 21, 10, 346, 346, 7, 10, 359, 346, 21, 10),
        ),
    ),
    "a button has an oval and its label": (
        [(0, "show", 0, WINDOW.button("go on", 20, 30, width=65, height=25).features)],
        Probe(
            "",
            ["==> +visual-location> kind oval", f'{BOX} +visual-location> value "on"', BOX],
            fired=(50, 100, 150),
            end=150,
            outputs=(352, 342, 65, 25, 362, 342, 14, 10),
        ),
    ),
    "a line has a tilt, and its object has ends": (
        [(0, "show", 0, [WINDOW.line((20, 50), (61, 20))])],
        Probe(
            "",
            [
                f"{BOX} =visual-location>",
                ATTEND,
                "=visual> value =v end1-x =x end2-y =y ==> !output! (=v =x =y)",
            ],
            fired=(50, 100, 235),
            end=235,
            outputs=(340, 335, 41, 30, 54, 320, 320),
        ),
    ),
    "current follows a redrawn feature once its location has merged": (
        [
            (0, "show", 0, WINDOW.text("elm", 20, 40)),
            (0, "show", 1, WINDOW.text("fir", 90, 140)),
            (100, "show", 0, WINDOW.text("elm", 20, 40)),
        ],
        Probe(
            "",
            [ATTEND, "==>", READ, "==> +visual-location> screen-y current screen-x highest", WHERE],
            fired=(50, 100, 185, 235, 285),
            end=285,
            outputs=('"elm"', 331),
        ),
    ),
    "a redrawn feature that kept its finst is not new when that runs out": (
        [
            (0, "show", 0, WINDOW.text("elm", 20, 40)),
            (0, "show", 1, WINDOW.text("fir", 90, 140)),
            (200, "show", 0, WINDOW.text("elm", 20, 40)),
        ],
        Probe(
            "(sgp :visual-finst-span 0.1)",
            [
                ATTEND,
                f"{READ} +visual> cmd clear",
                "==>",
                "==> +visual-location> :attended new screen-x lowest",
                WHERE,
            ],
            fired=(50, 185, 235, 285, 335),
            end=335,
            outputs=('"elm"', 401),
        ),
    ),
}


@pytest.mark.parametrize("driver", DRIVERS)
@pytest.mark.parametrize("name", PROBES)
def test_agrees_with_lisp(name, driver):
    check(PROBES[name], driver)


class Slides(Task):
    def __init__(self, changes):
        self.changes = changes

    def stage(self, lab):
        return Showing(lab, self.changes)


class Showing(Experiment):
    def __init__(self, lab, changes):
        super().__init__(lab)
        self.changes = changes
        self.items = [lab.display.add([look for *_, look in changes]) for _ in range(2)]

    def on_timer(self, rows):
        now = self.lab.now[rows]
        for number, (time, method, item, _) in enumerate(self.changes):
            getattr(self.items[item], method)(rows.where(now == time), number)
        for time, *_ in reversed(self.changes):
            later = rows.where(now < time)
            self.lab.timer.start(later, time - later.pick(now))

    start = on_timer


@pytest.mark.parametrize("driver", DRIVERS)
@pytest.mark.parametrize("name", CHANGES)
def test_a_changing_display_agrees_with_lisp(name, driver):
    changes, probe = CHANGES[name]
    run = start(probe.setup, probe.steps, task=Slides(changes), traced=True, driver=driver).advance(10)

    log = run.engine.parts.trace.log
    assert tuple(round(time * 1000) for time, _ in log.fired) == probe.fired
    assert tuple(value for _, values in log.outputs for value in values) == probe.outputs
    assert run.time.item() == probe.end / 1000


def test_a_clear_through_a_variable_slot_name_makes_vision_busy():
    model = parse_model("""(define-model clearing (chunk-type order step slot value cmd)
      (define-chunks (ask) (check)) (goal-focus (step ask slot cmd value clear))
      (p clear =goal> step ask slot =slot value =value ==> +visual> =slot =value =goal> step check)
      (p busy =goal> step check ?visual> state busy ==> -goal>))""")

    assert Agents(model)().firings.tolist() == [[1, 1]]
