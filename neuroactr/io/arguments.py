"""A jsonargparse parser whose mistakes are ours: one message, with the nearest valid name."""

import re
from typing import Any, NoReturn

from jsonargparse import ArgumentParser

from neuroactr.io.errors import NeuroactrError, suggest

_UNKNOWN_FLAG = re.compile(r"unrecognized arguments:.*?(?<!\S)(--?[a-z][^\s=]*)", re.IGNORECASE)
_UNKNOWN_KEY = re.compile(r"(?:Group '([^']+)' does not accept option|Option) '([^']+)'( is not accepted)?")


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
        else:
            message = f"{message.rstrip('.')}. See '{self.prog} --help'."
        raise NeuroactrError(message) from None
