"""`neuroactr run`: runs a model file."""

from neuroactr.cli.options import add_agent_options, agent_options, given_functions, plain_messages
from neuroactr.cli.parsing import command_parser
from neuroactr.io.errors import NeuroactrError
from neuroactr.io.output import to_json
from neuroactr.language.reader import load_model


def main(arguments: list[str]) -> None:
    parser = command_parser("run", "Run an ACT-R model. Prints a trace for one agent, a summary for many.")
    add = parser.add_argument
    add("model", type=str, nargs="+", help="A .lisp file, or the several files of one model.")
    add("--seconds", type=float, default=60.0, help="The most model time to run for.")
    add("--agents", type=int, default=1, help="How many agents run the model.")
    add("--agent", type=int | None, help="Trace this one agent of the batch, counted from 0.")
    add_agent_options(parser)
    add("--json", action="store_true", help="Print the result as JSON, and nothing else.")
    given = parser.parse_args(arguments)

    with plain_messages(given.functions):
        if given.why_not and given.agents > 1 and given.agent is None:
            raise NeuroactrError("--why-not is for the trace of one agent. Add --agent.")
        model, options = load_model(given.model, functions=given_functions(given)), agent_options(given)
        # A faulty file has been refused by now, before torch loads.
        from neuroactr.engine.explain import why_not
        from neuroactr.engine.running import run_model

        outcome = run_model(
            model, given.seconds, agents=given.agents, agent=given.agent, progress=True, **options
        )
        reasons = {name: why_not(outcome.run, name) for name in given.why_not}
    if given.json:
        print(to_json({**outcome.data, **({"why_not": reasons} if reasons else {})}))
    else:
        print(outcome, *reasons.values(), sep="\n")
