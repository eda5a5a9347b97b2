"""`neuroactr simulate`: has many agents do a task."""

from functools import partial
from typing import TYPE_CHECKING, Any

from jsonargparse import Namespace

from neuroactr.cli.options import add_agent_options, agent_options, given_functions, plain_messages
from neuroactr.cli.parsing import add_folder_options, add_task_arguments, command_parser
from neuroactr.io.errors import NeuroactrError
from neuroactr.io.folders import output_folder

if TYPE_CHECKING:
    from neuroactr.engine.task import Task


def main(arguments: list[str]) -> None:
    parser = command_parser(
        "simulate", "Have agents do a task, and write their trials, a summary and a report."
    )
    add = parser.add_argument
    add_task_arguments(parser)
    add("--agents", type=int, default=1000, help="How many agents do the task, at each point of a sweep.")
    add("--details", action="store_true", help="Also write every utility, activation and probability.")
    add(
        "--agent",
        type=int | None,
        help="Print the trace of this one agent, counted from 0, and write nothing.",
    )
    add("--seconds", type=float | None, help="With --agent, stop its trace after this much model time.")
    add_agent_options(parser)
    add_folder_options(parser)
    given = parser.parse_args(arguments)

    with plain_messages(given.task, given.functions):
        if given.agent is None and (given.why_not or given.seconds is not None):
            raise NeuroactrError("--why-not and --seconds are for the trace of one agent. Add --agent.")
        if given.agent is not None and (given.out or given.details):
            raise NeuroactrError("--agent prints a trace and writes nothing. Leave out --out and --details.")
        options = agent_options(given, sweeps=True)
        from neuroactr.tasks import load_task

        task = load_task(given.task)
        task.functions = {**task.functions, **given_functions(given)}
        text = (_simulate if given.agent is None else _replay)(task, given, options)
    if text:
        print(text)


def _simulate(task: "Task", given: Namespace, options: dict[str, Any]) -> str:
    from neuroactr.report.simulation import save_simulation
    from neuroactr.tasks import simulate
    from neuroactr.tasks.sharding import is_first_process

    run = partial(simulate, task, given.model, agents=given.agents, details=given.details, **options)
    if not is_first_process():
        run(sharded=True)
        return ""
    output = output_folder(given.out, name=task.name, overwrite=given.overwrite)
    with output as folder:
        result = run(progress=True, strict=True, spill=folder, sharded=True)
        save_simulation(result, folder)
    who = "1 agent" if result.agents == 1 else f"{result.agents:,} agents"
    return (
        f"{who} fired {result.firings:,} productions in {result.seconds:.1f} s.\n"
        f"The results are in {output.path}."
    )


def _replay(task: "Task", given: Namespace, options: dict[str, Any]) -> str:
    from neuroactr.engine.explain import why_not
    from neuroactr.tasks import replay

    run = replay(task, given.model, agent=given.agent, seconds=given.seconds, agents=given.agents, **options)
    return "\n".join([run.trace, *(why_not(run, name) for name in given.why_not)])
