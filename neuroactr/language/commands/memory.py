"""Commands that set the histories, similarities and associations of chunks."""

from collections.abc import Sequence
from dataclasses import replace

from neuroactr.language.commands.settings import groups
from neuroactr.language.draft import Draft, unknown
from neuroactr.language.model import Chunk
from neuroactr.language.nodes import Node

_CHUNK_PARAMETERS = (
    ":base-level",
    ":creation-time",
    ":reference-count",
    ":reference-list",
    ":references",
    ":sjis",
)
MAX_LISTED_REFERENCES = 1_000_000
_EARLIEST = -1e12  # seconds; the clock holds no more


def _in_memory(draft: Draft, node: Node) -> Chunk:
    chunk = draft.chunk(node)
    if not chunk.in_memory:
        raise node.fault(
            f"the chunk {chunk.name} is not in declarative memory. "
            "Define it with add-dm, before another command uses its name."
        )
    return chunk


def _past(node: Node) -> float:
    if node.number("a time in seconds") > 0:
        raise node.expected("a time of 0 or less, since the run starts at 0")
    if node.number() < _EARLIEST:
        raise node.expected(f"a time after {_EARLIEST:g} seconds")
    return float(node.number())


def _count(node: Node) -> float:
    if node.number("a number of references") <= 0:
        raise node.expected("a positive number of references, since :bll is on")
    return node.number()


def _set_level(draft: Draft, chunk: Chunk, level: Node, created: Sequence[Node]) -> None:
    if created and created[0].value is not None:
        chunk = replace(chunk, creation_time=_past(created[0]))
    if draft.parameters.get("bll") is None:
        draft.chunks[chunk.name] = replace(chunk, base_level=float(level.number()))
    else:
        draft.chunks[chunk.name] = replace(chunk, reference_count=_count(level), references=None)


def _entry(node: Node, least: int, most: int, shape: str) -> Sequence[Node]:
    if not least <= len(node.items(shape)) <= most:
        raise node.expected(shape)
    return node.items()


def set_base_levels(draft: Draft, form: Node) -> None:
    for node in form.arguments():
        with draft.going_on():
            name, level, *created = _entry(node, 2, 3, "(chunk level) or (chunk level creation-time)")
            _set_level(draft, _in_memory(draft, name), level, created)


def set_all_base_levels(draft: Draft, form: Node) -> None:
    level, *created = form.arguments(1, 2)
    for chunk in [chunk for chunk in draft.chunks.values() if chunk.in_memory]:
        _set_level(draft, chunk, level, created)


def set_similarities(draft: Draft, form: Node) -> None:
    for node in form.arguments():
        with draft.going_on():
            first, second, similarity = _entry(node, 3, 3, "(chunk chunk similarity)")
            if not isinstance(first.value, str) or not isinstance(second.value, str):
                raise node.fault(
                    "ACT-R sets similarities between chunks only. For other values, use :sim-hook."
                )
            pair = _associated(draft, first), _associated(draft, second)
            draft.similarities.pop(pair[::-1], None)
            draft.similarities[pair] = float(similarity.number())


def _associated(draft: Draft, node: Node) -> str:
    name = node.name("a chunk's name")
    draft.associated.setdefault(name, node)
    return name


def add_sji(draft: Draft, form: Node) -> None:
    for node in form.arguments():
        with draft.going_on():
            source, chunk, strength = _entry(node, 3, 3, "(source chunk strength)")
            draft.sji[_associated(draft, source), _associated(draft, chunk)] = float(strength.number())


def sdp(draft: Draft, form: Node) -> None:
    for nodes, settings in groups(form):
        names = [name for name, chunk in draft.chunks.items() if chunk.in_memory] if nodes is None else []
        for node in nodes or ():
            with draft.going_on():
                names.append(_in_memory(draft, node).name)
        for key, value in settings:
            with draft.going_on():
                for name in names:
                    draft.chunks[name] = _with_parameter(draft, draft.chunks[name], key, value)


def _with_parameter(draft: Draft, chunk: Chunk, key: Node, value: Node) -> Chunk:
    learning = draft.parameters.get("bll") is not None
    if key.value == ":creation-time":
        # The references stay where they are, so they can no longer be derived from this time.
        return replace(chunk, references=_listed(draft, chunk, key), creation_time=_past(value))
    if key.value == ":base-level":
        if learning:
            raise key.fault("with :bll on, set :creation-time and the references, not :base-level.")
        return replace(chunk, base_level=float(value.number()))
    if key.value == ":sjis":
        for entry in value.items():
            source, *_, strength = _entry(entry, 2, 3, "(source strength)")
            draft.sji[_associated(draft, source), chunk.name] = float(strength.number())
        return chunk
    if key.value in (":similarities", ":permanent-noise"):
        raise key.fault(f"setting {key} with sdp is not supported. Use set-similarities or :pas.")
    if key.value not in _CHUNK_PARAMETERS:
        raise unknown(key, "chunk parameter", _CHUNK_PARAMETERS)
    if key.value != ":references" and not learning:
        raise key.fault(f"{key} needs :bll to be set first. Without it, set :base-level.")
    return _with_references(draft, chunk, key, value)


def _with_references(draft: Draft, chunk: Chunk, key: Node, value: Node) -> Chunk:
    kept = draft.parameters.get("ol", True)
    if key.value == ":reference-count":
        if kept is None:
            raise key.fault("with :ol nil, set :reference-list, not :reference-count.")
        count, listed = _count(value), _listed(draft, chunk, key)
        enough = listed is not None and (len(listed) >= count or len(listed) == kept)
        return replace(
            chunk, reference_count=count, references=listed[: int(count)] if listed and enough else None
        )
    if key.value == ":references" and not value.is_list:
        return replace(chunk, reference_count=_count(value), references=None)
    times = tuple(_past(item) for item in value.items("a list of times"))
    if not times:
        raise value.expected("a list of at least one time")
    if kept is None:
        return replace(chunk, reference_count=len(times), references=times)
    if key.value == ":references":
        return replace(chunk, reference_count=len(times), references=None)
    if kept is True or not isinstance(kept, int):
        raise key.fault("with :ol t, set :reference-count, not :reference-list.")
    return replace(
        chunk, reference_count=max(chunk.reference_count, len(times[:kept])), references=times[:kept]
    )


def _listed(draft: Draft, chunk: Chunk, key: Node) -> tuple[float, ...] | None:
    """Return the times that ACT-R has listed for the chunk by now. With `:ol t` it lists none."""
    kept = draft.parameters.get("ol", True)
    if chunk.references is not None or kept is True:
        return chunk.references
    count = round(min(chunk.reference_count, kept) if isinstance(kept, int) else chunk.reference_count)
    if count > MAX_LISTED_REFERENCES:
        raise key.fault(f"a chunk can list {MAX_LISTED_REFERENCES:,} references at most. Use :ol.")
    return tuple(chunk.creation_time * (j + 1) / chunk.reference_count for j in range(count)) or None
