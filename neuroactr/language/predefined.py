"""The chunk-types and chunks that every ACT-R model starts with."""

from collections.abc import Mapping

from neuroactr.language.values import Value

ChunkType = Mapping[str, Value]  # slot -> default value, nil for most


def _slots(names: str) -> dict[str, Value]:
    return dict.fromkeys(names.split())


_OBJECT = _slots("screen-pos value status color height width")
_LOCATION = _slots("screen-x screen-y distance kind color value height width size")
_ENDS = _slots("end1-x end1-y end2-x end2-y")
_AUDIO_EVENT = _slots("onset offset duration pitch kind location id")
_COMMAND_SLOTS = {
    "prepare": "style hand finger r theta",
    "execute": "",
    "punch": "hand finger",
    "peck": "hand finger r theta",
    "peck-recoil": "hand finger r theta",
    "move-cursor": "object loc hand",
    "press-key": "key",
    "hand-to-home": "hand",
    "hand-to-keypad": "",
    "point-hand-at-key": "hand to-key offsets",
    "click-mouse": "",
    "hand-to-mouse": "",
    "hand-to-joystick1": "",
    "hand-to-joystick2": "",
    "speak": "string speak",
    "subvocalize": "string subvocalize",
    "move-attention": "screen-pos scale",
    "start-tracking": "",
    "assign-finst": "object location",
    "clear-scene-change": "",
    "clear-all-finsts": "",
}

CHUNK_TYPES: Mapping[str, ChunkType] = {
    "chunk": {},
    "constant-chunks": _slots("name"),
    "query-slots": _slots("state buffer error"),
    "clear": {"clear": "t"},
    "time": {"ticks": 0},
    "color": _slots("color"),
    "audio-event": _AUDIO_EVENT,
    "set-audloc-default": _AUDIO_EVENT | {"set-audloc-default": "t"},
    "sound": _slots("kind content event"),
    "generic-action": _slots("action slots result"),
    "simple-action": _slots("action slots") | {"simple": "t"},
    "visual-object": _OBJECT,
    "text": _OBJECT | {"text": "t"},
    "oval": _OBJECT | {"oval": "t"},
    "line": _OBJECT | _ENDS | {"line": "t"},
    "phrase!": _OBJECT | _slots("objects words colors") | {"phrase!": "t"},
    "empty-space": _OBJECT | {"empty-space": "t"},
    "visual-location": _LOCATION,
    "line-location": _LOCATION | _ENDS,
    "char-primitive": _LOCATION | _slots("left right") | {"kind": "char-primitive"},
    "set-visloc-default": _LOCATION | {"set-visloc-default": "t"},
    "vision-command": _slots("cmd"),
    "motor-command": _slots("cmd"),
    "speech-command": _slots("cmd"),
    **{name: {"cmd": name, **_slots(slots)} for name, slots in _COMMAND_SLOTS.items()},
}

_COLORS = _slots(
    "black red blue green white magenta yellow cyan dark-green dark-red dark-cyan dark-blue dark-magenta "
    "dark-yellow light-gray dark-gray gray pink light-blue purple brown"
)
_NAMES = _slots(
    "free busy error empty full failure requested unrequested digit speech tone word highest lowest sound "
    "find-sound set-audloc-default internal external self high middle low left right index ring pinkie "
    "thumb current current-x current-y current-distance clockwise counterclockwise text box line oval "
    "char-primitive new find-location"
)

CHUNKS: Mapping[str, Mapping[str, Value]] = {
    "clear": {"clear": "t"},
    "set-visloc-default": {"set-visloc-default": "t"},
    **{name: {"color": name} for name in _COLORS},
    **{name: {"name": name} for name in _NAMES},
    **{name: {"cmd": name} for name in _COMMAND_SLOTS},
}
