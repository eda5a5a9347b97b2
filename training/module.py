"""The LightningModule that trains a choice head, and with it an adapter or a whole small backbone."""

import math
import warnings
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import torch
from jaxtyping import Float
from lightning import LightningModule
from lightning.pytorch.strategies import FSDPStrategy
from lightning.pytorch.utilities.types import OptimizerLRScheduler
from torch import Tensor, nn
from torch.nn.functional import nll_loss

from neuroactr.io.errors import NeuroactrError
from neuroactr.llm.backbone import Backbone, find_dtype
from neuroactr.llm.checkpoint import (
    PEOPLE,
    describe_head,
    people_of,
    read_checkpoint,
    require_fit,
    spec_of,
    stored_shapes,
)
from neuroactr.llm.head import ChoiceHead, ConflictResolution, Follow, Reading
from neuroactr.llm.prediction import TrainedHead
from neuroactr.llm.specs import DEFAULT_BACKBONE, Adapts, BackboneSpec, Dtype, HeadSpec, Method, TaskSpec
from neuroactr.llm.windows import Tokens
from neuroactr.training.batches import Batch, Corpus, Targets
from neuroactr.training.data import Choices
from neuroactr.training.optimizer import MuonAndAdamW
from neuroactr.training.people import FileMaterial
from neuroactr.training.sources import TRAIN, VALIDATION, require_at_least

_WARM_UP_SHARE = 0.05
_STANDARDISING_DECISIONS = 256


class HeadModule(LightningModule):
    """A choice head that reads a language model's hidden states.

    Args:
        backbone: A causal language model: a hub name or a local folder.
        method: What trains besides the head: nothing, a LoRA adapter, or a new model of the backbone's kind.
        layers: How many of its layers to run (all, if it has fewer). The head reads the last of these.
        context: Tokens in a window. A longer transcript is read in several.
        rank: LoRA's rank.
        adapts: The linear layers that get an adapter.
        sizes: With method scratch, sizes in place of the backbone's, such as {hidden_size: 64}.
        pretrained: false gives the backbone random weights, as a baseline.
        dtype: What the backbone computes in. auto is bfloat16 where the hardware has it.
        device_map: Have accelerate place the backbone's layers, as with auto.
        units: Hidden units of the head. With 0 it is linear.
        rule: actr outputs utilities for ACT-R's choice rule, in tasks with competing productions.
        targets: Learn the probabilities behind the choices where they are known, or only the choices.
        auxiliary: The weight of learning the agents' utilities and conflict sets as well.
        start_from: A checkpoint whose weights training starts from.
        learning_rate: The head's peak rate. It warms up, then falls to 0 along a cosine.
        backbone_learning_rate: The same for the adapter or the new model.
        actr_learning_rate: The same for the ACT-R parameters in data.free.
        weight_decay: For all that trains.
        muon: Train matrices with Muon and the rest with AdamW. false uses AdamW for all.
    """

    backbone: Backbone
    head: ChoiceHead
    spec: HeadSpec

    def __init__(
        self,
        backbone: str = DEFAULT_BACKBONE,
        method: Method = "frozen",
        layers: int = 6,
        context: int = 1024,
        rank: int = 16,
        adapts: Adapts = "attention",
        sizes: dict[str, int] | None = None,
        pretrained: bool = True,
        dtype: Dtype = "auto",
        device_map: str | None = None,
        units: int = 128,
        rule: Literal["actr", "softmax"] = "actr",
        targets: Literal["probabilities", "choices"] = "probabilities",
        auxiliary: float = 0.1,
        start_from: str | None = None,
        learning_rate: float = 2e-3,
        backbone_learning_rate: float = 1e-2,
        weight_decay: float = 0.01,
        actr_learning_rate: float = 2e-2,
        muon: bool = True,
    ) -> None:
        super().__init__()
        self.save_hyperparameters()
        rates = ("learning_rate", "backbone_learning_rate", "actr_learning_rate", "weight_decay", "auxiliary")
        require_at_least(0, self.hparams, "model", "units", *rates)
        require_at_least(1, self.hparams, "model", "layers", "context", "rank")
        if sizes and method != "scratch":
            raise NeuroactrError("model.sizes describes a new model, so it needs model.method: scratch.")
        self._started = False
        self.strict_loading = (
            False  # a checkpoint has no frozen weights. `on_load_checkpoint` checks the rest
        )

    def build(self, data: Choices, device: torch.device) -> None:
        """Make the backbone, and a head for the data's tasks. `setup` does so, if nobody has."""
        if hasattr(self, "spec"):
            return
        given, method = self.hparams, self.hparams["method"]
        tasks = [material.spec(with_utilities=given["rule"] == "actr") for material in data.material]
        adapter = {"rank": given["rank"], "adapts": given["adapts"]} if method == "lora" else {}
        weights = {"pretrained": given["pretrained"] and method != "scratch", "sizes": given["sizes"] or {}}
        wanted = BackboneSpec(
            given["backbone"], given["layers"], given["context"], method, **adapter, **weights
        )
        self.backbone = Backbone(wanted, find_dtype(given["dtype"], device), given["device_map"])
        given["backbone"] = self.backbone.spec.name  # a folder's full path works from anywhere
        self.head = ChoiceHead(self.backbone.width, given["units"], tasks)
        self.spec = HeadSpec(self.backbone.spec, self.backbone.fingerprint, given["units"], tasks)
        self._material = data.material
        self._shapes = stored_shapes(self)
        hashes = zip(*(each.player_hashes() for each in data.material), strict=True)
        self._trained_people, self._scored_people = (set[int]().union(*each) for each in hashes)

    def restore(self, checkpoint: dict[str, Any]) -> None:
        """Take a checkpoint's weights, if they are of a head like this one."""
        self.on_load_checkpoint(checkpoint)
        self.load_state_dict(checkpoint["state_dict"], strict=False)
        self._started = True

    def start_from(self, checkpoint: str) -> None:
        """Take the weights of an earlier run, and none of its settings."""
        own = self.spec
        self.restore(read_checkpoint(checkpoint)[1])
        self._choose_as(own)

    def _choose_as(self, spec: HeadSpec) -> None:
        """Take the choice rules of a head like this one. Its `:egs` need not be that of the data's agents."""
        pairs = zip(self.spec.tasks, spec.tasks, strict=True)
        tasks = [replace(own, competition=other.competition) for own, other in pairs]
        self.spec = replace(self.spec, tasks=tasks)
        for readout, task in zip(self.head.readouts, tasks, strict=True):
            if isinstance(readout, ConflictResolution) and task.competition:
                readout.competition = task.competition

    def trained(self) -> TrainedHead:
        """Return the head for `predict` and `play`. It shares this module's weights."""
        narrations, followers = zip(
            *((each.narration, each.followers) for each in self._material), strict=True
        )
        return TrainedHead(self.spec, self.backbone, self.head, narrations, followers)

    def setup(self, stage: str) -> None:
        data, strategy = self.trainer.datamodule, self.trainer.strategy  # type: ignore[attr-defined]
        if self.hparams["device_map"] and self.trainer.world_size > 1:
            raise NeuroactrError(
                "model.device_map spreads one process over devices. Set trainer.devices to 1."
            )
        self.build(data, strategy.root_device)
        if isinstance(strategy, FSDPStrategy):
            self._prepare_sharding(strategy)
        else:
            self.backbone.to(strategy.root_device)
        if stage == "fit":
            corpus = data.corpus(TRAIN)
            if corpus.states is None:
                self.backbone.expect_training(max(len(window.tokens) for _, window in corpus.windows))
            if self.hparams["start_from"] and not self._started:
                self.start_from(self.hparams["start_from"])
            if not self._started:
                self._start(corpus)

    def _start(self, corpus: Corpus) -> None:
        self._started = True
        if self.spec.backbone.method != "scratch":
            sample = torch.arange(0, len(corpus), corpus.steps(_STANDARDISING_DECISIONS))
            with torch.no_grad():
                states = (
                    self.backbone(corpus.batch(sample).inputs) if corpus.states is None else corpus.states
                )
            self.head.standardise_on(states)
        for readout, targets in zip(self.head.readouts, corpus.targets, strict=True):
            if isinstance(readout, ConflictResolution):
                readout.usual_utility.copy_(targets.utilities.nanmean(dim=0).nan_to_num())

    def _prepare_sharding(self, strategy: FSDPStrategy) -> None:
        """A shard must be of one type, so what trains in float32 is wrapped apart from frozen layers."""
        from torch.distributed.fsdp.wrap import lambda_auto_wrap_policy

        free = any(task.following and task.following.free for task in self.spec.tasks)
        if self.hparams["muon"] or free or self.spec.backbone.method == "frozen":
            raise NeuroactrError(
                "FSDP is for model.method lora or scratch, with model.muon false and no data.free."
            )
        if strategy._state_dict_type != "full":
            raise NeuroactrError("A checkpoint is one file, so FSDP needs state_dict_type: full.")
        layers = [
            part for each in self.backbone.modules() if isinstance(each, nn.ModuleList) for part in each
        ]
        adapters = [part for name, part in self.backbone.named_modules() if name.endswith(".default")]
        units = {*layers, *adapters, self.head}
        policy = partial(lambda_auto_wrap_policy, lambda_fn=units.__contains__)
        strategy.kwargs.setdefault("auto_wrap_policy", policy)

    def forward(self, batch: Batch) -> list[Reading]:
        """Return the head's outputs for each task. All readouts run, as DDP and FSDP expect."""
        states = self.backbone(batch.inputs) if isinstance(batch.inputs, Tokens) else batch.inputs
        parts = states.split([len(targets.rows) for targets in batch.targets])
        return [
            self.head(part, task, self._follow(task, targets))
            for task, (part, targets) in enumerate(zip(parts, batch.targets, strict=True))
        ]

    def _follow(self, task: int, targets: Targets) -> Follow | None:
        """Return the agents that follow these people. Free parameters and added utilities get gradients."""
        material = self._material[task]
        if not isinstance(material, FileMaterial) or not (followers := material.followers):
            return None
        steps: Any = self.head.readouts[task].steps
        (trials, _, known), rows = material.whole, targets.rows.cpu()

        def follow(added: dict[str, Float[Tensor, " decision"]]) -> Float[Tensor, "decision option"]:
            own = followers(trials, steps, rows, added) if known is None or added else known[rows]
            # DDP waits for a gradient even where a batch has no such row.
            return own.to(steps) + 0 * torch.cat([steps, *added.values()]).sum()

        return follow

    def training_step(self, batch: Batch) -> Float[Tensor, ""]:
        readings = self(batch)
        count = self._log_nll(TRAIN, batch, readings)
        losses = (self._loss(*each) for each in zip(readings, batch.targets, self.spec.tasks, strict=True))
        return sum(losses, torch.zeros((), device=self.device)) / count

    def _loss(self, reading: Reading, targets: Targets, task: TaskSpec) -> Float[Tensor, ""]:
        if self.hparams["targets"] == "choices":
            loss = nll_loss(reading.log_probabilities, targets.choices, reduction="sum")
        else:
            loss = -(targets.probabilities * reading.log_probabilities).sum()
        if not task.competition or reading.utilities is None or reading.conflict_sets is None:
            return loss
        known = targets.utilities.isfinite()
        errors = (reading.utilities - targets.utilities.nan_to_num()) / task.competition.egs * known
        utilities = (errors.square().sum(dim=1) / known.sum(dim=1).clamp(min=1)).sum()
        sets = nll_loss(reading.conflict_sets, targets.conflict_sets, ignore_index=-1, reduction="sum")
        return loss + self.hparams["auxiliary"] * (utilities + sets)

    def validation_step(self, batch: Batch) -> None:
        self._log_nll(VALIDATION, batch, self(batch))

    def test_step(self, batch: Batch, batch_idx: int, dataloader_idx: int = 0) -> None:
        self._log_nll(self.trainer.datamodule.test_splits[dataloader_idx], batch, self(batch))  # type: ignore[attr-defined]

    def _log_nll(self, split: str, batch: Batch, readings: list[Reading]) -> int:
        """Log the mean over the batch's choices, and return their number."""
        chosen = [
            reading.log_probabilities.detach().gather(1, targets.choices[:, None])
            for reading, targets in zip(readings, batch.targets, strict=True)
        ]
        count = sum(map(len, chosen))
        when = {"on_step": False, "on_epoch": True, "sync_dist": True, "add_dataloader_idx": False}
        self.log(f"{split}/nll", -torch.cat(chosen).mean(), prog_bar=True, batch_size=count, **when)  # type: ignore[arg-type]
        return count

    def configure_optimizers(self) -> OptimizerLRScheduler:
        groups: dict[tuple[str, bool], list[nn.Parameter]] = {}
        embedding, given = self.backbone.model.get_input_embeddings().weight, self.hparams
        for name, weights in self.named_parameters():
            if weights.requires_grad:
                part = "backbone_" if name.startswith("backbone.") else "actr_" * name.endswith(".steps")
                matrix = weights.dim() == 2 and weights is not embedding and ".readouts." not in name
                groups.setdefault((part, matrix and given["muon"]), []).append(weights)
        optimizer = MuonAndAdamW(
            [
                {"params": members, "muon": muon, "lr": given[f"{part}learning_rate"]}
                | {"weight_decay": given["weight_decay"]}
                for (part, muon), members in groups.items()
            ]
        )
        steps = self.trainer.estimated_stepping_batches
        schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: _rate_factor(steps, step))
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}

    def configure_gradient_clipping(
        self,
        optimizer: torch.optim.Optimizer,
        gradient_clip_val: float | None = None,
        gradient_clip_algorithm: str | None = None,
    ) -> None:
        strategy: Any = self.trainer.strategy
        if isinstance(strategy, FSDPStrategy) and gradient_clip_val and gradient_clip_algorithm != "value":
            sharded: Any = strategy.model
            sharded.clip_grad_norm_(gradient_clip_val)  # Lightning cannot take a norm over all shards
        else:
            self.clip_gradients(optimizer, gradient_clip_val, gradient_clip_algorithm)

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        state = checkpoint["state_dict"]
        checkpoint["state_dict"] = {name: state[name] for name in self._shapes if name in state}
        checkpoint |= describe_head(self.spec) | {PEOPLE: sorted(self._trained_people)}

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        if not hasattr(self, "spec"):
            raise NeuroactrError("Load a trained head with `neuroactr.load_head`, or give it as `ckpt_path`.")
        stored = spec_of(checkpoint)
        stored.require(self.spec)
        if "state_dict" in checkpoint:  # FSDP has taken it by now
            require_fit(self._shapes, checkpoint["state_dict"])
        self._choose_as(stored)
        self._trained_people |= people_of(checkpoint)
        if leaked := len(self._trained_people & self._scored_people):
            warnings.warn(
                f"the checkpoint was trained on {leaked:,} of the people who are now held out, so their "
                "scores are too good. Use the same file and data.held_out, or a column 'split'.",
                stacklevel=1,
            )


def _rate_factor(steps: float, step: int) -> float:
    if not 1 <= steps < math.inf:  # training with no set end
        return 1.0
    return min((step + 1) / (_WARM_UP_SHARE * steps), (1 + math.cos(math.pi * step / steps)) / 2)
