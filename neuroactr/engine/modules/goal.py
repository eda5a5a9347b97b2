"""The goal module, whose requests take no time."""

from neuroactr.engine.modules.module import Module
from neuroactr.engine.requests import Request
from neuroactr.engine.rows import Rows


class Goal(Module):
    buffers = ("goal",)

    def request(self, buffer: str, rows: Rows, request: Request) -> None:
        goal = self.parts.buffers["goal"]
        goal.set(rows, request.chunk(rows, goal.layout))
        self.note(rows, "SET-BUFFER-CHUNK-FROM-SPEC GOAL")

    def modify(self, buffer: str, rows: Rows, request: Request) -> None:
        self.parts.buffers["goal"].modify(rows, request)
