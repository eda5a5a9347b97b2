"""A phrase-structure grammar from sentences that each embed the one before."""

import random
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import count, pairwise

from neuroactr.induction.learner import InductionError
from neuroactr.induction.lexicon import Lexicon, classes_of, read_lexicon, words_of
from neuroactr.induction.reading import Source, source_lines
from neuroactr.induction.rules import InducedRules, induce
from neuroactr.induction.terms import CONS, Term
from neuroactr.io.errors import NeuroactrError, Place

Symbols = tuple[str, ...]
Productions = dict[str, list[Symbols]]
START = "S"


@dataclass(frozen=True)
class Grammar:
    """Non-terminals are in capitals, and word classes in lower case. `str()` prints the productions."""

    productions: Mapping[str, Sequence[Symbols]]
    lexicon: Mapping[str, Sequence[str]]
    rules: InducedRules  # the recursive structure that it was read from

    def __str__(self) -> str:
        return "\n".join(
            f"{name} -> {' | '.join(map(' '.join, choices))}" for name, choices in self.productions.items()
        )

    def generate(self, embeddings: int = 0, *, seed: int = 0) -> str:
        """Return a sentence with this many sentences nested inside it, in random words."""
        if embeddings < 0:
            raise NeuroactrError(f"the number of embeddings must be 0 or more, not {embeddings}.")
        rng, words, pending, left = random.Random(seed), [], [START], embeddings + 1
        while pending:
            symbol = pending.pop()
            if symbol in self.lexicon:
                words.append(rng.choice(self.lexicon[symbol]))
                continue
            left -= symbol == START
            choices = self.productions[symbol]
            suitable = [each for each in choices if (START in each) == (left > 0)]
            pending += reversed(rng.choice(suitable or choices))
        text = " ".join(words)
        return f"{text[0].upper()}{text[1:]}."

    def recognises(self, sentence: str) -> bool:
        """Tell whether the grammar derives the sentence. Case and punctuation do not count."""
        words = [word.lower() for word in words_of(sentence)]
        known = {name: {word.lower() for word in listed} for name, listed in self.lexicon.items()}
        # What is still expected is a chain of links, (symbol, next link, length), which derivations share.
        links: list[tuple[str, int, int]] = [("", 0, 0), (START, 0, 1)]
        pending = [(0, 1)]
        while pending:
            at, link = pending.pop()
            symbol, rest, length = links[link]
            if at + length > len(words) or not length:  # each symbol stands for at least one word
                if not length and at == len(words):
                    return True
            elif symbol in known:
                if words[at] in known[symbol]:
                    pending.append((at + 1, rest))
            else:
                for choice in self.productions[symbol]:
                    top = rest
                    for each in reversed(choice):
                        links.append((each, top, links[top][2] + 1))
                        top = len(links) - 1
                    pending.append((at, top))
        return False


def induce_grammar(sentences: Source, lexicon: Lexicon) -> Grammar:
    """Induce a grammar from the shortest sentences of a language, in a file or a list.

    `lexicon` gives each word class its words: `{"d": "the a", "n": ["dog", "cat"]}`, or a file or a list
    with lines such as `n: dog cat`.
    """
    classes = read_lexicon(lexicon)
    file, lines = source_lines(sentences, "sentences")
    tagged = {classes_of(line, classes, Place(file, at, 1)) for at, line in enumerate(lines, 1)}
    shapes = sorted(tagged - {()}, key=len)
    if len(shapes) < 3 or len(set(map(len, shapes))) < len(shapes):
        raise InductionError(
            f"{file}: a grammar needs the three shortest sentences of a language, or more, each longer "
            f"than the one before. These have the lengths {[len(shape) for shape in shapes]}."
        )
    # With the rest of the text as an argument, a rule can also put words after the embedded sentence.
    equations = [f"sentence({at},Rest) = [{','.join(shape)}|Rest]" for at, shape in enumerate(shapes, 1)]
    irregular = InductionError(
        f"{file}: the sentences do not each add the same word classes to the one before."
    )
    try:
        rules = induce(equations)
    except InductionError:  # its advice is about equations, which the user has not written
        raise irregular from None
    choices = [_symbols(rule.right) for rule in rules.rules]
    has_subfunctions = any(rule.left.head != "sentence" for rule in rules.rules)
    if has_subfunctions or [each.count(START) for each in choices] != [0, 1]:
        raise irregular
    return Grammar(_with_shared_starts(_with_phrases({START: choices}), classes), classes, rules)


def _symbols(body: Term) -> Symbols:
    """Read a right side from left to right. A recursive call is a sentence, and then its last argument."""
    symbols = []
    while body.arguments:
        symbols.append(body.arguments[0].head if body.head == CONS else START)
        body = body.arguments[-1]
    return tuple(symbols)


def _phrase_name(head: str, taken: Collection[str]) -> str:
    stem = head if head.isupper() else f"{head[0].upper()}P"
    return next(name for number in count(1) if (name := f"{stem}{number if number > 1 else ''}") not in taken)


def _with_phrases(productions: Productions) -> Productions:
    """Give the commonest repeated sequence a non-terminal, for as long as there is one.

    A sequence that only stands at the same place in different alternatives is not a phrase of its own.
    """
    while True:
        places: dict[Symbols, set[tuple[str, int]]] = {}
        for name, choices in productions.items():
            for choice in choices:
                for at, pair in enumerate(pairwise(choice)):
                    places.setdefault(pair, set()).add((name, at))
        uses = Counter(
            pair for choices in productions.values() for each in choices for pair in pairwise(each)
        )
        repeated = [pair for pair, _ in uses.most_common() if len(places[pair]) > 1 and START not in pair]
        if not repeated:
            return _without_single_uses(productions)
        phrase = _phrase_name(repeated[0][-1], productions)
        productions = {
            name: [_replaced(each, repeated[0], (phrase,)) for each in choices]
            for name, choices in productions.items()
        } | {phrase: [repeated[0]]}


def _without_single_uses(productions: Productions) -> Productions:
    """Write out a phrase that ended up inside just one longer phrase, and number the others afresh."""
    for name in list(productions)[1:]:
        if sum(each.count(name) for choices in productions.values() for each in choices) == 1:
            (content,) = productions.pop(name)
            productions = {
                k: [_replaced(each, (name,), content) for each in v] for k, v in productions.items()
            }
    names = {START: START}
    for name in list(productions)[1:]:
        names[name] = _phrase_name(name[:2], names.values())
    return {names[k]: [tuple(names.get(s, s) for s in each) for each in v] for k, v in productions.items()}


def _replaced(symbols: Symbols, old: Symbols, new: Symbols) -> Symbols:
    result, at = list[str](), 0
    while at < len(symbols):
        found = symbols[at : at + len(old)] == old
        result += new if found else symbols[at : at + 1]
        at += len(old) if found else 1
    return tuple(result)


def _with_shared_starts(productions: Productions, classes: Collection[str]) -> Productions:
    """Where the kinds of sentence start with the same phrase, what follows it is a phrase too."""
    first, second = productions[START]
    if first[0] != second[0] or first[0] in classes or not (first[1:] and second[1:]):
        return productions
    rest = _phrase_name(first[1], productions)
    return productions | {START: [(first[0], rest)], rest: [first[1:], second[1:]]}
