"""Finds the compiled productions that match, with tables that take a new one without being rebuilt.

A production's *shape* is the list of registers in which it needs constants. Shapes are few, so one
hash of the registers for each shape finds the candidates. Those that the agent knows are tested in full.
"""

from collections.abc import Sequence

import torch
from jaxtyping import Bool, Int
from torch import Tensor
from torch.nn.functional import embedding, pad

from neuroactr.engine.parts import Parts
from neuroactr.engine.procedural.conditions import Bits, Pair
from neuroactr.engine.procedural.matching import ConflictSet, apply_guard
from neuroactr.engine.procedural.memo import appended, hashed
from neuroactr.engine.procedural.repertoire import Repertoire
from neuroactr.engine.procedural.rules import Rule, Rules
from neuroactr.engine.registers import ZERO_COLUMN
from neuroactr.engine.rows import Rows
from neuroactr.engine.values import NIL, TEST_BITS

Candidates = Int[Tensor, "row candidate"]


class CompiledMatcher:
    """The conditions of the compiled productions."""

    def __init__(self, parts: Parts, rules: Rules, repertoire: Repertoire) -> None:
        self._core, self._registers = parts.core, parts.registers.field
        self._rules, self._repertoire = rules, repertoire
        self._shapes: dict[tuple[int, ...], int] = {}
        self._columns = self._core.tensor([]).view(0, 0)
        self._keys, self._productions = self._core.tensor([]), self._core.tensor([])  # sorted by key
        # For each production and test: two registers, a constant, a mask, and whether the bits must differ.
        self._tests = [self._core.tensor([]).view(len(rules.rules), 0)] * 5
        self._guarded = self._core.tensor([0] * len(rules.rules))  # its own row if it has a guard
        self._has_guards, self._most_bound = False, 0
        self.covered = True  # whether they match only where the model's own productions have a candidate

    def extend(self, rules: Sequence[Rule]) -> None:
        """Take in the rules that come after those so far."""
        tensor, start = self._core.tensor, len(self._guarded)
        needs = [rule.conditions.constants() for rule in rules]
        shapes = tensor([self._shapes.setdefault(tuple(each), len(self._shapes)) for each in needs])
        self._columns = appended(self._columns, list(self._shapes)[len(self._columns) :], ZERO_COLUMN)
        codes = appended(self._columns[:0], [list(each.values()) for each in needs])
        self._keys, order = torch.cat([self._keys, hashed(shapes, codes & TEST_BITS)]).sort()
        self._productions = torch.cat([self._productions, tensor(range(start, start + len(rules)))])[order]

        tests = [[_flat(*outcome) for outcome in rule.conditions.outcomes] for rule in rules]
        self._tests = [
            appended(table, [[test[field] for test in each] for each in tests])
            for field, table in enumerate(self._tests)
        ]
        guarded = [row if rule.guard else 0 for row, rule in enumerate(rules, start)]
        self._guarded = torch.cat([self._guarded, tensor(guarded)])
        self._has_guards |= any(guarded)
        self.covered &= all(self._rules.match.covers(rule.conditions) for rule in rules)
        self._most_bound = max([self._most_bound, *(len(rule.guard.binds) for rule in rules if rule.guard)])

    def __call__(self, rows: Rows, originals: ConflictSet) -> ConflictSet:
        """Return the conflict set with the compiled productions in front, the newest first, as ties go."""
        if not self._shapes:
            return originals
        productions, rank = self._candidates(rows)
        left, right, constants, masks, differ = (embedding(productions, table) for table in self._tests)
        bits = constants.bitwise_xor_(self._registers.at(rows, left)).bitwise_xor_(
            self._registers.at(rows, right)
        )
        matched = bits.bitwise_and_(masks).ne_(0).bitwise_xor_(differ).sum(dim=2).logical_not() & (rank > 0)
        # An agent's own count of what it has built is the same in any batch, as a row is not.
        conflict = ConflictSet(productions, matched, identities=rank)
        if self._has_guards:
            self._apply_guards(rows, conflict)
        return _joined(conflict, originals, self._rules.identity.take(originals.productions))

    def _candidates(self, rows: Rows) -> tuple[Candidates, Candidates]:
        """Return the productions whose constants are there, and the agent's rank of each or 0."""
        codes = self._registers.at(rows, self._columns[None]) & TEST_BITS
        keys = hashed(torch.arange(len(self._columns), device=codes.device), codes)
        stops = torch.searchsorted(self._keys, keys, right=True)
        ends = (stops - torch.searchsorted(self._keys, keys)).cumsum(dim=1)
        # Lay the stretches of equal keys end to end.
        width = rows.most(ends[:, -1], len(self._keys))
        places = torch.arange(width, device=codes.device).repeat(rows.size, 1)
        shapes = torch.searchsorted(ends, places, right=True).clamp(max=len(self._columns) - 1)
        real: Bool[Tensor, "row place"] = places < ends[:, -1:]
        productions = self._productions.take((places + (stops - ends).gather(1, shapes)) * real)

        rank, known = self._repertoire.twin(rows, productions)
        rank = rank * (real & (known == productions))
        rank, order = rank.topk(rows.most((rank > 0).sum(dim=1), width), dim=1)
        return productions.gather(1, order) * (rank > 0), rank

    def _apply_guards(self, rows: Rows, conflict: ConflictSet) -> None:
        conflict.make_room(rows, self._most_bound, self._core.has("ppm"))
        guarded = self._guarded.take(conflict.productions) * conflict.matched
        # Only the host can tell which of the many guards are due.
        due = rows.on_host().pick(guarded)
        for position in due.any(dim=0).nonzero().view(-1).tolist():
            for row in due[:, position].unique().tolist():
                if row and (guard := self._rules.rules[row].guard):
                    apply_guard(guard, rows.where(guarded[:, position] == row), conflict, position)


def _flat(test: Bits | Pair, wanted: bool) -> tuple[int, int, int, int, bool]:
    """A compiled production has no order tests, so each test compares bits."""
    if isinstance(test, Bits):
        return test.column, ZERO_COLUMN, test.constant, test.mask, not wanted
    return test.left[0], test.right[0], test.left[1] ^ test.right[1], TEST_BITS, not wanted


def _joined(compiled: ConflictSet, originals: ConflictSet, identities: Candidates) -> ConflictSet:
    assert compiled.identities is not None
    both = (compiled, originals)
    joined = ConflictSet(
        torch.cat([each.productions for each in both], dim=1),
        torch.cat([each.matched for each in both], dim=1),
        identities=torch.cat([compiled.identities, identities], dim=1),
    )
    if most := max(0 if each.bound is None else each.bound.shape[2] for each in both):
        bound = [each.productions[:, :, None][..., :0] if each.bound is None else each.bound for each in both]
        joined.bound = torch.cat([pad(each, (0, most - each.shape[2]), value=NIL) for each in bound], dim=1)
    if any(each.mismatch is not None for each in both):
        joined.mismatch = torch.cat(
            [each.matched * 0.0 if each.mismatch is None else each.mismatch for each in both], dim=1
        )
    return joined
