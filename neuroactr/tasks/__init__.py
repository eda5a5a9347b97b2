"""Built-in experiments, and running agents through any experiment."""

from neuroactr.tasks.catalogue import load_task
from neuroactr.tasks.simulation import Simulation, replay, simulate, trial_table

__all__ = ["Simulation", "load_task", "replay", "simulate", "trial_table"]
