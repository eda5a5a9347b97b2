"""One agent simulates a few worlds, stores each as a chunk, and answers by retrieving them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import torch

from neuroactr.bayes.encoding import DONE, Encoding, with_productions
from neuroactr.bayes.export import Export, exported
from neuroactr.bayes.inference import ByState, format_table
from neuroactr.bayes.junctions import LEVELS, junctions
from neuroactr.bayes.loading import NetworkLike, load_network
from neuroactr.bayes.network import BayesianNetwork, Evidence
from neuroactr.bayes.rounding import COPIES, Copies
from neuroactr.bayes.support import rounded_support
from neuroactr.engine.rows import Rows
from neuroactr.engine.task import Experiment, Lab, Task
from neuroactr.engine.values import STORED, Codes, code_of, index_of, numbers
from neuroactr.io.errors import NeuroactrError
from neuroactr.language.builder import ModelBuilder
from neuroactr.language.model import Model
from neuroactr.tasks.simulation import Simulation, simulate

FEW_WORLDS = 10
_MOST_WORLDS, _LONGEST_DELAY = 1000, 1e6
_FINST_SPAN = 10**9  # seconds: long enough that no world is counted twice


class Recall(Task):
    """Which state is `question` in? An agent imagines `worlds` worlds, waits `delay` seconds, and recalls.

    The evidence is its retrieval cue. It counts the worlds that come to mind until none does, or all have.
    """

    name, measures, longest_trial = "recall", ("recalled", "rt"), math.inf
    maskable = True
    model: Model

    def __init__(
        self,
        network: NetworkLike,
        question: str,
        evidence: Evidence | None = None,
        *,
        worlds: int = FEW_WORLDS,
        delay: float = 0.0,
        copies: int = COPIES,
    ) -> None:
        if not 1 <= worlds <= _MOST_WORLDS:
            raise NeuroactrError(f"one agent can imagine from 1 to {_MOST_WORLDS:,} worlds, not {worlds:,}.")
        if not 0 <= delay <= _LONGEST_DELAY:
            raise NeuroactrError(f"the delay must be from 0 to {_LONGEST_DELAY:,.0f} seconds, not {delay}.")
        whole = load_network(network)
        # It imagines only what bears on the question.
        bearing = whole.ancestry([whole.find(question), *whole.observe(evidence)])
        self.network = BayesianNetwork([whole.nodes[variable] for variable in bearing], whole.name)
        self.question, self.worlds = str(question), worlds
        self.evidence = {str(variable): str(state) for variable, state in (evidence or {}).items()}
        asked, observed = self.network.find(question), self.network.observe(evidence)
        copied, encoding = Copies(self.network, copies), Encoding(self.network)
        rounded_support(self.network, copied, observed)
        self.options, self.rounding = tuple(self.network.nodes[asked].states), copied.rounding
        names = encoding.names
        self.slot, self.symbols = names.slots[asked], names.states[asked]
        cue = {names.slots[variable]: names.states[variable][state] for variable, state in observed.items()}
        builder = encoding.builder("wait", "recall", "count", "decide", "answered")
        self._add_imagining(builder, encoding.steps[0], delay)
        self._add_recalling(builder, cue)
        self.model = with_productions(builder, encoding.copied(copied.counts))

    def _add_imagining(self, model: ModelBuilder, first_step: str, delay: float) -> None:
        """A new goal sends the finished world to memory."""
        # Optimised learning would give a world that is used once more activation, the faster it decays.
        model.sgp(esc=True, er=True, bll=0.5, ol=None, ans=0.25, rt=-1.0, lf=0.2)
        model.sgp(declarative_num_finsts=self.worlds, declarative_finst_span=_FINST_SPAN)
        model.chunk_type("judgement", "step", "recalled", "answer", *self.symbols)
        model.p(
            "imagine-another",
            {"=goal": {"step": DONE, "world": "=world", "< world": self.worlds}},
            {"!bind!": {"=next": ("+", "=world", 1)}, "+goal": {"step": first_step, "world": "=next"}},
        )
        counts = dict.fromkeys(["recalled", *self.symbols], 0)
        last = {"=goal": {"step": DONE, "world": self.worlds}}
        model.p("stop-imagining", last, {"+goal": {"step": "wait" if delay else "recall", **counts}})
        if delay:
            model.p("wait", {"=goal": {"step": "wait"}}, {"=goal": {"step": "recall"}}, at=delay)

    def _add_recalling(self, model: ModelBuilder, cue: Mapping[str, str]) -> None:
        request = {"step": DONE, **cue, ":recently-retrieved": None}
        model.p(
            "recall",
            {"=goal": {"step": "recall", "< recalled": self.worlds}},
            {"=goal": {"step": "count"}, "+retrieval": request},
        )
        everything = {"=goal": {"step": "recall", "recalled": self.worlds}}
        model.p("recalled-all", everything, {"=goal": {"step": "decide"}})
        exhausted = {"=goal": {"step": "count"}, "?retrieval": {"buffer": "failure"}}
        model.p("stop-recalling", exhausted, {"=goal": {"step": "decide"}})
        for state in self.symbols:
            counts = {state: "=count", "recalled": "=all"}
            model.p(
                f"count-{state}",
                {"=goal": {"step": "count", **counts}, "=retrieval": {self.slot: state}},
                {
                    "!bind!": {"=new-count": ("+", "=count", 1), "=new-all": ("+", "=all", 1)},
                    "=goal": {"step": "recall", state: "=new-count", "recalled": "=new-all"},
                },
            )
            rivals = {f"<= {other}": "=count" for other in self.symbols if other != state}
            model.p(
                f"answer-{state}",
                {"=goal": {"step": "decide", "answer": None, state: "=count", f"> {state}": 0, **rivals}},
                {"=goal": {"step": "answered", "answer": state}, "!output!": state},
            )

    def export(self) -> Export:
        """Return the model as a `.lisp` file."""
        opening = (
            f"The agent imagines {self.worlds:,} worlds, and each goes to memory as a chunk. It retrieves "
            f"them until none comes, counts them by {self.slot} in its goal, and prints the commonest state."
        )
        return exported([opening], self.model, self.rounding)

    def stage(self, lab: Lab) -> Experiment:
        return _Judging(self, lab)


class FallingBall(Recall):
    """Which bin will a ball land in, when it falls through chancy junctions?

    `levels` has, for each level, each junction's chance of sending the ball to the right.
    """

    name = "falling-ball"

    def __init__(
        self,
        levels: Sequence[Sequence[float]] = LEVELS,
        question: str = "bin",
        evidence: Evidence | None = None,
        **options: Any,
    ) -> None:
        super().__init__(junctions(levels), question, evidence, **options)


class _Judging(Experiment):
    """Waits until the agent has nothing left to do, and notes what its goal holds."""

    def __init__(self, task: Recall, lab: Lab) -> None:
        super().__init__(lab)
        self._task, self._shares = task, [f"p_{state}" for state in task.options]
        states = dict.fromkeys(("choice", "first_world", "last_world"), task.options)
        self._records = lab.record(1, **states, rt=float, recalled=int, **dict.fromkeys(self._shares, float))

    def on_idle(self, rows: Rows) -> None:
        task, parts = self._task, self.lab.engine.parts
        goal, memory = parts.buffers["goal"], parts.memory
        counts = torch.stack([numbers(goal.slot(rows, state)).nan_to_num() for state in task.symbols], dim=1)
        recalled = counts.sum(dim=1)
        # The worlds are the only chunks that the agent learns, so they are stored in order.
        first, last = (memory.slots_of(rows, rows.full(code_of(STORED + k))) for k in (0, task.worlds - 1))
        self._records.write(
            rows,
            choice=self._option(goal.slot(rows, "answer")),
            first_world=self._option(memory.layout.slot(first, task.slot)),
            last_world=self._option(memory.layout.slot(last, task.slot)),
            rt=self.lab.trial_time(rows),
            recalled=recalled,
            **dict(zip(self._shares, (counts / recalled[:, None]).unbind(dim=1), strict=True)),
        )
        self.lab.next_trial(rows)

    def _option(self, codes: Codes) -> Codes:
        return (index_of(codes) - index_of(self.lab.encode(self._task.symbols[0]))).clamp(min=-1)


@dataclass(frozen=True)
class Judgements:
    """What agents judged from memory. `posteriors` is the mean over those who recalled any world."""

    task: Recall
    simulation: Simulation
    posteriors: ByState
    standard_errors: ByState
    answered: int
    effective_worlds: float  # how many worlds an agent recalled, on average

    @property
    def summary(self) -> dict[str, Any]:
        """All but the trials, ready for JSON."""
        task, names = self.task, ("posteriors", "standard_errors", "answered", "effective_worlds")
        own = {"network": task.network.name, "evidence": task.evidence, "worlds": task.worlds}
        own |= {name: getattr(self, name) for name in names}
        return {**own, "rounding": asdict(task.rounding), **self.simulation.summary}

    @property
    def headline(self) -> str:
        """What was simulated, in a few sentences."""
        return (
            f"An agent imagined {self.task.worlds:,} worlds, and recalled {self.effective_worlds:.1f} on "
            f"average. These are the mean judgements of the {self.answered:,} of {self.simulation.agents:,} "
            f"who recalled any. {self.task.rounding}"
        )

    def __str__(self) -> str:
        return f"{format_table(self.posteriors, self.standard_errors)}\n\n{self.headline}"


def judge(task: Recall, **options: Any) -> Judgements:
    """Have agents do a `Recall` task, and average their judgements. The options are those of `simulate`."""
    simulation = simulate(task, **options)
    recalled = simulation.trials["recalled"]
    shares = simulation.trials.loc[recalled > 0, [f"p_{state}" for state in task.options]]
    if shares.empty:
        raise NeuroactrError(
            "no agent recalled a world that fits the evidence. Use more worlds or agents, or a lower :rt."
        )
    means, errors = shares.mean(), shares.sem()
    if len(shares) == 1:  # a lone agent's error is that of its own few worlds
        errors = (means * (1 - means) / recalled.sum() + (1 + recalled.sum()) ** -2.0) ** 0.5
    posteriors, standard_errors = (
        {task.question: dict(zip(task.options, each.tolist(), strict=True))} for each in (means, errors)
    )
    return Judgements(task, simulation, posteriors, standard_errors, len(shares), float(recalled.mean()))
