"""Compares `infer`, under its default settings, with pgmpy's exact variable elimination.

    python benchmarks/bayes_accuracy.py [NETWORK ...]

Networks are named as in `bayes.py`. The evidence is some childless variables of a world that is drawn
from flattened tables, so that it is possible but rare.
"""

import argparse
import logging
import warnings
from pathlib import Path

import numpy as np
from bayes import bif_files
from pgmpy.inference import VariableElimination
from pgmpy.readwrite import BIFReader

from neuroactr import BayesianNetwork, infer, load_network

FLATTENING = 0.25  # the power to which each probability is raised


def rare_evidence(network: BayesianNetwork, count: int, random: np.random.Generator) -> dict[str, str]:
    world: list[int] = []
    for parents, table in zip(network.parents, network.tables, strict=True):
        row = table[tuple(world[parent] for parent in parents)] ** FLATTENING
        world.append(random.choice(len(row), p=row / row.sum()))
    causes = {parent for parents in network.parents for parent in parents}
    leaves = [variable for variable in range(len(world)) if variable not in causes]
    chosen = random.permutation(leaves)[:count]
    return {network.nodes[v].name: network.nodes[v].states[world[v]] for v in chosen}


def compare(
    network: BayesianNetwork, exact: VariableElimination, evidence: dict[str, str], worlds: int
) -> str:
    result = infer(network, evidence, worlds=worlds)
    table, truth = result.table, []
    for variable, states in result.posteriors.items():
        answer = exact.query([variable], evidence, show_progress=False)
        truth += [answer.values[answer.get_state_no(variable, state)] for state in states]
    misses, errors = (table["probability"] - truth).abs(), table["standard_error"]
    scores = (misses / errors)[errors > 0]
    return (
        f"{result.evidence_probability:10.0e} {result.effective_worlds / worlds:10.0%} {misses.max():10.4f} "
        f"{scores.max():10.1f} {(scores < 1.96).mean():10.0%}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("networks", nargs="*", default=["win95pts", "hailfinder", "water"])
    parser.add_argument("--worlds", type=int, default=1_000_000)
    parser.add_argument("--observed", type=int, default=10, help="the most variables to observe")
    parser.add_argument("--seed", type=int, default=0, help="of the evidence")
    given = parser.parse_args()
    warnings.simplefilter("ignore", FutureWarning)  # pgmpy's own
    logging.getLogger("pgmpy").setLevel(logging.ERROR)

    names = ("evidence", "effective", "max error", "max z", "z < 1.96")
    print(f"{'':<12}", *(f"{name:>10}" for name in names))
    for path in bif_files(given.networks):
        network, exact = load_network(path), VariableElimination(BIFReader(path).get_model())
        evidence = rare_evidence(network, given.observed, np.random.default_rng(given.seed))
        print(f"{Path(path).stem:<12}", compare(network, exact, evidence, given.worlds), flush=True)


if __name__ == "__main__":
    main()
