"""A jsonargparse parser whose mistakes are ours: one message, with the nearest valid name."""

import re
from typing import Any, NoReturn

from jsonargparse import ArgumentParser

from neuroactr.io.errors import NeuroactrError, suggest

_UNKNOWN_FLAG = re.compile(r"unrecognized arguments:.*?(?<!\S)(--?[a-z][^\s=]*)", re.IGNORECASE)
_UNKNOWN_KEY = re.compile(r"(?:Group '([^']+)' does not accept option|Option) '([^']+)'( is not accepted)?")
_BAD_VALUE = re.compile(r'Parser key "([^"]+)":.*(?:Got|Given) value: ?([^\n]*)', re.DOTALL)
_WANTED = re.compile(r"Expected a (?:<class '(\w+)'>|typing\.Literal\[(.*?)\]|.)")
_KINDS = {"int": "a whole number", "float": "a number, such as 0.5", "bool": "true or false", "NoneType": ""}


class Parser(ArgumentParser):
    """Raises `NeuroactrError` where jsonargparse would print its usage and exit."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        # An abbreviation would stop working when a later version adds a flag.
        super().__init__(*args, **{"allow_abbrev": False, **kwargs})

    def error(self, message: str, ex: Exception | None = None) -> NoReturn:
        """Raise the message, adding the valid name nearest to an unknown one."""
        flags = [flag for action in self._actions for flag in action.option_strings]
        if flag := _UNKNOWN_FLAG.search(message):
            message = f"unknown option '{flag[1]}'. {suggest(flag[1], flags)}"
        elif (key := _UNKNOWN_KEY.search(message)) and (key[1] or key[3]):
            name = ".".join(filter(None, key.group(1, 2)))
            keys = {flag.lstrip("-") for flag in flags}
            message = f"unknown config key '{name}'. {suggest(name, keys)}"
        elif (value := _BAD_VALUE.match(message)) and (wanted := _wanted(message)):
            name = f"--{value[1]}" if f"--{value[1]}" in flags else value[1]
            message = f"{name} needs {wanted}, not '{value[2]}'."
        else:
            message = f"{message.rstrip('.')}. See '{self.prog} --help'."
        raise NeuroactrError(message) from None


def _wanted(message: str) -> str:
    """Return in words what jsonargparse expected, or "" unless that is only numbers, truths or choices."""
    found = _WANTED.findall(message)
    if message.count("Parser key") > 1 or not all(kind in _KINDS or choices for kind, choices in found):
        return ""
    words = (choices.replace(", ", " or ") or _KINDS[kind] for kind, choices in found)
    return " or ".join(dict.fromkeys(filter(None, words)))
