"""`neuroactr estimate`: fits a model's parameters to people."""

import warnings
from typing import Any

from jsonargparse import Namespace

from neuroactr.cli.options import add_agent_options, agent_options, given_functions, plain_messages
from neuroactr.cli.parsing import add_folder_options, add_task_arguments, command_parser
from neuroactr.io.arguments import Parser
from neuroactr.io.errors import NeuroactrError
from neuroactr.io.folders import output_folder

_LISTS = {
    "free": "The parameters to fit, by their ACT-R names. Shared, unless a list below has them.",
    "per_participant": "Those that each participant has for themselves.",
    "per_condition": "Those that have a value for each label in the column `condition`.",
    "pooled": "Those that each participant has, drawn toward the others' (partial pooling).",
}
_PAIRS = {
    "column": ("OURS=THEIRS", "A column's name in the data, as participant=id."),
    "label": ("OURS=THEIRS", "A response's name in the data, as overshoot=O. With no OURS, it means none."),
    "bounds": ("NAME=LOW,HIGH", "The range in which to seek a parameter."),
}
_SETTINGS: dict[str, tuple[Any, Any, str]] = {
    "timeout": (float | None, None, "The seconds after which a response counts as a time-out."),
    "holdout": (float, 0.2, "The last share of each participant's trials to score unfitted."),
    "particles": (int | None, None, "For a likelihood that is not exact. By default, as its noise needs."),
    "agents": (int, 6000, "How many agents a fit to means simulates."),
    "starts": (int | None, None, "Of a fit to means. By default 1, or 7 where one may miss."),
}


def main(arguments: list[str]) -> None:
    given = _parser().parse_args(arguments)
    options = _options(given)
    with plain_messages(given.task, given.functions):
        from neuroactr.estimation.fitting import estimate
        from neuroactr.report.estimation import describe_estimate, save_estimate
        from neuroactr.tasks import load_task

        task = load_task(given.task)
        task.functions = {**task.functions, **given_functions(given)}
        output = output_folder(given.out, name=f"{task.name}-estimate", overwrite=given.overwrite)
        with output as folder:
            result = estimate(task, given.data, given.model, progress=True, **options)
            save_estimate(result, folder)
    table = (
        result.parameters.dropna(axis=1, how="all")
        .rename_axis(None)
        .to_string(float_format="{:.4g}".format, na_rep="")
    )
    print(f"{table}\n{describe_estimate(result)}\nThe results are in {output.path}.")
    for concern in result.concerns:
        warnings.warn(concern, stacklevel=1)


def _parser() -> Parser:
    parser = command_parser("estimate", "Fit parameters to trials or means, and write a summary and report.")
    add = parser.add_argument
    add_task_arguments(parser)
    text = "A table of trials or of means, or a folder from `simulate`. By default the published means."
    add("--data", type=str, help=text)
    several: dict[str, Any] = {"nargs": "+", "action": "extend", "default": []}
    for name, text in _LISTS.items():
        add(f"--{name.replace('_', '-')}", dest=name, metavar="NAME", help=text, **several)
    for name, (form, text) in _PAIRS.items():
        add(f"--{name}", metavar=form, help=f"{text} It repeats.", **several)
    add("--choices-only", action="store_true", help="Fit the choices, and not their times.")
    for name, (kind, default, text) in _SETTINGS.items():
        add(f"--{name}", type=kind, default=default, help=text)
    add_agent_options(parser, traces=False)
    add_folder_options(parser)
    return parser


def _options(given: Namespace) -> dict[str, Any]:
    """Return the keyword arguments for `estimate`."""
    options = agent_options(given) | {"seed": given.seed or 0}
    options |= {name: _names(given[name]) for name in _LISTS}
    options |= {name: given[name] for name in ("choices_only", *_SETTINGS)}
    columns, labels, bounds = (_pairs(name, given[name]) for name in _PAIRS)
    options["columns"], options["bounds"] = dict(columns), {name: _range(text) for name, text in bounds}
    options["labels"] = {ours: [theirs for name, theirs in labels if name == ours] for ours, _ in labels}
    return options


def _names(words: list[str]) -> list[str]:
    return [name for word in words for name in word.split(",") if name.strip()]


def _pairs(flag: str, words: list[str]) -> list[tuple[str, str]]:
    for word in words:
        if not word.partition("=")[2]:
            raise NeuroactrError(f"--{flag} needs {_PAIRS[flag][0]}, not '{word}'.")
    return [word.partition("=")[::2] for word in words]


def _range(text: str) -> tuple[float, float]:
    try:
        low, high = map(float, text.split(","))
    except ValueError:
        raise NeuroactrError(f"--bounds needs two numbers, as ans=0.1,1, not '{text}'.") from None
    return low, high
