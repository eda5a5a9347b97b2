"""`neuroactr induce`: induces recursive rules from examples."""

from dataclasses import asdict

from neuroactr.cli.exports import export_path, write_export
from neuroactr.cli.parsing import command_parser
from neuroactr.induction.rules import Score, induce
from neuroactr.io.output import to_json

_FAILURES_SHOWN = 5


def main(arguments: list[str]) -> None:
    parser = command_parser("induce", "Induce recursive rules from a few examples.")
    add = parser.add_argument
    add("examples", type=str, help="An .eq file with one equation to a line, such as last([A,B]) = B.")
    add("--background", type=str, help="Examples of functions that the rules may call.")
    add("--library", type=str, help="General rules for those functions, to run larger inputs.")
    add("--test", type=str, help="Equations to check. The learner never sees them.")
    add("--input", type=str, help="A call to evaluate, and the problem of an exported model.")
    add("--export", type=str, help="Write the rules as an ACT-R model to this .lisp file.")
    add("--overwrite", action="store_true", help="Let --export replace a file.")
    add("--seconds", type=float, default=10.0, help="The most time to search for.")
    add("--json", action="store_true", help="Print the result as JSON, and nothing else.")
    given = parser.parse_args(arguments)

    inputs = (given.examples, given.background, given.library, given.test)
    export = export_path(given.export, given.overwrite, *inputs)
    rules = induce(given.examples, given.background, given.library, seconds=given.seconds)
    score = Score(0, 0, ()) if given.test is None else rules.test(given.test)
    value = {} if given.input is None else {"value": rules.evaluate(given.input)}
    if export:
        write_export(export, rules.model_text(given.input))
    if given.json:
        found = {"rules": [str(rule) for rule in rules.rules], "seconds": rules.seconds}
        print(to_json(found | asdict(score) | value))
        return
    notes = [f"{len(rules.rules)} rule(s) from {len(rules.examples)} example(s) in {rules.seconds:.3f} s."]
    if given.test is not None:
        notes += [f"{score.passed} of {score.total} tests pass.", *score.failures[:_FAILURES_SHOWN]]
    if value:
        notes.append(f"{' '.join(given.input.split())} = {value['value']}")
    if export:
        notes.append(f"The model is in {export}.")
    # As comments, so that the output can be saved and read back as a library.
    print(rules, "", *(f"# {note}" for note in notes), sep="\n")
