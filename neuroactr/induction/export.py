"""Writes rules and one problem as an ACT-R model file."""

from collections.abc import Sequence
from itertools import pairwise
from textwrap import indent

from neuroactr.induction.productions import Compiler, Names, production
from neuroactr.induction.terms import Rule, Term, brief

EXPORT_FORMAT = 1

_HEADER = """\
;;; Induced rules as productions (format {format}). The model solves
;;;   {goal}
;;; It leaves the answer and the time taken in the imaginal buffer, and then prints the answer's
;;; functors, each before its arguments. If a retrieval fails, it gives up.
;;;
{rules}

(clear-all)

(define-model induced

(sgp :esc t :lf 0.01 :rt -2)

(chunk-type term functor {arguments})
(chunk-type task state parent result {slots})
(chunk-type solution answer seconds)

(define-chunks {symbols})

(add-dm
{chunks})

(goal-focus (state start parent nobody))
(declare-buffer-usage imaginal solution :all)
"""


def model_text(compiler: Compiler, shown: Sequence[Rule], goal: Term) -> str:
    """Return the model around a compiler's productions. Its opening comment lists the `shown` rules."""
    names = compiler.names
    arity = max([1, *(count for _, count in names.functors)])
    productions = [*compiler.productions, *_ending(), *_saying(names)]
    words = " ".join(productions).replace(")", " ").split()
    states = dict.fromkeys(after for before, after in pairwise(words) if before == "state")
    slots = max(arity, *(int(slot.head[1:]) for slot in compiler.slots))
    header = _HEADER.format(
        format=EXPORT_FORMAT,
        goal=brief(goal, 400),
        rules=indent("\n".join(map(str, shown)), ";;;   "),
        arguments=" ".join(f"arg{at + 1}" for at in range(arity)),
        slots=" ".join(f"v{at + 1}" for at in range(slots)),
        symbols="\n  ".join(["nobody", *states, *names.functors.values()]),
        chunks="\n".join(_chunk(value, names) for value in list(names.chunks)),
    )
    return "\n".join([header, "\n\n".join(productions), ")\n"])


def _chunk(value: Term, names: Names) -> str:
    parts = "".join(f" arg{at + 1} {names.chunk(part)}" for at, part in enumerate(value.arguments))
    return f"  ({names.chunk(value)} functor {names.functor(value.symbol)}{parts})"


def _ending() -> list[str]:
    answer = ["!bind! =now (mp-time)", "+imaginal> answer =v1 seconds =now", "=goal> state say"]
    return [
        production("answer", ["=goal> state finished v1 =v1"], answer),
        production(
            "give-up", ["=goal> - state given-up", "?retrieval> buffer failure"], ["=goal> state given-up"]
        ),
    ]


def _saying(names: Names) -> list[str]:
    """Return productions that print the term in v1. Later arguments wait in memory, as a goal each."""
    productions = [
        production("say", ["=goal> state say v1 =v1"], ["=goal> state saying v1 nil", "+retrieval> =v1"]),
        production(
            "say-rest",
            ["=goal> state said - parent nobody parent =parent"],
            ["=goal> state resuming", "+retrieval> =parent"],
        ),
        production(
            "say-next",
            ["=goal> state resuming", "=retrieval> state unsaid v1 =v1 parent =parent"],
            ["=goal> state say v1 =v1 parent =parent"],
        ),
    ]
    arities = {arity for _, arity in names.functors}
    for arity in sorted(arities):
        slots = "".join(f" arg{at} =v{at}" for at in range(1, arity + 1))
        last = f" arg{arity + 1} nil" * (arity < max(arities))
        state = ["said", "say", f"defer-{arity}"][min(arity, 2)]
        productions.append(
            production(
                f"say-functor-{arity}",
                ["=goal> state saying", f"=retrieval> functor =functor{slots}{last}"],
                ["!output! =functor", f"=goal> state {state}{slots.replace('arg', 'v')}"],
            )
        )
    return [*productions, *_deferring(max(arities))]


def _deferring(widest: int) -> list[str]:
    """Return productions that each set the last unsaid argument aside."""
    productions = []
    for arity in range(2, widest + 1):
        bound = "".join(f" v{at} =v{at}" for at in range(1, arity))
        emptied = "".join(f" v{at} nil" for at in range(2, arity + 1))
        state = "say" if arity == 2 else f"defer-{arity - 1}"
        productions.append(
            production(
                f"defer-argument-{arity}",
                [f"=goal> state defer-{arity}{bound} v{arity} =last"],
                [f"=goal> state unsaid v1 =last{emptied}", f"+goal> state {state}{bound} parent =goal"],
            )
        )
    return productions
