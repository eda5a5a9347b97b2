"""The `neuroactr` command: finds the subcommand, and turns a user's mistake into one message."""

import errno
import io
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module, metadata

from neuroactr.io.errors import NeuroactrError, suggest

# Each is a module of this package with a `main(arguments)`, imported only when it is asked for.
COMMANDS = {
    "run": "Run an ACT-R model file and print its trace.",
    "simulate": "Have many agents do a task.",
    "estimate": "Fit a model's parameters to people's trials or to published means.",
    "fit": "Train a Llama choice head on agents' choices.",
    "validate": "Score a trained head on the validation split.",
    "test": "Score a trained head on the test splits.",
    "predict": "Give a trained head's choice probabilities for a table of trials.",
    "play": "Have a trained head do a task itself.",
    "order": "Learn which rule to fire when, by reinforcement learning.",
    "infer": "Estimate a Bayesian network's posteriors by simulating worlds.",
    "induce": "Induce recursive rules from a few examples.",
}
_BAD_NAME = (errno.ENOENT, errno.ENAMETOOLONG, errno.EACCES, errno.EISDIR, errno.ENOTDIR)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command line and return its exit status: 2 for a user's mistake, 130 after Ctrl-C."""
    # Torch reads this when it is imported. Its threads otherwise spin while they wait, and two
    # programs that share the cores slow each other many times over.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name that the terminal cannot show is no crash
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            _dispatch(list(sys.argv[1:] if arguments is None else arguments))
        sys.stdout.flush()
    except NeuroactrError as error:
        print(f"neuroactr: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        # The reader, such as `head`, has gone. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}." if error.filename else error
        print(f"neuroactr: {cause}", file=sys.stderr)
        return 2 if error.errno in _BAD_NAME else 1
    except MemoryError:
        print("neuroactr: the memory is full. Try fewer agents, or a smaller input.", file=sys.stderr)
        return 1
    return 0


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    print(f"neuroactr: warning: {message}", file=sys.stderr)


def _dispatch(arguments: list[str]) -> None:
    if not arguments:
        raise NeuroactrError(f"a command is needed.\n\n{_usage()}")
    command, *rest = arguments
    if command in ("-h", "--help"):
        print(_usage())
    elif command == "--version":
        print(f"neuroactr {metadata.version('neuroactr')}")
    elif command in COMMANDS:
        import_module(f"neuroactr.cli.{command}").main(rest)
    elif command.startswith("-"):
        raise NeuroactrError(f"unknown option '{command}'. {suggest(command, ['--help', '--version'])}")
    else:
        raise NeuroactrError(f"unknown command '{command}'. {suggest(command, COMMANDS)}")


def _usage() -> str:
    commands = "\n".join(f"  {name:<10}{summary}" for name, summary in COMMANDS.items())
    return (
        "usage: neuroactr COMMAND [options]\n\n"
        "The ACT-R cognitive architecture as batched PyTorch tensor operations.\n\n"
        f"commands:\n{commands}\n\n"
        "'neuroactr COMMAND --help' lists a command's options; 'neuroactr --version' prints the version."
    )


if __name__ == "__main__":
    sys.exit(main())
