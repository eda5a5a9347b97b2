"""A trained head does a task itself: each choice it makes is in the text that it reads next."""

import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import pandas as pd
import torch
from jaxtyping import Float, Int
from torch import Tensor

from neuroactr.engine.agents import Agents
from neuroactr.engine.narration import NO_ANSWER, Narration
from neuroactr.engine.noise import agent_keys, derive, uniforms
from neuroactr.engine.procedural.utility import LearnedUtilities
from neuroactr.engine.task import Task
from neuroactr.io.errors import NeuroactrError
from neuroactr.io.progress import progress_bar
from neuroactr.language.reader import parse_model
from neuroactr.llm.backbone import Backbone
from neuroactr.llm.head import Reading
from neuroactr.llm.prediction import TrainedHead
from neuroactr.llm.reader import Reader
from neuroactr.llm.specs import Competition, TaskSpec
from neuroactr.llm.transcripts import is_forced, needed_columns, situation_text
from neuroactr.tasks.catalogue import TASKS, TaskLike, load_task
from neuroactr.tasks.simulation import ModelLike, Simulation, model_for
from neuroactr.tasks.turns import Turns

Judge = Callable[[Float[Tensor, "copy width"]], Reading]

_CACHE_BYTES = {"cpu": 2**31}
_ACCELERATOR_CACHE_BYTES = 2**34
_EVERY_LAYER = 10**6
_PURPOSE = 0x504C4159  # keeps the player's draws apart from the task's


def play(
    head: TrainedHead,
    task: TaskLike | None = None,
    *,
    agents: int = 1000,
    seed: int = 0,
    live: bool = False,
    untuned: bool = False,
    model: ModelLike | None = None,
    parameters: Mapping[str, Any] | None = None,
    progress: bool = False,
) -> Simulation:
    """Have `agents` copies of the head do a task, by default the one it learned. `p_OPTION` are its own.

    The copies have no hands, so their trials have no times. With `live`, ACT-R agents of `model` and
    `parameters` do the task, and the head sets their utilities as each trial begins. With `untuned`, the
    whole backbone chooses by its own next word, with no head and no adapter.
    """
    task, number = task_for(head, task)
    spec, began = head.spec.tasks[number], time.perf_counter()
    if live and (untuned or not spec.competition):
        raise NeuroactrError("only a head that outputs utilities (model.rule: actr) can drive live agents.")
    if not live and (model or parameters):
        raise NeuroactrError("`model` and `parameters` are those of live agents, so they need `live`.")
    narration = head.narrations[number]
    assert narration
    backbone, judge = head.backbone, lambda states: head.head(states, number)
    if untuned:
        backbone, judge = _untuned(head.backbone, narration, spec)
    if live and spec.competition:
        everyone = _live_agents(task, model, agents, dict(parameters or {}), seed, spec.competition)
    else:
        everyone = Agents(parse_model("(define-model player)"), agents, seed=seed)
    tables, firings = [], 0
    with torch.no_grad(), progress_bar(progress, agents, "copies") as show:
        for block in everyone.split(_block_size(backbone)):
            game = _Game(Turns(task, block), block, narration, spec, backbone, judge, live=live)
            tables.append(game.play())
            firings += int(game.turns.run.firings.sum())
            show(lambda block=block: block.first + block.count)  # type: ignore[misc]
    trials = pd.concat(tables, ignore_index=True)
    settings = {
        "player": "untuned backbone" if untuned else "agents driven by the head" if live else "head",
        "backbone": backbone.spec.name,
        "seed": seed,
        "device": str(backbone.device),
    }
    return Simulation(trials, agents, firings, time.perf_counter() - began, task, settings)


def task_for(head: TrainedHead, task: TaskLike | None) -> tuple[Task, int]:
    """Return the task to play, and the position of the head's own task that it is a version of."""
    if task is None:
        task = head.tasks[head.number(None)]
        if task not in TASKS:  # a name from a checkpoint is never taken as a file
            raise NeuroactrError(f"'{task}' is no built-in task, so give the task to play.")
    task = load_task(task)
    number = head.number(task.name if len(head.tasks) > 1 else None)
    options = head.spec.tasks[number].options
    if head.narrations[number] is None:
        raise NeuroactrError(f"the head learned {head.tasks[number]} from transcripts, and cannot play.")
    if head.followers[number]:
        raise NeuroactrError(
            "this head adds to the utilities of agents that follow a person, and cannot play."
        )
    if task.options and not set(task.options) <= set(options):
        raise NeuroactrError(
            f"the head chooses among {', '.join(options)}, but the task '{task.name}' has "
            f"{', '.join(task.options)}."
        )
    return task, number


class _Game:
    """One block of copies, all in the same trial."""

    def __init__(
        self,
        turns: Turns,
        agents: Agents,
        narration: Narration,
        spec: TaskSpec,
        backbone: Backbone,
        judge: Judge,
        *,
        live: bool,
    ) -> None:
        self.turns, self._narration, self._spec, self._judge, self._live = turns, narration, spec, judge, live
        self._reader = Reader(backbone, narration.instructions, agents.count)
        keys = agent_keys(agents.seed, agents.first, agents.count, torch.device("cpu"))
        self._keys = derive(keys, torch.tensor(_PURPOSE))

    def play(self) -> pd.DataFrame:
        turns, narration, shares = self.turns, self._narration, []
        while (waiting := turns.waiting).any():
            present = self._worded(turns.present(), needed_columns(narration))
            rows = zip(present.to_dict("records"), waiting, strict=True)
            self._reader.begin([situation_text(narration, row) if on else "" for row, on in rows])  # type: ignore[arg-type]
            free = waiting & ~is_forced(present, narration).to_numpy()
            shares.append(self._decide(torch.tensor(free)))
            ended = self._worded(turns.advance(), narration.outcome_columns)
            if NO_ANSWER in self._spec.options:
                ended = ended.fillna({"choice": NO_ANSWER})
            rows = zip(ended.to_dict("records"), waiting & ended["choice"].notna(), strict=True)
            self._reader.add([narration.outcome(row) if on else "" for row, on in rows])  # type: ignore[arg-type]
        trials = turns.trials()
        if self._live:
            return trials
        agents = torch.tensor(pd.factorize(trials["agent"])[0])
        own = torch.stack(shares)[torch.tensor(trials["trial"].to_numpy() - 1), agents].double().numpy()
        columns = {f"p_{option}": own[:, place] for place, option in enumerate(self._spec.options)}
        times = dict.fromkeys({"rt", "first_click", "last_click"} & {*trials}, float("nan"))
        return trials.assign(**columns, **times)

    def _decide(self, free: Tensor) -> Float[Tensor, "copy option"]:
        """Choose, or set the utilities. Return the probabilities, which are NaN for a forced trial."""
        shares = torch.full((len(free), len(self._spec.options)), torch.nan)
        if free.any():
            reading = self._judge(self._reader.states())
            shares = reading.log_probabilities.exp().cpu().where(free[:, None], shares)
            if self._live:
                self._set_utilities(reading)
        if not self._live:
            self.turns.choose(self._spec.options, self._draw(shares))
        return shares

    def _draw(self, shares: Float[Tensor, "copy option"]) -> Int[Tensor, " copy"]:
        chance = uniforms(derive(self._keys, torch.tensor(self.turns.trial)))
        return (shares.cumsum(dim=1)[:, :-1] < chance[:, None]).sum(dim=1)

    def _set_utilities(self, reading: Reading) -> None:
        run = self.turns.run
        table, everyone = run.engine.procedural.utilities, run.everyone
        assert (
            isinstance(table, LearnedUtilities) and reading.utilities is not None and self._spec.competition
        )
        for name, values in zip(self._spec.competition.productions, reading.utilities.cpu().T, strict=True):
            table.utility.put(everyone, everyone.full(run.engine.procedural.rules.row_of[name]), values)

    def _worded(self, rows: pd.DataFrame, needed: Any) -> pd.DataFrame:
        if missing := [name for name in needed if name not in rows]:
            raise NeuroactrError(
                f"the head reads '{missing[0]}', which {self.turns.task.name} does not have."
            )
        return self._narration.spell(rows)


def _live_agents(
    task: Task, given: ModelLike | None, count: int, parameters: dict[str, Any], seed: int, rule: Competition
) -> Agents:
    model = model_for(task, given)
    if missing := set(rule.productions) - {production.name for production in model.productions}:
        raise NeuroactrError(f"the head gives a utility to {min(missing)}, which the model does not have.")
    if not model.parameters.get("ul"):  # only then does each agent have utilities of its own
        parameters |= {"ul": True, "alpha": 0.0}
    return Agents(model, count, parameters={"egs": rule.egs, **parameters}, seed=seed, noise=rule.noise)


def _untuned(tuned: Backbone, narration: Narration, task: TaskSpec) -> tuple[Backbone, Judge]:
    """Return the whole language model, and its odds on the first token of each option's word."""
    if not tuned.spec.pretrained:
        raise NeuroactrError("this head's backbone started from random weights, so it has no untuned form.")
    whole = replace(tuned.spec, layers=_EVERY_LAYER, method="frozen")
    backbone = Backbone(whole, tuned.dtype, speaks=True).to(tuned.device)
    words = backbone.encoder.tokens(map(narration.word, task.options))
    first = [tokens[0] for tokens in words.values()]
    if len(set(first)) < len(task.options):
        raise NeuroactrError("two options start with the same token, so the backbone cannot tell them apart.")
    assert backbone.speech
    weights = backbone.speech.weight[first].float()
    return backbone, lambda states: Reading((states @ weights.T).log_softmax(dim=-1))


def _block_size(backbone: Backbone) -> int:
    """Return how many copies can fill their context at once, by a generous guess at the cache's size."""
    each = backbone.spec.context * backbone.spec.layers * backbone.width * backbone.dtype.itemsize
    return max(1, _CACHE_BYTES.get(backbone.device.type, _ACCELERATOR_CACHE_BYTES) // each)
