import pytest

import neuroactr as na


def bracketed(words):
    """Build the tree from each word's node, with a stack of the phrases that still lack a part."""
    text, open_phrases = "", []
    for word in words.itertuples():
        text += "[s " * (word.clause == "s") + f"[{word.phrase} {word.word} "
        open_phrases += ["s"] * (word.clause == "s") + [word.phrase]
        if word.choice in ("name", "noun", "intransitive"):
            # A subject leaves its clause open for the verb phrase. Anything else ends the sentence.
            while open_phrases:
                text, closed = text.rstrip() + "] ", open_phrases.pop()
                if closed == "np" and open_phrases[-1] == "s":
                    break
    return text.strip()


def test_the_parser_tells_nouns_from_verbs_and_subjects_from_objects():
    trials = na.simulate(na.Parsing(2), agents=1500).trials
    assert trials["correct"].all()
    assert (trials["position"].eq(1).groupby(trials["agent"]).sum() == 2).all()
    words = trials.drop_duplicates(["sentence", "position"]).groupby("sentence")
    trees = {sentence: bracketed(nodes) for sentence, nodes in words}
    assert trees["a red saw rose"] == "[s [np a [nominal red [nominal saw]]] [vp rose]]"
    assert trees["the red child saw Mary"] == "[s [np the [nominal red [nominal child]]] [vp saw [np Mary]]]"


def test_a_key_with_no_node_is_wrong():
    model = na.parse_model('(define-model skim (p skim =visual> ==> +manual> cmd press-key key "space"))')
    with pytest.warns(na.ModelWarning, match="never answered"):
        trials = na.simulate("parser", model, agents=2).trials
    assert trials["rt"].notna().all()
    assert not trials["correct"].any()


def test_agents_follow_the_sentences_of_the_data():
    trials = na.simulate(na.Parsing(4), agents=2, seed=4).trials
    followed = na.likelihood("parser", trials, parameters={"lapse": 0.0}, choices_only=True, particles=1)
    # The model has no noise, so on the right sentences each of its own responses is certain.
    assert followed.log_likelihood.tolist() == pytest.approx([0] * len(trials), abs=1e-6)
    with pytest.raises(na.NeuroactrError, match="no such sentence"):
        na.likelihood("parser", trials.assign(sentence="time flies"))
    with pytest.raises(na.NeuroactrError, match="needs its first word"):
        na.likelihood("parser", trials[1:])
