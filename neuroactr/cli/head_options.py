"""The options of the commands that use a trained head."""

from pathlib import Path
from typing import TYPE_CHECKING, Literal

from jsonargparse import Namespace

from neuroactr.io.arguments import Parser

if TYPE_CHECKING:
    from neuroactr.llm.prediction import TrainedHead


def add_head_options(parser: Parser, *, dtype: str) -> None:
    """Add the checkpoint, and the options that `given_head` uses."""
    add = parser.add_argument
    add("checkpoint", type=str, help="A file that 'neuroactr fit' wrote, its folder, or building-sticks.")
    add("--backbone", type=str, help="Where the checkpoint's backbone is, if it has moved.")
    add("--device", type=str, default="auto", help="auto, cpu, cuda or cuda:N.")
    add("--device-map", type=str, help="Have accelerate place a large backbone, as with auto.")
    add(
        "--dtype",
        type=Literal["auto", "float32", "bfloat16"],
        default=dtype,
        help="What the backbone computes in. auto is bfloat16 where the hardware has it.",
    )


def given_head(given: Namespace) -> "TrainedHead":
    """Load the head. A task's Python file is run only if the user has named it."""
    from neuroactr.llm.prediction import load_head

    return load_head(
        given.checkpoint,
        backbone=given.backbone,
        device=given.device,
        dtype=given.dtype,
        device_map=given.device_map,
        tasks=[given.task] if is_file(given.task) else [],
    )


def is_file(task: str | None) -> bool:
    """Tell a task's file from its name."""
    return task is not None and Path(task).is_file()
