"""What the commands' parsers share."""

from neuroactr.io.arguments import Parser


def command_parser(command: str, description: str) -> Parser:
    """Return an empty parser for `neuroactr COMMAND`."""
    return Parser(prog=f"neuroactr {command}", description=description)


def add_task_arguments(parser: Parser) -> None:
    """Add the task that agents are to do, and `--model`."""
    add = parser.add_argument
    add("task", type=str, help="A built-in task such as building-sticks, a table of trials, or a .py file.")
    add("--model", action="append", help="A .lisp file in place of the task's own model. It repeats.")


def add_folder_options(parser: Parser) -> None:
    """Add the options that `output_folder` takes."""
    add = parser.add_argument
    add("--out", type=str, help="The folder for the results. By default a new one in results/.")
    add("--overwrite", action="store_true", help="Replace earlier results in that folder.")
