"""Narrowing down what can be seen or heard, as location requests do."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import torch
from jaxtyping import Bool
from torch import Tensor

from neuroactr.engine.requests import VARYING, Line
from neuroactr.engine.values import ORDERS, Codes, Symbols, numbers

Eligible = Bool[Tensor, "row item"]
EXTREMES = ("lowest", "highest")


def least(eligible: Eligible, costs: Tensor) -> Eligible:
    """Keep the eligible items with the lowest cost."""
    costs = costs.double()  # reducing integers along a short axis is several times slower
    return eligible & (costs == costs.where(eligible, torch.inf).amin(dim=1, keepdim=True))


def narrow(
    eligible: Eligible, lines: Sequence[Line], read: Callable[[str], Codes], symbols: Symbols, varying: bool
) -> Eligible:
    """Apply the ordinary tests, and then each `lowest` and `highest` in written order.

    `read` gives a slot of every item. With `varying`, a variable may hold one of those two words.
    """
    if varying:
        lines = [part for line in lines for part in split_words(line, EXTREMES, symbols)]
    for line in lines:
        if line.value not in EXTREMES:
            eligible = eligible & line.admits(read(line.name))
    for line in lines:
        if line.value in EXTREMES:
            eligible = eligible & line.or_not_given(
                _against_extreme(eligible, line, numbers(read(line.name)))
            )
    return eligible


def _against_extreme(eligible: Eligible, line: Line, held: Tensor) -> Eligible:
    worst, best = (torch.inf, torch.amin) if line.value == "lowest" else (-torch.inf, torch.amax)
    extreme = best(held.where(eligible, worst).nan_to_num_(worst, worst, worst), dim=1, keepdim=True)
    if line.modifier in ORDERS:
        passed = ORDERS[line.modifier](held, extreme)
    else:
        passed = held == extreme if line.modifier == "=" else held != extreme
    return passed | (extreme == worst)  # with no number to compare, the test is dropped


def split_words(line: Line, words: Sequence[str], symbols: Symbols) -> list[Line]:
    """Turn a line whose value varies into one for each of `words` that it may hold, and one for the rest."""
    if line.value != VARYING:
        return [line]
    rest = torch.ones_like(line.codes, dtype=torch.bool) if line.given is None else line.given
    parts = []
    for word in words:
        holds = line.codes == symbols.encode(word)
        parts.append(replace(line, value=word, given=rest & holds))
        rest = rest & ~holds
    return [*parts, replace(line, given=rest)]
