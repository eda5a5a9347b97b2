"""ACT-R agents that follow each person's trials, so that a head need only learn what they miss."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor, nn

from neuroactr.engine.narration import NO_ANSWER, Narration
from neuroactr.engine.networks import Slots
from neuroactr.engine.task import Task
from neuroactr.estimation.likelihood import likelihood
from neuroactr.estimation.settings import checked_settings
from neuroactr.estimation.unknowns import Freedom, unknowns_of
from neuroactr.io.errors import NeuroactrError
from neuroactr.language.parameters import setting
from neuroactr.language.reader import parse_model
from neuroactr.llm.specs import Following
from neuroactr.llm.transcripts import Recording, play_order, transcribe
from neuroactr.tasks.simulation import model_for

_LEAST = 1e-4
_LOG_ODDS_A_DIGIT = 0.8
_ROWS_AT_ONCE = 20_000
_OTHERS = ["participant", "subject", "trial", "held_out"]  # that the likelihood would read its own way
_ROW = "row_for_head"


class _Offsets(nn.Module):
    """The engine's network of utility offsets: it looks up the trial that each agent is following."""

    def __init__(self, table: Float[Tensor, "row+1 production+1"]) -> None:
        super().__init__()
        self._table = table
        self._learns = nn.Parameter(torch.empty(0), table.requires_grad)  # has the engine keep gradients

    def forward(
        self, productions: Int[Tensor, "agent candidate"], slots: Slots
    ) -> Float[Tensor, "agent candidate"]:
        rows = slots.parts.lab.observed(slots.rows, _ROW, slots.rows.full(-1))
        return self._table.to(productions.device)[rows[:, None], productions]


class Followers:
    """`steps` move each free parameter from its start, on a scale on which 1 is a large step."""

    def __init__(self, task: Task, spec: Following, options: Sequence[str]) -> None:
        self._task, self._spec, self._options = task, spec, list(options)
        self._model = model_for(task, parse_model(spec.model) if spec.model else None)
        self._fixed = checked_settings(self._model, spec.parameters, 1, spec.noise)[0]
        freedom = Freedom(spec.free).spelt(self._model) if spec.free else Freedom()
        self._unknowns = unknowns_of(
            freedom, self._model, self._fixed, observation=["lapse"] * ("lapse" in freedom.free)
        )
        esc, egs = (self._fixed.get(name, setting(self._model, name)) for name in ("esc", "egs"))
        self.noisy, self.unit = bool(esc and (egs or "egs" in freedom.free)), float(egs or 1.0)

    def parameters(self, steps: Float[Tensor, " free"]) -> dict[str, Float[Tensor, ""]]:
        """Return the value of each free ACT-R parameter."""
        values = {}
        for unknown, step in zip(self._unknowns, steps.cpu(), strict=False):
            scale = unknown.scale
            values[unknown.name] = scale.natural(scale.on_line(scale.start) + step).clamp(
                scale.low, scale.high
            )
        return values

    @torch.no_grad()
    def recording(self, trials: pd.DataFrame, narration: Narration) -> Recording:
        """Return transcripts that say what the agents expect before each choice, at their first parameters.

        That is a digit for each option but the last: 0 for the longest odds against it, and 9 for the best.
        From earlier digits and choices, the backbone can tell how this person departs from the agents.
        """
        for name in narration.outcome_columns:  # a choice not yet made is followed with a stand-in
            lacking = trials["choice"].isna() & trials[name].isna()
            if lacking.any() and narration.example:
                trials = trials.assign(**{name: trials[name].mask(lacking, narration.example[0][name])})
        followed = self(trials, torch.zeros(len(self._unknowns)))
        digits = (5 + followed[:, :-1].exp().logit() / _LOG_ODDS_A_DIGIT).clamp(0, 9).long()
        hints = ["".join(map(str, row)) for row in digits.tolist()]
        return Recording(trials, transcribe(trials, narration, hints), None if self._unknowns else followed)

    def __call__(
        self,
        trials: pd.DataFrame,
        steps: Float[Tensor, " free"],
        rows: Int[Tensor, " row"] | None = None,
        added: Mapping[str, Float[Tensor, " row"]] | None = None,
    ) -> Float[Tensor, "row option"]:
        """Return the agents' log-probabilities for some rows of a checked table, or for all.

        Only the stretches that hold those rows are followed. In those rows, productions have `added` times
        `unit` more utility. Gradients reach `steps` and `added`.
        """
        wanted = np.arange(len(trials)) if rows is None else rows.cpu().numpy()
        episodes = self._task.episodes(trials)
        keys = [pd.factorize(trials["agent"])[0], *([] if episodes is None else [pd.factorize(episodes)[0]])]
        stretch, order = np.ravel_multi_index(keys, [key.max() + 1 for key in keys]), play_order(trials)
        order = order[np.isin(stretch[order], stretch[wanted])]
        order, players, own = _set_apart(order, keys[0], stretch, trials["choice"].isna().to_numpy())
        shares = torch.zeros(len(trials), len(self._options))
        networks = {"utility_offsets": self._offsets(len(trials), wanted, added)} if added else {}
        parts = players // max(1, _ROWS_AT_ONCE * len(np.unique(players)) // max(1, len(order)))
        for part in np.unique(parts)[:, None] == parts:  # whole players at a time, which bounds the memory
            table = trials.iloc[order[part]].assign(agent=players[part], **{_ROW: order[part]})
            followed = self._follow(table, steps, networks)
            shares = shares.index_put((torch.tensor(order[part & own]),), followed[own[part]])
        return (shares[wanted].nan_to_num() + _LEAST).log().log_softmax(dim=-1)

    def _offsets(self, count: int, rows: np.ndarray, added: Mapping[str, Float[Tensor, " row"]]) -> _Offsets:
        names = [production.name for production in self._model.productions]
        if missing := added.keys() - {*names}:
            raise NeuroactrError(
                f"the head gives a utility to {min(missing)}, which the model does not have."
            )
        table = torch.zeros(count + 1, len(names) + 1)  # the last are for a skipped trial and a compiled rule
        for name, values in added.items():
            table[rows, names.index(name)] = self.unit * values.cpu()
        return _Offsets(table)

    def _follow(
        self, trials: pd.DataFrame, steps: Float[Tensor, " free"], networks: Mapping[str, nn.Module]
    ) -> Float[Tensor, "row option"]:
        table = trials.drop(columns=_OTHERS, errors="ignore").rename(columns={"agent": "participant"})
        # A forecast does not see its own choice. With none, agents would be sampled and not summed over.
        choices = table["choice"].fillna(self._options[0])
        found = likelihood(
            self._task,
            table.assign(missing=False, choice=choices.mask(choices == NO_ANSWER)),
            self._model,
            parameters=self._fixed | self.parameters(steps),
            networks=networks,
            probabilities=True,
            particles=self._spec.particles,
            noise=self._spec.noise,
        )
        assert found.probabilities is not None
        shares = found.probabilities.float()
        shares = torch.cat([shares, 1 - shares.sum(dim=1, keepdim=True)], dim=1)  # the last is for no answer
        return shares[:, pd.Index(found.options).get_indexer(pd.Index(self._options))]


def _set_apart(
    order: Int[np.ndarray, " wanted"],
    players: Int[np.ndarray, " row"],
    stretches: Int[np.ndarray, " row"],
    unplayed: Bool[np.ndarray, " row"],
) -> tuple[Int[np.ndarray, " followed"], Int[np.ndarray, " followed"], Bool[np.ndarray, " followed"]]:
    """Return the rows to follow, whose each is, and which are there for more than another row's past.

    A row with no choice is in nobody's past, so it gets a player of its own, with a copy of its past.
    """
    played = order[~unplayed[order]]
    parts = [(played, players[played], np.ones(len(played), dtype=bool))]
    for player, place in enumerate(np.flatnonzero(unplayed[order]), start=players.max() + 1):
        earlier, row = order[:place], order[place]
        rows = np.append(earlier[(stretches[earlier] == stretches[row]) & ~unplayed[earlier]], row)
        parts.append((rows, np.full(len(rows), player), rows == row))
    rows, whose, own = map(np.concatenate, zip(*parts, strict=True))
    return rows, whose, own
