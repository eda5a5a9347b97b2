"""The fan effect: the more facts share a concept, the slower each is recognised."""

from pathlib import Path

import pandas as pd
from jaxtyping import Int
from torch import Tensor

from neuroactr.engine.rows import Rows
from neuroactr.engine.task import Experiment, Lab
from neuroactr.tasks.table import TableSession, TableTask

# Nine studied pairs and then nine foils. In each nine, the person's fan runs from 1 to 3 within the place's.
_PROBES = (
    "lawyer store, captain cave, hippie church, debutante bank, earl castle, hippie bank, "
    "fireman park, captain park, hippie park, fireman store, captain store, giant store, "
    "fireman bank, captain bank, giant bank, lawyer park, earl park, giant park"
)


class Fan(TableTask):
    """A person and a place are shown: `k` says that the pair was studied, and `d` that it was not.

    The model starts afresh for each probe. All 18 probes are given twice, first with memory cued by
    the person and then by the place. `cues` names the model's production for each cue, and the other
    one is disabled for that trial. A model that has neither chooses its cue itself.
    """

    name, reads = "fan", ("cue",)
    model = Path(__file__).parent / "models" / "fan.lisp"
    # As unit 5 of the ACT-R 7 tutorial gives them, from Anderson, J. R. (1974). Retrieval of
    # propositional information from long-term memory. Cognitive Psychology, 5, 451-474.
    human = pd.DataFrame(
        {
            "probe": range(1, 19),
            "rt": [
                *(1.11, 1.17, 1.22, 1.17, 1.20, 1.22, 1.15, 1.23, 1.36),
                *(1.20, 1.22, 1.26, 1.25, 1.36, 1.29, 1.26, 1.47, 1.47),
            ],
        }
    )

    def __init__(self, cues: tuple[str, str] = ("retrieve-from-person", "retrieve-from-location")) -> None:
        self.cues = cues
        probes = [
            {"probe": number + 1, "person_fan": number % 3 + 1, "place_fan": number % 9 // 3 + 1}
            | {"stimulus": person, "x": 50, "stimulus_2": place, "x_2": 250, "y_2": 150}
            | {"answer": "k" if number < 9 else "d"}
            for number, (person, place) in enumerate(map(str.split, _PROBES.split(",")))
        ]
        super().__init__(
            [{**probe, "cue": cue} for cue in ("person", "place") for probe in probes], reset=True
        )

    def stage(self, lab: Lab) -> Experiment:
        return _Session(self, lab)


class _Session(TableSession):
    def __init__(self, task: Fan, lab: Lab) -> None:
        super().__init__(task, lab)
        self._by_person, self._by_place = map(lab.switch, task.cues)

    def begin(self, rows: Rows, row: Int[Tensor, " row"]) -> None:
        first_half = row < len(self._task.table) // 2
        self._by_person[rows], self._by_place[rows] = first_half, ~first_half
        super().begin(rows, row)
