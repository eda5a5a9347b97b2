"""`neuroactr predict`: a trained head scores a table of trials or a file of transcripts."""

import sys
from typing import Any

from neuroactr.cli.head_options import add_head_options, given_head, is_file
from neuroactr.cli.options import plain_messages
from neuroactr.cli.parsing import command_parser
from neuroactr.io.errors import NeuroactrError
from neuroactr.io.output import to_json


def main(arguments: list[str]) -> None:
    """Print each option's probability for each decision, with the production and utilities behind it."""
    parser = command_parser("predict", "Give a trained head's choice probabilities, and explain them.")
    add = parser.add_argument
    add_head_options(parser, dtype="float32")
    add(
        "--input",
        required=True,
        metavar="FILE",
        help="Transcripts (.jsonl), or CSV, TSV or Parquet with one row a trial. Building Sticks needs a, b, "
        "c and target; agent, trial, choice and resets give a player's past.",
    )
    add("--task", type=str, help="Which of the head's tasks the table is of, or the task's .py file.")
    add("--column", action="append", default=[], metavar="OURS=THEIRS", help="The file's name for a column.")
    add("--json", action="store_true", help="Print a list: for each decision, option -> probability.")
    add("--explain", action="store_true", help="With --json, give probabilities, production and utilities.")
    given = parser.parse_args(arguments)
    if bad := [pair for pair in given.column if not all(pair.partition("="))]:
        raise NeuroactrError(f"--column needs OURS=THEIRS, such as choice=response, not '{bad[0]}'.")

    with plain_messages(given.task):
        from neuroactr.tasks import load_task  # after parsing, so that --help is quick

        head, columns = given_head(given), dict(pair.split("=", 1) for pair in given.column)
        task = load_task(given.task).name if is_file(given.task) else given.task
        table = head.explain(given.input, task, columns=columns, progress=sys.stderr.isatty())
    if given.json:
        rows = [
            {key: cell for key, cell in row.items() if cell == cell}
            for row in table.filter(regex="^(p_|u_|added_|production)").to_dict("records")
        ]  # no NaN
        print(to_json([_explained(row) if given.explain else _group(row, "p_") for row in rows]))
        return
    for prefix, form in (("p_", "{:.4f}"), ("u_", "{:.2f}"), ("added_", "{:.2f}")):
        for name in table.filter(regex=f"^{prefix}"):
            table[name] = table[name].map(form.format, na_action="ignore")
    print(table.convert_dtypes().astype("string").fillna("-").to_string(index=False))


def _explained(row: dict[Any, Any]) -> dict[str, Any]:
    return {
        "probabilities": _group(row, "p_"),
        "production": row.get("production"),
        "utilities": _group(row, "u_"),
    } | ({"added": added} if (added := _group(row, "added_")) else {})


def _group(row: dict[Any, Any], prefix: str) -> dict[str, float]:
    return {name.removeprefix(prefix): value for name, value in row.items() if name.startswith(prefix)}
