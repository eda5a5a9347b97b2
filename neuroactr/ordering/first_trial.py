"""Writes the opening of a task into a model, so that its file has something to do when it runs alone."""

from collections.abc import Iterator
from dataclasses import replace

from neuroactr.engine.agents import Agents
from neuroactr.engine.layout import Chunks, Layout
from neuroactr.engine.run import Run
from neuroactr.engine.values import NIL, made_at_run_time
from neuroactr.language import predefined
from neuroactr.language.model import Chunk, Feature, Model
from neuroactr.language.stand_ins import STAND_IN
from neuroactr.language.values import Value
from neuroactr.ordering.episodes import Setup

Slots = dict[str, Value]


def with_first_trial(setup: Setup, model: Model) -> Model:
    """Return the model with stand-ins for all that the task has shown it when its first rule is selected."""
    run = Agents(model, seed=setup.seed, noise=setup.problem.noise).start(setup.problem.task)
    engine = run.engine
    for _ in range(setup.limit):
        engine.reserve(run.state, 1)
        engine.step(run.everyone)
        if engine.procedural.firing.pending(run.everyone):
            break
    features, given = tuple(_screen(run, model)), dict(_buffers(run, model))
    if not features and not given:
        return model
    chunks = {buffer: Chunk(f"{STAND_IN}-{buffer}", slots) for buffer, slots in given.items()}
    filled = [*given.values(), *(part for each in features for part in (each.location, each.object))]
    known = {slot for slots in predefined.CHUNK_TYPES.values() for slot in slots}
    return replace(
        model,
        slots=tuple(dict.fromkeys([*model.slots, *(s for slots in filled for s in slots if s not in known)])),
        chunks={**model.chunks, **{chunk.name: chunk for chunk in chunks.values()}},
        buffer_chunks={**model.buffer_chunks, **{buffer: chunk.name for buffer, chunk in chunks.items()}},
        features=(*model.features, *features),
        devices=model.devices | engine.lab.devices,
    )


def _screen(run: Run, model: Model) -> Iterator[Feature]:
    """Yield the task's features. The places of the model's own come after theirs."""
    if not run.engine.vision:
        return
    display, agent = run.engine.lab.display, run.everyone
    shown = display.shown[agent][0, : display.size - len(model.features)]
    for place in shown.nonzero():
        location = _marked(run, display.location(agent, place), display.location_layout)
        seen = _marked(run, display.object(agent, place, agent.full(NIL)), display.object_layout)
        yield Feature(location, seen)


def _buffers(run: Run, model: Model) -> Iterator[tuple[str, Slots]]:
    """Yield the chunks that the task has supplied, and what it has put where the eyes rest."""
    supplied = {*run.engine.lab.supplies, "visual"}.difference(model.buffer_chunks)
    for name, buffer in run.engine.parts.buffers.items():
        if name in supplied and buffer.has(run.everyone):
            yield name, _marked(run, buffer.slots[run.everyone], buffer.layout)


def _marked(run: Run, chunks: Chunks, layout: Layout) -> Slots:
    """Return the one agent's chunk as a stand-in. A file cannot name a chunk that was made during the run."""
    decode, codes = run.engine.core.symbols.decode, layout.filled(chunks[0].tolist())
    named = {slot: decode(code) for slot, code in codes.items() if not made_at_run_time(code)}
    return named | {STAND_IN: "t"}
