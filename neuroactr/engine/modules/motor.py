"""The motor module: key presses, mouse movements and clicks."""

import math
from dataclasses import dataclass

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor

from neuroactr.engine import keyboard
from neuroactr.engine.clock import milliseconds
from neuroactr.engine.geometry import approach_width, degrees, polar
from neuroactr.engine.keyboard import FINGERS, HANDS
from neuroactr.engine.lookup import ValueLookup
from neuroactr.engine.modules.locations import point_of
from neuroactr.engine.modules.stages import StagedModule, Stages
from neuroactr.engine.parts import Parts
from neuroactr.engine.requests import Request
from neuroactr.engine.rows import Rows
from neuroactr.engine.values import NIL, Codes, numbers
from neuroactr.equations.parameters import PerAgent
from neuroactr.language.values import String, Value

# A style is known by the number of features that it has to prepare.
_PUNCH, _POINT, _REACH = 3, 4, 5
_NOTHING, _KEY, _MOVE, _CLICK = range(4)
_RIGHT = HANDS.index("right")
_HAND_TARGET = 4.0  # keys across, of the mouse and of the home row


@dataclass(frozen=True)
class _Movement:
    """Its style, hand, finger, distance and direction are what ACT-R calls its features."""

    features: Float[Tensor, "row 5"]
    effect: Int[Tensor, " row"] | int = _NOTHING
    detail: Int[Tensor, " row"] | int = 0  # the key's code, or the finger that clicks


def _features(rows: Rows, *parts: Tensor | float) -> Float[Tensor, "row 5"]:
    return torch.stack([p.float() if isinstance(p, Tensor) else rows.full(float(p)) for p in parts], dim=1)


class Motor(StagedModule):
    buffers = ("manual",)

    def __init__(self, parts: Parts) -> None:
        super().__init__(parts)
        core = self.core
        self._devices = core.model.devices | parts.lab.devices
        self._stages = Stages(parts, "manual", payload=3)
        self._last = core.field(0.0, 5)
        # Where the cursor and the right hand will be once every requested movement is done.
        self._cursor, self.at_mouse = core.field(0.0, 2), core.field(False)
        clears = parts.plan.clears("manual")
        # The same before the latest request, for a `clear` that cuts off its preparation.
        self._before = (
            ((self._cursor, core.field(0.0, 2)), (self.at_mouse, core.field(False))) if clears else ()
        )
        # Where the cursor really is. Later moves are planned from a queued one even if a `clear` drops it.
        self._pointer = core.field(0.0, 2) if clears else None
        self._commands = {"punch": self._strike, "peck-recoil": self._strike, "press-key": self._press_key}
        if "mouse" in self._devices:
            self._commands |= {"click-mouse": self._click, "move-cursor": self._move_cursor}
            self._commands |= {"hand-to-mouse": self._hand_to_mouse, "hand-to-home": self._hand_to_home}
        self._click_features = core.tensor([_PUNCH, _RIGHT, FINGERS.index("index"), 0, 0], torch.float32)
        self._least_changes = core.tensor([1, 1, 1, 2, math.pi / 4], torch.float32)  # that make a feature new
        self._tabulate_keys()

    def _tabulate_keys(self) -> None:
        core, strokes = self.core, keyboard.strokes()
        names: dict[Value, int] = {}
        for number, name in enumerate(strokes):
            names |= dict.fromkeys([name, String(name), *([int(name)] if name.isdigit() else [])], number)
        self._stroke_of = ValueLookup(core, names)
        styled = [(_REACH if stroke.distance else _PUNCH, *stroke[1:]) for stroke in strokes.values()]
        self._strokes = core.tensor(styled, torch.float32)
        self._stroke_keys = core.tensor(
            [core.symbols.encode(String(stroke.key)) for stroke in strokes.values()]
        )
        places = {
            100 * column + row: core.symbols.encode(String(key))
            for (column, row), key in keyboard.KEYS.items()
        }
        self._key_at = core.tensor([places.get(place, NIL) for place in range(1500)])
        self._hand_of = ValueLookup(core, {name: number for number, name in enumerate(HANDS)})
        self._finger_of = ValueLookup(core, {name: number for number, name in enumerate(FINGERS)})
        rests = [keyboard.resting_place(hand, finger) for hand in range(2) for finger in range(5)]
        self._rests = core.tensor(rests, torch.float32)

    def start(self, everyone: Rows) -> None:
        model = self.core.model
        self._cursor[everyone] = self.core.tensor(model.cursor or self.parts.lab.cursor, torch.float32)
        if self._pointer:
            self._pointer[everyone] = self._cursor[everyone]
        self.at_mouse[everyone] = model.hand_at_mouse

    def request(self, buffer: str, rows: Rows, request: Request) -> None:
        commands = {**self._commands, "clear": None}
        for command, handler, asking, part in request.commands(rows, self.core.symbols, commands):
            self._stages.last_command.set(asking, command)
            self.note(asking, command.upper())
            if handler is None:
                self._clear(asking)
                continue
            jammed = self._stages.preparing(asking)
            if self.trace:
                self.note(asking.where(jammed), "Module :MOTOR jammed")
            if free := asking.where(~jammed):
                for present, earlier in self._before:
                    earlier[free] = present[free]
                handler(free, part.pick(free))

    def _clear(self, rows: Rows) -> None:
        cut_off = rows.where(self._stages.preparing(rows))
        for present, earlier in self._before:
            present[cut_off] = earlier[cut_off]
            earlier[rows] = present[rows]
        self._last[rows] = 0.0
        self._stages.clear(rows, self.core.duration("motor-feature-prep-time", rows))

    def _press_key(self, rows: Rows, request: Request) -> None:
        if "keyboard" in self._devices:
            stroke = self._stroke_of(request.value(rows, "key"))
            known = stroke.clamp(min=0)
            features, keys = self._strokes.index_select(0, known), self._stroke_keys.index_select(0, known)
            if pressing := rows.where((stroke >= 0) & ~self._on_mouse(rows, features[:, 1])):
                self._tap(pressing, _Movement(pressing.pick(features), _KEY, pressing.pick(keys)))

    def _strike(self, rows: Rows, request: Request) -> None:
        """Punch with a named finger, or reach with it and come back."""
        hand, finger = (
            self._hand_of(request.value(rows, "hand")),
            self._finger_of(request.value(rows, "finger")),
        )
        distance, direction = (numbers(request.value(rows, slot)).float() for slot in ("r", "theta"))
        style = torch.where(distance.isnan(), _PUNCH, _REACH)
        distance, direction = distance.nan_to_num(), direction.nan_to_num()
        offset = distance[:, None] * torch.stack([direction.cos(), direction.sin()], dim=1)
        column, row = (self._rests[hand * len(FINGERS) + finger] + offset).round().long().unbind(dim=1)
        keys = self._key_at[100 * column.clamp(-1, 14) + row.clamp(0, 99)]
        typed = torch.where((keys != NIL) & ("keyboard" in self._devices), _KEY, _NOTHING)
        clicks = self._on_mouse(rows, hand)
        # On the mouse, a finger presses the button of whichever finger rests where it lands.
        landing = torch.stack([column, row], dim=1)[:, None]
        on_button, button = (landing == self._rests[_RIGHT * len(FINGERS) :]).all(dim=2).max(dim=1)
        if striking := rows.where((hand >= 0) & (finger >= 0)):
            parts = (
                _features(rows, style, hand, finger, distance, direction),
                typed.where(~clicks, _CLICK * on_button),
                button.where(clicks, keys),
            )
            self._tap(striking, _Movement(*map(striking.pick, parts)))

    def _click(self, rows: Rows, request: Request) -> None:
        if clicking := rows.where(self.at_mouse[rows]):
            self._tap(clicking, _Movement(self._click_features.expand(clicking.size, -1), _CLICK))

    def _on_mouse(self, rows: Rows, hand: Tensor) -> Bool[Tensor, " row"]:
        return (hand == _RIGHT) & self.at_mouse[rows]

    def _tap(self, rows: Rows, movement: _Movement) -> None:
        core, reach = self.core, movement.features[:, 0] == _REACH
        burst = rows.full(1.0) * core.number("motor-burst-time", rows)
        way = self._fitts(rows, "peck-fitts-coeff", movement.features[:, 3]).maximum(burst)
        out, back = (burst.maximum(rows.full(1.0) * core.randomized(rows, way)) for _ in range(2))
        effect = out.where(reach, core.number("key-closure-time", rows))
        self._move(rows, movement, effect, (out + back).where(reach, burst) + burst)

    def _move_cursor(self, rows: Rows, request: Request) -> None:
        memory, thing = self.parts.memory, request.value(rows, "object")
        target = place = memory.slots_of(rows, thing.where(thing != NIL, request.value(rows, "loc")))
        position = memory.layout.slot(target, "screen-pos")
        if seen := rows.where(position != NIL):
            place = seen.place(target, memory.slots_of(seen, seen.pick(position)))
        point, placed = point_of(self.parts, place), memory.layout.slot(place, "distance") != NIL
        pixels, direction = polar(point[:, :2] - self._cursor[rows])
        across, down = (numbers(memory.layout.slot(target, side)).float() for side in ("width", "height"))
        width = degrees(approach_width(across, down, direction), point[:, 2])
        width = width.where(width > 0, self.core.number("default-target-width", rows))
        if moving := rows.where(self.at_mouse[rows] & placed & (pixels > 0)):
            self._cursor[moving] = moving.pick(point[:, :2])
            self._point(
                moving, moving.pick(degrees(pixels)), moving.pick(direction), moving.pick(width), _MOVE
            )

    def _hand_to_mouse(self, rows: Rows, request: Request) -> None:
        self._move_hand(rows.where(~self.at_mouse[rows]), keyboard.RIGHT_HOME, keyboard.MOUSE)

    def _hand_to_home(self, rows: Rows, request: Request) -> None:
        if "keyboard" in self._devices:
            right = self._hand_of(request.value(rows, "hand")).abs() == _RIGHT  # the default, -1, too
            self._move_hand(rows.where(self.at_mouse[rows] & right), keyboard.MOUSE, keyboard.RIGHT_HOME)

    def _move_hand(self, rows: Rows, start: tuple[int, int], end: tuple[int, int]) -> None:
        across, down = end[0] - start[0], end[1] - start[1]
        self.at_mouse[rows] = end == keyboard.MOUSE
        self._point(
            rows, rows.full(math.hypot(across, down)), math.atan2(down, across), _HAND_TARGET, _NOTHING
        )

    def _point(self, rows: Rows, distance: Tensor, direction: PerAgent, width: PerAgent, effect: int) -> None:
        way = self.core.randomized(rows, self._fitts(rows, "cursor-fitts-coeff", distance / width))
        movement = _Movement(_features(rows, _POINT, _RIGHT, 0, distance, direction), effect)
        self._move(rows, movement, way, way + self.core.number("motor-burst-time", rows))

    def _fitts(self, rows: Rows, coefficient: str, widths: Float[Tensor, " row"]) -> Float[Tensor, " row"]:
        """Return the time to cover a distance of so many target `widths`."""
        time = self.core.number(coefficient, rows) * (widths + 0.5).log2()
        return time.clamp(min=self.core.number("min-fitts-time", rows))

    def _move(self, rows: Rows, movement: _Movement, effect: PerAgent, finish: PerAgent) -> None:
        """Prepare and queue a movement. `effect` and `finish` are in seconds after its initiation."""
        core = self.core
        preparation = self._new_features(rows, movement.features) * core.number(
            "motor-feature-prep-time", rows
        )
        initiation = core.number("motor-initiation-time", rows)
        ready, initiated = milliseconds(core.randomized(rows, preparation)), milliseconds(initiation)
        effective, finished = milliseconds(initiation + effect), milliseconds(initiation + finish)
        payload = self._cursor[rows].view(torch.int64).repeat(1, 3)
        payload[:, 0], payload[:, 1] = movement.effect, movement.detail
        self._stages.add(rows, ready, initiated, effective, finished, payload)
        self._last[rows] = movement.features

    def _new_features(self, rows: Rows, features: Float[Tensor, "row 5"]) -> Float[Tensor, " row"]:
        """Count the features that the last prepared movement does not supply."""
        changes, total = (features - self._last[rows]).abs_(), features[:, 0]
        style, hand, finger, distance, direction = (changes >= self._least_changes).unbind(dim=1)
        aim = distance.float() + (direction & (changes[:, 4] <= 7 * math.pi / 4))
        return total.where(style, (total - 1).where(hand, (total - 2).where(finger, aim)))

    def before_firing(self, everyone: Rows) -> None:
        for rows, payload in self._stages.effects(everyone):
            for effect, acting in rows.split(payload[:, 0], _CLICK + 1):
                part = acting.pick(payload)
                self._take_effect(acting, effect, part[:, 1], part[:, 2:].view(torch.float32))

    def _take_effect(self, rows: Rows, effect: int, detail: Codes, points: Float[Tensor, "row xy"]) -> None:
        if effect == _KEY:
            if self.trace:
                self.trace.key(rows, detail)
            self.parts.experiment.on_key(rows, detail)
            return
        if self._pointer and effect == _MOVE:
            self._pointer[rows] = points
        elif self._pointer:
            points = self._pointer[rows]
        if self.trace:
            self.trace.mouse(rows, points, detail if effect == _CLICK else None, FINGERS)
        if effect == _CLICK:
            self.parts.experiment.on_click(rows, points)
