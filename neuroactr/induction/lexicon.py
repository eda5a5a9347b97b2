"""Word classes and their words."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence

from neuroactr.induction.reading import Source, source_lines
from neuroactr.io.errors import NeuroactrError, Place, guess, located

Lexicon = Mapping[str, str | Iterable[str]] | Source
_Entry = tuple[str, str, Place | None]  # a class, some of its words, and where they stand


def words_of(text: str) -> list[str]:
    """Return the words, without punctuation or a comment."""
    text = unicodedata.normalize("NFC", text.partition("#")[0]).replace("\u2019", "'")
    # A regular expression's \w leaves out the marks with which many scripts write their vowels.
    kept = "".join(each if unicodedata.category(each)[0] in "LMN" or each in "'-_" else " " for each in text)
    return re.findall(r"[^ '-]+(?:['-][^ '-]+)*", kept)


def read_lexicon(lexicon: Lexicon) -> dict[str, tuple[str, ...]]:
    """Return each class, in lower case, with its words. A class may be given more than once."""
    classes: dict[str, tuple[str, ...]] = {}
    for name, text, place in _entries(lexicon):
        if not (name.isidentifier() and name[0].isalpha() and words_of(text)):
            cause = f"the word class '{name}' needs a name such as n or verb, and some words."
            raise NeuroactrError(located(place, cause))
        classes[name.lower()] = (*classes.get(name.lower(), ()), *words_of(text))
    if not classes:
        raise NeuroactrError("the lexicon is empty. Give each word class its words, as in n: dog cat")
    return classes


def _entries(lexicon: Lexicon) -> Iterator[_Entry]:
    if isinstance(lexicon, Mapping):
        for name, words in lexicon.items():
            yield name, words if isinstance(words, str) else " ".join(words), None
        return
    file, lines = source_lines(lexicon, "lexicon")
    for number, line in enumerate(lines, 1):
        if words_of(line):
            place = Place(file, number, 1)
            if not (found := re.fullmatch(r"(.*?)(?::|->|\u2192)(.*)", line)):
                raise NeuroactrError(located(place, "write a word class and its words, as in n: dog cat"))
            yield found[1].strip(), found[2], place


def classes_of(sentence: str, classes: Mapping[str, Sequence[str]], place: Place) -> tuple[str, ...]:
    """Return the one class of each word."""
    tags = []
    for word in map(str.lower, words_of(sentence)):
        found = [name for name, words in classes.items() if word in map(str.lower, words)]
        if len(found) > 1:
            cause = f"'{word}' is in the classes {' and '.join(found)}. Use another."
            raise NeuroactrError(located(place, cause))
        if not found:
            hint = guess(word, (each for words in classes.values() for each in words))
            raise NeuroactrError(located(place, f"'{word}' is not in the lexicon. {hint}".strip()))
        tags += found
    return tuple(tags)
