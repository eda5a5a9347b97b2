"""`neuroactr fit`: train a Llama choice head on the choices of agents or people."""

from neuroactr.training.commands import fit


def main(arguments: list[str]) -> None:
    """Run LightningCLI with these arguments."""
    fit(arguments)
