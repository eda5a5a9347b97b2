"""`neuroactr validate`: score a trained head on the validation split."""

from neuroactr.training.commands import evaluate


def main(arguments: list[str]) -> None:
    """Run LightningCLI with these arguments."""
    evaluate("validate", arguments)
