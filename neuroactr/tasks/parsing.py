"""Self-paced reading of short sentences, scored by the tree that the model builds."""

import copy
import random
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from jaxtyping import Int
from torch import Tensor

from neuroactr.engine.lookup import ValueLookup
from neuroactr.engine.rows import Rows
from neuroactr.engine.task import Experiment, Lab, Task
from neuroactr.engine.values import NIL, Codes, equal
from neuroactr.io.errors import NeuroactrError
from neuroactr.io.tables import need_columns, numbers, refuse, texts
from neuroactr.language.values import String

_GRAMMAR = {
    "s": ["np vp"],
    "np": ["determiner nominal", "name"],
    "nominal": ["adjective nominal", "noun", "noun"],
    "vp": ["intransitive", "transitive np", "clausal s", "prepositional pp"],
    "pp": ["preposition np"],
}
# The usual words and the held-out ones. The model knows them all.
_LEXICON = {
    "determiner": ("the a", "this every"),
    "name": ("Mary Bill", "Ada Omar"),
    "adjective": ("big red", "small green"),
    "noun": ("dog child rose saw", "cat farmer dove shot"),
    "intransitive": ("slept rose", "vanished dove"),
    "transitive": ("liked saw", "found shot"),
    "clausal": ("said", "knew"),
    "prepositional": ("sat", "stood"),
    "preposition": ("on at", "near behind"),
}
_LONGEST = (7, 12)  # words in a usual sentence, and in a held-out one
_POOL, _MOST_SENTENCES = 300, 1000
_NODE = ("word", "category", "phrase", "clause", "attached")
_TIME_LIMIT, _X, _Y = 10.0, 150, 150


class Parsing(Task):
    """Each agent reads `sentences` sentences of a small grammar, starting afresh on each. A trial is a word.

    At the key press, the imaginal buffer must hold the word's node: the `word`, its `category`, the `phrase`
    and any `clause` that it is the left corner of, and `attached t`. Those nodes determine the tree.
    `held_out` sentences have other words, and can be longer.
    """

    name = "parser"
    model = Path(__file__).parent / "models" / "parser.lisp"
    by = "position"
    options = tuple(_LEXICON)  # a choice is the category that the word is given

    def __init__(self, sentences: int = 1, *, held_out: bool = False) -> None:
        if not 1 <= sentences <= _MOST_SENTENCES:
            raise NeuroactrError(
                f"the parser reads from 1 to {_MOST_SENTENCES:,} sentences, not {sentences}."
            )
        self.sentences, self.longest = sentences, _LONGEST[held_out]
        lexicon = {category: lists[held_out].split() for category, lists in _LEXICON.items()}
        self.words = pd.DataFrame(_pool(lexicon, self.longest))

    def stage(self, lab: Lab) -> Experiment:
        return _Reading(self, lab)

    def episodes(self, trials: pd.DataFrame) -> pd.Series:
        """Each sentence is one, and is known by the trial before it."""
        need_columns(trials, "trial", "position", "sentence")
        return numbers(trials, "trial") - numbers(trials, "position")

    def following(self, trials: pd.DataFrame, longest: int) -> tuple[Task, pd.DataFrame]:
        """Each agent reads the one `sentence` of its episode, from the first word."""
        firsts = self.words[self.words["position"] == 1]
        rows = texts(trials, "sentence").map(pd.Series(firsts.index, index=firsts["sentence"]))
        refuse(trials, "sentence", rows.isna() & ~trials["ABSENT"], "the task has no such sentence")
        late = numbers(trials, "position", allow_missing=True).sub(trials["STEP"]).fillna(1) != 1
        refuse(trials, "position", late, "a sentence needs its first word")
        task = copy.copy(self)
        task.sentences = 1
        return task, trials.assign(row=rows, TIME_LIMIT=_TIME_LIMIT)


def _derive(
    spine: tuple[str, ...], lexicon: Mapping[str, list[str]], chance: random.Random
) -> Iterator[tuple[str, ...]]:
    """Expand the first category of `spine`, and yield each word with those that it is the left corner of."""
    if spine[0] in lexicon:
        yield (chance.choice(lexicon[spine[0]]), *spine)
        return
    corner, *others = chance.choice(_GRAMMAR[spine[0]]).split()
    for branch in ((corner, *spine), *((other,) for other in others)):
        yield from _derive(branch, lexicon, chance)


def _pool(lexicon: Mapping[str, list[str]], longest: int) -> Iterator[dict[str, Any]]:
    """Yield a row for each word of some distinct sentences."""
    chance, sentences = random.Random(0), dict[str, list[tuple[str, ...]]]()
    while len(sentences) < _POOL:
        if len(words := list(_derive(("s",), lexicon, chance))) <= longest:
            sentences[" ".join(word for word, *_ in words)] = words
    for sentence, words in sentences.items():
        for position, (word, *spine) in enumerate(words, 1):
            yield {"sentence": sentence, "position": position, "word": word, "answer": " ".join(spine)}


class _Reading(Experiment):
    def __init__(self, task: Parsing, lab: Lab) -> None:
        super().__init__(lab)
        words, self._sentences = task.words, task.sentences
        self._window = lab.open_window()
        looks, forms = pd.factorize(words["word"])
        self._screen = lab.display.add([self._window.centred_text(form, _X, _Y) for form in forms])
        self._look, self._opens = lab.tensor(looks), lab.tensor([*words["position"].eq(1), True], torch.bool)
        self._firsts = self._opens[:-1].nonzero()[:, 0]
        nodes = [
            (String(word), *[*answer.split(), None][:3], "t")
            for word, answer in zip(words["word"], words["answer"], strict=True)
        ]
        self._nodes = lab.tensor([[*map(lab.encode, node)] for node in nodes])
        lab.supply("imaginal", _NODE)
        # A category is a symbol, and a recorded choice is a string, as a key is.
        self._spelt = ValueLookup(lab.core, {name: lab.encode(String(name)) for name in _LEXICON}, NIL)
        self._records = lab.record(
            task.sentences * task.longest,
            choice=str,
            phrase=str,
            clause=str,
            attached=bool,
            rt=float,
            correct=bool,
            row=int,
        )
        self._records.join("row", words)
        self._read = lab.field(0)  # sentences

    def start(self, rows: Rows) -> None:
        drawn = self._firsts.index_select(0, self.lab.below(rows, len(self._firsts)))
        self._show(rows, self.lab.observed(rows, "row", drawn))
        self.lab.fixate(rows, self._window.x + _X, self._window.y + _Y)

    def _show(self, rows: Rows, row: Int[Tensor, " row"]) -> None:
        self._records.write(rows, row=row)
        self._screen.show(rows, self._look.index_select(0, row))
        self.lab.after(rows, _TIME_LIMIT)

    def on_key(self, rows: Rows, keys: Codes) -> None:
        imaginal = self.lab.engine.parts.buffers["imaginal"]
        node = torch.stack([imaginal.slot(rows, slot) for slot in _NODE], dim=1)
        _, category, phrase, clause, attached = node.unbind(dim=1)
        correct = equal(node, self._nodes.index_select(0, self._records.read(rows, "row"))).all(dim=1)
        spelt = self._spelt(category)
        choice = spelt.where(spelt != NIL, category)
        self._records.write(rows, choice=choice, phrase=phrase, clause=clause, attached=attached != NIL)
        self._records.write(rows, rt=self.lab.trial_time(rows), correct=correct)
        self.on_timer(rows)

    def on_timer(self, rows: Rows) -> None:
        following = self._records.read(rows, "row") + 1
        over = self._opens.index_select(0, following)
        read = self._read[rows] = self._read[rows] + over
        going_on = self.lab.next_trial(rows, last=read == self._sentences)
        if within := going_on.where(~going_on.pick(over)):
            self._show(within, within.pick(going_on.pick(following)).clamp(max=len(self._look) - 1))
        if between := going_on.where(going_on.pick(over)):
            self.lab.reset(between)
            self.start(between)
