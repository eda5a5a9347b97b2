"""`schedule-event` and `schedule-event-relative`, which are alike while a model loads at time 0."""

import math

from neuroactr.language.draft import Draft, unknown
from neuroactr.language.lisp import check_arity, resolve_function
from neuroactr.language.model import ScheduledCall
from neuroactr.language.nodes import Node, pairs

PRIORITIES = {":max": math.inf, ":min": -math.inf}
# The last four only label the event in Lisp ACT-R's trace.
_OPTIONS = (":params", ":priority", ":time-in-ms", ":output", ":details", ":module", ":maintenance")


def schedule_event(draft: Draft, form: Node) -> None:
    time, action, *rest = form.arguments(2)
    options = dict.fromkeys(_OPTIONS, form.beside(None)) | {":priority": form.beside(0)}
    for key, value in pairs(rest):
        if key.value not in _OPTIONS:
            raise unknown(key, f"option of {form.head}", _OPTIONS)
        options[str(key.value)] = value
    if time.number("a time") < 0:
        raise time.expected("a time of 0 or more")
    seconds = time.number() / (1 if options[":time-in-ms"].value is None else 1000)
    function = resolve_function(draft, action)
    arguments = tuple(item.atom() for item in options[":params"].items())
    check_arity(draft, function, len(arguments), action)
    rank = options[":priority"]
    priority = PRIORITIES.get(str(rank.value)) or rank.number("a number, :max or :min")
    draft.scheduled.append(ScheduledCall(seconds, function, arguments, priority))
