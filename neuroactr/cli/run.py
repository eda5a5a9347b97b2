"""`neuroactr run`: runs a model file."""

from neuroactr.cli.options import add_agent_options, settings, show_model_warnings_plainly, wants_progress
from neuroactr.cli.parsing import command_parser
from neuroactr.io.output import to_json
from neuroactr.language.reader import load_model


def main(arguments: list[str]) -> None:
    parser = command_parser(
        "run", "Run an ACT-R model file. Prints a trace for one agent, and a summary for many."
    )
    parser.add_argument("model", type=str, nargs="+", help="A .lisp file, or the several files of one model.")
    parser.add_argument("--seconds", type=float, default=60.0, help="The most model time to run for.")
    parser.add_argument("--agents", type=int, default=1, help="How many agents run the model.")
    parser.add_argument("--agent", type=int | None, help="Trace this one agent of the batch, counted from 0.")
    add_agent_options(parser)
    parser.add_argument("--json", action="store_true", help="Print the result as JSON, and nothing else.")
    given = parser.parse_args(arguments)
    show_model_warnings_plainly()
    model = load_model(given.model)

    from neuroactr.engine.running import run_model  # a faulty file is refused before torch loads

    outcome = run_model(
        model,
        given.seconds,
        agents=given.agents,
        agent=given.agent,
        parameters=settings(given.set),
        seed=given.seed,
        noise=given.noise,
        device=given.device,
        progress=wants_progress(),
    )
    print(to_json(outcome.data) if given.json else outcome)
