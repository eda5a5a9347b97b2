import itertools
import math
from pathlib import Path

import pytest

from neuroactr.bayes.network import Node


@pytest.fixture
def garden_file():
    return Path(__file__).with_name("garden.bif")


@pytest.fixture
def garden():
    """The nodes of that file, written out again."""
    rows = {
        ("None", "no"): [1, 0, 0],
        ("on", "no"): [0.1, 0.6, 0.3],
        ("None", "yes"): [0.2, 0.5, 0.3],
        ("on", "yes"): [0, 0.1, 0.9],
    }
    return [
        Node("grass", ["<5", "12+", "Wet/Soaked"], rows, ["sprinkler", "rain"]),
        Node("cloudy", ["yes", "no"], {(): [0.4, 0.6]}),
        Node("sprinkler", ["on", "None"], {("yes",): [0.1, 0.9], ("no",): [0.5, 0.5]}, ["cloudy"]),
        Node("rain", ["yes", "no"], {("yes",): [0.8, 0.2], ("no",): [0.25, 0.75]}, ["cloudy"]),
    ]


@pytest.fixture
def exact():
    """Sums over every world, and gives the posteriors and the probability of the evidence."""

    def enumerate_worlds(nodes, evidence):
        free = [node for node in nodes if node.name not in evidence]
        sums, total = {node.name: dict.fromkeys(node.states, 0.0) for node in free}, 0.0
        for states in itertools.product(*(node.states for node in free)):
            world = dict(zip(sums, states, strict=True)) | evidence
            chance = math.prod(
                n.table[tuple(world[p] for p in n.parents)][n.states.index(world[n.name])] for n in nodes
            )
            total += chance
            for name in sums:
                sums[name][world[name]] += chance
        return {name: {s: p / total for s, p in own.items()} for name, own in sums.items()}, total

    return enumerate_worlds
