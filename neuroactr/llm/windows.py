"""Transcripts as tokens, in windows that fit a context."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import torch
from jaxtyping import Int
from torch import Tensor

from neuroactr.io.errors import NeuroactrError
from neuroactr.llm.transcripts import Transcript

_OVERLAP = 0.25  # of the context, which a window repeats from the one before
_WIDTH_STEP = 8  # tokens. Kernels are chosen anew for each shape of batch, so there should be few


class Window(NamedTuple):
    """Tokens that one causal pass reads, for several decisions."""

    tokens: list[int]
    places: list[int]  # the token before each choice
    rows: list[int]  # each choice's row of the table


class Tokens(NamedTuple):
    """A batch of windows. Padding comes after every real token, so the causal mask already hides it."""

    ids: Int[Tensor, "window token"]
    places: Int[Tensor, " decision"]  # in the flattened `ids`

    @classmethod
    def of(cls, windows: Sequence[Window]) -> "Tokens":
        longest = max(len(window.tokens) for window in windows)
        width = -(-longest // _WIDTH_STEP) * _WIDTH_STEP
        ids = [window.tokens + [0] * (width - len(window.tokens)) for window in windows]
        places = [number * width + place for number, window in enumerate(windows) for place in window.places]
        return cls(torch.tensor(ids), torch.tensor(places, dtype=torch.long))


class Encoder:
    """Tokenises each distinct piece of text once, and cuts transcripts to `context` tokens."""

    def __init__(self, tokenizer: Any, context: int) -> None:
        self._tokenizer, self.context = tokenizer, context
        self.overlap = int(_OVERLAP * context)
        bos = tokenizer.bos_token_id
        self._start = [bos] if tokenizer("a").input_ids[:1] == [bos] else []

    def tokens(self, texts: Iterable[str]) -> dict[str, list[int]]:
        """Return the tokens of each text. One that spells a special token stays plain text."""
        distinct = list(dict.fromkeys(texts))
        settings = {"add_special_tokens": False, "split_special_tokens": True, "verbose": False}
        return dict(zip(distinct, self._tokenizer(distinct, **settings).input_ids, strict=True))

    def opening(self, instructions: Sequence[int]) -> list[int]:
        """Return what every window starts with: the instructions, up to half the context."""
        return [*self._start, *instructions][: max(1, self.context // 2)] or [0]

    def windows(self, transcripts: Sequence[Transcript]) -> list[Window]:
        """Return windows in which each choice is read once. They part between trials, and overlap."""
        texts = (text for each in transcripts for passage in each.passages for text in passage[:2])
        known = self.tokens(itertools.chain([""], (each.instructions for each in transcripts), texts))
        return [window for each in transcripts for window in self._cut(each, known) if window.rows]

    def _cut(self, transcript: Transcript, known: dict[str, list[int]]) -> Iterator[Window]:
        """Where a window ends depends on nothing after a choice, or its extent would give that away."""
        instructions = known[transcript.instructions]
        opening = self.opening(instructions)
        window, trials = Window([*self._start, *instructions] or [0], [], []), list[list[int]]()
        unanswered = 0  # tokens since the last outcome. They may show what the next choice is about
        for passage in transcript.passages:
            situation, outcome = known[passage.situation], known[passage.outcome]
            self.require_room(len(situation) + len(outcome), passage.situation)
            if len(window.tokens) + len(situation) > self.context:
                yield _trimmed(window)
                room, repeated = self.context - len(situation), max(self.overlap, unanswered)
                window = Window(opening[:room] + latest(trials, min(repeated, room - len(opening))), [], [])
            window.tokens.extend(situation)
            if passage.row is not None:
                window.places.append(len(window.tokens) - 1)
                window.rows.append(passage.row)
            window.tokens.extend(outcome)
            trials.append(situation + outcome)
            unanswered = 0 if outcome else unanswered + len(situation)
        yield _trimmed(window)

    def require_room(self, length: int, text: str) -> None:
        """Raise unless a trial of this many tokens, which opens with `text`, fits the context alone."""
        if length + len(self._start) > self.context:
            raise NeuroactrError(
                f"A single trial has {length:,} tokens, and the context holds {self.context:,}. Shorten it, "
                f"or train with a larger model.context. It starts: {text[:60]!r}."
            )


def latest(trials: Sequence[Sequence[int]], room: int) -> list[int]:
    """Return the tokens of as many of the last trials as fit whole."""
    lengths = itertools.accumulate(len(trial) for trial in reversed(trials))
    count = sum(1 for _ in itertools.takewhile(lambda length: length <= room, lengths))
    return list(itertools.chain.from_iterable(trials[len(trials) - count :]))


def _trimmed(window: Window) -> Window:
    """Nothing after the last choice is needed."""
    return window._replace(tokens=window.tokens[: window.places[-1] + 1]) if window.places else window
