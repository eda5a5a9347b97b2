"""The encoding of Cassimatis and Trafton as a model file: copies of productions, and random ties."""

import textwrap
from typing import Any, NamedTuple

from neuroactr.bayes.encoding import DONE, Encoding, with_productions
from neuroactr.bayes.loading import NetworkLike, load_network
from neuroactr.bayes.network import Evidence, Observed
from neuroactr.bayes.rounding import COPIES, Copies, Rounding
from neuroactr.bayes.support import rounded_support
from neuroactr.language.model import Model
from neuroactr.language.values import String
from neuroactr.language.writer import write_model

_FIRING = 0.05  # seconds


class Export(NamedTuple):
    text: str  # of a `.lisp` file, which Lisp ACT-R runs too
    rounding: Rounding  # as its opening comment states it


def export_network(network: NetworkLike, evidence: Evidence | None = None, *, copies: int = COPIES) -> Export:
    """Return a model of which each run makes one world, with at most `copies` productions for each row."""
    network = load_network(network)
    observed, copied = network.observe(evidence), Copies(network, copies)
    rounded_support(network, copied, observed)
    encoding = Encoding(network, observed)
    notes = [
        f"The Bayesian network {encoding.names.model} as stochastic simulation (Cassimatis and Trafton). "
        "Each run draws one world. An outcome has copies of its production in proportion to its probability, "
        "and :er t breaks the tie between them at random.",
        *_evidence_note(encoding, observed),
        "When a world is whole, keep-world fires. Then a production named VARIABLE.STATE fires for each "
        "variable, prints it, and stores it as a chunk with a world slot. Over many runs, its firings "
        "divided by those of keep-world are the probability of that state. A run takes "
        f"{(2 * len(network.nodes) + 2) * _FIRING:g} seconds of model time.",
    ]
    return exported(notes, _model(encoding, copied), copied.rounding)


def exported(notes: list[str], model: Model, rounding: Rounding) -> Export:
    """Return a model file that opens with these paragraphs, and with its rounding error."""
    wrapper = textwrap.TextWrapper(100, ";; ", ";; ", break_on_hyphens=False)
    comment = "\n;;\n".join(map(wrapper.fill, [*notes, str(rounding)]))
    return Export(f"{comment}\n\n{write_model(model)}", rounding)


def _evidence_note(encoding: Encoding, observed: Observed) -> list[str]:
    states = ", ".join(encoding.names.states[variable][state] for variable, state in observed.items())
    return [f"A world is dropped as soon as it contradicts the evidence: {states}."] if observed else []


def _printing(variable: str, state: str) -> dict[str, Any]:
    """Lisp ACT-R formats the result of an `!output!` again, and would obey a `~` in a name."""
    line = [String("~a = ~a"), String(variable), String(state)]
    return {"!eval!": ("model-output", *line)} if "~" in variable + state else {"!output!": line}


def _model(encoding: Encoding, copies: Copies) -> Model:
    names = encoding.names
    steps = [*(f"note-{slot}" for slot in names.slots), "noted", "kept"]
    builder = encoding.builder(*steps).sgp(er=True, imaginal_delay=0.0)
    builder.chunk_type("fact", "world", "variable", "value")
    builder.p("keep-world", {"=goal": {"step": DONE}}, {"=goal": {"step": steps[0]}})
    for variable, node in enumerate(encoding.network.nodes):
        for state, symbol in zip(node.states, names.states[variable], strict=True):
            goal = {"step": steps[variable], "world": "=world", names.slots[variable]: symbol}
            builder.p(
                symbol,
                {"=goal": goal, "?imaginal": {"state": "free"}},
                {
                    "=goal": {"step": steps[variable + 1]},
                    "+imaginal": {"world": "=world", "variable": String(node.name), "value": symbol},
                    **_printing(node.name, state),
                },
            )
    last = {"=goal": {"step": "noted"}, "=imaginal": dict.fromkeys(("- world", "- variable", "- value"))}
    builder.p("finish-world", last, {"=goal": {"step": "kept"}, "-imaginal": None})
    return with_productions(builder, encoding.copied(copies.counts))
