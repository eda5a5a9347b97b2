"""Estimates a network's probabilities as shares of simulated worlds."""

import math
import time
import warnings
from dataclasses import asdict, dataclass
from decimal import Decimal
from typing import TYPE_CHECKING, Any, Literal, get_args

import numpy as np
import torch
from jaxtyping import Float

from neuroactr.bayes.loading import NetworkLike, load_network
from neuroactr.bayes.network import BayesianNetwork, Evidence, Observed
from neuroactr.bayes.rounding import COPIES, Copies, Rounding
from neuroactr.bayes.sampling import Sampler
from neuroactr.bayes.support import Allowed, Support, rounded_support
from neuroactr.bayes.tally import Estimate, Tally
from neuroactr.engine.devices import choose_device, threads_for
from neuroactr.io.errors import ModelWarning, NeuroactrError, suggest
from neuroactr.io.progress import progress_bar

if TYPE_CHECKING:
    import pandas as pd

Encodings = Literal["exact", "copies"]
Method = Literal["weight", "drop"]
ByState = dict[str, dict[str, float]]  # variable -> state -> number

WORLDS = 100_000
_FEW_WORLDS = 100


@dataclass(frozen=True)
class Inference:
    """The probabilities of the unobserved variables. `str()` gives them as a table."""

    network: BayesianNetwork
    evidence: dict[str, str]
    posteriors: ByState
    standard_errors: ByState
    worlds: int  # all that were simulated
    counted_worlds: int  # without those that only served adaptation
    effective_worlds: float
    log_evidence_probability: float
    rounding: Rounding | None  # of the encoding "copies"
    seconds: float  # of wall time
    settings: dict[str, Any]  # the encoding, the method, the seed and the device
    history: list[tuple[int, ByState, ByState]]  # counted worlds, posteriors and errors, along the way

    @property
    def evidence_probability(self) -> float:
        return math.exp(self.log_evidence_probability)

    @property
    def evidence_probability_error(self) -> float:
        """The standard error of `evidence_probability`."""
        return self.evidence_probability * self._relative_error

    @property
    def _relative_error(self) -> float:
        return max(1 / self.effective_worlds - 1 / self.counted_worlds, 0) ** 0.5

    @property
    def summary(self) -> dict[str, Any]:
        """All but the history, ready for JSON."""
        counts = ("worlds", "counted_worlds", "effective_worlds", "seconds")
        chances = ("evidence_probability", "evidence_probability_error", "log_evidence_probability")
        facts = ("evidence", "posteriors", "standard_errors", *counts, *chances)
        rounding = self.rounding and asdict(self.rounding)
        own = {name: getattr(self, name) for name in facts}
        return {"network": self.network.name, **own, "rounding": rounding, **self.settings}

    @property
    def table(self) -> "pd.DataFrame":
        """A row for each state: `variable`, `state`, `probability` and `standard_error`."""
        return table_of(self.posteriors, self.standard_errors)

    @property
    def headline(self) -> str:
        """What was simulated, in a few sentences."""
        text = f"{self.worlds:,} worlds in {self.seconds:.1f} s, {self.effective_worlds:,.0f} effective."
        if self.evidence:
            chance = Decimal(self.log_evidence_probability).exp()  # a float could round it to 0
            error = chance * Decimal(self._relative_error) or 0.0
            text += f" The evidence has probability {chance:.4g} (standard error {error:.2g})."
        return f"{text} {self.rounding}" if self.rounding else text

    def __str__(self) -> str:
        return f"{format_table(self.posteriors, self.standard_errors)}\n\n{self.headline}"


def rows_of(shares: ByState, errors: ByState) -> list[tuple[str, str, float, float]]:
    """Return each variable and state with its two numbers."""
    return [(v, state, share, errors[v][state]) for v in shares for state, share in shares[v].items()]


def table_of(shares: ByState, errors: ByState) -> "pd.DataFrame":
    """Return those rows as a table."""
    import pandas as pd

    return pd.DataFrame(
        rows_of(shares, errors), columns=["variable", "state", "probability", "standard_error"]
    )


def format_table(shares: ByState, errors: ByState) -> str:
    """Return probabilities and their standard errors as aligned text."""
    rows = [(v, s, f"{share:.5f}", f"{error:.5f}") for v, s, share, error in rows_of(shares, errors)]
    rows.insert(0, ("variable", "state", "probability", "standard error"))
    first, second = (max(len(row[column]) for row in rows) for column in range(2))
    return "\n".join(f"{v:<{first}}  {s:<{second}}  {share:>11}  {error:>14}" for v, s, share, error in rows)


def infer(
    network: NetworkLike,
    evidence: Evidence | None = None,
    *,
    worlds: int = WORLDS,
    method: Method = "weight",
    encoding: Encodings = "exact",
    copies: int = COPIES,
    seed: int = 0,
    device: str = "auto",
    progress: bool = False,
) -> Inference:
    """Simulate `worlds` worlds of a network, each by an ACT-R agent, and return the share in each state.

    Worlds are weighted by the evidence or, with the method "drop", left out if they contradict it.
    The encoding "copies" has up to `copies` productions for each row of a table, and random ties.
    """
    _check_options(worlds, method, encoding)
    network, worlds = load_network(network), int(worlds)
    began, observed = time.perf_counter(), network.observe(evidence)
    support = Support(network, observed)
    copied = Copies(network, copies) if encoding == "copies" else None
    simulated = copied.network if copied else network
    drawable = rounded_support(network, copied, observed) if copied else support
    chosen = choose_device(device, worlds)
    dropping, weighting = (observed, {}) if method == "drop" else ({}, observed)
    with torch.inference_mode(), threads_for(0), progress_bar(progress, worlds, "worlds") as show:
        sampler = Sampler(simulated, copied, dropping, weighting, drawable.allowed, worlds, seed, chosen)
        tally = sampler.run(lambda drawn: show(lambda: drawn))
    _check_enough(tally, support, worlds, encoding == "exact" and method == "weight")
    history = [_by_state(network, observed, support.allowed, each) for each in tally.history()]
    return Inference(
        network,
        {network.nodes[v].name: network.nodes[v].states[state] for v, state in observed.items()},
        *history[-1][1:],
        worlds,
        tally.worlds,
        tally.effective,
        tally.log_mean_weight,
        copied.rounding if copied else None,
        time.perf_counter() - began,
        {"encoding": encoding, "method": method, "seed": seed, "device": str(chosen)},
        history,
    )


def _check_options(worlds: int, method: str, encoding: str) -> None:
    if not 1 <= worlds < 1e15 or worlds != int(worlds):
        raise NeuroactrError(f"the number of worlds must be a whole number, at least 1, not {worlds}.")
    for kind, value, known in (("method", method, Method), ("encoding", encoding, Encodings)):
        if value not in get_args(known):
            raise NeuroactrError(f"unknown {kind} '{value}'. {suggest(value, get_args(known))}")


def _check_enough(tally: Tally, support: Support, worlds: int, adapted: bool) -> None:
    remedy = "Simulate more worlds" + ("." if adapted else ", or weight them in the exact encoding.")
    if not tally.effective:
        support.search()
        raise NeuroactrError(f"none of the {worlds:,} worlds agrees with the evidence. {remedy}")
    if tally.effective < min(_FEW_WORLDS, worlds / 10):
        few = f"only {tally.effective:.0f} of {worlds:,} worlds are effective"
        warnings.warn(f"{few}, so the standard errors are rough. {remedy}", ModelWarning, stacklevel=3)


def _by_state(
    network: BayesianNetwork, observed: Observed, allowed: Allowed, estimate: Estimate
) -> tuple[int, ByState, ByState]:
    """Name the numbers. What the tables' zeros settle has no error."""
    unsettled = np.concatenate([states & (states.sum() > 1) for states in allowed])

    def named(numbers: Float[np.ndarray, " state"]) -> ByState:
        values = iter(numbers.tolist())
        every = {node.name: {state: next(values) for state in node.states} for node in network.nodes}
        return {name: every[name] for name in network.declared if network.position[name] not in observed}

    return estimate.worlds, named(estimate.shares), named(estimate.errors * unsettled)
