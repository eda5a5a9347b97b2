"""Paired associates: learn which digit goes with each of 20 words, over 8 blocks."""

from pathlib import Path

import pandas as pd

from neuroactr.tasks.table import TableTask

_WORDS = "barn coin desk fern gate hill iron jade kite lake moth nest oven pear quay reed sail tray vase wolf"


class PairedAssociates(TableTask):
    """A word is shown for 5 s, in which a digit key may be pressed. Then its digit is shown for 5 s."""

    name = "paired-associates"
    model = Path(__file__).parent / "models" / "paired_associates.lisp"
    # As unit 4 of the ACT-R 7 tutorial gives them, from Anderson, J. R. (1981). Interference: The
    # relationship between response latency and response accuracy. Journal of Experimental
    # Psychology: Human Learning and Memory, 7, 326-343.
    human = pd.DataFrame(
        {
            "block": range(1, 9),
            "correct": [0, 0.526, 0.667, 0.798, 0.887, 0.924, 0.958, 0.954],
            "rt": [0, 2.158, 1.967, 1.762, 1.680, 1.552, 1.467, 1.402],
        }
    )

    def __init__(self, blocks: int = 8) -> None:
        pairs = [(word, str(number % 10)) for number, word in enumerate(_WORDS.split())]
        times = {"duration": 5, "feedback_duration": 5}
        trials = [
            {"block": block, "stimulus": word, "answer": digit, "feedback": digit, **times}
            for block in range(1, blocks + 1)
            for word, digit in pairs
        ]
        super().__init__(trials, shuffle=True)

    def measured(self, trials: pd.DataFrame) -> pd.DataFrame:
        """As published: `rt` is each agent's mean over its correct answers in a block, or 0 for none."""
        each = trials.assign(rt=trials["rt"].where(trials["correct"])).groupby(["block", "agent"])
        means = each.agg({"trial": "max", "correct": "mean", "rt": "mean"}).fillna(0).reset_index()
        return means.set_index(["agent", "trial"])
