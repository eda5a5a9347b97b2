"""What a learner sees: the truth of each condition that the rules test, and the modules' states."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from neuroactr.engine.plan import buffers_used, find
from neuroactr.engine.running import NEVER_FILLED
from neuroactr.language.buffers import BUFFERS
from neuroactr.language.composition_terms import rewritten
from neuroactr.language.expressions import Call
from neuroactr.language.model import Model
from neuroactr.language.productions import Bind, BufferTest, Condition, Eval, Modifier, Query, Slot
from neuroactr.language.values import Term, Variable
from neuroactr.language.writer import write_clause
from neuroactr.ordering.lines import binders, joined, lines_of
from neuroactr.ordering.striking import Struck

_NEVER_BUSY = ("goal", "temporal", "visual-location", "aural-location")
_NEVER_FAILING = ("goal", "temporal", "imaginal", "manual", "vocal")
_OPPOSITES: dict[Modifier, Modifier] = {"=": "-", "-": "=", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}


@dataclass(frozen=True)
class Feature:
    """One test, after the lines that it relies on, such as those that bind its variables."""

    test: Condition
    support: tuple[Condition, ...] = ()

    @property
    def lines(self) -> tuple[Condition, ...]:
        return (*self.support, self.test)

    def opposite(self) -> "Feature":
        """Return the feature whose test says the opposite. Both are false where the support is."""
        test = self.test
        if isinstance(test, Bind):
            return replace(self, test=Eval(Call("not", (test.expression,))))
        if isinstance(test, Eval):
            return replace(self, test=replace(test, expression=Call("not", (test.expression,))))
        (slot,) = test.slots
        if isinstance(test, Query) and slot.value == "busy":
            return Feature(Query(test.buffer, (Slot(slot.name, "free"),)))
        return replace(self, test=replace(test, slots=(replace(slot, modifier=_OPPOSITES[slot.modifier]),)))

    def describe(self, model: Model) -> str:
        """Return the feature as conditions on one line."""
        return " ".join(write_clause(model, condition) for condition in joined(self.lines))


def features_of(model: Model, struck: Struck) -> dict[Feature, bool]:
    """Return the features of a model as it was written, and for each whether a struck-out line tests it."""
    features: dict[Feature, bool] = {}
    for rule in model.productions:
        lines = lines_of(rule.conditions)
        kept = [line for line in lines if isinstance(line, BufferTest) and line not in struck[rule.name]]
        for line in lines:
            feature = _feature(line, lines, kept)
            features[feature] = features.get(feature, False) or line in struck[rule.name]
    return {**features, **{state: features.get(state, False) for state in _module_states(model)}}


def _module_states(model: Model) -> Iterator[Feature]:
    questions = (
        ("buffer", "full", NEVER_FILLED),
        ("state", "busy", _NEVER_BUSY),
        ("state", "error", _NEVER_FAILING),
    )
    for buffer in filter(buffers_used(model).__contains__, BUFFERS):
        for name, value, exempt in questions:
            if buffer not in exempt:
                yield Feature(Query(buffer, (Slot(name, value),)))


def _feature(line: Condition, lines: Sequence[Condition], kept: Sequence[Condition]) -> Feature:
    """Return a line in the one form that it shares with its opposite, and with the same test in any rule."""
    if isinstance(line, Query):
        name, value = line.slots[0].name, line.slots[0].value
        slot = Slot("state", "error") if name == "error" else Slot(name, "busy" if value == "free" else value)
        return Feature(Query(line.buffer, (slot,)))
    bound = binders(lines)
    if not isinstance(line, BufferTest):
        # Lisp may rely on the rule's other tests, as a division does on `> count 0`.
        earlier = [each for each in lines[: lines.index(line)] if isinstance(each, Eval | Bind)]
        return _renamed(line, _support([*kept, *earlier, line], bound))
    if not line.slots:
        return Feature(Query(line.buffer, (Slot("buffer", "full"),)))
    (slot,) = line.slots
    binds = isinstance(slot.value, Variable) and bound[slot.value] == line
    if binds or slot.value is None:
        slot = Slot(slot.name, None, "-")
    elif slot.modifier == "-":
        slot = replace(slot, modifier="=")
    line = replace(line, slots=(slot,))
    return _renamed(line, _support([line], bound))


def _support(lines: Sequence[Condition], bound: dict[Variable, Condition]) -> list[Condition]:
    """Return the lines, each after those that bind its variables."""
    ordered: list[Condition] = []
    for line in lines:
        needed = [bound[variable] for variable in find(line, Variable) if bound[variable] != line]
        ordered += [*_support(needed, bound), line]
    return list(dict.fromkeys(ordered))


def _renamed(test: Condition, lines: Sequence[Condition]) -> Feature:
    """Number the variables, but for those that name a buffer's chunk."""
    names: dict[Variable, Variable] = {}

    def rename(term: Term) -> Term:
        if not isinstance(term, Variable) or term.name in BUFFERS:
            return term
        return names.setdefault(term, Variable(f"x{len(names) + 1}"))

    *support, test = rewritten([*(line for line in lines if line != test), test], rename)
    return Feature(test, tuple(support))
