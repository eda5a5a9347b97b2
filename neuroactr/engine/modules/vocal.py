"""The speech module. An agent hears whatever it says, aloud or not."""

import torch

from neuroactr.engine.clock import milliseconds
from neuroactr.engine.modules.stages import StagedModule, Stages
from neuroactr.engine.parts import Parts
from neuroactr.engine.requests import Request
from neuroactr.engine.rows import Rows
from neuroactr.engine.values import IN_BUFFER, NIL, STRINGS, Codes, equal, within

_CLEAR, _SPEAK, _SUBVOCALIZE = range(3)
_COMMANDS = {"clear": _CLEAR, "speak": _SPEAK, "subvocalize": _SUBVOCALIZE}
# ACT-R has no parameters for these.
_FEATURE_SECONDS, _INITIATION_MS = 0.05, 50
_NEW_STYLE_FEATURES, _NEW_STRING_FEATURES = 3, 2


class Vocal(StagedModule):
    buffers = ("vocal",)

    def __init__(self, parts: Parts) -> None:
        super().__init__(parts)
        self._stages = Stages(parts, "vocal", payload=2)
        self._style, self._words = self.core.field(_CLEAR), self.core.field(NIL)  # as last prepared
        self._sounds = parts.lab.sounds
        self._sounds.per_step += 1

    def request(self, buffer: str, rows: Rows, request: Request) -> None:
        for command, style, asking, part in request.commands(rows, self.core.symbols, _COMMANDS):
            self._stages.last_command.set(asking, command)
            if style == _CLEAR:
                self.note(asking, "CLEAR")
                self._style[asking] = _CLEAR
                self._stages.clear(asking, milliseconds(_FEATURE_SECONDS))
            else:
                self._prepare(asking, command, part.value(asking, "string"))
        for command in ("speak", "subvocalize"):  # the short form, as in `speak "seven"`
            if request.line(command):
                words = request.value(rows, command)
                if asking := rows.where((request.value(rows, "cmd") == NIL) & (words != NIL)):
                    self._stages.last_command.set(asking, command)
                    self._prepare(asking, command, asking.pick(words))

    def _prepare(self, asking: Rows, command: str, words: Codes) -> None:
        valid, jammed = within(words, STRINGS, IN_BUFFER), self._stages.preparing(asking)
        if self.trace:
            self.note(asking.where(valid), f"{command.upper()} TEXT", words)
            self.note(asking.where(~valid), f"String slot in a {command.upper()} request must be a string")
            self.note(asking.where(valid & jammed), "Module :SPEECH jammed")
        if not (rows := asking.where(valid & ~jammed)):
            return
        words, style = rows.pick(words), rows.full(_COMMANDS[command])
        features = _NEW_STRING_FEATURES * ~equal(words, self._words[rows])
        features = features.where(self._style[rows] == style, _NEW_STYLE_FEATURES)
        preparation = milliseconds(self.core.randomized(rows, features * _FEATURE_SECONDS))
        finish = _INITIATION_MS + self._sounds.articulation(rows, words)
        payload = torch.stack([style, words], dim=1)
        self._stages.add(rows, preparation, _INITIATION_MS, _INITIATION_MS, finish, payload)
        self._style[rows], self._words[rows] = style, words

    def before_firing(self, everyone: Rows) -> None:
        for rows, payload in self._stages.effects(everyone):
            for style, saying in rows.split(payload[:, 0], len(_COMMANDS)):
                words = saying.pick(payload[:, 1])
                self._sounds.say(saying, words, aloud=style == _SPEAK)
                if style == _SPEAK:
                    if self.trace:
                        self.trace.note(saying, "microphone", "output-speech", words)
                    self.parts.experiment.on_speech(saying, words)
