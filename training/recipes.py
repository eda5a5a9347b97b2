"""Settings from built-in recipes, YAML files and flags."""

import json
from contextlib import suppress
from importlib import resources
from typing import Any, NamedTuple

import yaml  # type: ignore[import-untyped, unused-ignore]
from jsonargparse import Namespace, get_loader
from lightning.pytorch.cli import LightningArgumentParser

from neuroactr.io.errors import NeuroactrError, suggest
from neuroactr.io.text import read_text, user_path

# These keys of `data` hold a user's own labels. YAML would read `no` as false, and `010` as 8.
_LABELS = ("options", "situation", "outcome", "columns", "leads_to")


class Recipe(NamedTuple):
    source: str
    settings: dict[str, Any]


def take_configs(arguments: list[str]) -> tuple[list[str], list[str]]:
    """Return the values of `--config`, which may name built-in recipes, and the other arguments."""
    names, others = [], []
    rest = iter(arguments)
    for argument in rest:
        flag, _, value = argument.partition("=")
        if flag in ("-c", "--config"):
            names.append(value or next(rest, ""))
        elif flag.removeprefix("--data.") in _LABELS:
            others += [flag, _quoted(value or next(rest, ""))]
        else:
            others.append(argument)
    return names, others


def _quoted(labels: str) -> str:
    with suppress(yaml.YAMLError):  # the parser reports it
        if isinstance(texts := yaml.load(labels, yaml.BaseLoader), list | dict):
            return json.dumps(texts)
    return labels


def read_recipe(name: str) -> Recipe:
    """Return the settings in a YAML file, or in the built-in recipe of that name."""
    files = resources.files("neuroactr.configs").iterdir()
    built_in = {file.name.removesuffix(".yaml"): file for file in files if file.name.endswith(".yaml")}
    path, known = user_path(name), name.replace("-", "_")
    if path.is_file():
        text = read_text(path)
    elif known in built_in:
        text = built_in[known].read_text(encoding="utf-8")
    else:
        raise NeuroactrError(
            f"--config '{name}' is no file and no built-in recipe. {suggest(known, built_in)}"
        )
    try:
        _refuse_repeated_keys(yaml.compose(text), name)
        settings = get_loader("yaml")(text)
    except (yaml.YAMLError, RecursionError) as error:
        raise NeuroactrError(f"{name}: not valid YAML: {error}") from None
    if not isinstance(settings, dict):
        raise NeuroactrError(f"{name}: a recipe must hold keys such as 'model', 'data' and 'trainer'.")
    if isinstance(data := settings.get("data"), dict):
        texts = yaml.load(text, yaml.BaseLoader).get("data", {})
        data |= {key: texts[key] for key in _LABELS if key in texts and isinstance(data[key], list | dict)}
    return Recipe(name, {key: value for key, value in settings.items() if value is not None})


def _refuse_repeated_keys(node: Any, name: str, depth: int = 2) -> None:
    """YAML would keep the last of two blocks, and drop the other in silence."""
    seen = set()
    for key, value in node.value if isinstance(node, yaml.MappingNode) and depth else ():
        if str(key.value) in seen:
            raise NeuroactrError(
                f"{name}:{key.start_mark.line + 1}: '{key.value}' is given twice. Join the two."
            )
        seen.add(str(key.value))
        _refuse_repeated_keys(value, name, depth - 1)


def merge(parser: LightningArgumentParser, recipes: list[Recipe], flags: list[str]) -> Namespace:
    """Return all the settings. A later recipe overrides an earlier one, and flags override both."""
    merged = Namespace()
    for source, settings in recipes:
        try:
            merged = parser.parse_object(settings, merged)
        except NeuroactrError as error:
            raise NeuroactrError(f"{source}: {error}") from None
    return parser.parse_args(flags, namespace=merged)
