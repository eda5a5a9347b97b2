"""`neuroactr play`: a trained head does a task itself."""

from typing import Literal

from neuroactr.cli.head_options import add_head_options, given_head
from neuroactr.cli.options import agent_options, plain_messages
from neuroactr.cli.parsing import add_folder_options, command_parser
from neuroactr.io.folders import output_folder

_MOST_FOR_COMPARISON = {"agents": 2000, "untuned backbone": 100}


def main(arguments: list[str]) -> None:
    """Have copies of the head do the task, and write their trials, a summary and a report."""
    parser = command_parser("play", "Have a trained head do a task, and show it beside agents and people.")
    add = parser.add_argument
    add_head_options(parser, dtype="auto")
    add("task", type=str, nargs="?", help="A built-in task or a file. By default the one it learned.")
    add("--agents", type=int, default=1000, help="How many copies of the head do the task.")
    add("--live", action="store_true", help="Have ACT-R agents do the task, with the head's utilities.")
    add("--untuned", action="store_true", help="Also show the whole backbone's play, without the head.")
    add("--model", type=str, help="A .lisp file for the ACT-R agents, in place of the task's own.")
    add("--set", action="append", default=[], metavar="NAME=VALUE", help="A parameter of the ACT-R agents.")
    add(
        "--noise", type=Literal["logistic", "softmax"], default="logistic", help="Of the agents shown beside."
    )
    add("--seed", type=int, default=0)
    add_folder_options(parser)
    given = parser.parse_args(arguments)

    from neuroactr.llm.play import play, task_for  # after parsing, so that --help is quick
    from neuroactr.report.play import save_play
    from neuroactr.tasks import simulate

    output = output_folder(given.out, name="play", overwrite=given.overwrite)
    with plain_messages(given.task), output as folder:
        head = given_head(given)
        task, settings = task_for(head, given.task)[0], {"seed": given.seed, "progress": True}
        agents = {"model": given.model, "parameters": agent_options(given)["parameters"]}
        live = {"live": True, **agents} if given.live else {}
        result = play(head, task, agents=given.agents, **live, **settings)
        counts = {name: min(given.agents, most) for name, most in _MOST_FOR_COMPARISON.items()}
        others = {}
        if given.model or task.model:
            others["agents"] = simulate(
                task, agents=counts["agents"], noise=given.noise, **agents, **settings
            )
        if given.untuned:
            name = "untuned backbone"
            others[name] = play(head, task, agents=counts[name], untuned=True, **settings)
        save_play(head, result, folder, others)
    print(f"{result.agents:,} copies played in {result.seconds:.1f} s.\nThe results are in {output.path}.")
