"""Grammars from sentences."""

import itertools
import re

import pytest

from neuroactr.induction.grammar import induce_grammar
from neuroactr.io.errors import NeuroactrError

LEXICON = {"d": "the", "n": "dog cat girl butler gardener", "v": ["chased", "thought", "said", "claimed"]}
SENTENCES = [
    "The dog chased the cat.",
    "The girl thought the dog chased the cat.",
    "The butler said the girl thought the dog chased the cat.",
    "The gardener claimed the butler said the girl thought the dog chased the cat.",
]
WORDS = {"d": "the", "n": "cat", "v": "said"}


def test_the_published_grammar():
    assert str(induce_grammar(SENTENCES, LEXICON)) == "S -> NP VP\nNP -> d n\nVP -> v NP | v S"


def test_it_recognises_just_the_language():
    grammar = induce_grammar(SENTENCES[::-1], LEXICON)
    for classes in (each for length in range(9) for each in itertools.product("dnv", repeat=length)):
        expected = bool(re.fullmatch("(dnv)+dn", "".join(classes)))
        assert grammar.recognises(" ".join(map(WORDS.get, classes))) is expected
    assert not grammar.recognises("The dog chased the zebra.")


def test_it_generates_and_recognises_deep_embeddings():
    grammar = induce_grammar(SENTENCES, LEXICON)
    sentence = grammar.generate(2000, seed=1)
    assert re.fullmatch(r"(the \w+ (chased|thought|said|claimed) ){2001}the \w+\.", sentence.lower())
    assert grammar.recognises(sentence) and not grammar.recognises(sentence + " said")


@pytest.mark.parametrize(
    ("sentence", "printed"),
    [
        (lambda n: "the dog " * n + "chased " * n, "S -> d n v | d n S v"),
        (lambda n: "the dog chased " + "said " * (n - 1), "S -> d n v | S v"),
    ],
)
def test_embedding_in_the_centre_and_on_the_left(sentence, printed):
    grammar = induce_grammar([sentence(n) for n in (1, 2, 3)], LEXICON)
    assert str(grammar) == printed
    assert grammar.recognises(sentence(50)) and not grammar.recognises("the dog " + sentence(50))


@pytest.mark.parametrize(
    ("sentences", "message"),
    [
        (
            [*SENTENCES, "The gardner said the cat."],
            ":5:1: 'gardner' is not in the lexicon. Did you mean 'gardener'",
        ),
        (SENTENCES[:2], "three shortest sentences"),
        ([SENTENCES[0], SENTENCES[1], SENTENCES[3]], "do not each add the same word classes"),
    ],
)
def test_mistakes(sentences, message):
    with pytest.raises(NeuroactrError, match=message):
        induce_grammar(sentences, LEXICON)


def test_sentences_and_lexicon_from_files(tmp_path):
    (tmp_path / "sentences.txt").write_text("\r\n\r\n".join(["# examples", *SENTENCES]), encoding="utf-16")
    lines = [
        "# classes",
        "D: the",
        "n -> dog | cat | girl",
        "n: butler, gardener",
        "v: chased thought said claimed",
    ]
    (tmp_path / "lexicon.txt").write_text("\n".join(lines))
    grammar = induce_grammar(tmp_path / "sentences.txt", tmp_path / "lexicon.txt")
    assert str(grammar) == "S -> NP VP\nNP -> d n\nVP -> v NP | v S"
    assert grammar.lexicon["n"] == ("dog", "cat", "girl", "butler", "gardener")


@pytest.mark.parametrize(
    ("lexicon", "message"),
    [
        (["d: the", "n dog cat"], ":2:1: write a word class and its words"),
        (["d: the", "n:"], ":2:1: the word class 'n' needs"),
        ({"_d": "the"}, "the word class '_d' needs"),
        ({}, "the lexicon is empty"),
        ({**LEXICON, "v2": "dog"}, ":1:1: 'dog' is in the classes n and v2"),
    ],
)
def test_mistakes_in_the_lexicon(lexicon, message):
    with pytest.raises(NeuroactrError, match=message):
        induce_grammar(SENTENCES, lexicon)


def test_words_keep_their_marks_however_those_are_saved():
    grammar = induce_grammar(SENTENCES, {**LEXICON, "N": "fiance\u0301e बिल्ली mother-in-law"})
    assert grammar.lexicon["n"][-3:] == ("fianc\u00e9e", "बिल्ली", "mother-in-law")
    assert grammar.recognises("The fianc\u00e9e chased the बिल्ली.")
