"""A `Model` as `.lisp` text, which both `parse_model` and Lisp ACT-R load."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from neuroactr.language import predefined
from neuroactr.language.buffers import SLOT_LISTS
from neuroactr.language.commands.events import PRIORITIES
from neuroactr.language.commands.perception import DEVICES, POSITION
from neuroactr.language.expressions import Assign, Call, Constant, Expression, Global, If, Let, Local
from neuroactr.language.model import Chunk, Feature, Model, ScheduledCall, Setting, Sound
from neuroactr.language.parameters import HOOKS
from neuroactr.language.printing import spell
from neuroactr.language.productions import (
    Action,
    Bind,
    BufferAction,
    BufferTest,
    Condition,
    Eval,
    Output,
    Production,
    Query,
    Slot,
)
from neuroactr.language.values import String, Term, Variable

_LONGEST_FLOAT = 8000  # seconds: Lisp ACT-R warns of a longer time, unless it is a whole number


def write_model(model: Model) -> str:
    """Return a file that reads back as an equal `Model`, given the same Python functions."""
    lisp = [
        f"(defparameter {spell(name)} {_expression(Constant(value))})"
        for name, value in model.variables.items()
    ]
    for name, function in model.functions.items():
        lisp.append(f"(defun {spell(name)} {_list(function.arguments)}\n  {_expression(function.body)})")
    commands = [
        *_parameters(model),
        *([f"(chunk-type {spell(model.name + '-slots')} {_words(model.slots)})"] if model.slots else []),
        *_chunks(model),
        *(command for chunk in model.chunks.values() for command in _history(model, chunk)),
        *(_production(model, rule) for rule in model.productions),
        *_production_parameters(model),
        *_block("set-similarities", [_list((*pair, value)) for pair, value in model.similarities.items()]),
        *_block("add-sji", [_list((*pair, value)) for pair, value in model.sji.items()]),
        *_buffers(model),
        *_surroundings(model),
        *(_scheduled(model, call) for call in model.scheduled),
    ]
    body = "".join(f"\n\n{command}" for command in commands)
    blends = "tmp" in model.parameters or "blending" in "".join((body, *lisp))
    opening = ["(clear-all)", *(['(require-extra "blending")'] if blends else [])]
    return "\n\n".join([*opening, *lisp, f"(define-model {spell(model.name)}{body})"]) + "\n"


def _term(term: Term) -> str:
    return spell(f"={term.name}") if isinstance(term, Variable) else spell(term)


def _words(terms: Iterable[Term]) -> str:
    return " ".join(map(_term, terms))


def _list(terms: Iterable[Term]) -> str:
    return f"({_words(terms)})"


def _block(command: str, entries: Sequence[str]) -> list[str]:
    return [f"({command}" + "".join(f"\n  {entry}" for entry in entries) + ")"] if entries else []


def _setting(model: Model, name: str, value: Setting) -> str:
    if isinstance(value, tuple):
        return " ".join(f":{name} {item}" for item in value or ["nil"])
    if name == "seed" and value is not None:
        return f":seed ({value} 0)"
    if name in HOOKS and value in model.python_functions:
        return f":{name} {spell(String(str(value)))}"
    if isinstance(value, float) and value.is_integer() and value > _LONGEST_FLOAT:
        return f":{name} {int(value)}"
    return f":{name} {'t' if value is True else spell(value)}"


def _parameters(model: Model) -> list[str]:
    return _block("sgp", [_setting(model, name, value) for name, value in model.parameters.items()])


def _chunks(model: Model) -> Iterator[str]:
    chunks = [chunk for chunk in model.chunks.values() if chunk.name not in predefined.CHUNKS]
    runs = [list(run) for _, run in groupby(chunks, key=lambda chunk: chunk.in_memory)]
    run_of: dict[object, int] = {chunk.name: index for index, run in enumerate(runs) for chunk in run}
    # Lisp ACT-R makes an empty chunk of a name that is used before the command that defines it.
    if any(run_of.get(value, 0) > run_of[chunk.name] for chunk in chunks for value in chunk.slots.values()):
        yield from _block("define-chunks", [_chunk(chunk) for chunk in chunks])
        yield from _block("add-dm-chunks", [spell(chunk.name) for chunk in chunks if chunk.in_memory])
        return
    for run in runs:
        yield from _block("add-dm" if run[0].in_memory else "define-chunks", [_chunk(chunk) for chunk in run])


def _chunk(chunk: Chunk) -> str:
    return _list((chunk.name, *(term for item in chunk.slots.items() for term in item)))


def _while(model: Model, name: str, value: Setting, command: str) -> str:
    """Run `command` with a parameter at another value, for a history set before that parameter was."""
    original = model.parameters.get(name, True if name == "ol" else None)
    if value is original or (value == original and original is not True):
        return command
    return f"(sgp {_setting(model, name, value)}) {command} (sgp {_setting(model, name, original)})"


def _history(model: Model, chunk: Chunk) -> Iterator[str]:
    name, decay, kept = spell(chunk.name), model.parameters.get("bll"), model.parameters.get("ol", True)
    if chunk.base_level is not None:
        yield _while(model, "bll", None, f"(set-base-levels ({name} {chunk.base_level}))")
    if chunk.creation_time != 0:
        yield f"(sdp {name} :creation-time {chunk.creation_time})"
    if chunk.reference_count != 1 or (chunk.creation_time != 0 and kept is not True):
        yield f"(sdp {name} :references {chunk.reference_count})"
    if chunk.references is not None:
        command = f"(sdp {name} :reference-list {_list(chunk.references)})"
        if kept is None and len(chunk.references) == chunk.reference_count:
            yield f"(sdp {name} :references {_list(chunk.references)})"
            return
        fits = kept is not True and isinstance(kept, int) and kept >= len(chunk.references)
        command = command if fits else _while(model, "ol", len(chunk.references), command)
        yield _while(model, "bll", decay or 0.5, command)


def _production(model: Model, rule: Production) -> str:
    conditions = [line for part in rule.conditions for line in _clause(model, part)]
    actions = [line for part in rule.actions for line in _clause(model, part)]
    lines = [f"(p {spell(rule.name)}", *(f"   {line}" for line in conditions), " ==>"]
    return "\n".join([*lines, *(f"   {line}" for line in actions)]) + ")"


def _slot(slot: Slot) -> str:
    return ("" if slot.modifier == "=" else f"{slot.modifier} ") + _words((slot.name, slot.value))


def _lines(slots: Sequence[Slot], lists: Sequence[str]) -> Iterator[str]:
    for name, run in groupby(slots, key=lambda slot: slot.name):
        lines = list(run)
        yield from [f"{name} {_list(slot.value for slot in lines)}"] if name in lists else map(_slot, lines)


def write_clause(model: Model, part: Condition | Action) -> str:
    """Return one condition or action on a single line."""
    return " ".join(line.strip() for line in _clause(model, part))


def _clause(model: Model, part: Condition | Action) -> list[str]:
    if isinstance(part, BufferTest | Query | BufferAction):
        kind = part.kind if isinstance(part, BufferAction) else "?" if isinstance(part, Query) else "="
        source = f" {_term(part.source)}" if isinstance(part, BufferAction) and part.source else ""
        lists = SLOT_LISTS.get(part.buffer, ()) if kind == "+" else ()
        return [f"{kind}{part.buffer}>{source}", *(f"   {line}" for line in _lines(part.slots, lists))]
    if isinstance(part, Eval | Bind):
        command = f"bind! {_term(part.variable)}" if isinstance(part, Bind) else "eval!"
        return [f"!{'safe-' if part.safe else ''}{command} {_outermost(model, part.expression)}"]
    if not isinstance(part, Output):
        return ["!stop!"]
    if part.template is not None:
        return [f"!output! {_list((String(part.template), *part.items))}"]
    # At the head of a list, a string would be read as a format string.
    return [f"!output! {_term(part.items[0]) if isinstance(part.items[0], String) else _list(part.items)}"]


def _outermost(model: Model, expression: Expression) -> str:
    """Lisp ACT-R calls a command outside Lisp by its name as a string, at the outermost call only."""
    if isinstance(expression, Call) and expression.function in model.python_functions:
        return _form(spell(String(expression.function)), expression.arguments)
    return _expression(expression)


def _form(head: str, arguments: Iterable[Expression]) -> str:
    return f"({' '.join([head, *map(_expression, arguments)])})"


def _expression(expression: Expression) -> str:
    match expression:
        case Constant(value):
            return ("'" if isinstance(value, str) and value != "t" else "") + spell(value)
        case Local(name) | Global(name):
            return spell(name)
        case If(test, then, otherwise):
            return _form("if", (test, then, otherwise))
        case Let(bindings, body):
            return _form(
                f"let ({' '.join(_form(spell(name), (value,)) for name, value in bindings)})", (body,)
            )
        case Assign(target, assigned):
            return _form("setf", (target, assigned))
        case Call(function, arguments):
            return _form(spell(function), arguments)
    return _term(expression)


def _production_parameters(model: Model) -> Iterator[str]:
    for rule in model.productions:
        given = {
            "u": rule.u,
            "at": rule.at,
            "reward": rule.reward,
            "fixed-utility": rule.fixed_utility or None,
        }
        if settings := [_setting(model, name, value) for name, value in given.items() if value is not None]:
            yield f"(spp {spell(rule.name)} {' '.join(settings)})"


def _buffers(model: Model) -> Iterator[str]:
    for buffer, chunk in model.buffer_chunks.items():
        requested = buffer in model.requested_buffers
        if buffer == "goal" and not requested:
            yield f"(goal-focus {spell(chunk)})"
        else:
            yield f"(set-buffer-chunk '{buffer} '{spell(chunk)}{'' if requested else ' nil'})"


def _surroundings(model: Model) -> Iterator[str]:
    for device in sorted(model.devices):
        yield f"(install-device '{_list(map(String, DEVICES[device]))})"
    if model.cursor is not None:
        yield _list(("set-cursor-position", *model.cursor))
    if model.hand_at_mouse:
        yield "(start-hand-at-mouse)"
    if model.visloc_default is not None:
        yield f"({' '.join(['set-visloc-default', *map(_slot, model.visloc_default)])})"
    yield from _block("add-visicon-features", [_feature(feature) for feature in model.features])
    yield from map(_sound, model.sounds)


def _scheduled(model: Model, call: ScheduledCall) -> str:
    in_python = call.function in model.python_functions
    action = spell(String(call.function)) if in_python else f"'{spell(call.function)}"
    priority = next((word for word, rank in PRIORITIES.items() if rank == call.priority), call.priority)
    options = f" :params '{_list(call.arguments)}" if call.arguments else ""
    return f"(schedule-event {call.time} {action}{options}{f' :priority {priority}' if priority else ''})"


def _feature(feature: Feature) -> str:
    slots = []
    for name in {**feature.location, **feature.object}:
        pair = feature.location.get(name), feature.object.get(name)
        shared = spell(pair[0]) == spell(pair[1]) or name in POSITION
        slots.append(f"{spell(name)} {spell(pair[0]) if shared else _list(pair)}")
    return f"'({' '.join(slots)})"


def _sound(sound: Sound) -> str:
    if sound.kind == "word":
        return f"(new-word-sound {_words((sound.content, sound.onset))} '{spell(sound.location)})"
    duration = [sound.duration] if sound.kind == "tone" else []
    return _list((f"new-{sound.kind}-sound", sound.content, *duration, sound.onset))
