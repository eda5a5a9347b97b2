"""Models that go through a list of steps, for comparing a module with what Lisp ACT-R 7.27.7 did."""

import warnings
from typing import NamedTuple

import pytest
import torch
from conformance_checks import same

from neuroactr.engine.agents import Agents
from neuroactr.io.errors import ModelWarning
from neuroactr.language.reader import parse_model

DRIVERS = ["indexed", "masked"]
LISP_RUNS = AGENTS = 2000


class Probe(NamedTuple):
    """Each step is "conditions ==> actions". Times are in milliseconds."""

    setup: str
    steps: list[str]
    fired: tuple[int, ...] = ()
    end: int = 0
    outputs: tuple = ()


def model_text(setup, steps):
    rules = []
    for number, step in enumerate(steps):
        conditions, actions = step.split("==>")
        rules.append(
            f"(p step-{number} =goal> step {number} {conditions} ==> =goal> step {number + 1} {actions})"
        )
    opening = '(require-extra "blending") (define-model probe (chunk-type task step kept)'
    return "\n".join([opening, setup, "(define-chunks (begin step 0)) (goal-focus begin)", *rules, ")"])


def start(setup, steps, count=1, *, task=None, functions=None, parameters=None, **options):
    model = parse_model(model_text(setup, steps), functions=functions)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ModelWarning)
        return Agents(model, count, parameters=parameters).start(task, **options)


@torch.inference_mode()
def check(probe, driver, functions=None):
    run = start(probe.setup, probe.steps, functions=functions, traced=True, driver=driver).advance(10)
    log = run.engine.parts.trace.log
    assert tuple(round(time * 1000) for time, _ in log.fired) == probe.fired
    assert round(run.time.item() * 1000) == probe.end
    outputs = [value for _, values in log.outputs for value in values]
    assert same(outputs, list(probe.outputs)), outputs

    batch = start(probe.setup, probe.steps, 3, functions=functions, driver=driver).advance(10)
    assert batch.time.tolist() == [probe.end / 1000] * 3
    assert batch.firings.sum(dim=1).tolist() == [len(probe.fired)] * 3


@torch.inference_mode()
def check_end_times(setup, steps, mean, sd):
    """Compare with `LISP_RUNS` runs, by the rule for the conformance models."""
    indexed, masked = (start(setup, steps, AGENTS, driver=driver).advance(60).time for driver in DRIVERS)
    assert indexed.mean().item() == pytest.approx(mean, abs=4.5 * sd * (1 / AGENTS + 1 / LISP_RUNS) ** 0.5)
    assert indexed.std().item() == pytest.approx(sd, rel=0.1)
    assert (indexed == masked).double().mean() >= 0.99
