"""Transcripts in the form of Psych-101: JSON Lines with `text`, `experiment` and `participant`."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from neuroactr.io.errors import NeuroactrError
from neuroactr.io.text import read_text
from neuroactr.llm.transcripts import Passage, Recording, Transcript

_CHOICE = re.compile(r"( *)<<(.*?)>>")


def holds_transcripts(path: object) -> bool:
    """Tell a file of transcripts from a table, by its name."""
    return isinstance(path, str | Path) and Path(path).suffix.lower() in (".jsonl", ".ndjson", ".json")


def read_transcripts(path: str | Path) -> dict[str, Recording]:
    """Return each experiment's recording. A choice is inside `<<` and `>>`, and `<<>>` is one not made.

    The trials have `agent`, `trial`, `choice`, and the transcript's `line` in the file.
    """
    found: dict[str, tuple[list[dict[str, Any]], list[Transcript]]] = {}
    for line, entry in _entries(path):
        place = f"{path}:{line}"
        rows, transcripts = found.setdefault(str(entry.get("experiment") or Path(path).stem), ([], []))
        transcript, choices = _parse(entry["text"], len(rows), place)
        transcripts.append(transcript)
        agent = str(entry.get("participant", f"line {line}"))
        rows += [
            {"place": place, "line": line, "agent": agent, "trial": number, "choice": choice or None}
            for number, choice in enumerate(choices, start=1)
        ]
    if not found:
        raise NeuroactrError(f"{path}: the file is empty.")
    return {
        name: Recording(pd.DataFrame(rows).set_index("place").astype({"choice": "string"}), transcripts)
        for name, (rows, transcripts) in found.items()
    }


def _entries(path: str | Path) -> Iterator[tuple[int, dict[str, Any]]]:
    for line, text in enumerate(read_text(path).split("\n"), start=1):
        if not text.strip():
            continue
        try:
            entry = json.loads(text)
        except json.JSONDecodeError as error:
            raise NeuroactrError(
                f"{path}:{line}: not valid JSON ({error.msg}). Each line must be one whole object."
            ) from None
        if not isinstance(entry, dict) or not isinstance(entry.get("text"), str):
            raise NeuroactrError(f"{path}:{line}: each line must be an object with a 'text'.")
        yield line, entry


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
