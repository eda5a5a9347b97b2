"""The `sgp` parameters: their defaults in ACT-R's units, and the values that they take."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any

from neuroactr.io.errors import NeuroactrError, suggest
from neuroactr.language.buffers import BUFFERS
from neuroactr.language.model import Model, Setting
from neuroactr.language.printing import NUMBER
from neuroactr.language.values import LARGEST_NUMBER, names_in


@dataclass(frozen=True)
class Parameter:
    """One parameter. If it is `continuous`, its number may differ between agents or be a tensor."""

    default: Setting
    constraint: str
    accepts: Callable[[Any], bool]
    continuous: bool = False
    needs: tuple[str, ...] = ()  # it takes effect only if one of these is on


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) <= LARGEST_NUMBER


def _is_count(value: Any) -> bool:
    return _is_number(value) and value == int(value) and value >= 0


_RANGES: dict[str, Callable[[float], bool]] = {
    "a number": lambda value: True,
    "a positive number": lambda value: value > 0,
    "a non-negative number": lambda value: value >= 0,
    "a number from 0 to 1": lambda value: 0 <= value <= 1,
}
_ANY, _POSITIVE, _NON_NEGATIVE, _SHARE = _RANGES


def _number(default: float | None, within: str = _NON_NEGATIVE, *needs: str) -> Parameter:
    """A continuous parameter. One that is off by default can be set to nil."""

    def accepts(value: Any) -> bool:
        return _RANGES[within](value) if _is_number(value) else value is None and default is None

    return Parameter(default, within + (" or nil" if default is None else ""), accepts, True, needs)


def _switch(*needs: str) -> Parameter:
    return Parameter(None, "t or nil", lambda value: value is None or value is True, needs=needs)


def _count(default: int) -> Parameter:
    return Parameter(default, "a positive whole number", lambda value: _is_count(value) and value > 0)


def _switch_or_count(default: Setting, *needs: str) -> Parameter:
    def accepts(value: Any) -> bool:
        return value is None or value is True or (_is_count(value) and value > 0)

    return Parameter(default, "t, nil or a positive whole number", accepts, needs=needs)


def _hook(*needs: str) -> Parameter:
    return Parameter(None, "a function's name or nil", lambda v: v is None or isinstance(v, str), needs=needs)


def _are_buffers(value: Any) -> bool:
    return isinstance(value, tuple) and all(item in BUFFERS for item in value)


# Each hook, and how many arguments its function is called with.
HOOKS = {"sim-hook": 2, "reward-hook": 3, "bl-hook": 1, "activation-offsets": 1, "utility-offsets": 1}

_MOST_KEPT, _MOST_COUNTED = 10_000, 1_000_000  # every chunk has room for :ol references
_SIMILARITY = ("mp", "ppm")  # what uses similarities, besides blending

PARAMETERS: Mapping[str, Parameter] = {
    "esc": _switch(),
    "er": _switch(),
    "seed": Parameter(
        None, "a non-negative whole number, or a list of two", lambda v: v is None or _is_count(v)
    ),
    "randomize-time": _switch_or_count(None),
    # Declarative memory
    "bll": _number(None, _POSITIVE, "esc"),
    "ol": _switch_or_count(True, "bll"),
    "blc": _number(0.0, _ANY, "esc"),
    "ans": _number(None, _POSITIVE, "esc"),
    "pas": _number(None, _POSITIVE, "esc"),
    "rt": _number(0.0, _ANY, "esc"),
    "lf": _number(1.0, _NON_NEGATIVE, "esc"),
    "le": _number(1.0, _NON_NEGATIVE, "esc"),
    "mas": _number(None, _ANY, "esc"),
    "nsji": Parameter(
        "warn", "t, warn or nil", lambda v: v is None or v is True or v == "warn", needs=("mas",)
    ),
    "ga": _number(0.0, _ANY, "mas"),
    **{f"{name}-activation": _number(float(name == "imaginal"), _ANY, "mas") for name in BUFFERS[1:]},
    "mp": _number(None, _ANY, "esc"),
    "ms": _number(0.0, _ANY, *_SIMILARITY),
    "md": _number(-1.0, _ANY, *_SIMILARITY),
    "declarative-num-finsts": replace(_count(4), constraint="a non-negative whole number", accepts=_is_count),
    "declarative-finst-span": _number(3.0, _POSITIVE),
    "tmp": _number(None, _POSITIVE),
    "sim-hook": _hook(*_SIMILARITY),
    "bl-hook": _hook("esc"),
    "activation-offsets": _hook("esc"),
    # Productions
    "dat": _number(0.05),
    "vpft": _switch("randomize-time"),
    "do-not-harvest": Parameter((), f"one or more of the buffers {', '.join(BUFFERS)}", _are_buffers),
    "egs": _number(0.0, _NON_NEGATIVE, "esc"),
    "iu": _number(0.0, _ANY),
    "nu": _number(0.0, _ANY, "epl"),
    "ut": _number(None, _ANY),
    "ul": _switch("esc"),
    "alpha": _number(0.2, _ANY, "ul"),
    "epl": _switch(),
    "tt": _number(2.0, _POSITIVE, "epl"),
    "ppm": _number(None, _ANY),
    "reward-hook": _hook("ul"),
    "utility-offsets": _hook(),
    # Imaginal and temporal
    "imaginal-delay": _number(0.2),
    "vidt": _switch("randomize-time"),
    "time-noise": _number(0.015, _POSITIVE),
    "time-mult": _number(1.1, _POSITIVE),
    "time-master-start-increment": _number(0.011, _POSITIVE),
    # Vision
    "visual-attention-latency": _number(0.085),
    "visual-num-finsts": _count(4),
    "visual-finst-span": _number(3.0),
    "visual-onset-span": _number(0.5),
    "visual-movement-tolerance": _number(0.5),
    "auto-attend": _switch(),
    "unstuff-visual-location": Parameter(
        True,
        "t, nil or a non-negative number",
        lambda v: v is None or v is True or (_is_number(v) and v >= 0),
    ),
    "scene-change-threshold": _number(0.25, _SHARE),
    # Hands
    "needs-mouse": _switch(),
    "motor-feature-prep-time": _number(0.05),
    "motor-initiation-time": _number(0.05),
    "motor-burst-time": _number(0.05),
    "key-closure-time": _number(0.01),
    "min-fitts-time": _number(0.1),
    "peck-fitts-coeff": _number(0.075),
    "cursor-fitts-coeff": _number(0.1),
    "default-target-width": _number(1.0, _POSITIVE),
    # Hearing and speech
    "tone-detect-delay": _number(0.05),
    "tone-recode-delay": _number(0.285),
    "digit-detect-delay": _number(0.3),
    "digit-recode-delay": _number(0.5),
    "digit-duration": _number(0.6),
    "sound-decay-time": _number(3.0),
    "syllable-rate": _number(0.15),
    "char-per-syllable": _number(3.0, _POSITIVE),
    "subvocalize-detect-delay": _number(0.3),
}


# These change what Lisp ACT-R prints, records or caches, and never what the model does.
DISPLAY_ONLY = frozenset(
    names_in(
        "v cmdt trace-detail trace-filter model-warnings style-warnings show-focus act sact ult crt cst lhst "
        "rhst pct blt sblt cbct ncnar dcnn short-copy-names stable-loc-names delete-visicon-chunks use-tree "
        "cache-sim-hook-results force-visual-commands record-ticks buffer-trace buffer-trace-step "
        "traced-buffers save-buffer-trace save-p-history save-dm-history bold-param-mode bold-scale bold-exp "
        "neg-bold-scale neg-bold-exp bold-positive bold-negative bold-inc bold-settle point-predict"
    )
)

# The rest of ACT-R's parameters, which the engine has at their defaults only.
FIXED: Mapping[str, Setting] = {
    "pixels-per-inch": 72.0,
    "viewing-distance": 15.0,
    "optimize-visual": True,
    "tracking-clear": True,
    "production-activation": 0.0,
    "value->mag": "identity",
    **dict.fromkeys(
        names_in(
            "process-cursor cursor-noise incremental-mouse-moves declarative-stuffing ignore-buffers cia rir "
            "do-not-query overstuff-visual-location unstuff-aural-location overstuff-aural-location min-bl "
            "mag->value blend-all-slots dcsc-hook sji-hook w-hook spreading-hook partial-matching-hook "
            "noise-hook retrieval-request-hook retrieval-set-hook retrieved-chunk-hook chunk-merge-hook "
            "chunk-add-hook ppm-hook cycle-hook conflict-set-hook add-production-hook visual-encoding-hook "
            "aural-encoding-hook aural-loc-hook utility-hook reward-notify-hook blending-request-hook "
            "blending-result-hook blending-set-hook"
        )
    ),
}


def setting(model: Model, name: str) -> Setting:
    """Return the model's value for a parameter, or ACT-R's default."""
    name = parameter_name(name)
    return model.parameters.get(name, PARAMETERS[name].default)


def parameter_name(name: str) -> str:
    """Return the key of `PARAMETERS` for a name in any case, with or without its colon, with `_` or `-`."""
    key = name.strip().lower().removeprefix(":").replace("_", "-")
    key = "ga" if key == "goal-activation" else key
    if key in PARAMETERS:
        return key
    if key in DISPLAY_ONLY:
        raise NeuroactrError(
            f"the parameter :{key} only changes what Lisp ACT-R prints, so it has no use here."
        )
    if key in FIXED:
        raise NeuroactrError(f"the parameter :{key} is supported only at its default, {_shown(FIXED[key])}.")
    raise NeuroactrError(f"unknown parameter '{name}'. {suggest(key, [*PARAMETERS, *DISPLAY_ONLY])}")


def check_setting(name: str, value: object) -> Setting:
    """Return a Python or command-line value as a `Setting`, or raise `NeuroactrError`."""
    name = parameter_name(name)
    parameter = PARAMETERS[name]
    plain = plain_setting(value)
    if name == "do-not-harvest" and not isinstance(plain, tuple):
        plain = () if plain is None else (plain,)
    elif name == "seed" and isinstance(plain, tuple) and len(plain) == 2 and all(map(_is_count, plain)):
        # The second number is how far ACT-R's generator has advanced.
        plain = (int(plain[0]) + int(plain[1]) * 0x9E3779B97F4A7C15) % 2**63
    elif name == "needs-mouse" and isinstance(plain, str):
        plain = True  # a colour for the cursor
    elif name in HOOKS and isinstance(plain, str):
        plain = plain.replace("_", "-")
    if not parameter.accepts(plain):
        raise NeuroactrError(f"the parameter :{name} must be {parameter.constraint}, not {_shown(plain)}.")
    if not _is_number(plain):
        return plain
    if parameter.continuous or name == "unstuff-visual-location":
        return float(plain)
    if name != "seed" and plain > (most := _MOST_KEPT if name == "ol" else _MOST_COUNTED):
        raise NeuroactrError(f"the parameter :{name} can be {most:,} at most, not {plain}.")
    return int(plain) % 2**63


def plain_setting(value: object) -> Any:
    """Reduce the many spellings of a value to None, True, a number, a lower-case word or a tuple of them."""
    if value is None or isinstance(value, bool):
        return value or None
    if isinstance(value, Real):
        return int(value) if isinstance(value, Integral) and abs(int(value)) < 2**127 else _real(value)
    if isinstance(value, list | tuple):
        return tuple(plain_setting(item) for item in value)
    if not isinstance(value, str):
        return value
    word = value.strip().lower()
    if word.startswith("(") and word.endswith(")"):
        return plain_setting(word[1:-1].split())
    if NUMBER.fullmatch(word) and not set(word) & set("/sfdl"):
        return int(word) if word.lstrip("+-").isdigit() and len(word) < 39 else float(word)
    return {"nil": None, "none": None, "false": None, "t": True, "true": True}.get(word, word)


def _real(value: Real) -> float:
    try:
        return float(value)
    except OverflowError:
        return math.inf


def ineffective(parameters: Mapping[str, object], *, blends: bool = False) -> list[str]:
    """Return a message for each setting that cannot take effect. Values may be tensors.

    A model that `blends` computes activations even without `:esc t`, and similarities without `:mp`.
    """

    def is_on(name: str) -> bool:
        return parameters.get(name, PARAMETERS[name].default) is not None

    messages = []
    for name, value in parameters.items():
        parameter = PARAMETERS[name]
        is_default = isinstance(value, int | float | str | None) and value == parameter.default
        if blends and parameter.needs in (("esc",), _SIMILARITY) and name not in ("egs", "ul", "mp"):
            continue
        if parameter.needs and not is_default and not any(map(is_on, parameter.needs)):
            wanted = (
                f":{need}" + (" t" if PARAMETERS[need].accepts(True) else "") for need in parameter.needs
            )
            messages.append(f":{name} has no effect without {' or '.join(wanted)}.")
    return messages


def _shown(value: object) -> str:
    if isinstance(value, tuple):
        return f"({' '.join(map(_shown, value))})"
    return "nil" if value is None else "t" if value is True else str(value)
