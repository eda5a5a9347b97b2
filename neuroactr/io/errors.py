"""The errors that a user can mend, and the wording that they share."""

import difflib
from collections.abc import Iterable
from dataclasses import dataclass


class NeuroactrError(ValueError):
    """A mistake in what the user gave us. The command line prints it and exits with 2."""


class ModelError(NeuroactrError):
    """A fault in a model, reported where its author can fix it."""


class ModelWarning(UserWarning):
    """Something in a model that runs, but perhaps not as its author meant."""


@dataclass(frozen=True)
class Place:
    """A position in a file. Lines and columns count from 1."""

    file: str
    line: int
    column: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"


def located(place: Place | None, message: str) -> str:
    """Return `message` behind its place, if it has one."""
    return f"{place}: {message}" if place else message


def guess(name: str, known: Iterable[str]) -> str:
    """Return a sentence that offers a valid name close to `name`, or "" if none is close."""
    close = difflib.get_close_matches(name.lower(), sorted(known), n=1)
    return f"Did you mean '{close[0]}'?" if close else ""


def suggest(name: str, known: Iterable[str]) -> str:
    """Return a sentence that offers the valid name nearest to `name`."""
    names = sorted(known)
    if close := guess(name, names):
        return close
    if len(names) <= 12:
        return f"The choices are: {', '.join(names) or 'none'}."
    return f"The nearest valid name is '{difflib.get_close_matches(name.lower(), names, n=1, cutoff=0)[0]}'."
