"""The LightningModule that trains a choice head on a frozen backbone's states."""

import math
from typing import Any, Literal

import torch
from jaxtyping import Float, Int
from lightning import LightningModule
from lightning.pytorch.utilities.types import OptimizerLRScheduler
from torch import Tensor
from torch.nn.functional import cross_entropy, nll_loss

from neuroactr.io.arguments import require_at_least
from neuroactr.llm.backbone import DEFAULT_BACKBONE, Backbone
from neuroactr.llm.checkpoint import HeadSpec
from neuroactr.llm.head import ChoiceHead
from neuroactr.training.data import TEST_SPLITS, narration_of, split_tasks

# Hidden states, the choices made, and the probabilities that they were drawn from.
Batch = tuple[Float[Tensor, "decision width"], Int[Tensor, " decision"], Float[Tensor, "decision option"]]
_WARM_UP_SHARE = 0.1


class HeadModule(LightningModule):
    """A choice head that reads a frozen language model's hidden states.

    Args:
        task: The task whose options the head chooses among.
        backbone: A causal language model: a hub name or a local folder.
        layers: How many of its layers to run (all, if it has fewer). The head reads the last of these.
        units: Hidden units of the head. With 0 it is a logistic regression.
        targets: Learn the agents' own probabilities, or only the choices that they made.
        learning_rate: AdamW's peak rate. It warms up, then falls to 0 along a cosine.
        weight_decay: AdamW's weight decay.
    """

    def __init__(
        self,
        task: str = "building-sticks",
        backbone: str = DEFAULT_BACKBONE,
        layers: int = 6,
        units: int = 128,
        targets: Literal["probabilities", "choices"] = "probabilities",
        learning_rate: float = 2e-3,
        weight_decay: float = 0.1,
    ) -> None:
        super().__init__()
        self.save_hyperparameters()
        require_at_least(0, self.hparams, "model", "units", "learning_rate", "weight_decay")
        played = split_tasks(task)["train"]
        self.backbone = Backbone(backbone, layers)
        self.hparams["backbone"] = self.backbone.name  # a folder's full path works from anywhere
        self.head = ChoiceHead(self.backbone.width, units, len(played.options))
        self.spec = HeadSpec.of(list(played.options), narration_of(played), self.backbone, units)

    def forward(self, states: Float[Tensor, "decision width"]) -> Float[Tensor, "decision option"]:
        """Return each option's log-probability."""
        return self.head(states)

    def setup(self, stage: str) -> None:
        if stage == "fit":
            self.head.standardise_on(self.trainer.datamodule.states("train"))  # type: ignore[attr-defined]

    def training_step(self, batch: Batch) -> Float[Tensor, ""]:
        states, choices, probabilities = batch
        log_probabilities = self(states)
        self.log("train/nll", nll_loss(log_probabilities, choices), on_step=False, on_epoch=True)
        return cross_entropy(
            log_probabilities, choices if self.hparams["targets"] == "choices" else probabilities
        )

    def validation_step(self, batch: Batch) -> None:
        self.log("validation/nll", nll_loss(self(batch[0]), batch[1]), prog_bar=True)

    def test_step(self, batch: Batch, batch_idx: int, dataloader_idx: int) -> None:
        name = f"{TEST_SPLITS[dataloader_idx]}/nll"
        self.log(name, nll_loss(self(batch[0]), batch[1]), add_dataloader_idx=False)

    def configure_optimizers(self) -> OptimizerLRScheduler:
        optimizer = torch.optim.AdamW(
            self.parameters(), lr=self.hparams["learning_rate"], weight_decay=self.hparams["weight_decay"]
        )
        steps = self.trainer.estimated_stepping_batches

        def factor(step: int) -> float:
            if steps < 1:  # training with no set end
                return 1.0
            return min((step + 1) / (_WARM_UP_SHARE * steps), (1 + math.cos(math.pi * step / steps)) / 2)

        schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, factor)
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.spec.store(checkpoint)
