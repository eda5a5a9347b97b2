"""The blending module, which answers a request with a consensus of all the chunks that match it."""

import functools
import math

import torch
from jaxtyping import Bool, Float
from torch import Tensor

from neuroactr import equations
from neuroactr.engine.clock import NEVER, milliseconds
from neuroactr.engine.layout import Chunks
from neuroactr.engine.memory.activation import Activations
from neuroactr.engine.memory.candidates import Candidates, find_candidates
from neuroactr.engine.modules.consensus import Consensus, Votes
from neuroactr.engine.modules.module import Answers, Module
from neuroactr.engine.noise import derive, uniforms
from neuroactr.engine.parts import Parts
from neuroactr.engine.plan import FEATURE_SLOT
from neuroactr.engine.requests import Request
from neuroactr.engine.rows import Rows
from neuroactr.engine.state import Field
from neuroactr.engine.values import NIL, float_codes, numbers
from neuroactr.equations.parameters import PerAgent


class Blending(Module):
    buffers = ("blending",)

    def __init__(self, parts: Parts) -> None:
        super().__init__(parts)
        self._buffer = parts.buffers["blending"]
        self._pending = parts.registers.allocate(len(self._buffer.layout))
        # A failure lands before the actions of a production of the same instant, and a chunk after them.
        self._failing, self._arriving = self.core.clock.timer(), self.core.clock.timer()
        self._failed = self.core.field(False)
        self._noise = self.core.draws("blending")
        self._consensus = Consensus(parts)

    def request(self, buffer: str, rows: Rows, request: Request) -> None:
        self.note(rows, "START-BLENDING")
        self._failed[rows] = False
        partial = self.core.has("esc") and self.core.has("mp")
        for found, part in find_candidates(self.parts.memory, rows, request, partial):
            self._blend(found, part)

    def _blend(self, found: Candidates, request: Request) -> None:
        core, rows = self.core, found.rows
        activations = steady = self.parts.activation(found, request)
        if core.has("ans"):
            items = found.get(self.parts.activation.standing.identity)
            draws = uniforms(derive(self._noise.keys(rows)[:, None], items))
            activations = equations.add_noise(activations, draws, core.number("ans", rows))
            if core.score:
                activations = self._scored(rows, core.score, steady, activations)
        weights = equations.blending_weights(activations, self._temperature(rows))
        if details := self.parts.details:
            details.chunks(found, "blending", steady, weights, rows.full(-1))
        self._pending[rows] = self._chunk(found, request, weights)

        activation, threshold = equations.blended_activation(activations), core.number("rt", rows)
        success = activation >= threshold
        factor, exponent = core.number("lf", rows), core.number("le", rows)
        latency = equations.retrieval_latency(activation.where(success, threshold), factor, exponent)
        due = core.clock.now[rows] + milliseconds(latency)
        self._arriving.due[rows], self._failing.due[rows] = (
            due.where(success, NEVER),
            due.where(~success, NEVER),
        )
        self._arriving.follow(rows, latency)
        self._failing.follow(rows, latency)

    def _scored(self, rows: Rows, score: Field, steady: Activations, noisy: Activations) -> Activations:
        """Score the noisy activations, and return them held in proportion to the temperature.

        That holds the weights, and so the blended chunk, through which no gradient could flow.
        """
        eligible = steady > -torch.inf
        temperature = (self._temperature(rows) * rows.full(1.0))[:, None]
        stretch = temperature / temperature.detach()
        held = noisy.detach().where(eligible, 0.0) * stretch
        density = equations.noise_log_density(held, steady, self.core.number("ans", rows))
        score[rows] = score[rows] + (density + eligible * stretch.log()).sum(dim=1)
        return held.where(eligible, -torch.inf)

    def _temperature(self, rows: Rows) -> PerAgent:
        if self.core.has("tmp"):
            return self.core.number("tmp", rows)
        return math.sqrt(2) * self.core.number("ans", rows) if self.core.has("ans") else 1.0

    def _chunk(self, found: Candidates, request: Request, weights: Float[Tensor, "row chunk"]) -> Chunks:
        """Return the chunk with the values that the request fixes, and the other slots blended."""
        rows, memory, layout = found.rows, self.parts.memory, self._buffer.layout
        fixed = Request(tuple(line for line in request.tests if line.modifier == "="))
        settled = {FEATURE_SLOT, *(line.name for line in fixed.lines if line.given is None)}
        chunks = rows.full(NIL, len(layout))
        get = functools.cache(found.get)  # whole chunks are read only for a slot with symbols, and then once
        for slot in (slot for slot in memory.layout.slots if slot not in settled):
            values = found.slot(memory, slot).where(found.eligible, NIL)
            if request.line(":ignore-slots"):
                values = values.where(~self._lists(rows, request, ":ignore-slots", slot)[:, None], NIL)
            filled, amounts = values != NIL, numbers(values).float()
            codes = float_codes(equations.blend(weights, amounts).detach()).where(filled.any(dim=1), NIL)
            if symbolic := rows.where((filled & amounts.isnan()).any(dim=1)):
                general = ~self._lists(rows, request, ":do-not-generalize", slot)
                votes = Votes(values, weights.detach() * filled, get(memory.name), get(memory.slots), general)
                codes = symbolic.place(codes, self._consensus(symbolic, votes.pick(symbolic)))
            chunks[:, layout.position[slot]] = codes
        return fixed.written_over(chunks, layout)

    def _lists(self, rows: Rows, request: Request, parameter: str, slot: str) -> Bool[Tensor, " row"]:
        """Tell where a request parameter's list has `slot`."""
        name = self.core.symbols.encode(slot)
        hits = [line.codes == name for line in request.lines if line.name == parameter]
        return torch.stack([rows.full(False), *hits]).any(dim=0)

    def before_firing(self, everyone: Rows) -> None:
        if rows := self._failing.ring(everyone):
            self._buffer.fail(rows)
            self._failed[rows] = True
            self.note(rows, "BLENDING-FAILURE")

    def after_firing(self, everyone: Rows) -> None:
        if rows := self._arriving.ring(everyone):
            self._buffer.clear(rows)  # first, since the new chunk may name the old one
            self._buffer.set(rows, self._pending[rows])
            if self.trace:
                self.trace.set_buffer(rows, self._buffer)

    def busy(self, buffer: str, rows: Rows) -> Answers:
        return self._arriving.pending(rows) | self._failing.pending(rows)

    def error(self, buffer: str, rows: Rows) -> Answers:
        return self._failed[rows]
