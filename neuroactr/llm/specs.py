"""Everything but the trained weights that a prediction depends on, as plain values."""

from dataclasses import dataclass, field, fields
from typing import Any, Literal

from neuroactr.equations import Noise
from neuroactr.io.errors import NeuroactrError

DEFAULT_BACKBONE = "HuggingFaceTB/SmolLM2-135M"

Method = Literal["frozen", "lora", "scratch"]
Adapts = Literal["attention", "all"]
Dtype = Literal["auto", "float32", "bfloat16"]


@dataclass(frozen=True)
class BackboneSpec:
    """Which language model, how much of it, and what trains."""

    name: str = DEFAULT_BACKBONE  # on the hub, or a folder
    layers: int = 6
    context: int = 1024  # tokens in a window
    method: Method = "frozen"
    rank: int = 0  # of LoRA
    adapts: Adapts = "attention"
    pretrained: bool = True
    sizes: dict[str, int] = field(default_factory=dict)  # in place of those in its config


@dataclass(frozen=True)
class Competition:
    """The productions that compete for a task's decision, and how ACT-R picks among them."""

    productions: list[str]
    leads_to: list[int]  # each production's option
    conflict_sets: list[list[int]]  # the productions that match together
    egs: float
    noise: Noise


@dataclass(frozen=True)
class Following:
    """The ACT-R agents that follow each person, and to whose utilities the head adds."""

    model: str | None  # the text of a model file, if not the task's own
    parameters: dict[str, bool | int | float]
    free: list[str]  # the parameters that train with the head
    noise: Noise
    particles: int
    productions: list[str] = field(default_factory=list)  # that get a utility. With none, each option does


@dataclass(frozen=True)
class TaskSpec:
    """What the head knows of one task."""

    name: str
    options: list[str]
    narration: dict[str, Any] | None  # a built-in wording's settings. None for ready-made transcripts
    prompt_form: str  # the transcript of the narration's example
    competition: Competition | None = None  # if the head outputs their utilities
    following: Following | None = None


@dataclass(frozen=True)
class HeadSpec:
    """A head, its backbone and its tasks."""

    backbone: BackboneSpec
    fingerprint: str
    units: int
    tasks: list[TaskSpec]

    def require(self, actual: "HeadSpec") -> None:
        """Raise unless weights trained as this describes mean the same to the `actual` head."""
        names = self.backbone.name, actual.backbone.name
        advice = f" It was trained on the backbone {names[0]}, not {names[1]}." * (names[0] != names[1])
        _require_same(self.backbone, actual.backbone, skip=("name", "context"), advice=advice)
        _require_same(self, actual, skip=("backbone", "fingerprint", "tasks"))
        if self.fingerprint != actual.fingerprint:
            raise NeuroactrError(
                f"The backbone {actual.backbone.name} has other weights than the one that this checkpoint "
                f"was trained on ({self.backbone.name}, fingerprint {self.fingerprint[:12]}). "
                "Give that backbone, or train a new head."
            )
        own, others = ([task.name for task in spec.tasks] for spec in (self, actual))
        forms = [[(task.options, task.prompt_form) for task in spec.tasks] for spec in (self, actual)]
        if own != others and (len(own) > 1 or forms[0] != forms[1]):  # a table is named after its file
            raise NeuroactrError(f"The checkpoint is for {', '.join(own)}, not {', '.join(others)}.")
        for task, other in zip(self.tasks, actual.tasks, strict=True):
            _require_same(task, other, skip=("name", "narration", "prompt_form", "competition", "following"))
            _require_same_rule(task, other)
            if task.prompt_form != other.prompt_form:
                raise NeuroactrError(
                    f"The checkpoint was trained on another wording of {task.name}. Train a new head, "
                    "or use the version of neuroactr that wrote it."
                )


def _require_same_rule(stored: TaskSpec, actual: TaskSpec) -> None:
    def rule(task: TaskSpec) -> str:
        if task.following:
            added, free = task.following.productions or "the options", task.following.free or "nothing"
            return f"utilities of {added} added to the agents' own, with {free} free"
        if task.competition:
            own = task.competition
            leads_to = {name: task.options[n] for name, n in zip(own.productions, own.leads_to, strict=True)}
            return f"utilities of {leads_to} in sets {own.conflict_sets}"
        return "a softmax"

    if rule(stored) != rule(actual):
        raise NeuroactrError(f"For {stored.name} the checkpoint has {rule(stored)}, not {rule(actual)}.")


def _require_same(stored: Any, actual: Any, skip: tuple[str, ...], advice: str = "") -> None:
    for name in (each.name for each in fields(stored) if each.name not in skip):
        if getattr(stored, name) != getattr(actual, name):
            raise NeuroactrError(
                f"The checkpoint has {name} = {getattr(stored, name)}, but this head has "
                f"{getattr(actual, name)}.{advice}"
            )
