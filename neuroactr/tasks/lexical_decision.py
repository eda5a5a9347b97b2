"""Lexical decision: is this string of letters a word?"""

from itertools import cycle, islice
from pathlib import Path

from neuroactr.io.errors import NeuroactrError
from neuroactr.tasks.table import TableTask

# Words and non-words. The model knows the words of both lists.
_USUAL = (
    "elephant dog crocodile window garden pencil river butter candle mountain",
    "elphanet dag crodocile wandow gorden pincel ruver bitteg condle mountane",
)
_HELD_OUT = (
    "table horse forest lemon blanket cloud hammer island violin bread",
    "tabel hurse forist lomen blenket cloup hommer islond vailin bruad",
)
_MOST_STIMULI = 10_000


class LexicalDecision(TableTask):
    """Words (`j`) and non-words (`f`) alternate, and a press brings the next, then FINISHED.

    With `random`, each agent draws its own strings from the list. `held_out` takes a second list.
    After Brasoveanu and Dotlačil, Reinforcement learning for production-based cognitive models.
    """

    name = "lexical-decision"
    model = Path(__file__).parent / "models" / "lexical_decision.lisp"

    def __init__(self, stimuli: int = 4, *, random: bool = False, held_out: bool = False) -> None:
        if not 1 <= stimuli <= _MOST_STIMULI:
            raise NeuroactrError(f"lexical decision has from 1 to {_MOST_STIMULI:,} stimuli, not {stimuli}.")
        pairs = zip(*map(str.split, _HELD_OUT if held_out else _USUAL), strict=True)
        trials = [
            {"stimulus": text, "answer": key} for pair in pairs for text, key in zip(pair, "jf", strict=True)
        ]
        super().__init__(
            trials if random else islice(cycle(trials), stimuli),
            draws=stimuli if random else None,
            labels={"j": "word", "f": "non-word"},
            ending="FINISHED",
            fixation=True,
        )
