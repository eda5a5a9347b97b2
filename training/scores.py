"""The head's held-out score, beside the predictors that put it in scale."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor
from torch.nn.functional import cross_entropy, nll_loss, one_hot

from neuroactr.llm.transcripts import decisions
from neuroactr.training.data import AgentChoices
from neuroactr.training.module import HeadModule

_LEAST_PROBABILITY = 1e-7  # keeps one surprise from making a whole split's score infinite


@dataclass(frozen=True)
class Scores:
    """Split -> predictor -> negative log-likelihood of the agents' choices, in nats per choice."""

    nll: dict[str, dict[str, float]]

    @property
    def gap_closed(self) -> dict[str, float]:
        """The share of the way from base rate to floor that the head gets, for each split."""
        return {
            split: (nll["base_rate"] - nll["head"]) / gap
            if (gap := nll["base_rate"] - nll["floor"]) > 0
            else np.nan
            for split, nll in self.nll.items()
        }


def score(module: HeadModule, data: AgentChoices, splits: Sequence[str]) -> Scores:
    """Score the head and the baselines, which learn from the same training targets as the head."""
    targets = data.probabilities("train")
    if module.hparams["targets"] == "choices":
        targets = one_hot(data.choices("train"), len(data.options)).float()
    weights = fit_logistic(_features(data, "train"), targets)
    nll = {}
    for split in splits:
        choices = data.choices(split)
        predictions = {
            "head": head_probabilities(module, data, split),
            "base_rate": targets.mean(dim=0).expand(len(choices), -1),
            "features": (_features(data, split) @ weights).softmax(dim=-1),
            "floor": data.probabilities(split),
        }
        nll[split] = {
            name: nll_loss(probabilities.clamp(min=_LEAST_PROBABILITY).log(), choices).item()
            for name, probabilities in predictions.items()
        }
    return Scores(nll)


@torch.no_grad()
def head_probabilities(
    module: HeadModule, data: AgentChoices, split: str
) -> Float[Tensor, "decision option"]:
    """Return the head's prediction for each of the split's trials."""
    return module(data.states(split).to(module.device, module.head.mean.dtype)).exp().float().cpu()


def fit_logistic(
    features: Float[Tensor, "decision feature"], targets: Float[Tensor, "decision option"]
) -> Float[Tensor, "feature option"]:
    """Return the weights of a multinomial logistic regression, under a standard normal prior."""
    weights = torch.zeros(features.shape[1], targets.shape[1], requires_grad=True)
    optimizer = torch.optim.LBFGS([weights], max_iter=500, line_search_fn="strong_wolfe")

    def loss() -> Float[Tensor, ""]:
        optimizer.zero_grad()
        value = cross_entropy(features @ weights, targets) + weights.square().sum() / (2 * len(features))
        value.backward()
        return value

    optimizer.step(loss)
    return weights.detach()


def _features(data: AgentChoices, split: str) -> Float[Tensor, "decision feature"]:
    rows = {
        decision.row: np.array(
            [1.0, *data.narration.features(decision.situation, decision.earlier)], "float32"
        )
        for own in decisions(data.trials(split), data.narration)
        for decision in own
    }
    return torch.from_numpy(np.stack([rows[row] for row in range(len(rows))]))
