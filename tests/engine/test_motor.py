"""Keys and the mouse. The figures are Lisp ACT-R 7.27.7's."""

import pytest
from probes import DRIVERS, Probe, check, start

KEYBOARD = '(install-device \'("motor" "keyboard"))'
MOUSE = "(start-hand-at-mouse) (define-chunks (mark screen-x 200 screen-y 90 distance 1080))"
MOVE = "==> +manual> cmd move-cursor loc mark"
DONE = "?manual> state free ==>"

PROBES = {
    "a reach after a reach prepares less": Probe(
        KEYBOARD,
        [
            '==> +manual> cmd press-key key "t"',
            '==> +manual> cmd press-key key "r"',
            '==> +manual> cmd press-key key "g"',
            '==> +manual> cmd press-key key "e"',
            '==> +manual> cmd press-key key "u"',
            DONE,
        ],
        fired=(50, 650, 1000, 1400, 1900, 2450),
        end=2450,
    ),
    "a key may be a symbol or a number": Probe(
        KEYBOARD,
        ["==> +manual> cmd press-key key b", "==> +manual> cmd press-key key 7", DONE],
        fired=(50, 650, 1200),
        end=1200,
    ),
    "some directions are cut off, not rounded": Probe(
        KEYBOARD,
        [
            '==> +manual> cmd press-key key "p"',
            '==> +manual> cmd press-key key "="',
            '==> +manual> cmd press-key key "p"',
            '==> +manual> cmd press-key key "["',
            '==> +manual> cmd press-key key "/"',
            "==> +manual> cmd press-key key right-shift",
            DONE,
        ],
        fired=(50, 650, 1110, 1510, 1910, 2310, 2710),
        end=2710,
    ),
    "starting at the mouse installs one": Probe(
        MOUSE,
        [MOVE, DONE],
        fired=(50, 760),
        end=760,
    ),
    "a move to the same spot is dropped": Probe(
        MOUSE,
        [MOVE, MOVE, DONE],
        fired=(50, 760, 810),
        end=810,
    ),
    "a place with no distance is not moved to": Probe(
        f"{MOUSE} (define-chunks (flat screen-x 9 screen-y 9))",
        ["==> +manual> cmd move-cursor loc flat", DONE],
        fired=(50, 100),
        end=100,
    ),
    "a hand on the other device does nothing": Probe(
        f"{KEYBOARD} {MOUSE}",
        [
            '==> +manual> cmd press-key key "j"',
            "==> +manual> cmd hand-to-home",
            "==> +manual> cmd click-mouse",
            MOVE,
            DONE,
        ],
        fired=(50, 100, 703, 753, 803),
        end=803,
    ),
    "a clear undoes a move that was being prepared": Probe(
        MOUSE,
        [MOVE, "?manual> preparation busy ==> +manual> cmd clear", "==>", "==>", "==>", MOVE, DONE],
        fired=(50, 100, 150, 200, 250, 300, 1010),
        end=1010,
    ),
}


@pytest.mark.parametrize("driver", DRIVERS)
@pytest.mark.parametrize("name", PROBES)
def test_agrees_with_lisp(name, driver):
    check(PROBES[name], driver)


@pytest.mark.parametrize("driver", DRIVERS)
@pytest.mark.parametrize(("theta", "fingers"), [(0, ["middle"]), (1.57, [])])
def test_a_reach_on_the_mouse_clicks_the_button_that_it_lands_on(theta, fingers, driver):
    reach = f"==> +manual> cmd peck-recoil hand right finger index r 1 theta {theta}"
    run = start(MOUSE, [reach], traced=True, driver=driver).advance()

    assert [what[-1] for *_, what in run.engine.parts.trace.log.actions] == fingers


@pytest.mark.parametrize("driver", DRIVERS)
def test_a_click_lands_where_the_cursor_is_after_a_clear_drops_a_move(driver):
    setup = f"{MOUSE} (define-chunks (next screen-x 210 screen-y 95 distance 1080))"
    steps = [
        MOVE,
        "?manual> preparation free ==> +manual> cmd move-cursor loc next",
        "?manual> preparation free ==> +manual> cmd clear",
        f"{DONE} +manual> cmd click-mouse",
    ]
    run = start(setup, steps, traced=True, driver=driver).advance()

    *_, (time, _, click) = run.engine.parts.trace.log.actions
    assert (round(time * 1000), list(click)) == (970, ["click", 200, 90, "index"])
