"""`neuroactr order`: learns which rule to fire when."""

from typing import TYPE_CHECKING, Any

from jsonargparse import Namespace

from neuroactr.cli.options import add_agent_options, agent_options, given_functions, plain_messages
from neuroactr.cli.parsing import add_folder_options, command_parser
from neuroactr.io.arguments import Parser
from neuroactr.io.folders import output_folder

if TYPE_CHECKING:
    from neuroactr.ordering.results import Ordering

_PASSED_ON = "stimuli fixed strike until rewards learner agents actors episodes limit"
_SETTINGS = {
    "rate": "The learning rate.",
    "exploration": "The first epsilon or, for utility learning, :egs.",
    "discount": "The discount of each decision.",
    "trace": "Lambda, for the tabular learners.",
}


def main(arguments: list[str]) -> None:
    given = _parser().parse_args(arguments)
    with plain_messages(given.task, given.test_task, given.functions):
        options = agent_options(given) | {name: given[name] for name in (*_PASSED_ON.split(), *_SETTINGS)}
        from neuroactr.ordering.training import order_rules
        from neuroactr.report.ordering import save_ordering

        task, model = _task_and_model(given)
        output = output_folder(given.out, name="order", overwrite=given.overwrite)
        with output as folder:
            functions = given_functions(given)
            result = order_rules(
                task, model, test_task=given.test_task, functions=functions, progress=True, **options
            )
            save_ordering(result, folder)
    print(f"{_describe(result)}\nThe learned model and the report are in {output.path}.")


def _parser() -> Parser:
    parser = command_parser("order", "Strike conditions out of a model's rules, and learn their order.")
    add = parser.add_argument
    add("task", type=str, help="lexical-decision, parser, any task of `simulate`, or a .lisp model alone.")
    add("--model", action="append", help="A .lisp file in place of the task's own model. It repeats.")
    add("--stimuli", type=int | None, help="The strings of lexical-decision (4) or sentences of parser (1).")
    add("--fixed", action="store_true", help="Learn lexical-decision on the paper's one list of strings.")
    add("--test-task", type=str, help="A held-out task on which the policies are tested too.")
    add(
        "--strike",
        action="append",
        metavar="[RULE:]BUFFER[.SLOT]",
        help="Conditions to strike out. It repeats. By default the goal's tests against constants.",
    )
    add(
        "--until",
        action="append",
        metavar="BUFFER.SLOT=VALUE",
        help="What holds when the model is done. It repeats. By default it is derived from the model.",
    )
    add("--rewards", type=str, default="correct", help="correct, or paper, which ignores wrong answers.")
    add("--learner", type=str, default="q", help="q, expected-sarsa, dqn or utility.")
    add("--agents", type=int, default=100, help="How many independent learners there are.")
    add("--actors", type=int | None, help="How many agents feed each learner: 1 to 64, by the rules.")
    add("--episodes", type=int | None, help="How many each actor plays. By default 600, or fewer if long.")
    add("--limit", type=int | None, help="The events of one trial after which an episode is cut off.")
    for name, meaning in _SETTINGS.items():
        add(f"--{name}", type=float | None, help=f"{meaning} Each learner has its default.")
    add_agent_options(parser, traces=False)
    add_folder_options(parser)
    return parser


def _task_and_model(given: Namespace) -> tuple[Any, Any]:
    if not given.task.lower().endswith(".lisp"):
        return given.task, given.model
    return None, [given.task, *(given.model or [])]


def _describe(result: "Ordering") -> str:
    summary = result.summary
    played = summary["agents"] * summary["actors"] * summary["episodes"]
    text = (
        f"{result.verdict}\nThey played {played:,} episodes in {summary['seconds']:.1f} s, "
        f"and {summary['cut_off']:,} were cut off."
    )
    for test, figures in summary["tests"].items():
        for who, name in (("written", "as written"), ("exported", "as learned")):
            text += (
                f"\nOn the {'held-out ' * (test != 'task')}task, the model {name} is right in "
                f"{figures[who]['right']:.0%} of episodes, with {figures[who]['firings']:.1f} firings."
            )
    return text
