"""`neuroactr test`: score a trained head on the test splits."""

from neuroactr.training.commands import evaluate


def main(arguments: list[str]) -> None:
    """Run LightningCLI with these arguments."""
    evaluate("test", arguments)
