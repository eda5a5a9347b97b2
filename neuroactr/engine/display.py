"""What is on each agent's screen.

The features themselves are rows of a table that all agents share. An agent's display is a fixed
number of places, each empty or showing one row. A task edits a draft, which vision takes over
when it next updates.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor

from neuroactr.engine.clock import LONG_AGO, NEVER, Due
from neuroactr.engine.core import Core
from neuroactr.engine.geometry import VIEWING_DISTANCE, feature_size
from neuroactr.engine.indexing import looked_up
from neuroactr.engine.layout import Chunks, Layout
from neuroactr.engine.plan import FEATURE_SLOT
from neuroactr.engine.reductions import count, first, some
from neuroactr.engine.rows import Rows
from neuroactr.engine.state import ByColumn, Field
from neuroactr.engine.values import NIL, Codes
from neuroactr.language.model import Feature

COORDINATES = ("screen-x", "screen-y", "distance")
Places = Bool[Tensor, "row place"]


class Item:
    """Features that appear, change and vanish together, in one of several looks."""

    def __init__(self, display: "Display", places: slice, looks: Int[Tensor, "look place"]) -> None:
        self._display, self._places, self._looks = display, places, looks

    def show(self, rows: Rows, look: Int[Tensor, " row"] | int = 0) -> None:
        """Put the item on the screen as new features, in place of any look that it had."""
        self._display.edit(rows, self._places, self._features(rows, look), keep=False)

    def change(self, rows: Rows, look: Int[Tensor, " row"] | int) -> None:
        """Give the item another look. Features that were on the screen stay the same features."""
        self._display.edit(rows, self._places, self._features(rows, look), keep=True)

    def hide(self, rows: Rows) -> None:
        """Take the item off the screen."""
        self._display.edit(rows, self._places, rows.full(0, self._looks.shape[1]), keep=False)

    def add_looks(self, looks: Sequence[Sequence[Feature]]) -> int:
        """Add looks between two calls of `advance`, and return the number of the first.

        They can have no more features, and no other slots, than the looks that were declared.
        """
        self._looks = torch.cat([self._looks, self._display.rows_of(looks, self._looks.shape[1])])
        self._display.tabulate()
        return len(self._looks) - len(looks)

    def _features(self, rows: Rows, look: Tensor | int) -> Int[Tensor, "row place"]:
        return self._looks.index_select(0, look if isinstance(look, Tensor) else rows.full(look))


@dataclass(frozen=True)
class Update:
    """How a display changed."""

    before: Places
    deleted: Places
    added: Places
    modified: Places


class Display:
    """The screens of all agents. Items are added first, and `build` then makes the tables."""

    def __init__(self, core: Core) -> None:
        self._core = core
        self._features = [Feature({}, {})]  # row 0 is an empty place
        self._rows: dict[tuple[frozenset, frozenset], int] = {}
        self.size = 0
        self._due = core.clock.timer(prompt=True)

    def add(self, looks: Sequence[Sequence[Feature]]) -> Item:
        """Declare an item with these looks. It is not on the screen until it is shown."""
        width = max(max(map(len, looks), default=0), 1)
        self.size += width
        return Item(self, slice(self.size - width, self.size), self.rows_of(looks, width))

    def rows_of(self, looks: Sequence[Sequence[Feature]], width: int) -> Int[Tensor, "look place"]:
        """Return the rows of each look's features, padded with empty places."""
        table = [[*map(self._row, look), *[0] * (width - len(look))] for look in looks]
        return self._core.tensor(table).view(-1, width)

    def _row(self, feature: Feature) -> int:
        key = (frozenset(feature.location.items()), frozenset(feature.object.items()))
        if key not in self._rows:
            self._rows[key] = len(self._features)
            location = {"distance": VIEWING_DISTANCE, **feature.location}
            self._features.append(Feature({"size": feature_size(location), **location}, feature.object))
        return self._rows[key]

    def build(self) -> None:
        """Fix the tables and declare the state."""
        core, features = self._core, self._features
        self.size = max(self.size, 1)
        self.location_layout = Layout(
            core, {FEATURE_SLOT, *COORDINATES, *(s for f in features for s in f.location)}
        )
        self.object_layout = Layout(core, {"screen-pos", *(slot for f in features for slot in f.object)})
        self.union_layout = Layout(core, {*self.location_layout.slots, *self.object_layout.slots})
        self.tabulate()
        self.shown, self._draft = self._by_place(0), self._by_place(0)
        self.names, self._draft_names = self._by_place(NIL), self._by_place(NIL)
        self._touched, self.unseen = self._by_place(False), self._by_place(False)
        self.onset, self.finst = self._by_place(LONG_AGO), self._by_place(LONG_AGO)  # when it was placed
        self._edits, self.locked = core.field(0), core.field(False)
        self._waiting = core.field(NEVER, kind=Due)  # since when an update has been held back

    def _by_place(self, blank: int) -> Field:
        return self._core.field(blank, self.size, kind=ByColumn)

    def tabulate(self) -> None:
        """Make the shared tables of all features so far."""
        core, features = self._core, self._features
        self._locations = core.tensor([self.location_layout.encode(f.location) for f in features])
        self._objects = core.tensor([self.object_layout.encode(f.object) for f in features])
        union = core.tensor([self.union_layout.encode({**f.location, **f.object}) for f in features])
        # The slot that ties a chunk to its feature is nil here, as is any slot that no feature has.
        self._union = dict(zip(self.union_layout.slots, union.T.contiguous(), strict=True))
        points = [[feature.location.get(slot, 0) for slot in COORDINATES] for feature in features]
        self._points = core.tensor(points, torch.float32).T.contiguous().unbind()

    def edit(self, rows: Rows, places: slice, features: Int[Tensor, "row place"], *, keep: bool) -> None:
        """Change some places of the draft, and have vision update."""
        edits = self._edits[rows] + 1
        self._edits[rows] = edits
        steps = torch.arange(places.start, places.stop, device=features.device)
        names = (edits[:, None] * self.size + steps) << 8  # reads as a number, and tells its place
        if keep:
            held = self._draft_names.columns(rows, places)
            names = held.where(held != NIL, names)
            self._touched.set_columns(rows, places, True)
        self._draft.set_columns(rows, places, features)
        self._draft_names.set_columns(rows, places, names.where(features != 0, NIL))
        self._due.start(rows, 0)

    def release(self, rows: Rows) -> None:
        """Let an update that is waiting go ahead, where the display is no longer `locked`."""
        if self._waiting not in rows.state.idle and (
            released := rows.where((self._waiting[rows] != NEVER) & ~self.locked[rows])
        ):
            self._due.start(released, 0)

    def ready(self, everyone: Rows) -> Rows:
        """Return the agents whose display is to be updated now."""
        if not (rows := self._due.ring(everyone)):
            return rows
        held, free = rows.either(self.locked[rows])
        if held:
            self._waiting[held] = self._core.clock.now[held]
        if free:
            self._waiting[free] = NEVER
        return free

    def update(self, rows: Rows) -> Update:
        """Show the draft."""
        old, new = self.names[rows], self._draft_names[rows]
        was, features, before = self.shown[rows], self._draft[rows], old != NIL
        changed = old != new
        update = Update(
            before, changed & before, changed & (new != NIL), ~changed & before & self._touched[rows]
        )
        finsts = self.finst[rows]
        kept, now = finsts.masked_fill(changed, LONG_AGO), self._core.clock.now[rows][:, None]
        onset, unseen = now.where(update.added, self.onset[rows]), self.unseen[rows] | update.added
        if redrawn := rows.where(some(update.deleted) & some(update.added)):
            # A feature that is deleted and added again, just as it was, keeps its finst.
            gone = was.where(update.deleted & (finsts != LONG_AGO), -1)
            passed_on = _passed_on(redrawn, *map(redrawn.pick, (features, gone, finsts)))
            kept = redrawn.place(kept, torch.maximum(redrawn.pick(kept), passed_on))
            # It then counts as seen, and as having appeared when the finst was placed.
            oldest = self._core.clock.now[redrawn] - self._core.duration("visual-finst-span", redrawn)
            marked = redrawn.pick(update.added) & (passed_on >= oldest[:, None])
            onset = redrawn.place(onset, passed_on.where(marked, redrawn.pick(onset)))
            unseen = redrawn.place(unseen, redrawn.pick(unseen) & ~marked)
        self.finst[rows], self.onset[rows], self.unseen[rows] = kept, onset, unseen
        self.shown[rows], self.names[rows], self._touched[rows] = features, new, False
        return update

    def find(
        self, rows: Rows, names: Int[Tensor, " row"]
    ) -> tuple[Int[Tensor, " row"], Bool[Tensor, " row"]]:
        """Return the place of each named feature, and whether it is still there."""
        place = (names >> 8) % self.size
        return place, (self.names.at(rows, place) == names) & (names != NIL)

    def value(self, features: Int[Tensor, "..."], slot: str) -> Codes:
        """Return a slot of features as a location request sees it: the object's value wins."""
        return looked_up(self._union.get(slot, self._union[FEATURE_SLOT]), features)

    def points(self, features: Int[Tensor, "..."]) -> list[Float[Tensor, "..."]]:
        """Return the x, the y and the distance of features."""
        return [looked_up(axis, features) for axis in self._points]

    def location(self, rows: Rows, place: Int[Tensor, " row"]) -> Chunks:
        """Return the location chunk of the feature in each place."""
        chunks = self._locations.index_select(0, self.shown.at(rows, place))
        chunks[:, self.location_layout.position[FEATURE_SLOT]] = self.names.at(rows, place)
        return chunks

    def object(self, rows: Rows, place: Int[Tensor, " row"], location: Codes) -> Chunks:
        """Return the object chunk of the feature in each place, with `location` as its `screen-pos`."""
        chunks = self._objects.index_select(0, self.shown.at(rows, place))
        chunks[:, self.object_layout.position["screen-pos"]] = location
        return chunks

    def attended(self, rows: Rows, marker: str | None) -> Places:
        """Tell which places pass the test `:attended` t, nil or new."""
        core = self._core
        now = core.clock.now[rows]
        marked = self.finst[rows] >= (now - core.duration("visual-finst-span", rows))[:, None]
        if marker != "new":
            return marked if marker else ~marked
        recent = self.onset[rows] >= (now - core.duration("visual-onset-span", rows))[:, None]
        return recent & self.unseen[rows] & ~marked

    def mark(self, rows: Rows, place: Int[Tensor, " row"]) -> None:
        """Put a finst on a feature, at the expense of the oldest if there are too many."""
        self.finst.put(rows, place, self._core.clock.now[rows])
        self.unseen.put(rows, place, False)
        if self.size > (most := self._core.setting("visual-num-finsts")):
            finsts = self.finst[rows]
            if crowded := rows.where(count(finsts != LONG_AGO) > most):
                ages = crowded.pick(finsts).double().abs_()  # LONG_AGO turns into the far future
                self.finst.put(crowded, first(ages == ages.amin(dim=1, keepdim=True))[1], LONG_AGO)


def _passed_on(
    rows: Rows,
    features: Int[Tensor, "row place"],
    deleted: Int[Tensor, "row place"],
    finsts: Int[Tensor, "row place"],
) -> Int[Tensor, "row place"]:
    """Return, for each feature, the latest finst among the deleted ones that are just like it."""
    latest = torch.full_like(finsts, LONG_AGO)
    places = rows.occupied(deleted >= 0)
    for place in range(deleted.shape[1]) if places is None else places.tolist():
        feature, finst = deleted[:, place, None], finsts[:, place, None]
        latest = finst.where((features == feature) & (finst > latest), latest)
    return latest
