"""The buffers, and what each can be asked."""

from neuroactr.language.values import Value

BUFFERS = (
    "goal",
    "imaginal",
    "retrieval",
    "blending",
    "temporal",
    "visual-location",
    "visual",
    "manual",
    "vocal",
    "aural-location",
    "aural",
    "imaginal-action",
)

# Buffer -> value of `cmd` -> the slots that the command needs.
COMMANDS: dict[str, dict[str, tuple[str, ...]]] = {
    "visual": {
        "move-attention": ("screen-pos",),
        "clear": (),
        "clear-scene-change": (),
        "clear-all-finsts": (),
    },
    "manual": {
        "press-key": ("key",),
        "punch": ("hand", "finger"),
        "peck-recoil": ("hand", "finger", "r", "theta"),
        "click-mouse": (),
        "move-cursor": (),
        "hand-to-mouse": (),
        "hand-to-home": (),
        "clear": (),
    },
    "vocal": {"speak": ("string",), "subvocalize": ("string",), "clear": ()},
}

_TRUTH: tuple[Value, ...] = ("t", None)
_STAGES: dict[str, tuple[Value, ...]] = dict.fromkeys(
    ("modality", "preparation", "processor", "execution"), ("free", "busy")
)
_EVERY_BUFFER: dict[str, tuple[Value, ...]] = {
    "buffer": ("empty", "full", "failure", "requested", "unrequested"),
    "state": ("free", "busy", "error"),
    "error": _TRUTH,
}
_OWN_QUERIES: dict[str, dict[str, tuple[Value, ...]]] = {
    "retrieval": {"recently-retrieved": _TRUTH},
    "visual-location": {"attended": (*_TRUTH, "new")},
    "visual": {
        **_STAGES,
        "scene-change": _TRUTH,
        "last-command": ("none", *COMMANDS["visual"], "find-location", "set-visloc-default"),
    },
    "manual": {**_STAGES, "last-command": ("none", *COMMANDS["manual"])},
    "vocal": {**_STAGES, "last-command": ("none", *COMMANDS["vocal"])},
    "aural-location": {"attended": _TRUTH, "finished": _TRUTH},
    "aural": _STAGES,
}

# Buffer -> query -> its values.
QUERIES = {buffer: _EVERY_BUFFER | _OWN_QUERIES.get(buffer, {}) for buffer in BUFFERS}

# Buffer -> request parameter -> its values, or None where they cannot be listed.
REQUEST_PARAMETERS: dict[str, dict[str, tuple[Value, ...] | None]] = {
    "retrieval": {":recently-retrieved": (*_TRUTH, "reset"), ":mp-value": None, ":rt-value": None},
    "visual-location": {":attended": (*_TRUTH, "new"), ":nearest": None},
    "aural-location": {":attended": _TRUTH, ":finished": _TRUTH},
    "blending": {":ignore-slots": None, ":do-not-generalize": None},
}

# Buffer -> the lines of its requests that take a list of slots. A production holds a line for each item.
SLOT_LISTS = {"blending": (":ignore-slots", ":do-not-generalize"), "imaginal-action": ("slots",)}

TAKE_MODIFICATION_REQUESTS = ("goal", "imaginal", "temporal")
