"""The head's held-out score beside the predictors that put it in scale, and how true its explanations are."""

from typing import Any

import numpy as np
import pandas as pd
import torch
from jaxtyping import Float
from torch import Tensor
from torch.nn.functional import cross_entropy, nll_loss, one_hot

from neuroactr.engine.narration import earlier_sums, first_of
from neuroactr.llm.head import LEAST_PROBABILITY, Reading
from neuroactr.llm.prediction import TrainedHead, likeliest_production
from neuroactr.llm.specs import TaskSpec
from neuroactr.llm.transcripts import play_order
from neuroactr.training.batches import Targets
from neuroactr.training.data import Choices
from neuroactr.training.sources import TRAIN, VALIDATION, Material


class Baselines:
    """Predictors that learn from the same training targets as the head.

    The features also get `followed`, the log-probabilities of any agents that help the head.
    """

    def __init__(
        self,
        material: Material,
        task: TaskSpec,
        *,
        soft: bool,
        followed: Float[Tensor, "row option"] | None = None,
    ) -> None:
        self._material, self._task, self._followed = material, task, followed
        self.trials = material.recording(TRAIN).trials
        known = scored_targets(self.trials, task)
        targets = known.probabilities if soft else torch.eye(len(task.options))[known.choices]
        self._base_rate = (targets.sum(dim=0) + 0.5) / (targets.sum() + 0.5 * len(task.options))
        self._models = {}
        for name, features in self._features(self.trials).items():
            scale = features.std(dim=0, correction=0).clamp(min=1)
            self._models[name] = fit_logistic(features / scale, targets) / scale[:, None]

    def __call__(self, trials: pd.DataFrame) -> dict[str, Float[Tensor, "decision option"] | None]:
        """Return each predictor's probabilities for the scored rows. The floor needs the true ones."""
        known, features = scored_targets(trials, self._task), self._features(trials)
        fitted = {name: (features[name] @ weights).softmax(dim=-1) for name, weights in self._models.items()}
        true = trials.loc[trials["scored"]].reindex(columns=[f"p_{name}" for name in self._task.options])
        floor = known.probabilities if true.notna().all(axis=None) else None
        return {"base_rate": self._base_rate.expand(len(known.rows), -1), **fitted, "floor": floor}

    def _features(self, trials: pd.DataFrame) -> dict[str, Float[Tensor, "decision feature"]]:
        order = play_order(trials)
        ordered, options = (
            trials.iloc[order].reset_index(drop=True),
            np.array(self._task.options, dtype=object),
        )
        chosen = ordered["choice"].to_numpy(dtype=object, na_value="")[:, None] == options
        last = np.hstack([np.ones((len(trials), 1)), earlier_sums(chosen * 1.0, first_of(ordered), 0.0)])
        parts = [last, earlier_sums(chosen * 1.0, first_of(ordered), 0.6, 0.95)]
        parts += [narration.features(ordered)] if (narration := self._material.narration) else []
        parts += [] if self._followed is None else [self._followed.numpy()[order]]
        rows = order.argsort()[trials["scored"].to_numpy()]
        tables = {"repeat_last": last, "features": np.hstack(parts)}
        return {name: torch.tensor(table[rows], dtype=torch.float32) for name, table in tables.items()}


def score(
    head: TrainedHead, data: Choices, *, soft: bool, test: bool
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return `nll`, `gap_closed`, `lead`, `decisions` and `explanations`, each by split.

    Return also each task's last split, with the head's probability of the first option in `head`.
    """
    predicted = {}
    scores: dict[str, Any] = {"nll": {}, "gap_closed": {}, "lead": {}, "decisions": {}, "explanations": {}}
    for number, (material, task) in enumerate(zip(data.material, head.spec.tasks, strict=True)):
        followed = head.followed(number, material.recording(TRAIN))  # all splits of a file have the same rows
        baselines = Baselines(material, task, soft=soft, followed=followed)
        for split in (test and material.test_splits) or [VALIDATION]:
            name = split if len(head.tasks) == 1 else f"{task.name}/{split}"
            recording = material.recording(split)
            known = scored_targets(recording.trials, task)
            recording = recording._replace(followed=followed)
            reading = head.read(number, recording, data.progress).take(known.rows)
            predictions = {"head": reading.log_probabilities.exp(), **baselines(recording.trials)}
            if recording.followed is not None:
                predictions["agents"] = recording.followed[known.rows].exp()
            nll = scores["nll"][name] = {who: _nll(shares, known) for who, shares in predictions.items()}
            gap = nll["base_rate"] - nll["floor"]
            scores["gap_closed"][name] = (nll["base_rate"] - nll["head"]) / gap if gap > 0 else np.nan
            scores["decisions"][name] = len(known.rows)
            trials = recording.trials.iloc[known.rows.numpy()]
            scores["lead"][name] = lead_over_features(predictions, known, trials["agent"])
            predicted[task.name] = trials.assign(head=reading.log_probabilities[:, 0].exp().numpy())
            if task.competition and known.utilities.isfinite().any():
                scores["explanations"][name] = faithfulness(task, reading, trials, baselines.trials)
    return scores, predicted


def lead_over_features(predictions: dict[str, Any], known: Targets, players: pd.Series) -> dict[str, float]:
    """Return by how many nats the head is ahead of the features, with standard errors over players.

    That is on the choices and, with far less noise, on the true probabilities if there are any.
    """
    head, features = (
        predictions[who].clamp(min=LEAST_PROBABILITY).log().double() for who in ("head", "features")
    )
    weights = {"choices": one_hot(known.choices, head.shape[1]), "probabilities": predictions["floor"]}
    found: dict[str, float] = {}
    for name, shares in weights.items():
        if shares is not None:
            leads = pd.Series((shares * (head - features)).sum(dim=1).numpy())
            surplus: Any = (leads - leads.mean()).groupby(players.to_numpy()).sum()
            found |= {name: leads.mean(), f"{name}_error": surplus.sem() * len(surplus) / len(leads)}
    return found


def faithfulness(
    task: TaskSpec, reading: Reading, trials: pd.DataFrame, train: pd.DataFrame
) -> dict[str, float]:
    """Compare explanations with what happened inside the agents, beside a constant guess and the ceiling."""
    rule, known = task.competition, Targets.of(trials, task)
    assert rule and reading.firing is not None and reading.utilities is not None
    assert reading.conflict_sets is not None
    fired, matched = trials["production"].to_numpy(), known.utilities.isfinite()
    own, usual = (
        table[[f"fires_{name}" for name in rule.productions]].fillna(0).to_numpy()
        for table in (trials, train)
    )
    guesses = {"": reading.firing.numpy(), "_commonest": usual.mean(axis=0), "_ceiling": own}
    named = {
        key: likeliest_production(rule, firing, known.choices.numpy()) for key, firing in guesses.items()
    }
    decoded, true = reading.utilities[matched], known.utilities[matched]
    constant = Targets.of(train, task).utilities.nanmean(dim=0).expand_as(matched)[matched]
    return {
        **{f"production{key}": float((names == fired).mean()) for key, names in named.items()},
        "conflict_set": float((reading.conflict_sets.argmax(dim=1) == known.conflict_sets).float().mean()),
        "utility_r": float(torch.stack([decoded, true]).corrcoef()[0, 1]),
        "utility_error": float((decoded - true).square().mean().sqrt()),
        "utility_error_constant": float((constant - true).square().mean().sqrt()),
    }


def scored_targets(trials: pd.DataFrame, task: TaskSpec) -> Targets:
    """Return the targets of the rows that belong to a recording's split."""
    return Targets.of(trials, task).take(torch.tensor(np.flatnonzero(trials["scored"])))


def fit_logistic(
    features: Float[Tensor, "decision feature"], targets: Float[Tensor, "decision option"]
) -> Float[Tensor, "feature option"]:
    """Return the weights of a multinomial logistic regression, under a standard normal prior."""
    weights = torch.zeros(features.shape[1], targets.shape[1], requires_grad=True)
    optimizer = torch.optim.LBFGS([weights], max_iter=500, history_size=20, line_search_fn="strong_wolfe")

    def loss() -> Float[Tensor, ""]:
        optimizer.zero_grad()
        value = cross_entropy(features @ weights, targets) + weights.square().sum() / (2 * len(features))
        value.backward()
        return value

    optimizer.step(loss)
    return weights.detach()


def _nll(probabilities: Float[Tensor, "decision option"] | None, known: Targets) -> float:
    if probabilities is None:
        return np.nan
    return nll_loss(probabilities.clamp(min=LEAST_PROBABILITY).log(), known.choices).item()
