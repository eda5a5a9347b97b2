"""Probability learning: guess the fall of a biased coin."""

from pathlib import Path
from types import MappingProxyType

import pandas as pd

from neuroactr.io.errors import NeuroactrError
from neuroactr.tasks.table import TableTask

_BLOCK = 12  # trials


class ProbabilityLearning(TableTask):
    """A prompt stays until `h` or `t` is pressed. The outcome, heads with probability `heads`, shows 1 s."""

    name = "probability-learning"
    model = Path(__file__).parent / "models" / "probability_learning.lisp"
    leads_to = MappingProxyType({"heads": ("call-heads",), "tails": ("call-tails",)})
    # As unit 6 of the ACT-R 7 tutorial gives them, from Friedman, M. P., Burke, C. J., Cole, M., Keller,
    # L., Millward, R. B., & Estes, W. K. (1964). Two-choice behavior under extended training with shifting
    # probabilities of reinforcement. In R. C. Atkinson (Ed.), Studies in mathematical psychology.
    human = pd.DataFrame({"block": range(1, 5), "heads": [0.664, 0.778, 0.804, 0.818]})

    def __init__(self, heads: float = 0.9, trials: int = 4 * _BLOCK) -> None:
        if not 0 <= heads <= 1:
            raise NeuroactrError(f"the probability of heads must be from 0 to 1, not {heads}.")
        outcomes = [
            {"stimulus": "choose", "answer": side[0], "feedback": side, "weight": weight}
            for side, weight in (("heads", heads), ("tails", 1 - heads))
            if weight
        ]
        super().__init__(outcomes, draws=trials, labels={"h": "heads", "t": "tails"}, x=50, y=100)

    def finish(self, trials: pd.DataFrame) -> pd.DataFrame:
        return super().finish(trials).drop(columns="weight").assign(block=(trials["trial"] - 1) // _BLOCK + 1)
