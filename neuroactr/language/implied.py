"""What ACT-R adds to a production as it is written: hidden conditions, and clears."""

from collections.abc import Collection

from neuroactr.language.productions import BufferAction, BufferTest, Production, Query, Slot

_NEVER_BUSY = ("goal", "retrieval", "temporal", "visual-location", "aural-location")
_NEVER_HARVESTED = ("goal", "temporal")


def buffer_actions(production: Production, kinds: str) -> list[BufferAction]:
    """Return the production's actions of these kinds, in written order."""
    return [
        action for action in production.actions if isinstance(action, BufferAction) and action.kind in kinds
    ]


def hidden_queries(production: Production) -> list[Query]:
    """Return the `state free` queries that its requests imply, where it has no query of that buffer."""
    buffers = dict.fromkeys(a.buffer for a in buffer_actions(production, "+*") if a.buffer not in _NEVER_BUSY)
    return [Query(buffer, (Slot("state", "free"),)) for buffer in buffers]


def queries(production: Production) -> list[Query]:
    """Return its queries, with `state free` for each module that it sends a request and does not query."""
    written = [condition for condition in production.conditions if isinstance(condition, Query)]
    queried = {query.buffer for query in written}
    return written + [query for query in hidden_queries(production) if query.buffer not in queried]


def is_harvested(buffer: str, do_not_harvest: Collection[str]) -> bool:
    """Tell whether strict harvesting applies to a buffer."""
    return buffer not in _NEVER_HARVESTED and buffer not in do_not_harvest


def clears(production: Production, do_not_harvest: Collection[str]) -> list[str]:
    """Return the buffers that it clears, in order: by `-`, by strict harvesting, and by a request."""
    kept = {*do_not_harvest, *(action.buffer for action in buffer_actions(production, "=@*+-"))}
    harvested = [
        condition.buffer
        for condition in production.conditions
        if isinstance(condition, BufferTest)
        or (isinstance(condition, Query) and Slot("buffer", "failure") in condition.slots)
    ]
    explicit, requested = ([action.buffer for action in buffer_actions(production, kind)] for kind in "-+")
    return list(
        dict.fromkeys(
            [*explicit, *(buffer for buffer in harvested if is_harvested(buffer, kept)), *requested]
        )
    )
