"""The options of the commands that run agents."""

import sys
import warnings
from collections.abc import Sequence
from typing import Literal

from neuroactr.io.arguments import Parser
from neuroactr.io.errors import ModelWarning, NeuroactrError


def add_agent_options(parser: Parser) -> None:
    """Add `--set`, `--seed`, `--noise` and `--device`."""
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="An ACT-R parameter, without its colon. Repeat it for more.",
    )
    parser.add_argument("--seed", type=int | None, help="By default the model's :seed, or 0.")
    parser.add_argument(
        "--noise", type=Literal["logistic", "softmax"], default="logistic", help="The kind of noise."
    )
    parser.add_argument("--device", type=str, default="auto", help="auto, cpu, cuda or cuda:N.")


def settings(assignments: Sequence[str]) -> dict[str, str]:
    """Return the parameters that `--set` gave."""
    for assignment in assignments:
        if not assignment.partition("=")[2].strip():
            raise NeuroactrError(f"--set needs NAME=VALUE, such as egs=0.5, not '{assignment}'.")
    return dict(assignment.split("=", 1) for assignment in assignments)


def show_model_warnings_plainly() -> None:
    """Print warnings about the model as one line each, with no Python source."""
    usual = warnings.formatwarning

    def plain(message: Warning | str, category: type[Warning], *rest: object) -> str:
        return (
            f"neuroactr: warning: {message}\n"
            if category is ModelWarning
            else usual(message, category, *rest)
        )  # type: ignore[arg-type]

    warnings.formatwarning = plain  # type: ignore[assignment]


def wants_progress() -> bool:
    """Show a bar wherever standard error goes to a person."""
    return sys.stderr.isatty()
