"""The variables that an expression can see, for the agents that evaluate it."""

from collections.abc import Mapping

from neuroactr.engine.rows import Rows
from neuroactr.engine.values import Codes
from neuroactr.language.expressions import Local
from neuroactr.language.values import Variable

Name = Variable | Local


class Scope:
    """Bindings, inside those of an `outer` scope. If `narrowed`, its rows are within the outer rows."""

    def __init__(
        self,
        rows: Rows,
        bindings: Mapping[Name, Codes],
        outer: "Scope | None" = None,
        *,
        narrowed: bool = False,
    ) -> None:
        self.rows, self.bindings, self._outer, self._narrowed = rows, dict(bindings), outer, narrowed

    def within(self, rows: Rows) -> "Scope":
        """Return this scope for some of its agents."""
        return Scope(rows, {}, self, narrowed=True)

    def __getitem__(self, name: Name) -> Codes:
        if name in self.bindings or self._outer is None:
            return self.bindings[name]
        return self.rows.pick(self._outer[name]) if self._narrowed else self._outer[name]

    def __setitem__(self, name: Name, codes: Codes) -> None:
        if name in self.bindings or self._outer is None:
            self.bindings[name] = codes
        else:
            self._outer[name] = self.rows.place(self._outer[name], codes) if self._narrowed else codes
