"""The options of the commands that run agents."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any, Literal

from jsonargparse import Namespace

from neuroactr.io.arguments import Parser
from neuroactr.io.errors import NeuroactrError
from neuroactr.io.scripts import blamed_on, run_script, script_functions


def add_agent_options(parser: Parser, *, traces: bool = True) -> None:
    """Add the options that `agent_options` and `given_functions` use."""
    add = parser.add_argument
    add("--functions", type=str, help="A Python file with the functions that the model calls.")
    add(
        "--set",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="An ACT-R parameter. It repeats, and NAME=V1,V2 sweeps in `simulate`.",
    )
    add("--seed", type=int | None, help="By default the model's :seed, or 0.")
    add("--noise", type=Literal["logistic", "softmax"], default="logistic", help="The kind of noise.")
    if traces:
        text = "After a trace, explain a production or chunk."
        add("--why-not", action="append", default=[], metavar="NAME", help=text)
    add("--device", type=str, default="auto", help="auto, cpu, cuda or cuda:N.")


def agent_options(given: Namespace, *, sweeps: bool = False) -> dict[str, Any]:
    """Return the keyword arguments for `run_model` or, with `sweeps`, for `simulate`."""
    for assignment in given.set:
        if not assignment.partition("=")[2].strip():
            raise NeuroactrError(f"--set needs NAME=VALUE, such as egs=0.5, not '{assignment}'.")
    values = {name: value.split(",") for name, value in (each.split("=", 1) for each in given.set)}
    sweep = {name: several for name, several in values.items() if len(several) > 1}
    if sweep and not sweeps:
        raise NeuroactrError("only `simulate` sweeps several values. Write a decimal mark as a point.")
    parameters = {name: value for name, (value, *others) in values.items() if not others}
    options = {"parameters": parameters, "seed": given.seed, "noise": given.noise, "device": given.device}
    return options | ({"sweep": sweep} if sweeps else {})


def given_functions(given: Namespace) -> dict[str, Callable[..., Any]]:
    """Return the Python functions that `--functions` gives the model."""
    return script_functions(run_script(given.functions)) if given.functions else {}


@contextmanager
def plain_messages(*scripts: str | None) -> Iterator[None]:
    """Turn a fault in one of the user's Python files into a message.

    What those files print goes to standard error, so that standard output holds only the result.
    """
    with blamed_on(*scripts), redirect_stdout(sys.stderr):
        yield
