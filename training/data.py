"""Agents' trials in four splits, and the backbone's states for them."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, Literal, cast

import pandas as pd
import torch
from jaxtyping import Float, Int
from lightning import LightningDataModule
from torch import Tensor
from torch.utils.data import DataLoader, DistributedSampler, TensorDataset

from neuroactr.engine.narration import Narration
from neuroactr.engine.task import Task
from neuroactr.io.arguments import require_at_least
from neuroactr.io.errors import NeuroactrError, suggest
from neuroactr.language.reader import load_model
from neuroactr.llm.backbone import Backbone
from neuroactr.llm.transcripts import transcribe
from neuroactr.tasks import simulate
from neuroactr.tasks.building_sticks import BuildingSticks
from neuroactr.tasks.building_sticks.problems import random_problems
from neuroactr.tasks.building_sticks.task import LEADS_TO

TEST_SPLITS = ("unseen_problems", "classic")
# Problems and agent numbers belong to a split whatever the seed and sizes, so no setting can mix two.
_FIRST_AGENT = {"classic": 0, "unseen_problems": 1_000_000, "validation": 2_000_000, "train": 3_000_000}
_EVALUATION_BATCH = 4096

LeadsTo = dict[str, list[str]]  # option -> the productions that choose it


def _building_sticks(trials: int, leads_to: LeadsTo | None) -> dict[str, Task]:
    pool = random_problems(30_000, seed=0)
    task = partial(BuildingSticks, leads_to={**LEADS_TO, **(leads_to or {})})
    return {
        "train": task(problems=pool[:20_000], trials=trials),
        "validation": task(problems=pool[20_000:25_000], trials=trials),
        "unseen_problems": task(problems=pool[25_000:], trials=trials),
        "classic": task(),
    }


_SPLIT_TASKS: dict[str, Callable[[int, LeadsTo | None], dict[str, Task]]] = {
    "building-sticks": _building_sticks
}


def split_tasks(name: str, trials: int = 1, leads_to: LeadsTo | None = None) -> dict[str, Task]:
    """Return the version of the named task that each split's agents do."""
    known = name.strip().lower().replace("_", "-")
    if known not in _SPLIT_TASKS:
        raise NeuroactrError(f"A head cannot be trained on the task '{name}'. {suggest(known, _SPLIT_TASKS)}")
    return _SPLIT_TASKS[known](trials, leads_to)


def narration_of(task: Task) -> Narration:
    """Return the task's wording, without which a head has nothing to read."""
    if task.narration is None:
        raise NeuroactrError(f"The task {task.name} does not say how its trials read as text.")
    return task.narration


class AgentChoices(LightningDataModule):
    """ACT-R agents' decisions. No two splits share an agent or a problem.

    Args:
        task: The task that the agents do.
        model: A .lisp file in place of the task's own ACT-R model.
        leads_to: That model's productions for each option, such as {overshoot: [go-long]}.
        train_agents: Agents whose decisions the head learns from.
        validation_agents: Agents for tuning.
        test_agents: Agents in each of the splits unseen_problems and classic.
        trials: Random problems for each agent.
        parameters: ACT-R parameters to change, such as {egs: 2}.
        noise: How the agents' noise is drawn.
        batch_size: Decisions in a training batch.
        seed: For the agents and the order of batches.
    """

    def __init__(
        self,
        task: str = "building-sticks",
        model: str | None = None,
        leads_to: LeadsTo | None = None,
        train_agents: int = 1000,
        validation_agents: int = 150,
        test_agents: int = 400,
        trials: int = 15,
        parameters: dict[str, bool | int | float] | None = None,
        noise: Literal["logistic", "softmax"] = "logistic",
        batch_size: int = 256,
        seed: int = 0,
    ) -> None:
        super().__init__()
        self.save_hyperparameters()
        require_at_least(
            1,
            self.hparams,
            "data",
            "train_agents",
            "validation_agents",
            "test_agents",
            "trials",
            "batch_size",
        )
        self.tasks = split_tasks(task, trials, leads_to)
        self.options = list(self.tasks["train"].options)
        for option in leads_to or {}:
            if option not in self.options:
                raise NeuroactrError(f"data.leads_to: no option '{option}'. {suggest(option, self.options)}")
        self.model = None
        if model is not None:
            path = Path(model).expanduser()
            self.model = load_model(path)
            self.hparams["model"] = str(path.resolve())  # the checkpoint is scored from anywhere
        self.narration = narration_of(self.tasks["train"])
        self.agents = {"train": train_agents, "validation": validation_agents} | dict.fromkeys(
            TEST_SPLITS, test_agents
        )
        self.backbone: Backbone | None = None  # the trained module's, unless set before `setup`
        self.progress = False
        self._trials: dict[str, pd.DataFrame] = {}
        self._states: dict[str, Float[Tensor, "decision width"]] = {}

    def trials(self, split: str) -> pd.DataFrame:
        """Return the split's trials on which the agent made a choice. The agents run once."""
        if split not in self._trials:
            trials = simulate(
                self.tasks[split],
                self.model,
                agents=self.agents[split],
                first_agent=_FIRST_AGENT[split],
                seed=self.hparams["seed"],
                parameters=self.hparams["parameters"],
                noise=self.hparams["noise"],
                progress=self.progress,
                strict=True,
            ).trials
            self._trials[split] = trials.dropna(subset="choice").reset_index(drop=True)
            self._require_probabilities(split)
        return self._trials[split]

    def _require_probabilities(self, split: str) -> None:
        """Targets and floor are sums over named productions, so a choice made by another is an error."""
        chosen = self.probabilities(split).gather(1, self.choices(split)[:, None])
        if unexplained := int((~(chosen > 0)).sum()):
            example = ", ".join(f"{option}: [NAME, ...]" for option in self.options)
            raise NeuroactrError(
                f"{unexplained:,} of {len(chosen):,} choices came from no production known to lead to them. "
                f"Name the model's productions for each option: --data.leads_to '{{{example}}}'."
            )

    def choices(self, split: str) -> Int[Tensor, " decision"]:
        """Return the number of the option that each agent chose."""
        return torch.tensor(pd.Index(self.options).get_indexer(pd.Index(self.trials(split)["choice"])))

    def probabilities(self, split: str) -> Float[Tensor, "decision option"]:
        """Return the probabilities that the agents' choices were drawn from."""
        columns = [f"p_{option}" for option in self.options]
        return torch.tensor(self.trials(split)[columns].to_numpy(dtype="float32"))

    def states(self, split: str) -> Float[Tensor, "decision width"]:
        """Return the backbone's state before each choice. It is frozen, so it reads each transcript once."""
        if split not in self._states:
            backbone = self.backbone or cast(Any, self.trainer).lightning_module.backbone
            transcripts = transcribe(self.trials(split), self.narration)
            label = f"Reading {split}" if self.progress else None
            self._states[split] = backbone.states(transcripts, progress=label)
        return self._states[split]

    def setup(self, stage: str) -> None:
        for split in {"fit": ("train", "validation"), "validate": ("validation",)}.get(stage, TEST_SPLITS):
            self.states(split)

    def train_dataloader(self) -> DataLoader:
        dataset = self._dataset("train")
        # This sampler's order depends on seed and epoch alone, so a resumed run equals an unbroken one.
        sampler: DistributedSampler = DistributedSampler(dataset, 1, 0, seed=self.hparams["seed"])
        return DataLoader(dataset, batch_size=self.hparams["batch_size"], sampler=sampler)

    def val_dataloader(self) -> DataLoader:
        return DataLoader(self._dataset("validation"), batch_size=_EVALUATION_BATCH)

    def test_dataloader(self) -> list[DataLoader]:
        return [DataLoader(self._dataset(split), batch_size=_EVALUATION_BATCH) for split in TEST_SPLITS]

    def _dataset(self, split: str) -> TensorDataset:
        return TensorDataset(self.states(split), self.choices(split), self.probabilities(split))
