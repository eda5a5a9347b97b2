"""The memory that one pass of a fit adds, for 200 participants of paired associates."""

import multiprocessing
import resource

import torch

import neuroactr as na
from neuroactr.estimation.context import Context
from neuroactr.estimation.data import read_data
from neuroactr.estimation.job import Job
from neuroactr.estimation.trials import read_trials
from neuroactr.estimation.unknowns import Freedom


def peak() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def measure(blocks: int) -> None:
    torch.set_num_threads(1)
    task = na.PairedAssociates(blocks)
    model, table = na.load_model(task.model), read_data(na.simulate(task, agents=200).trials, {})
    trials = read_trials(table, task, model, labels={}, choices_only=False, timeout=None)
    fit = Job(task, Context(model, {}, "logistic", 0, "cpu"), Freedom(["rt", "ans", "lf"])).trial_fit(
        trials, 0
    )
    before = peak()
    fit.evaluate(fit.fitted, 1, fit.search.values, fit.search.groups >= 0)
    print(f"{20 * blocks} trials: {peak() - before:.2f} GB more, {peak():.2f} GB in all", flush=True)


if __name__ == "__main__":
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        pool.map(measure, [4, 8, 16], chunksize=1)
