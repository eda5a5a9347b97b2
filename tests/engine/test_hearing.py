import pytest
from probes import DRIVERS, Probe, check, check_end_times, start

from neuroactr.engine.task import Experiment
from neuroactr.io.errors import ModelError, NeuroactrError
from neuroactr.language.model import Sound

ATTEND = "=aural-location> ?aural> state free ==> +aural> event =aural-location"
HEAR = "=aural> content =c ==> !output! (=c)"

# The figures are those of Lisp ACT-R 7.27.7.
PROBES = {
    "a waiting chunk gains its offset": Probe(
        "(new-tone-sound 500 .6 .1)",
        [
            "=aural-location> pitch =p offset nil ?aural-location> finished nil ==> "
            "=aural-location> !output! (=p)",
            "=aural-location> offset =f duration =d ?aural-location> finished t buffer unrequested ==> "
            "!output! (=f =d)",
        ],
        fired=(200, 750),
        end=750,
        outputs=("low", 700, 0.6),
    ),
    "the end of a harvested sound is no event": Probe(
        "(new-tone-sound 1000 2 0)", ["=aural-location> ==>"], fired=(100,), end=100
    ),
    "a full buffer is not stuffed": Probe(
        '(new-tone-sound 1000 .9 0) (new-word-sound "ferry" .1)',
        ["=aural-location> kind tone offset =f ==> +aural-location> kind word", ATTEND, HEAR],
        fired=(950, 1000, 1175),
        end=1175,
        outputs=('"ferry"',),
    ),
    "an extreme needs a number from every sound": Probe(
        "(new-tone-sound 1000 .02 0) (new-tone-sound 2000 1 .02)",
        [
            "=aural-location> ==>",
            "==> +aural-location> offset highest onset highest",
            "=aural-location> pitch =p ==> !output! (=p)",
        ],
        fired=(100, 150, 200),
        end=200,
        outputs=("high",),
    ),
    "a busy module ignores a second shift": Probe(
        "(new-digit-sound 4 0) (new-digit-sound 9 .05)",
        [
            ATTEND,
            "==> +aural-location> onset highest",
            "=aural-location> ?aural> execution busy processor free ==> +aural> event =aural-location",
            HEAR,
        ],
        fired=(350, 400, 450, 900),
        end=900,
        outputs=(4,),
    ),
    "a clear resets both errors": Probe(
        "(sgp :sound-decay-time .06) (new-tone-sound 1000 .01 0)",
        [
            ATTEND,
            "==> +aural-location> kind word",
            "?aural-location> state error ?aural> state error ==> +aural> isa clear",
            "?aural> preparation busy - state error ?aural-location> - state error ==>",
        ],
        fired=(100, 150, 650, 700),
        end=700,
    ),
    "a sound can be attended by its id": Probe(
        '(new-word-sound "quay" 0)',
        [
            "=aural-location> id =i ?aural> state free ==> =aural-location> +aural> event =i",
            "=aural> event =e ?aural-location> attended t ==> !output! (=e)",
        ],
        fired=(350, 500),
        end=500,
        outputs=("audio-event0",),
    ),
    "a chunk lands after a clear at its instant": Probe(
        "(sgp :tone-recode-delay .05) (new-tone-sound 700 .01 0)",
        [ATTEND, "==> -aural>", HEAR],
        fired=(100, 150, 200),
        end=200,
        outputs=(700,),
    ),
    "queries know a decayed sound until the next search": Probe(
        "(sgp :sound-decay-time .1) (new-tone-sound 700 .01 0)",
        [
            "=aural-location> ==> =aural-location>",
            "==>",
            "==>",
            "=aural-location> ?aural-location> finished t ?aural> state free ==> "
            "=aural-location> +aural> event =aural-location",
            "?aural-location> finished t ==>",
        ],
        fired=(100, 150, 200, 250),
        end=750,
    ),
    "a sound forgotten while it is encoded never arrives": Probe(
        "(sgp :sound-decay-time .4) (new-digit-sound 4 0) (new-tone-sound 700 .01 .6)",
        [ATTEND, HEAR],
        fired=(350,),
        end=850,
    ),
}


@pytest.mark.parametrize("driver", DRIVERS)
@pytest.mark.parametrize("name", PROBES)
def test_an_agent_does_what_lisp_act_r_did(name, driver):
    check(PROBES[name], driver)


def test_noisy_agents_end_when_those_of_lisp_act_r_did():
    steps = [ATTEND, HEAR, ATTEND, HEAR]
    check_end_times(
        '(sgp :randomize-time t) (new-tone-sound 700 .01 0) (new-word-sound "lighthouse" .4)',
        steps,
        mean=1.1473,
        sd=0.0886,
    )


class Metronome(Experiment):
    """Plays 40 sounds a second apart: tones to even agents, and a word to the odd ones."""

    def __init__(self, lab, together):
        super().__init__(lab)
        self.cues = lab.sounds.add([Sound("tone", 440, duration=0.1), Sound("word", "go", onset=0.1)])
        self.played, self.together = lab.field(0), together

    def start(self, rows):
        self.on_timer(rows)

    def on_timer(self, rows):
        for _ in range(self.together):
            self.cues.play(rows, self.lab.core.agent[rows] % 2)
        self.played[rows] = self.played[rows] + 1
        self.lab.timer.start(rows.where(self.played[rows] < 40), 1000)


class Listening:
    def __init__(self, together=1):
        self.together = together

    def stage(self, lab):
        return Metronome(lab, self.together)


LISTENER = f"(p notice {ATTEND}) (p hear =aural> ==>)"


@pytest.mark.parametrize("driver", DRIVERS)
@pytest.mark.parametrize("decay", [3, 100])
def test_a_task_plays_any_number_of_sounds(decay, driver):
    run = start(
        f"(sgp :sound-decay-time {decay}) {LISTENER}", [], 2, task=Listening(), driver=driver
    ).advance()

    assert run.firings.tolist() == [80, 80]
    # Detection, a firing, encoding and a firing: 50 + 50 + 285 + 50, and 100 + 300 + 50 + 75 + 50 ms.
    assert run.time.tolist() == [39.435, 39.575]
    assert (run.engine.lab.sounds.entries.width(run.state) < 40) == (decay == 3)


def test_more_sounds_at_once_than_declared_are_not_dropped_in_silence():
    with pytest.raises(ModelError, match="at_once"):
        start(LISTENER, [], task=Listening(together=50)).advance()


@pytest.mark.parametrize("sound", [Sound("tone", 440), Sound("word", 7), Sound("digit", 7, onset=-1)])
def test_an_impossible_sound_is_refused(sound):
    with pytest.raises(NeuroactrError, match="a sound"):
        start("", []).engine.lab.sounds.add([sound])
