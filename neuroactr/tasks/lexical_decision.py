"""Lexical decision: is this string of letters a word?"""

from pathlib import Path

from neuroactr.io.errors import NeuroactrError
from neuroactr.tasks.table import TableTask

_WORDS = "elephant dog crocodile window garden pencil river butter candle mountain"
_NON_WORDS = "elphanet dag crodocile wandow gorden pincel ruver bitteg condle mountane"


class LexicalDecision(TableTask):
    """Words (`j`) and non-words (`f`) alternate, and a press brings the next, then FINISHED.

    After Brasoveanu and Dotlačil, Reinforcement learning for production-based cognitive models.
    """

    name = "lexical-decision"
    model = Path(__file__).parent / "models" / "lexical_decision.lisp"

    def __init__(self, stimuli: int = 4) -> None:
        pairs = zip(_WORDS.split(), _NON_WORDS.split(), strict=True)
        trials = [
            {"stimulus": text, "answer": key} for pair in pairs for text, key in zip(pair, "jf", strict=True)
        ]
        if not 1 <= stimuli <= len(trials):
            raise NeuroactrError(f"lexical decision has from 1 to {len(trials)} stimuli, not {stimuli}.")
        super().__init__(
            trials[:stimuli], labels={"j": "word", "f": "non-word"}, ending="FINISHED", fixation=True
        )
