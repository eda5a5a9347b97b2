"""The Building Sticks task."""

from neuroactr.tasks.building_sticks.problems import CLASSIC, Problem, random_problems
from neuroactr.tasks.building_sticks.task import BuildingSticks

__all__ = ["CLASSIC", "BuildingSticks", "Problem", "random_problems"]
