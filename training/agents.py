"""Choices that ACT-R agents make, with the probabilities and utilities behind them."""

import copy
from collections.abc import Mapping
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
import torch

from neuroactr.engine.agents import Agents
from neuroactr.engine.devices import block_size, choose_device
from neuroactr.engine.narration import NO_ANSWER
from neuroactr.engine.task import Task
from neuroactr.io.errors import NeuroactrError, suggest
from neuroactr.llm.specs import Competition
from neuroactr.llm.transcripts import Recording, as_labels, check_trials, is_forced, transcribe
from neuroactr.tasks.bandits import Bandit, Horizon
from neuroactr.tasks.building_sticks import BuildingSticks, random_problems
from neuroactr.tasks.catalogue import load_task
from neuroactr.tasks.probability_learning import ProbabilityLearning
from neuroactr.tasks.simulation import model_for, simulate
from neuroactr.tasks.table import TableTask
from neuroactr.tasks.turns import Turns
from neuroactr.training.sources import TRAIN, VALIDATION, Material, Source

# Problems and agent numbers belong to a split whatever the seed and sizes, so no setting can mix two.
_FIRST_AGENT = {"classic": 0, "unseen_problems": 10**9, "unseen_agents": 10**9, VALIDATION: 2 * 10**9}
_FIRST_AGENT[TRAIN] = 3 * 10**9
_PROBLEMS, _GAMES = 15, 20
_PROBE_AGENTS = 100


def split_tasks(name: str, trials: int | None) -> dict[str, Task]:
    """Return the version of the named task that each split's agents do."""
    task = load_task(name)
    if name.lower().replace("_", "-") == BuildingSticks.name:
        pool, version = random_problems(30_000, seed=0), partial(BuildingSticks, trials=trials or _PROBLEMS)
        parts = {TRAIN: pool[:20_000], VALIDATION: pool[20_000:25_000], "unseen_problems": pool[25_000:]}
        return {split: version(problems) for split, problems in parts.items()} | {"classic": task}
    if name.lower() in (Bandit.name, Horizon.name):
        task = type(task)(trials or _GAMES)  # type: ignore[call-arg]
    elif trials and type(task) is ProbabilityLearning:
        task = ProbabilityLearning(trials=trials)
    elif trials:
        raise NeuroactrError(f"the task '{task.name}' has its own number of trials. Leave out data.trials.")
    return dict.fromkeys((TRAIN, VALIDATION, "unseen_agents"), task)


class AgentMaterial(Material):
    """No two splits share an agent or, in Building Sticks, a problem. Each epoch has its own agents."""

    task: Task

    def __init__(self, source: Source, counts: Mapping[str, int], seed: int) -> None:
        self._source, self._counts, self._seed = source, counts, seed
        self.tasks = {
            split: _led_by(task, source.leads_to)
            for split, task in split_tasks(source.task or BuildingSticks.name, source.trials).items()
        }
        self.test_splits = list(self.tasks)[2:]
        self.task = self.tasks[self.test_splits[-1]]
        self.name, self.narration = self.task.name, source.narration(self.task)
        self.model = model_for(self.task, source.model)
        self.settings: dict[str, Any] = {"parameters": source.parameters, "seed": seed, "noise": source.noise}
        self.device, self.progress = "auto", False
        self._kept: dict[tuple[str, int], Recording] = {}

    @cached_property
    def options(self) -> list[str]:  # type: ignore[override]
        """The task's own, or else the responses of some agents, with one for giving none."""
        given = [str(option) for option in self._source.options or self.task.options]
        if given and (
            self.task.leads_to or not isinstance(self.task, TableTask)
        ):  # a table's trials time out
            return given
        choices = as_labels(self._probe["choice"])
        return [*(given or sorted(choices.dropna().unique())), *[NO_ANSWER] * bool(choices.isna().any())]

    @cached_property
    def _probe(self) -> pd.DataFrame:
        """The same few agents whatever the seed and sizes, so that these leave the head's shape alone."""
        trials = self._simulate(VALIDATION, _PROBE_AGENTS, _FIRST_AGENT[VALIDATION], seed=0)
        if "choice" not in trials:
            raise NeuroactrError(f"the task '{self.name}' records no 'choice', so there is nothing to learn.")
        return trials

    def competition(self) -> Competition | None:
        settings = {**self.model.parameters, **Agents(self.model, **self.settings).settings}
        if not (self.task.leads_to and settings.get("esc") and settings.get("egs")):
            return None
        leads_to = {name: self.options.index(option) for name, option in self._option_of.items()}
        matches = self._probe[[f"u_{name}" for name in leads_to]].notna()
        sets = [np.flatnonzero(row).tolist() for row in np.unique(matches, axis=0) if row.any()]
        egs, noise = float(settings["egs"]), self._source.noise  # type: ignore[arg-type]
        return Competition(list(leads_to), list(leads_to.values()), sets, egs, noise) if sets else None

    def competitors(self) -> list[str]:
        if self.task.leads_to:
            return list(self._option_of)
        task = type(self.task)(1) if isinstance(self.task, Bandit | Horizon) else self.task  # games are alike
        log = simulate(task, self.model, agents=_PROBE_AGENTS, details=True, seed=0, progress=False).details
        assert log is not None
        seen = {*log.loc[log["kind"] == "production", "item"]}
        return [production.name for production in self.model.productions if production.name in seen]

    def recording(self, split: str, epoch: int = 0) -> Recording:
        if (split, epoch) not in self._kept:
            count = self._counts.get(split, self._counts["test"])
            first = _FIRST_AGENT[split] + epoch * count
            forks = self._source.forks and not self.task.leads_to
            trials = self._forked(split, count, first) if forks else self._simulate(split, count, first)
            if NO_ANSWER in self.options:
                trials = trials.fillna({"choice": NO_ANSWER})
            assert self.narration
            trials = trials.dropna(subset="choice").reset_index(drop=True)
            inner = trials.filter(regex="^(p|u|fires)_")  # whose names must keep their spelling
            trials = check_trials(trials.drop(columns=inner.columns), self.narration, self.options)
            trials = (
                trials.assign(scored=~is_forced(trials, self.narration)).reset_index(drop=True).join(inner)
            )
            self._kept = {key: kept for key, kept in self._kept.items() if key[1] == 0}
            self._kept[split, epoch] = Recording(trials, transcribe(trials, self.narration))
        return self._kept[split, epoch]

    @property
    def _option_of(self) -> dict[str, str]:
        return {name.lower(): option for option, names in self.task.leads_to.items() for name in names}

    def _simulate(self, split: str, count: int, first: int, **settings: Any) -> pd.DataFrame:
        settings = {**self.settings, "device": self.device, "progress": self.progress, **settings}
        details = bool(self.task.leads_to)
        result = simulate(
            self.tasks[split],
            self.model,
            agents=count,
            first_agent=first,
            details=details,
            strict=True,
            **settings,
        )
        return result.trials if result.details is None else self._explained(result.trials, result.details)

    def _explained(self, trials: pd.DataFrame, details: pd.DataFrame) -> pd.DataFrame:
        """Add each trial's first conflict that one of the options' productions won."""
        option_of, keys = self._option_of, ["agent", "trial"]
        entries = details[details["item"].isin(option_of) & (details["kind"] == "production")]
        won = entries[entries["chosen"]].drop_duplicates(keys)
        entries = entries.merge(won[[*keys, "time"]]).set_index([*keys, "item"])
        rows = pd.MultiIndex.from_frame(trials[keys])
        utilities, chances = (
            entries[name].unstack().reindex(index=rows, columns=list(option_of)).set_axis(trials.index)
            for name in ("value", "probability")
        )
        shares = chances.T.groupby(pd.Series(option_of)).sum().T.reindex(columns=self.options, fill_value=0.0)
        shares = shares.div(shares.sum(axis=1), axis=0).add_prefix("p_")
        own = shares.drop(columns=list(trials), errors="ignore")  # a task that records them knows best
        trials = pd.concat([trials, own, utilities.add_prefix("u_"), chances.add_prefix("fires_")], axis=1)
        trials["production"] = won.set_index(keys)["item"].reindex(rows).to_numpy()
        self._require_probabilities(trials.dropna(subset="choice"))
        return trials

    def _require_probabilities(self, trials: pd.DataFrame) -> None:
        """Targets and floor are sums over named productions, so a choice made by another is an error."""
        explained = sum(
            ((trials["choice"] == name) & (trials[f"p_{name}"] > 0)).sum() for name in self.options
        )
        if explained < len(trials):
            example = ", ".join(f"{option}: [NAME, ...]" for option in self.options)
            raise NeuroactrError(
                f"{len(trials) - explained:,} of {len(trials):,} choices came from no production known to "
                f"lead to them. Name the model's productions for each option: --data.leads_to "
                f"'{{{example}}}'. With '{{}}', copies of each agent estimate its probabilities."
            )

    @torch.no_grad()
    def _forked(self, split: str, count: int, first: int) -> pd.DataFrame:
        """Return the agents' trials, with the probabilities that copies of them show."""
        copies, tables = self._source.forks, []
        device = choose_device(self.device, count * copies)
        everyone = Agents(self.model, count, first=first, **self.settings)
        for block in everyone.split(max(1, block_size(device) // copies)):
            turns, shares = Turns(self.tasks[split], block.to(device)), []
            while turns.waiting.any():
                shares.append(turns.shares(self.options, copies))
                turns.advance()
            trials = turns.trials()
            own = np.stack(shares)[trials["trial"] - 1, trials["agent"] - block.first]
            tables.append(trials.assign(**{f"p_{name}": own[:, n] for n, name in enumerate(self.options)}))
        return pd.concat(tables, ignore_index=True)


def _led_by(task: Task, leads_to: dict[str, list[str]] | None) -> Task:
    """Return the task with a user's productions for some options or, given an empty mapping, with none."""
    if leads_to is None:
        return task
    for option in leads_to:
        if option not in task.options:
            raise NeuroactrError(f"data.leads_to: no option '{option}'. {suggest(option, task.options)}")
    task = copy.copy(task)
    task.leads_to = {**task.leads_to, **leads_to} if leads_to else {}
    return task
