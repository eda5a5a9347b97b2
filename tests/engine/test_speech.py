import pytest
from probes import DRIVERS, Probe, check, check_end_times, start

from neuroactr.engine.task import Experiment
from neuroactr.language.values import String

ATTEND = "=aural-location> ?aural> state free ==> +aural> event =aural-location"
HEAR = "=aural> content =c ==> !output! (=c)"

# The figures are those of Lisp ACT-R 7.27.7.
PROBES = {
    "each stage in turn": Probe(
        "",
        [
            '==> +vocal> cmd speak string "harbour"',
            "?vocal> preparation free execution busy processor busy ==>",
            "?vocal> processor free ==>",
            "?vocal> state free last-command speak ==>",
        ],
        fired=(50, 250, 300, 650),
        end=650,
    ),
    "preparation depends on the last request": Probe(
        "",
        [
            '==> +vocal> cmd speak string "one"',
            '==> +vocal> cmd speak string "ONE"',
            '==> +vocal> speak "two"',
            '==> +vocal> cmd subvocalize string "two"',
            "?vocal> state free ==>",
        ],
        fired=(50, 450, 700, 1050, 1450),
        end=1550,
    ),
    "a request jams in preparation and queues after it": Probe(
        "",
        [
            '==> +vocal> cmd speak string "lighthouse"',
            '?vocal> preparation busy ==> +vocal> cmd speak string "lost"',
            '?vocal> preparation free ==> +vocal> cmd speak string "next"',
            "?vocal> state free ==>",
        ],
        fired=(50, 100, 250, 1050),
        end=1100,
    ),
    "an agent hears itself": Probe(
        "(sgp :syllable-rate .2 :char-per-syllable 2)",
        [
            '==> +vocal> cmd speak string "anchor"',
            "=aural-location> location self ?aural> state free ==> +aural> event =aural-location",
            HEAR,
        ],
        fired=(50, 600, 1100),
        end=1100,
        outputs=('"anchor"',),
    ),
    "an inner voice takes no time to encode": Probe(
        "(sgp :subvocalize-detect-delay .1)",
        [
            '==> +vocal> cmd subvocalize string "anchor"',
            "=aural-location> location internal ?aural> state free ==> +aural> event =aural-location",
            HEAR,
        ],
        fired=(50, 400, 450),
        end=550,
        outputs=('"anchor"',),
    ),
    "only a string can be said": Probe(
        "",
        ["==> +vocal> cmd speak string 7", "?vocal> state free last-command speak ==>"],
        fired=(50, 100),
        end=100,
    ),
    "a string made at run time has its own length": Probe(
        "",
        ['==> !bind! =s (format nil "~a boats" 12345) +vocal> cmd speak string =s', "?vocal> state free ==>"],
        fired=(50, 850),
        end=850,
    ),
    "a cleared preparation still takes its time": Probe(
        "",
        ['==> +vocal> cmd speak string "sail"', "?vocal> preparation busy ==> +vocal> isa clear"],
        fired=(50, 100),
        end=200,
    ),
    "a second clear leaves the processor free": Probe(
        "",
        [
            '==> +vocal> cmd speak string "sail"',
            "?vocal> preparation busy ==> +vocal> isa clear",
            "?vocal> preparation busy ==> +vocal> isa clear",
            "?vocal> processor free ==>",
        ],
        fired=(50, 100, 150, 200),
        end=200,
    ),
}


@pytest.mark.parametrize("driver", DRIVERS)
@pytest.mark.parametrize("name", PROBES)
def test_an_agent_does_what_lisp_act_r_did(name, driver):
    check(PROBES[name], driver)


def test_noisy_agents_end_when_those_of_lisp_act_r_did():
    steps = ['==> +vocal> cmd speak string "one"', ATTEND, HEAR]
    check_end_times("(sgp :randomize-time 2)", steps, mean=0.7252, sd=0.0992)


class Microphone(Experiment):
    def __init__(self, lab):
        super().__init__(lab)
        self.words, self.times = lab.field(0), lab.field(0)

    def on_speech(self, rows, words):
        self.words[rows], self.times[rows] = words, self.lab.now[rows]


class Recording:
    stage = Microphone


@pytest.mark.parametrize("driver", DRIVERS)
def test_a_task_hears_only_what_is_said_aloud(driver):
    steps = ['==> +vocal> cmd speak string "Yes"', '==> +vocal> cmd subvocalize string "no"']
    run = start("", steps, 2, task=Recording(), driver=driver).advance()

    heard, everyone = run.engine.experiment, run.everyone
    assert heard.words[everyone].tolist() == [run.engine.core.symbols.encode(String("Yes"))] * 2
    assert heard.times[everyone].tolist() == [250, 250]  # a firing, preparation and initiation
