"""Runs a model file with no task, as ACT-R's `run` does, and reports what happened."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from jaxtyping import Shaped
from torch import Tensor

from neuroactr.engine.agents import Agents
from neuroactr.engine.clock import NEVER
from neuroactr.engine.devices import choose_device
from neuroactr.engine.run import Run
from neuroactr.engine.task import RUNNING
from neuroactr.engine.trace import Event
from neuroactr.equations import Noise
from neuroactr.io.errors import NeuroactrError
from neuroactr.io.progress import progress_bar
from neuroactr.language.buffers import BUFFERS
from neuroactr.language.model import Model

NEVER_FILLED = ("manual", "vocal", "imaginal-action")
_ELEMENTS = 1 << 20  # that are summarised at once
_ENDINGS = {
    "no-events": "Stopped because no events left to process",
    "time-limit": "Stopped because time limit reached",
    "stop": "BREAK-EVENT Stopped by !stop!",
}


@dataclass(frozen=True)
class Outcome:
    """`data` is ready for JSON, and `str()` gives the trace of one agent or a summary of many."""

    data: dict[str, Any]
    text: str
    run: Run

    def __str__(self) -> str:
        return self.text


def run_model(
    model: Model | str | Path,
    seconds: float = 60.0,
    *,
    agents: int = 1,
    agent: int | None = None,
    parameters: Mapping[str, Any] | None = None,
    seed: int | None = None,
    noise: Noise = "logistic",
    device: str = "auto",
    progress: bool = False,
) -> Outcome:
    """Run `agents` agents for at most `seconds` or, if `agent` is given, trace just that one."""
    if agent is not None and 1 < agents <= agent:
        raise NeuroactrError(
            f"{agents:,} agents are numbered from 0 to {agents - 1:,}, so there is no agent {agent:,}."
        )
    if agents < 1:
        raise NeuroactrError(f"there must be at least 1 agent, not {agents}.")
    traced = agents == 1 or agent is not None
    batch = Agents(
        model, 1 if traced else agents, parameters=parameters, seed=seed, first=agent or 0, noise=noise
    )
    with torch.inference_mode():
        run = batch.to(choose_device(device, batch.count)).start(traced=traced)
        with progress_bar(progress and not traced, seconds, "s") as show:
            run.advance(seconds, watch=lambda run: show(lambda: float(run.time.mean())))
        outcome = describe_agent(run) if traced else describe_batch(run)
    heading = {
        "model": batch.model.name,
        "kind": "deterministic" if traced else "stochastic",
        "run_seconds": seconds,
    }
    return Outcome({**heading, "runs": batch.count, **outcome.data}, outcome.text, run)


def describe_agent(run: Run) -> Outcome:
    """Return the trace and the final state of a traced run."""
    engine, everyone, trace = run.engine, run.everyone, run.engine.parts.trace
    assert trace
    waiting = engine.core.clock.earliest(run.state) != NEVER
    reason = "stop" if engine.lab.status[everyone] != RUNNING else "time-limit" if waiting else "no-events"
    log, utilities = trace.log, run.utilities
    data = {
        "end_time": run.time.item(),
        "end_reason": reason,
        **{key: getattr(log, key) for key in ("fired", "retrievals", "outputs", "actions")},
        "final_buffers": {name: trace.buffer(everyone, name) for name in BUFFERS if name not in NEVER_FILLED},
        "final_memory": trace.memory(everyone),
        "utilities": None
        if utilities is None
        else dict(zip(run.productions, utilities[0].tolist(), strict=True)),
    }
    ending = Event(run.time.item(), "------", _ENDINGS[reason])
    return Outcome(data, f"{run.trace}\n{ending}".lstrip("\n"), run)


def describe_batch(run: Run) -> Outcome:
    """Return the statistics of a run of several agents."""
    times = run.time.sort().values
    deciles = times[[-(-len(times) * tenth // 10) - 1 for tenth in range(1, 10)]]
    shares = torch.searchsorted(times, deciles, right=True).double() / len(times)
    firings = dict(zip(run.productions, _moments(run.firings), strict=True))
    utilities = (
        None if run.utilities is None else dict(zip(run.productions, _moments(run.utilities), strict=True))
    )
    ending = {**_moments(times[:, None])[0], "deciles": deciles.tolist(), "cdf_at_deciles": shares.tolist()}

    width = max(map(len, ["production", *firings]))
    lines = [f"{len(times):,} agents ended at {ending['mean']:.3f} s on average (SD {ending['sd']:.3f}).", ""]
    lines.append(
        f"{'production':<{width}}  {'firings':>10} {'SD':>9}"
        + (f" {'utility':>10} {'SD':>9}" if utilities else "")
    )
    for name in firings:
        columns = (firings[name], utilities[name]) if utilities else (firings[name],)
        lines.append(
            f"{name:<{width}} " + "".join(f" {each['mean']:10.3f} {each['sd']:9.3f}" for each in columns)
        )
    return Outcome(
        {"firing_stats": firings, "end_time_stats": ending, "utility_stats": utilities}, "\n".join(lines), run
    )


def _moments(table: Shaped[Tensor, "agent column"]) -> list[dict[str, Any]]:
    """NaN is left out: it is the utility of a production that an agent has not built."""
    moments = []
    for part in table.split(max(_ELEMENTS // len(table), 1), dim=1):
        values = part.double()
        known, means = (~values.isnan()).sum(dim=0), values.nanmean(dim=0)
        deviations = ((values - means).square_().nansum(dim=0) / (known - 1).clamp(min=1)).sqrt()
        moments += [
            {"mean": mean, "sd": sd} for mean, sd in zip(means.tolist(), deviations.tolist(), strict=True)
        ]
    return moments
