"""`neuroactr simulate`: has many agents do a task."""

from neuroactr.cli.options import add_agent_options, agent_options, plain_messages, read_model
from neuroactr.cli.parsing import command_parser
from neuroactr.io.output import output_folder


def main(arguments: list[str]) -> None:
    parser = command_parser(
        "simulate", "Have agents do a task, and write their trials, a summary and a report."
    )
    add = parser.add_argument
    add("task", type=str, help="A built-in task such as building-sticks, a table of trials, or a .py file.")
    add(
        "--model",
        action="append",
        help="A .lisp file in place of the task's own model. It repeats for several.",
    )
    add("--agents", type=int, default=1000, help="How many agents do the task.")
    add_agent_options(parser)
    add("--out", type=str | None, help="The folder for the results. By default a new one in results/.")
    add("--overwrite", action="store_true", help="Replace earlier results in that folder.")
    given = parser.parse_args(arguments)

    with plain_messages(given.task, given.functions):
        model, options = given.model and read_model(given.model, given), agent_options(given)
        from neuroactr.report.simulation import save_simulation
        from neuroactr.tasks import load_task, simulate

        task = load_task(given.task)
        output = output_folder(given.out, name=task.name, overwrite=given.overwrite)
        with output as folder:
            result = simulate(task, model, agents=given.agents, progress=True, **options)
            save_simulation(result, folder)
    print(f"{result.agents:,} agents fired {result.firings:,} productions in {result.seconds:.1f} s.")
    print(f"The results are in {output.path}.")
