"""`neuroactr fit`: train a Llama choice head on agents' choices."""

from neuroactr.training.commands import fit


def main(arguments: list[str]) -> None:
    """Run LightningCLI with these arguments."""
    fit(arguments)
