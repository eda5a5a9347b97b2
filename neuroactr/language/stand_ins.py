"""What a model file shows to itself when it runs with no task."""

from dataclasses import replace

from neuroactr.language.model import Model

STAND_IN = "stand-in"  # the slot that marks a feature, or a buffer's first chunk, as standing in for a task's


def without_stand_ins(model: Model) -> Model:
    """Return the model as a task is to get it."""
    if STAND_IN not in model.slots:
        return model
    marked = {name for name, chunk in model.chunks.items() if STAND_IN in chunk.slots}
    buffers = {buffer: chunk for buffer, chunk in model.buffer_chunks.items() if chunk not in marked}
    return replace(
        model,
        features=tuple(feature for feature in model.features if STAND_IN not in feature.location),
        buffer_chunks=buffers,
        requested_buffers=model.requested_buffers.intersection(buffers),
    )
