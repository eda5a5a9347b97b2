"""Where the keys are, and which finger presses each."""

import functools
import math
from typing import NamedTuple

FINGERS = ("index", "middle", "ring", "pinkie", "thumb")
HANDS = ("left", "right")
RIGHT_HOME, MOUSE = (7, 4), (28, 2)  # of the right index finger, in keys

# Row -> the keys from column 0 on. A wide key stands in several columns.
_ROWS = {
    2: "` 1 2 3 4 5 6 7 8 9 0 - = delete",
    3: "tab q w e r t y u i o p [ ] \\",
    4: "caps-lock a s d f g h j k l ; ' return return",
    5: "shift z x c v b n m , . / right-shift right-shift right-shift",
    6: "control option command" + " space" * 8 + " right-command right-option right-control",
}
KEYS = {(column, row): key for row, keys in _ROWS.items() for column, key in enumerate(keys.split())}

_OTHER_NAMES = {
    "backquote": "`",
    "hyphen": "-",
    "equal": "=",
    "left-bracket": "[",
    "right-bracket": "]",
    "backslash": "\\",
    "semicolon": ";",
    "quote": "'",
    "newline": "return",
    "comma": ",",
    "dot": ".",
    "period": ".",
    "slash": "/",
    **{f"left-{key}": key for key in ("shift", "control", "option", "command")},
}
# ACT-R's table cuts these off where it otherwise rounds.
_DIRECTIONS = {"=": -0.78, "[": -0.78, "right-shift": 0.78, "right-option": 0.78}
_DISTANCES = {"delete": 3.6, "right-control": 3.6}


class Stroke(NamedTuple):
    """A finger's way to a key. It is a punch if `distance` is 0."""

    key: str
    hand: int
    finger: int
    distance: float
    direction: float


def resting_place(hand: int, finger: int) -> tuple[int, int]:
    """Return the column and row where a finger rests."""
    column, outward = (RIGHT_HOME[0], 1) if HANDS[hand] == "right" else (4, -1)
    return (column - outward, 6) if FINGERS[finger] == "thumb" else (column + outward * finger, 4)


@functools.cache
def strokes() -> dict[str, Stroke]:
    """Return the stroke for each name that `press-key` takes."""
    found = {"space": Stroke("space", HANDS.index("left"), FINGERS.index("thumb"), 0.0, 0.0)}
    for (column, row), key in KEYS.items():
        hand = int(column > 5)
        finger = min(max(column - 7 if hand else 4 - column, 0), 3)
        home_column, home_row = resting_place(hand, finger)
        across, down = column - home_column, row - home_row
        distance = _DISTANCES.get(key, round(math.hypot(across, down), 2))
        direction = _DIRECTIONS.get(key, round(math.atan2(down, across), 2))
        found.setdefault(key, Stroke(key, hand, finger, distance, direction))
    return found | {name: found[key] for name, key in _OTHER_NAMES.items()}
