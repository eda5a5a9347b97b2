"""The LightningDataModule: agents' or people's choices in one task or several."""

from collections import Counter
from dataclasses import fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from lightning import LightningDataModule

from neuroactr.equations import Noise
from neuroactr.io.errors import NeuroactrError, suggest
from neuroactr.llm.transcripts import Recording
from neuroactr.training.agents import AgentMaterial
from neuroactr.training.batches import Batches, Corpus
from neuroactr.training.people import file_material
from neuroactr.training.sources import TRAIN, VALIDATION, Material, Source, require_at_least

# Not `Any`: under that, the command line's parser would import a class that a checkpoint's settings name.
Plain = bool | int | str | list[str | int] | dict[str, bool | int | float | str | list[str]] | None

_SOURCE_KEYS = [field.name for field in fields(Source)]
_SCORING_BATCHES = {True: 4096, False: 256}  # decisions, by whether states are cached


class Choices(LightningDataModule):
    """Choices to learn from, and held-out ones to be scored on.

    Args:
        task: A built-in task, a table of trials or a .py file, or a list of them. Agents do each.
        file: People's choices in place of agents': trials (CSV, Parquet) or transcripts (.jsonl).
        columns: The file's name for any of our columns, such as {participant: subject, game: block}.
        situation: The columns that a player sees before choosing, for a task with no wording of its own.
        outcome: The columns that they see afterwards.
        instructions: The text before the first trial, beside those columns.
        options: The possible choices. By default the task's, or those in the file.
        wording: For Building Sticks nearer or lengths, and for slot machines payoffs or choices.
        model: A .lisp file in place of the task's own ACT-R model.
        leads_to: That model's productions for each option, such as {overshoot: [go-long]}.
        parameters: ACT-R parameters to change, such as {egs: 2}.
        noise: How the agents' noise is drawn.
        trials: Problems, games or trials for each agent, in the built-in tasks that draw them.
        forks: Copies of an agent that estimate its probabilities where no productions give them.
        follow: With a file and its task, agents follow each person, and the head adds to their utilities.
        free: The ACT-R parameters of those agents that train with the head, such as [egs, stay:u].
        particles: Agents that follow each person.
        more: Further tasks, each with any of the keys above.
        train_agents: Agents whose decisions the head learns from in an epoch.
        validation_agents: Agents for tuning.
        test_agents: Agents in each test split.
        fresh: Simulate new agents for each epoch, on the training device, so that no example repeats.
        held_out: The share of a file's players for validation, and again for the test.
        batch_size: Decisions in a training batch, on each device.
        seed: For the agents and the order of batches.
    """

    def __init__(
        self,
        task: str | list[str] | None = None,
        file: str | None = None,
        columns: dict[str, str] | None = None,
        situation: list[str] | None = None,
        outcome: list[str] | None = None,
        instructions: str | None = None,
        options: list[str | int] | None = None,
        wording: str | None = None,
        model: str | None = None,
        leads_to: dict[str, list[str]] | None = None,
        parameters: dict[str, bool | int | float] | None = None,
        noise: Noise = "logistic",
        trials: int | None = None,
        forks: int = 32,
        follow: bool = False,
        free: list[str] | None = None,
        particles: int = 8,
        more: list[dict[str, Plain]] | None = None,
        train_agents: int = 1000,
        validation_agents: int = 100,
        test_agents: int = 400,
        fresh: bool = False,
        held_out: float = 0.15,
        batch_size: int = 64,
        seed: int = 0,
    ) -> None:
        super().__init__()
        self.save_hyperparameters()
        given = self.hparams
        require_at_least(1, given, "data", "train_agents", "validation_agents", "test_agents", "batch_size")
        if not 0 < held_out < 0.5:
            raise NeuroactrError(f"data.held_out must be above 0 and below 0.5, not {held_out}.")
        for entry in (given, *(given["more"] or ())):  # so that a checkpoint is scored from anywhere
            entry.update({key: _full_path(entry[key]) for key in ("task", "file", "model") if key in entry})
        first = Source(**{key: given[key] for key in _SOURCE_KEYS})
        tasks = given["task"] if isinstance(task, list) and task else [given["task"] or None]
        self.sources = [*(replace(first, task=name) for name in tasks), *map(_source, given["more"] or ())]
        for source in self.sources:
            require_at_least(1, vars(source), "data", "trials", "particles")
            if (source.follow or source.free) and not (source.file and source.task):
                raise NeuroactrError("agents can follow people only with both data.file and data.task.")
            require_at_least(0, vars(source), "data", "forks")
        self.progress = False
        self._corpora: dict[tuple[str, int], Corpus] = {}

    @cached_property
    def material(self) -> list[Material]:
        """Each task's choices."""
        given, found = self.hparams, list[Material]()
        counts = {split: given[f"{split}_agents"] for split in (TRAIN, VALIDATION, "test")}
        for source in self.sources:
            if source.file:
                found += file_material(source, given["held_out"])
            else:
                found.append(AgentMaterial(source, counts, given["seed"]))
        if twice := [name for name, count in Counter(each.name for each in found).items() if count > 1]:
            raise NeuroactrError(f"data has the task '{twice[0]}' twice. Train on one after the other.")
        return found

    @property
    def tasks(self) -> list[str]:
        """The names and files of the tasks that were given."""
        return [source.task for source in self.sources if source.task]

    @property
    def test_splits(self) -> list[str]:
        return list(dict.fromkeys(split for material in self.material for split in material.test_splits))

    def recordings(self, split: str, epoch: int = 0) -> list[Recording]:
        """Return each task's part of a split. A task that has no such split has no row in it."""
        found = []
        for material in self.material:
            if isinstance(material, AgentMaterial):
                material.progress = self.progress and epoch == 0
                if (
                    self.hparams["fresh"]
                    and self.trainer
                    and self.trainer.strategy.root_device.type == "cuda"
                ):
                    material.device = str(self.trainer.strategy.root_device)
            if split in (TRAIN, VALIDATION, *material.test_splits):
                found.append(material.recording(split, epoch))
            else:
                found.append(Recording(material.recording(VALIDATION).trials[:0], []))
        return found

    def corpus(self, split: str, epoch: int = 0) -> Corpus:
        """Return a split as the trainer's module reads it. Devices share out the training split."""
        assert self.trainer
        epoch = epoch if self.hparams["fresh"] else 0
        if (split, epoch) not in self._corpora:
            module: Any = self.trainer.lightning_module
            share = (self.trainer.global_rank, self.trainer.world_size) if split == TRAIN else (0, 1)
            self._corpora = {key: kept for key, kept in self._corpora.items() if key[0] != split}
            self._corpora[split, epoch] = Corpus(
                self.recordings(split, epoch),
                module.spec.tasks,
                module.backbone,
                share,
                self.progress and epoch == 0,
            )
        return self._corpora[split, epoch]

    def setup(self, stage: str) -> None:
        self._corpora = {}  # they belong to one backbone

    def train_dataloader(self) -> Batches:
        trainer: Any = self.trainer
        steps, seed = self.corpus(TRAIN).steps(self.hparams["batch_size"]), self.hparams["seed"]

        def place() -> tuple[int, int]:
            return trainer.current_epoch, trainer.fit_loop.epoch_loop.batch_idx + 1

        return Batches(lambda epoch: self.corpus(TRAIN, epoch), steps, place, seed)

    def val_dataloader(self) -> Batches:
        return self._for_scoring(VALIDATION)

    def test_dataloader(self) -> list[Batches]:
        return [self._for_scoring(split) for split in self.test_splits]

    def _for_scoring(self, split: str) -> Batches:
        corpus = self.corpus(split)
        return corpus.in_order(_SCORING_BATCHES[corpus.states is not None])


def _source(entry: dict[str, Any]) -> Source:
    from pydantic import TypeAdapter, ValidationError

    for key in entry:
        if key not in _SOURCE_KEYS:
            raise NeuroactrError(f"data.more: unknown key '{key}'. {suggest(key, _SOURCE_KEYS)}")
    try:
        return TypeAdapter(Source).validate_python(entry)
    except ValidationError as error:
        fault = error.errors()[0]
        raise NeuroactrError(f"data.more: '{fault['loc'][0]}': {fault['msg']}.") from None


def _full_path(name: Any) -> Any:
    if isinstance(name, list):
        return [_full_path(each) for each in name]
    if isinstance(name, str | Path) and (path := Path(name).expanduser()).is_file():
        return str(path.resolve())
    return str(name) if isinstance(name, Path) else name
