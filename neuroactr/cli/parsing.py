"""What the commands' parsers share."""

from neuroactr.io.arguments import Parser


def command_parser(command: str, description: str) -> Parser:
    """Return an empty parser for `neuroactr COMMAND`."""
    return Parser(prog=f"neuroactr {command}", description=description)
