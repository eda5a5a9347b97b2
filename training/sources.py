"""Where one task's choices come from, and what all such material has in common."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, get_args, get_type_hints

from neuroactr.engine.narration import Narration
from neuroactr.engine.task import Task
from neuroactr.equations import Noise
from neuroactr.io.errors import NeuroactrError, suggest
from neuroactr.io.tables import column_name
from neuroactr.llm.followers import Followers
from neuroactr.llm.specs import Competition, Following, TaskSpec
from neuroactr.llm.transcripts import Recording, example_text
from neuroactr.tasks.narrations import TableNarration, describe, narration_of

TRAIN, VALIDATION = "train", "validation"


@dataclass(frozen=True)
class Source:
    """The settings of one task. `Choices` describes them."""

    task: str | None = None
    file: str | None = None
    columns: dict[str, str] | None = None
    situation: list[str] | None = None
    outcome: list[str] | None = None
    instructions: str | None = None
    options: list[str | int] | None = None
    wording: str | None = None
    model: str | None = None
    leads_to: dict[str, list[str]] | None = None
    parameters: dict[str, bool | int | float] | None = None
    noise: Noise = "logistic"
    trials: int | None = None
    forks: int = 32
    follow: bool = False
    free: list[str] | None = None
    particles: int = 8

    @property
    def names_columns(self) -> bool:
        return self.situation is not None or self.outcome is not None

    def narration(self, task: Task | None) -> Narration:
        """Return the wording. Which columns a player could see is never guessed: one may hold the answer."""
        if self.names_columns:
            seen, learned = (tuple(map(column_name, names or ())) for names in (self.situation, self.outcome))
            if "choice" in (*seen, *learned):
                raise NeuroactrError("data.situation and data.outcome are for columns other than 'choice'.")
            opening = {"instructions": self.instructions.rstrip() + "\n"} if self.instructions else {}
            return TableNarration(seen, learned, **opening)
        if task is None or (narration := narration_of(task)) is None:
            raise NeuroactrError(
                f"{task.name if task else self.file} does not say how its trials read as text. Name the "
                "columns that a player sees before choosing and after: --data.situation '[NAME, ...]' "
                "--data.outcome '[NAME, ...]'."
            )
        if self.wording is None:
            return narration
        known = get_args(get_type_hints(type(narration)).get("wording"))
        if self.wording not in known:
            raise NeuroactrError(
                f"{task.name} has no wording '{self.wording}'. {suggest(self.wording, known)}"
            )
        return replace(narration, wording=self.wording)  # type: ignore[type-var]


class Material(ABC):
    """One task's choices, in splits. A recording's column `scored` marks the rows of its split."""

    name: str
    options: list[str]
    narration: Narration | None
    test_splits: list[str]
    task: Task | None = None  # on which to see the head play
    following: Following | None = None
    followers: Followers | None = None

    @abstractmethod
    def recording(self, split: str, epoch: int = 0) -> Recording:
        """Return a split. Its trials may have `p_OPTION`, and the agents' `production` and utilities."""

    def competition(self) -> Competition | None:
        """Return the productions that compete for the decision, if any are known to."""
        return None

    def competitors(self) -> list[str]:
        """Return the productions among which the agents choose, whichever options those lead to."""
        return []

    def player_hashes(self) -> tuple[set[int], set[int]]:
        """Return a hash of the trials of each person who is only trained on, and of each who is scored."""
        return set(), set()

    def spec(self, *, with_utilities: bool) -> TaskSpec:
        """Describe the task for a head."""
        narration = self.narration
        competition = self.competition() if with_utilities and not self.following else None
        following = self.following
        if following and with_utilities:
            following = replace(following, productions=self.competitors())
        settings, example = (describe(narration), example_text(narration)) if narration else (None, "")
        return TaskSpec(self.name, self.options, settings, example, competition, following)


def require_at_least(least: float, settings: Mapping[str, Any], group: str, *names: str) -> None:
    """Raise unless each named setting is at least `least`, or None."""
    for name in names:
        if settings[name] is not None and not settings[name] >= least:
            raise NeuroactrError(f"{group}.{name} must be at least {least}, not {settings[name]}.")
