"""`neuroactr simulate`: has many agents do a task."""

from neuroactr.cli.options import add_agent_options, settings, show_model_warnings_plainly, wants_progress
from neuroactr.cli.parsing import command_parser
from neuroactr.io.output import output_folder, write_summary


def main(arguments: list[str]) -> None:
    parser = command_parser(
        "simulate", "Have many agents do a task. Writes trials.parquet, summary.json and report.html."
    )
    parser.add_argument("task", type=str, help="A built-in task, such as building-sticks.")
    parser.add_argument(
        "--model", type=str | None, help="A .lisp file to use in place of the task's own model."
    )
    parser.add_argument("--agents", type=int, default=1000, help="How many agents do the task.")
    add_agent_options(parser)
    parser.add_argument(
        "--out", type=str | None, help="The folder for the results. By default a new one in results/."
    )
    parser.add_argument("--overwrite", action="store_true", help="Replace earlier results in that folder.")
    given = parser.parse_args(arguments)
    show_model_warnings_plainly()

    from neuroactr.report.simulation import write_simulation_report
    from neuroactr.tasks import load_task, simulate

    task, parameters = load_task(given.task), settings(given.set)
    output = output_folder(given.out, name=task.name, overwrite=given.overwrite)
    with output as folder:
        result = simulate(
            task,
            given.model,
            agents=given.agents,
            parameters=parameters,
            seed=given.seed,
            noise=given.noise,
            device=given.device,
            progress=wants_progress(),
        )
        summary = {"task": task.name, "model": given.model, "parameters": parameters, **result.summary}
        result.trials.to_parquet(folder / "trials.parquet", index=False)
        report = {"trials": result.trials, "summary": summary, "options": task.options, "human": task.human}
        write_simulation_report(folder / "report.html", title=f"Simulation of {task.name}", **report)
        write_summary(folder, summary)
    print(
        f"{result.agents:,} agents fired {result.firings:,} productions in {result.seconds:.1f} s. Results are in {output.path}."
    )
