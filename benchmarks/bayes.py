"""Times stochastic simulation of Bayesian networks, beside other samplers on one core in the same run.

    python benchmarks/bayes.py
    python benchmarks/bayes.py alarm my.bif --device cuda --worlds 20000000

A network is a BIF file, or the name of one that comes with pgmpy: by default, alarm and hepar2.
Our time is that of a whole call of `infer`: encoding, compiling, simulating and tallying. Reading the
file is left out for all. The evidence is the last three variables of one world, unless it is given.
The NumPy sampler has no productions, clock or tally, and shows the limit.
"""

import argparse
import gzip
import importlib.util
import logging
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from importlib.resources import files
from pathlib import Path

import numpy as np
import torch

from neuroactr import BayesianNetwork, infer, load_network

Evidence = dict[str, str]
Sample = Callable[[Evidence, int], object]


def bif_files(networks: Sequence[str]) -> Iterator[str]:
    """Yield each one's file, unpacking those that come with pgmpy."""
    with tempfile.TemporaryDirectory() as folder:
        for name in networks:
            if not (path := Path(name)).suffix:
                packed = files("pgmpy") / "utils" / "example_models" / f"{name}.bif.gz"
                (path := Path(folder, f"{name}.bif")).write_bytes(gzip.decompress(packed.read_bytes()))
            yield str(path)


def with_pgmpy(path: str) -> Sample:
    from pgmpy.readwrite import BIFReader
    from pgmpy.sampling import BayesianModelSampling

    logging.getLogger("pgmpy").setLevel(logging.ERROR)
    sampler = BayesianModelSampling(BIFReader(path).get_model())

    def sample(evidence: Evidence, worlds: int) -> object:
        options = {"size": worlds, "show_progress": False, "n_jobs": 1}
        if evidence:
            return sampler.likelihood_weighted_sample(list(evidence.items()), **options)
        return sampler.forward_sample(**options)

    return sample


def with_pyagrum(path: str) -> Sample:
    import pyagrum

    pyagrum.setNumberOfThreads(1)
    network = pyagrum.loadBN(path)

    def sample(evidence: Evidence, worlds: int) -> object:
        if not evidence:
            return pyagrum.BNDatabaseGenerator(network).drawSamples(worlds)
        sampler = pyagrum.WeightedSampling(network)
        sampler.setEvidence(evidence)
        sampler.setMaxIter(worlds)
        sampler.setEpsilon(1e-300)  # or it would stop early
        sampler.setMinEpsilonRate(0.0)
        sampler.makeInference()
        assert sampler.nbrIterations() >= worlds, sampler.messageApproximationScheme()
        return sampler

    return sample


def with_numpy(network: BayesianNetwork) -> Sample:
    random = np.random.default_rng(0)
    tables = [table.reshape(-1, table.shape[-1]).T.astype(np.float32) for table in network.tables]
    edges = [table.cumsum(axis=0)[:-1] for table in tables]

    def block(evidence: Evidence, worlds: int) -> object:
        observed, states, weights = network.observe(evidence), [], np.ones(worlds)
        for variable, parents in enumerate(network.parents):
            row = np.zeros(worlds, dtype=np.intp)
            for parent in parents:
                row = row * len(tables[parent]) + states[parent]
            states.append(np.full(worlds, observed.get(variable, 0), dtype=np.uint8))
            if variable in observed:
                weights *= tables[variable][observed[variable]].take(row)
                continue
            draws = random.random(worlds, dtype=np.float32)
            for edge in edges[variable]:
                states[-1] += draws >= edge.take(row)
        return states, weights

    return lambda evidence, worlds: [block(evidence, 20_000) for _ in range(worlds // 20_000)]


def with_neuroactr(network: BayesianNetwork, device: str) -> Sample:
    return lambda evidence, worlds: infer(network, evidence, worlds=worlds, device=device)


def rate(sample: Sample, evidence: Evidence, worlds: int, device: str) -> float:
    clock = time.process_time if device == "cpu" else time.perf_counter
    began = clock()
    sample(evidence, worlds)
    return worlds / (clock() - began)


def some_evidence(network: BayesianNetwork) -> Evidence:
    world = infer(network, worlds=1).posteriors
    return {node.name: max(node.states, key=world[node.name].__getitem__) for node in network.nodes[-3:]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("networks", nargs="*", default=["alarm", "hepar2"])
    parser.add_argument("--evidence", nargs="+", metavar="VAR=STATE")
    parser.add_argument("--worlds", type=int, default=1_000_000)
    parser.add_argument("--peer-worlds", type=int, default=40_000)
    parser.add_argument("--repeats", type=int, default=2)
    parser.add_argument("--device", default="cpu")
    given = parser.parse_args()
    torch.set_num_threads(1)
    warnings.simplefilter("ignore", FutureWarning)  # pgmpy's own
    peers = {"pgmpy": with_pgmpy, "pyagrum": with_pyagrum}
    peers = {name: peer for name, peer in peers.items() if importlib.util.find_spec(name)}

    names = ["ours, first", "ours", *peers, "numpy", "ratio"]
    print(f"{'best worlds a second':<22}", *(f"{name:>12}" for name in names))
    for path in bif_files(given.networks):
        network = load_network(path)
        samplers = [(with_neuroactr(network, given.device), given.worlds)]
        samplers += [(peer(path), given.peer_worlds) for peer in peers.values()]
        samplers.append((with_numpy(network), 1_000_000))
        observed = dict(map(network.assignment, given.evidence)) if given.evidence else some_evidence(network)
        for kind, evidence in (("weighted", observed), ("forward", {})):
            rounds = [
                [rate(each, evidence, n, given.device) for each, n in samplers] for _ in range(given.repeats)
            ]
            ours, *others = np.max(rounds, axis=0)
            ratio = ours / max(others[:-1], default=np.nan)  # to the faster peer
            figures = (f"{figure:12,.0f}" for figure in (rounds[0][0], ours, *others))
            print(f"{Path(path).stem + ', ' + kind:<22}", *figures, f"{ratio:12.1f}", flush=True)


if __name__ == "__main__":
    main()
