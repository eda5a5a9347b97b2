"""A ball that falls through chancy junctions, as a network."""

from collections.abc import Sequence

import numpy as np

from neuroactr.bayes.network import BayesianNetwork, Node
from neuroactr.io.errors import NeuroactrError

# For each level from the top, and each of its junctions from the left: the chance of going right.
LEVELS = ((0.5,), (0.4, 0.6), (0.75, 0.5, 0.2))


def junctions(levels: Sequence[Sequence[float]] = LEVELS) -> BayesianNetwork:
    """Return a network with the ball's place, counted from the left, after each level. The last is `bin`."""
    if not levels:
        raise NeuroactrError("the ball needs at least 1 level of junctions.")
    nodes: list[Node] = []
    for level, chances in enumerate(levels, 1):
        if len(chances) != level:
            raise NeuroactrError(f"level {level} needs {level} chances of going right, not {len(chances)}.")
        right = np.array(chances, dtype=float)[:, None]
        table = (1 - right) * np.eye(level, level + 1) + right * np.eye(level, level + 1, 1)
        name = "bin" if level == len(levels) else f"level-{level}"
        nodes.append(Node(name, range(1, level + 2), table, [node.name for node in nodes[-1:]]))
    return BayesianNetwork(nodes, "falling-ball")
