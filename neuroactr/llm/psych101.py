"""Transcripts in the form of Psych-101: JSON Lines with `text`, `experiment` and `participant`."""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from neuroactr.io.errors import NeuroactrError
from neuroactr.io.text import plain_name, read_text
from neuroactr.llm.transcripts import Passage, Recording, Transcript, as_labels

_CHOICE = re.compile(r"( *)<<(.*?)>>")
_KEYS = ("text", "experiment", "participant")


def holds_transcripts(path: object) -> bool:
    """Tell a file of transcripts from a table, by its name."""
    return isinstance(path, str | Path) and plain_name(path).suffix.lower() in (".jsonl", ".ndjson", ".json")


def read_transcripts(path: str | Path) -> dict[str, Recording]:
    """Return each experiment's recording. A choice is inside `<<` and `>>`, and `<<>>` is one not made.

    The trials have `agent`, `trial`, `choice`, and the transcript's `line` in the file.
    """
    found: dict[str, tuple[list[dict[str, Any]], list[Transcript]]] = {}
    spellings: dict[str, str] = {}
    made: Counter[tuple[str, str]] = Counter()  # one person may have several transcripts
    for line, entry in _entries(path):
        place = f"{path}:{line}"
        name = entry.get("experiment", "").strip() or plain_name(path).stem
        rows, transcripts = found.setdefault(spellings.setdefault(name.casefold(), name), ([], []))
        transcript, choices = _parse(entry["text"], len(rows), place)
        transcripts.append(transcript)
        agent = entry.get("participant", "").strip() or f"line {line}"
        first = made[name.casefold(), agent] + 1
        made[name.casefold(), agent] += len(choices)
        rows += [
            {"place": place, "line": line, "agent": agent, "trial": number, "choice": choice or None}
            for number, choice in enumerate(choices, start=first)
        ]
    if not found:
        raise NeuroactrError(f"{path}: the file is empty.")
    return {name: Recording(_table(rows), transcripts) for name, (rows, transcripts) in found.items()}


def _table(rows: list[dict[str, Any]]) -> pd.DataFrame:
    trials = pd.DataFrame(rows).set_index("place")
    return trials.assign(choice=as_labels(trials["choice"]))


def _entries(path: str | Path) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yield each object with its line or, in a file that is one JSON array, its number."""
    text = read_text(path)
    if text.lstrip().startswith("["):
        entries = list(enumerate(_decoded(text, path, 1), start=1))
    else:
        lines = enumerate(text.split("\n"), start=1)
        entries = [(line, _decoded(each, path, line)) for line, each in lines if each.strip()]
    for line, entry in entries:
        known = (
            {key.strip().lower(): value for key, value in entry.items()} if isinstance(entry, dict) else {}
        )
        if not isinstance(known.get("text"), str):
            raise NeuroactrError(f"{path}:{line}: each line must be an object with a 'text'.")
        yield line, {key: _composed(str(known[key])) for key in _KEYS if known.get(key) is not None}


def _decoded(text: str, path: str | Path, line: int) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        place, cause = (
            line + getattr(error, "lineno", 1) - 1,
            getattr(error, "msg", "it is too long or too deep"),
        )
        raise NeuroactrError(
            f"{path}:{place}: not valid JSON ({cause}). Each line must be one whole object."
        ) from None


def _composed(text: str) -> str:
    """JSON's escapes can spell accents apart, and half a character, which no tokenizer takes."""
    return unicodedata.normalize("NFC", text.encode(errors="replace").decode())


def _parse(text: str, first_row: int, place: str) -> tuple[Transcript, list[str]]:
    """A line with no choice is a trial too, so that a window can start there. The marks are left out."""
    text = text.replace("\r\n", "\n")
    if "<<" in _CHOICE.sub("", text):
        raise NeuroactrError(f"{place}: a '<<' has no '>>' after it on its line.")
    if not (first := _CHOICE.search(text)):
        raise NeuroactrError(f"{place}: the text has no choice. Put each one inside << and >>.")
    head = text[: text.rfind("\n", 0, first.start()) + 1]
    instructions = head[: head.rfind("\n\n") + 2] if "\n\n" in head else head
    passages: list[Passage] = []
    choices: list[str] = []
    for line in text[len(instructions) :].splitlines(keepends=True):
        before, *parts = _CHOICE.split(line)
        if not parts:
            passages.append(Passage(line, ""))
        for space, choice, after in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
            passages.append(Passage(before, space + choice.strip(), first_row + len(choices)))
            choices.append(choice.strip())
            before = after
        if parts:
            passages[-1] = passages[-1]._replace(outcome=passages[-1].outcome + before)
    return Transcript(instructions, passages), choices
