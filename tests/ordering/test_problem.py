"""Striking conditions out, and the features that are derived from a model."""

import pytest

import neuroactr as na
from neuroactr.language.writer import write_clause
from neuroactr.ordering.problem import pose

COUNT = na.parse_model("""(define-model count
  (chunk-type count state at to) (chunk-type step from next)
  (add-dm (from 1 next 2))
  (goal-focus (state ask at 1 to 2))
  (p ask =goal> state ask at =n - to =n ==> =goal> state hear +retrieval> from =n)
  (p hear =goal> state hear =retrieval> next =m !eval! (> =m 0) ==> =goal> state ask at =m)
  (p give-up =goal> state hear ?retrieval> buffer failure ==> =goal> state lost)
  (p stop =goal> state ask at =n to =n ==> =goal> state done))""")


def written(problem, part="conditions"):
    return {
        rule.name: " ".join(write_clause(problem.model, clause) for clause in getattr(rule, part))
        for rule in problem.model.productions
    }


def test_lexical_decision_is_posed_with_the_rules_that_the_paper_prints():
    assert written(pose("lexical-decision")) == {
        "retrieving": '=goal> =visual> value =string - value "FINISHED"',
        "lexeme-retrieved": "=goal> ?retrieval> buffer full state free",
        "no-lexeme-found": "=goal> ?retrieval> state error",
        "finished": '=goal> =visual> value "FINISHED"',
    }


def test_by_default_only_the_goals_constants_are_struck_out():
    rules = written(pose(None, COUNT))
    assert (rules["ask"], rules["stop"]) == ("=goal> at =n - to =n", "=goal> at =n to =n")


def test_a_name_can_pick_a_rule_a_slot_or_lisp():
    rules = written(pose(None, COUNT, strike=["ASK:Goal.to", "!eval!"], until="goal.state=done"))
    assert rules["ask"] == "=goal> state ask at =n"
    assert rules["hear"] == "=goal> state hear =retrieval> next =m"
    assert rules["stop"] == "=goal> state ask at =n to =n"


def test_a_rule_still_clears_the_buffer_that_its_struck_out_query_harvested():
    problem = pose(None, COUNT, strike="give-up:retrieval", until="goal.state=done")
    assert written(problem)["give-up"] == "=goal> state hear"
    assert written(problem, "actions")["give-up"] == "=goal> state lost -retrieval>"


def test_the_features_are_the_rules_conditions_and_the_modules_states():
    assert sorted(pose(None, COUNT).conditions) == [
        "=goal> - at nil",
        "=goal> =retrieval> next =x1 !eval! (> =x1 0)",
        "=goal> at =x1 to =x1",  # for both `to =n` and `- to =n`
        "=goal> state ask",
        "=goal> state hear",
        "=retrieval> - next nil",
        "?goal> buffer full",
        "?retrieval> buffer failure",
        "?retrieval> buffer full",
        "?retrieval> state busy",
        "?retrieval> state error",
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"strike": "retrieval.next"}, "`=goal> state ask at =m` needs its variable =m"),
        ({"strike": "goal"}, "out of the rule ask: `\\+retrieval> from =n` needs its variable =n"),
        ({"strike": "goal.stat"}, "no slot 'stat'. Did you mean 'goal.state'"),
        ({"strike": "goal.next"}, "no rule tests it"),
        ({"strike": "gaol.state"}, "no buffer 'gaol'"),
        ({"strike": "aks:goal.state"}, "no rule 'aks'. Did you mean 'ask'"),
        ({"strike": "stop:retrieval"}, "the rule stop does not test it"),
        ({"parameters": {"esc": "t", "ans": 0.5}}, "does not always end with the same goal"),
        ({"until": "goal.stat=done"}, "no slot 'stat'"),
        ({"until": "done"}, "BUFFER.SLOT=VALUE"),
        ({"rewards": "papers"}, "Did you mean 'paper'"),
        ({"parameters": {"epl": "t"}}, "production compilation"),
        ({"stimuli": 3}, "lexical-decision and parser only"),
        ({"fixed": True}, "lexical-decision only"),
    ],
)
def test_a_bad_problem_gets_a_clear_error(options, message):
    with pytest.raises(na.NeuroactrError, match=message):
        pose(None, COUNT, **options)
