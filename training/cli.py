"""LightningCLI with built-in recipes, our error messages, and settings taken from a checkpoint."""

import re
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

from jsonargparse import Namespace
from lightning.pytorch.callbacks import Checkpoint
from lightning.pytorch.cli import ArgsType, LightningArgumentParser, LightningCLI
from lightning.pytorch.utilities import rank_zero_only

from neuroactr.io.arguments import Parser
from neuroactr.io.errors import NeuroactrError
from neuroactr.io.folders import OutputFolder, output_folder
from neuroactr.io.text import user_path
from neuroactr.llm.checkpoint import CHECKPOINT_NAME, checkpoint_file, read_checkpoint
from neuroactr.training.data import Choices
from neuroactr.training.metrics import WandbMode
from neuroactr.training.module import HeadModule
from neuroactr.training.recipes import Recipe, merge, read_recipe, take_configs

CONFIG_NAME, SUMMARY_NAME = "config.yaml", "summary.json"
_DESCRIPTIONS = {
    "fit": "Train a Llama choice head on the choices of ACT-R agents or of people.",
    "validate": "Score a trained head on the validation split.",
    "test": "Score a trained head on the test splits.",
}
_TRAINER_DEFAULTS = {
    "max_epochs": 3,
    "gradient_clip_val": 1.0,
    "devices": 1,
    "num_sanity_val_steps": 0,
    "enable_checkpointing": False,  # `fit` writes the one checkpoint itself
    "enable_model_summary": False,
}
# These say what to do with one run. Saved in a recipe, they would overwrite or upload unasked.
_RUN_KEYS = ("config", "out", "overwrite", "resume", "ckpt_path", "wandb", "device", "json", "save_every")


class _Parser(Parser, LightningArgumentParser):
    """Lightning's parser with our errors."""


class HeadCLI(LightningCLI):
    """Parses one command's arguments, and builds its `model`, `datamodule` and `trainer`.

    Flags override a checkpoint's settings, and those override `--config` files.
    """

    def __init__(self, command: str, arguments: list[str]) -> None:
        self.command = command
        self.arguments = arguments
        self.checkpoint: Path | None = None
        self.contents: dict[str, Any] = {}  # of the checkpoint
        self.leads = rank_zero_only.rank == 0  # type: ignore[attr-defined]  # other processes write nothing
        super().__init__(
            HeadModule,
            Choices,
            save_config_callback=None,
            trainer_defaults=_TRAINER_DEFAULTS,
            parser_class=_Parser,
            parser_kwargs={"prog": f"neuroactr {command}", "description": _DESCRIPTIONS[command]},
            run=False,
            load_from_checkpoint_support=False,  # it would put an import path in the checkpoint
        )

    def add_default_arguments_to_parser(self, parser: LightningArgumentParser) -> None:
        parser.add_argument("--seed_everything", "--seed", type=bool | int, default=0, help="true draws one.")
        parser.add_argument("--device", type=str | None, help="Short for --trainer.accelerator: cpu, cuda.")
        parser.add_argument("--ckpt_path", type=str | None, help="A checkpoint, its folder or its name.")
        if self.command != "fit":
            parser.add_argument("--json", action="store_true", help="Print the scores as JSON.")
            return
        parser.add_argument("--out", type=str | None, help="By default a new folder in results/.")
        parser.add_argument("--overwrite", action="store_true", help="Replace the results in --out.")
        parser.add_argument("--resume", action="store_true", help="Carry on the run in --out.")
        parser.add_argument("--wandb", type=WandbMode, default="offline", help="Only online sends anything.")
        parser.add_argument(
            "--save_every", type=int, default=200, help="Steps between checkpoints in an epoch."
        )

    def add_arguments_to_parser(self, parser: LightningArgumentParser) -> None:
        parser.link_arguments("seed_everything", "data.seed", compute_fn=int)

    def parse_arguments(self, parser: LightningArgumentParser, args: ArgsType) -> None:
        names, flags = take_configs(self.arguments)
        if re.search(r"--model[ =]\S+\.lisp\b", " ".join(flags)):  # as `simulate` spells it
            raise NeuroactrError("here --model means the head. Give an ACT-R model as --data.model FILE.")
        recipes = [read_recipe(name) for name in names]
        self.config, given = merge(parser, recipes, flags), list(recipes)
        if not 0 <= self.config.seed_everything < 2**32:
            raise NeuroactrError(f"The seed must be from 0 to {2**32 - 1}.")
        if self.config.ckpt_path:
            self.checkpoint = checkpoint_file(self.config.ckpt_path)
        if self.command != "fit" and self.checkpoint is None:
            raise NeuroactrError(f"'{self.command}' needs --ckpt_path, the last.ckpt that 'fit' wrote.")
        if self.command == "fit" and (self.config.resume or (self.config.out is not None and self.leads)):
            output = self.output()  # a taken folder is refused before any work
            if self.config.resume:
                workspace = output.workspace if output.resume else output.path
                self.checkpoint = _checkpoint_to_resume(workspace) or self.checkpoint
                recipes.insert(0, read_recipe(str(workspace / CONFIG_NAME)))
                self.config = merge(parser, recipes, flags)
        if self.checkpoint:
            self.contents, named = read_checkpoint(self.checkpoint)[1], _scripts(self.config)
            recipes.append(Recipe(str(self.checkpoint), _settings(self.contents, self.config)))
            asked, self.config = self.config, merge(parser, recipes, flags)
            _warn_of_overruled(given, asked, self.config)
            if scripts := _scripts(self.config) - named:
                raise NeuroactrError(
                    f"The checkpoint names the Python file {min(scripts)}, and a checkpoint never has code "
                    "run. If you trust the file, give it yourself, as with --data.task."
                )
            if self.command == "fit" and "optimizer_states" not in self.contents:
                raise NeuroactrError(
                    f"{self.checkpoint} holds no optimiser to carry on with. Give it as --model.start_from."
                )

    def before_instantiate_classes(self) -> None:
        self.config.data.seed = int(self.config.seed_everything)  # by now drawn, if it was `true`
        if self.config.get("lr_scheduler") and not self.config.get("optimizer"):  # Lightning would ignore it
            raise NeuroactrError("--lr_scheduler needs an --optimizer, such as AdamW, beside it.")
        if self.config.device:
            self.config.trainer.accelerator = self.config.device
        if self.config.get("json"):
            self.config.trainer.enable_progress_bar = False
        self.recipe = self._recipe()
        self.has_own_loggers = self.config.trainer.logger is not None
        if not self.has_own_loggers:
            self.config.trainer.logger = False  # ours need the output folder, so `fit` adds them

    def instantiate_trainer(self, **kwargs: Any) -> Any:
        callbacks = self.config_init.trainer.callbacks
        if any(
            isinstance(each, Checkpoint)
            for each in (callbacks if isinstance(callbacks, list) else [callbacks])
        ):
            kwargs["enable_checkpointing"] = True
        try:
            trainer = super().instantiate_trainer(**kwargs)
        except (ValueError, TypeError) as error:
            raise NeuroactrError(f"trainer: {error}") from None
        if trainer.precision in ("16-true", "bf16-true"):
            raise NeuroactrError(
                "trainer: what trains needs float32. For the rest, give --model.dtype bfloat16."
            )
        if trainer.world_size > 1 and self.command != "fit":
            raise NeuroactrError(f"'{self.command}' runs on one device. Set trainer.devices to 1.")
        if hasattr(trainer.strategy.launcher, "_start_method"):  # it would copy the run's open loggers
            raise NeuroactrError("trainer: for several devices, use the strategy ddp or fsdp.")
        return trainer

    def after_instantiate_classes(self) -> None:
        self.datamodule.progress = self.trainer.progress_bar_callback is not None and self.leads

    def build(self) -> None:
        """Load the backbone, the data's description and any checkpoint, where most mistakes show."""
        self.model.build(self.datamodule, self.trainer.strategy.root_device)
        if self.checkpoint:
            self.model.restore(self.contents)
        super()._add_configure_optimizers_method_to_model(None)

    def _add_configure_optimizers_method_to_model(self, subcommand: str | None) -> None:
        """Lightning would make an `--optimizer` before there are any weights, so `build` does it."""

    def output(self) -> OutputFolder:
        """Return the checked output folder of `fit`."""
        given = self.config
        first = given.data.file or given.data.task or "building-sticks"
        name = Path(first).stem.replace("_", "-") if isinstance(first, str) else "tasks"
        output = output_folder(
            given.out, name=name, overwrite=given.overwrite, resumable=True, resume=given.resume
        )
        if given.resume and (output.workspace / SUMMARY_NAME).exists() and output.workspace == output.path:
            return replace(
                output, overwrite=True, resume=False
            )  # a finished run stays until the longer one is whole
        return output

    def _recipe(self) -> str:
        """Return YAML that repeats this run when given to `--config`."""
        config = self.config.clone()
        for key in _RUN_KEYS:
            config.pop(key, None)
        return self.parser.dump(config, skip_unset=False, skip_validation=True)


def _checkpoint_to_resume(workspace: Path) -> Path | None:
    """A run that was stopped before its first checkpoint starts again, with its settings."""
    if not (workspace / CONFIG_NAME).is_file():
        raise NeuroactrError(f"{workspace} holds no run to resume. Start without --resume.")
    return workspace / CHECKPOINT_NAME if (workspace / CHECKPOINT_NAME).is_file() else None


def _warn_of_overruled(recipes: list[Recipe], asked: Namespace, used: Namespace) -> None:
    """A recipe that names other data would otherwise seem to have been scored."""
    keys = dict.fromkeys(
        f"{group}.{name}"
        for _, settings in recipes
        for group in ("model", "data")
        if isinstance(settings.get(group), dict)
        for name in settings[group]
    )
    if overruled := [key for key in keys if used.get(key) not in _spellings(asked.get(key))]:
        message = (
            f"the checkpoint's {', '.join(overruled)} overrule --config. To change one, give it as a flag."
        )
        warnings.warn(message, stacklevel=1)


def _spellings(setting: Any) -> list[Any]:
    """A checkpoint holds the full path of a file."""
    return [setting, str(user_path(setting).resolve())] if isinstance(setting, str) else [setting]


def _scripts(config: Namespace) -> set[Path]:
    """Return the Python files that the data's tasks would run."""
    tasks = config.data.task if isinstance(config.data.task, list) else [config.data.task]
    paths = [Path(str(name)) for name in (*tasks, *(each.get("task") for each in config.data.more or ()))]
    return {path.expanduser().resolve() for path in paths if path.suffix.lower() == ".py"}


def _settings(checkpoint: dict[str, Any], config: Namespace) -> dict[str, Any]:
    """Return the checkpoint's model and data settings: known keys only, so that it cannot name a class."""
    model, data = (
        {name: value for name, value in checkpoint.get(key, {}).items() if name in config[group]}
        for group, key in (("model", "hyper_parameters"), ("data", "datamodule_hyper_parameters"))
    )
    model.pop("device_map", None)  # that was for another machine
    return {"model": model, "data": data, "seed_everything": data.get("seed", config.seed_everything)}
