"""`neuroactr predict`: a trained head scores a table of trials."""

import sys

from neuroactr.cli.parsing import command_parser
from neuroactr.io.output import to_json


def main(arguments: list[str]) -> None:
    """Print each option's probability for each row of the table."""
    parser = command_parser("predict", "Give a trained head's choice probabilities for a table of trials.")
    parser.add_argument("checkpoint", help="The last.ckpt that 'neuroactr fit' wrote, or its folder.")
    parser.add_argument(
        "--input",
        required=True,
        metavar="FILE",
        help="CSV, TSV or Parquet, one row a trial. Building Sticks needs a, b, c and target; "
        "agent, trial, choice and resets give a player's past.",
    )
    parser.add_argument(
        "--json", action="store_true", help="Print a list: for each row, option -> probability."
    )
    parser.add_argument("--backbone", help="Where the checkpoint's backbone is, if it has moved.")
    parser.add_argument("--device", default="auto", help="auto, cpu or cuda.")
    given = parser.parse_args(arguments)

    from neuroactr.llm.prediction import load_head  # after parsing, so that --help is quick

    head = load_head(given.checkpoint, backbone=given.backbone, device=given.device)
    trials = head.check(given.input)
    probabilities = head.predict_checked(trials, progress=sys.stderr.isatty())
    if given.json:
        print(to_json(probabilities.to_dict("records")))
        return
    table = trials[["agent", "trial", *head.narration.situation_columns]].convert_dtypes()
    shown = {f"p_{option}": probabilities[option].map("{:.4f}".format).to_numpy() for option in head.options}
    print(table.assign(**shown).to_string(index=False))
