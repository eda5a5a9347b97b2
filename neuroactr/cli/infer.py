"""`neuroactr infer`: stochastic simulation of a Bayesian network."""

import re
from contextlib import nullcontext
from dataclasses import asdict
from typing import TYPE_CHECKING, Literal

from jsonargparse import Namespace

from neuroactr.bayes.loading import load_network
from neuroactr.bayes.network import BayesianNetwork
from neuroactr.bayes.rounding import COPIES
from neuroactr.cli.exports import export_path, write_export
from neuroactr.cli.options import agent_options
from neuroactr.cli.parsing import command_parser
from neuroactr.io.errors import NeuroactrError
from neuroactr.io.folders import output_folder
from neuroactr.io.output import to_json

if TYPE_CHECKING:
    from neuroactr.bayes.export import Export
    from neuroactr.bayes.inference import Inference
    from neuroactr.bayes.recall import Judgements


def main(arguments: list[str]) -> None:
    given = _parse(arguments)
    network = load_network(given.network)
    evidence = _evidence(network, [each for group in given.evidence for each in group])
    export = export_path(given.export, given.overwrite, given.network)
    output = (
        output_folder(given.out, name="infer", overwrite=given.overwrite) if given.out is not None else None
    )
    with output or nullcontext() as folder:
        result, model = (_infer if given.recall is None else _recall)(network, evidence, given)
        if folder:
            from neuroactr.report.inference import save_inference

            save_inference(result, folder)
    report = f"The report is in {output.path}." if output else "Add --out DIR for a report with plots."
    summary, lines = result.summary, [str(result), report]
    if model and export:
        write_export(export, model.text)
        summary["export"] = {"file": export, "rounding": asdict(model.rounding)}
        lines.append(f"The model is in {export}. {'' if summary['rounding'] else model.rounding}".strip())
    print(to_json(summary) if given.json else "\n".join(lines))


def _parse(arguments: list[str]) -> Namespace:
    parser = command_parser("infer", "Estimate a Bayesian network's posteriors by simulating worlds.")
    add = parser.add_argument
    add("network", type=str, help="A BIF file, falling-ball or, with pgmpy, an XMLBIF or NET file.")
    add("--evidence", action="append", nargs="+", default=[], metavar="VAR=STATE", help="What was observed.")
    add("--worlds", type=str, help="How many to simulate: 100,000, or 10 for each agent of --recall.")
    add("--method", type=Literal["weight", "drop"] | None, help="How evidence acts. By default, weight.")
    add("--encoding", type=Literal["exact", "copies"] | None, help="By default, exact.")
    add("--copies", type=int | None, help=f"The most productions for a row of a table. By default {COPIES}.")
    add("--export", type=str, help="Write the encoding with copies to this .lisp file.")
    add("--recall", type=str, metavar="VAR", help="Have each agent judge this variable from memory.")
    add("--agents", type=int | None, help="With --recall, how many agents. By default 1,000.")
    add("--delay", type=float | None, help="With --recall, the seconds between imagining and recalling.")
    add("--set", action="append", default=[], metavar="NAME=VALUE", help="With --recall, an ACT-R parameter.")
    add("--noise", type=Literal["logistic", "softmax"] | None, help="With --recall, the noise of retrieval.")
    add("--seed", type=int, default=0, help="The same seed gives the same worlds.")
    add("--device", type=str, default="auto", help="auto, cpu, cuda or cuda:N.")
    add("--out", type=str, help="A folder for a report and a summary. By default, none.")
    add("--overwrite", action="store_true", help="Replace an earlier export or report.")
    add("--json", action="store_true", help="Print the result as JSON, and nothing else.")
    given = parser.parse_args(arguments)

    if given.worlds is not None:
        given.worlds = _count(given.worlds)
    for name in ("agents", "delay", "set") if given.recall is None else ("method", "encoding"):
        if given[name] not in (None, []):
            raise NeuroactrError(f"--{name} is {'only' if given.recall is None else 'not'} for --recall.")
    if given.recall is None and given.noise == "logistic":
        raise NeuroactrError("logistic noise would not draw from the tables. It is only for --recall.")
    if given.copies is not None and not (given.export or given.recall or given.encoding == "copies"):
        raise NeuroactrError("--copies is for --encoding copies, --export and --recall.")
    return given


def _count(text: str) -> int:
    """Read a number of worlds, which people write as 1e6 or 1,000,000 too."""
    digits = re.sub(r"[,_](?=\d{3}\b|\d{3}_)", "", text.strip())
    if not re.fullmatch(r"\d{1,15}|\d(\.\d+)?[eE]\+?\d\d?", digits) or not float(digits).is_integer():
        raise NeuroactrError(f"--worlds needs a whole number such as 100000 or 1e6, not '{text}'.")
    return int(float(digits))


def _evidence(network: BayesianNetwork, assignments: list[str]) -> dict[str, str]:
    evidence: dict[str, str] = {}
    for assignment in assignments:
        variable, state = network.assignment(assignment)
        if evidence.setdefault(variable, state) != state:
            raise NeuroactrError(
                f"the evidence is impossible: '{variable}' is both '{evidence[variable]}' and '{state}'."
            )
    return evidence


def _chosen(given: Namespace, *names: str) -> dict:
    return {name: given[name] for name in names if given[name] is not None}


def _infer(
    network: BayesianNetwork, evidence: dict[str, str], given: Namespace
) -> "tuple[Inference, Export | None]":
    from neuroactr.bayes.export import export_network
    from neuroactr.bayes.inference import infer

    model = export_network(network, evidence, **_chosen(given, "copies")) if given.export else None
    options = _chosen(given, "worlds", "method", "encoding", "copies", "seed", "device")
    return infer(network, evidence, progress=True, **options), model


def _recall(
    network: BayesianNetwork, evidence: dict[str, str], given: Namespace
) -> "tuple[Judgements, Export | None]":
    from neuroactr.bayes.recall import Recall, judge

    task = Recall(network, given.recall, evidence, **_chosen(given, "worlds", "delay", "copies"))
    options = agent_options(given) | {"noise": given.noise or "logistic"} | _chosen(given, "agents")
    return judge(task, progress=True, **options), task.export() if given.export else None
