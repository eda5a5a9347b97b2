"""Built-in experiments, and running agents through any experiment."""

from neuroactr.tasks.catalogue import load_task
from neuroactr.tasks.simulation import Simulation, simulate

__all__ = ["Simulation", "load_task", "simulate"]
