"""Tables of trials to transcripts. A decision sees its own situation and earlier trials, and no more."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pandas as pd

from neuroactr.engine.narration import Narration, Trial
from neuroactr.io.tables import labels, numbers, refuse, tidy_table

_PLAYER_COLUMNS = ("agent", "participant", "subject")


@dataclass(frozen=True)
class Transcript:
    """One player's text, in pieces that are tokenised apart so that no token spans a choice."""

    pieces: tuple[str, ...]
    decisions: dict[int, int]  # row of the table -> the piece that ends just before its choice

    @property
    def text(self) -> str:
        return "".join(self.pieces)


@dataclass(frozen=True)
class Decision:
    """All that a player could know when choosing."""

    row: int
    situation: Trial
    earlier: tuple[Trial, ...]
    played: bool


def check_trials(table: pd.DataFrame, narration: Narration, options: Sequence[str]) -> pd.DataFrame:
    """Return a user's table with `agent`, `trial`, `choice` and the task's columns, typed and checked."""
    table = tidy_table(table, required=narration.situation_columns)
    player = next((name for name in _PLAYER_COLUMNS if name in table), None)
    if player:
        refuse(table, player, table[player].isna(), "every row needs its player")
    absent = [name for name in ("choice", *narration.outcome_columns) if name not in table]
    trials = table.assign(agent=table[player] if player else 1, **dict.fromkeys(absent))
    if "choice" in absent:
        for name in narration.outcome_columns:
            refuse(trials, name, trials[name].notna(), "an outcome needs a 'choice' column beside it")
    if "trial" in table:
        trials["trial"] = numbers(table, "trial")
        twice = trials.duplicated(["agent", "trial"])
        refuse(table, "trial", twice, "this player has that trial twice. Tell players apart by 'agent'")
    else:
        trials["trial"] = trials.groupby("agent").cumcount() + 1
    trials = narration.check(trials.assign(choice=labels(trials, "choice", options)))
    last = trials["trial"] == trials.groupby("agent")["trial"].transform("max")
    for name in narration.outcome_columns:
        lacking = trials["choice"].notna() & ~last & trials[name].isna()
        refuse(trials, name, lacking, "later trials depend on how this one went, so it needs a value")
    return trials


def decisions(trials: pd.DataFrame, narration: Narration) -> Iterator[list[Decision]]:
    """Yield each player's decisions in trial order. A row with no choice is part of nobody's past."""
    columns = [*narration.situation_columns, "choice", *narration.outcome_columns]
    records: list[Trial] = trials[columns].to_dict("records")  # type: ignore[assignment]
    ordered = trials.reset_index(drop=True).sort_values("trial", kind="stable")
    for rows in ordered.groupby("agent", sort=False).groups.values():
        earlier: tuple[Trial, ...] = ()
        own = []
        for row in rows:
            record = records[row]
            situation = {name: record[name] for name in narration.situation_columns}
            own.append(Decision(row, situation, earlier, played=not pd.isna(record["choice"])))
            if own[-1].played:
                earlier += (record,)
        yield own


def transcribe(trials: pd.DataFrame, narration: Narration) -> list[Transcript]:
    """Return one transcript for each player's played trials, and one for each row with no choice."""
    transcripts = []
    for own in decisions(trials, narration):
        played = [decision for decision in own if decision.played]
        groups = [played, *([decision] for decision in own if not decision.played)]
        transcripts += [_transcript(group, narration) for group in groups if group]
    return transcripts


def example_text(narration: Narration) -> str:
    """Return the transcript of the narration's own example, which shows its wording."""
    return "".join(_pieces(narration.example, narration))


def _transcript(group: Sequence[Decision], narration: Narration) -> Transcript:
    last = group[-1]
    return Transcript(
        pieces=(*_pieces(last.earlier, narration), narration.situation(last.situation)),
        decisions={decision.row: 1 + 2 * len(decision.earlier) for decision in group},
    )


def _pieces(played: Sequence[Trial], narration: Narration) -> Iterator[str]:
    yield narration.instructions
    for trial in played:
        yield narration.situation({name: trial[name] for name in narration.situation_columns})
        yield narration.outcome(trial)
