"""The learners, on problems whose answer is known."""

import pandas as pd
import pytest
import torch

import neuroactr as na
from neuroactr.language.writer import write_model

# Three rules must fire in turn, and `dawdle` only costs a firing.
RELAY = """(define-model relay (chunk-type race state legs)
  (goal-focus (state first legs 0))
  (p first =goal> state first legs =n ==> !bind! =m (+ =n 1) =goal> state second legs =m)
  (p second =goal> state second legs =n ==> !bind! =m (* =n 5) =goal> state third legs =m)
  (p third =goal> state third legs 5 ==> =goal> state done)
  (p dawdle =goal> state first legs 1 ==> =goal>))"""
ONE_KEY = """(define-model one-key (sgp :esc t) (chunk-type trial n)
  (p left =goal> ==> -goal> +manual> cmd press-key key "f")
  (p right =goal> ==> -goal> +manual> cmd press-key key "j"))"""
SIDES = """(define-model sides (chunk-type trial side)
  (p left =goal> side 1 ==> -goal> +manual> cmd press-key key "f")
  (p right =goal> side 2 ==> -goal> +manual> cmd press-key key "j"))"""


def table(rows, text, **options):
    return na.TableTask(rows, model=na.parse_model(text), **options)


def sides(**options):
    return table(
        [{"goal_side": 1, "answer": "f"}, {"goal_side": 2, "answer": "j"}], SIDES, draws=1, **options
    )


def reloaded(result):
    return na.parse_model(write_model(result.model))


@pytest.fixture(scope="module")
def lexical():
    return na.order_rules("lexical-decision", stimuli=2, agents=20, actors=16, episodes=40)


def test_lexical_decision_is_solved_in_two_firings_a_stimulus_and_one_to_finish(lexical):
    assert lexical.solved >= 0.95
    solved = lexical.learners[lexical.learners["solved"]]
    assert set(solved["test"]) == {"task", "held_out"}
    assert set(solved["firings"]) == {5}
    assert lexical.curves["right"].iloc[0] < 0.7 < 0.95 < lexical.curves["right"].iloc[-1]


def test_the_learned_model_gets_the_goal_conditions_back_and_does_longer_unseen_lists(lexical):
    learned = lexical.rules.set_index("rule")["learned"]
    assert "=goal> state retrieval-done" in learned["lexeme-retrieved"]
    assert "=goal> state retrieval-done" in learned["no-lexeme-found"]
    result = na.simulate(na.LexicalDecision(12, random=True, held_out=True), reloaded(lexical), agents=20)
    assert result.trials["correct"].all()
    assert result.firings == 20 * 25


def test_the_learned_model_answers_a_first_string_when_it_runs_alone(lexical):
    model = reloaded(lexical)
    shown = model.chunks[model.buffer_chunks["visual"]].slots["value"]
    is_word = any(chunk.slots.get("form") == shown for chunk in model.chunks.values())
    fired = [rule for _, rule in na.run_model(model, 0.6).data["fired"]]
    assert fired[:2] == ["retrieving", "lexeme-retrieved" if is_word else "no-lexeme-found"]


def test_the_learner_waits_while_its_key_is_on_the_way(lexical):
    choices = lexical.values[lexical.values["greedy"] & (lexical.values["visits"] > 0)]
    old_word = choices["conditions"].str.contains(r"\?visual> state busy; \?manual> state busy")
    assert set(choices["action"][old_word]) == {"(wait)"}


def test_the_parsers_learned_order_builds_the_trees_of_unseen_sentences():
    result = na.order_rules("parser", agents=1, actors=512, episodes=25)
    unseen = na.Parsing(held_out=True)
    assert not set(unseen.words["word"]) & set(na.Parsing().words["word"])
    nodes = ["sentence", "word", "choice", "phrase", "clause", "attached", "correct"]
    by_hand, learned = (na.simulate(unseen, model, agents=100).trials for model in (None, reloaded(result)))
    pd.testing.assert_frame_equal(learned[nodes], by_hand[nodes])
    assert by_hand["correct"].all()
    assert result.solved == 1


@pytest.mark.parametrize("learner", ["q", "expected-sarsa", "dqn"])
def test_values_are_the_discounted_returns(learner):
    result = na.order_rules(sides(), learner=learner, agents=2, actors=8, episodes=60, exploration=1.0)
    assert result.solved == 1
    assert result.rules["learned"].tolist() == ["=goal> side 1", "=goal> side 2"]
    values = result.values[result.values["conditions"].str.contains("side 1")].set_index("action")["value"]
    # One decision is the whole episode: -0.15 to fire, 1 or -1 for the answer, and 1 for ending.
    tolerance = 0.1 if learner == "dqn" else 1e-5  # a network only comes close
    assert values.to_dict() == pytest.approx({"left": 1.85, "right": -0.15, "(wait)": 0}, abs=tolerance)


def test_a_model_with_more_rules_gets_more_actors():
    spares = "".join(f"(p spare-{n} =goal> side 3 ==> -goal>)" for n in range(4))
    summaries = (
        na.order_rules(sides(), na.parse_model(text), agents=1, episodes=1).summary
        for text in (SIDES, f"{SIDES[:-1]} {spares})")
    )
    assert [summary["actors"] for summary in summaries] == [1, 4]


def test_a_model_alone_is_exported_as_a_file_that_runs_to_its_end():
    result = na.order_rules(None, na.parse_model(RELAY), agents=4, actors=8, episodes=30, limit=20)
    assert result.solved == 1
    run = na.Agents(reloaded(result))(seconds=5)
    assert dict(zip(run.productions, run.firings[0].tolist(), strict=True)) == {
        "first": 1,
        "second": 1,
        "third": 1,
    }


def test_the_papers_reward_is_blind_to_the_key():
    result = na.order_rules(sides(), rewards="paper", agents=1, actors=8, episodes=10, exploration=1.0)
    values = result.values[result.values["action"] != "(wait)"]["value"]
    assert values.tolist() == pytest.approx([0.85] * 4)


def test_utility_learning_follows_act_rs_equation_and_exports_priorities():
    task = table([{"goal_n": 1, "answer": "f"}], ONE_KEY)
    result = na.order_rules(task, learner="utility", agents=1, episodes=4, exploration=0.0, rate=0.5, seed=3)
    # Selected at 0 s, and paid at the key: 0.05 s to fire, 0.15 to prepare, 0.05 to start and 0.01 to close.
    right = round(result.curves["right"].sum())
    utilities = {rule.name: rule.u for rule in result.model.productions}
    assert utilities["left"] == pytest.approx((1.85 - 0.26) * (1 - 0.5**right), abs=1e-4)
    assert utilities["right"] == pytest.approx((-0.15 - 0.26) * (1 - 0.5 ** (4 - right)), abs=1e-4)
    assert na.simulate(task, reloaded(result), agents=3).trials["correct"].all()


def test_utility_learning_cannot_tell_states_apart():
    assert na.order_rules(sides(), learner="utility", agents=10, episodes=10).solved == 0


def test_a_learner_does_the_same_in_any_batch():
    few, many = (na.order_rules(sides(), agents=count, episodes=3).learners for count in (6, 40))
    assert few["reward"].nunique() > 1
    pd.testing.assert_series_equal(few["reward"], many["reward"][:6])


def test_the_tasks_own_rewards_count_and_a_row_with_no_answer_is_not_judged():
    task = table(
        [{"goal_n": 1, "answer": None, "reward": 3}, {"goal_n": 1, "answer": "j", "reward": 5}], ONE_KEY
    )
    written = na.order_rules(task, agents=1, episodes=1).summary["tests"]["task"]["written"]
    assert (written["right"], written["reward"]) == (1, pytest.approx(3 + 5 + 1 + 1 - 2 * 0.15))


@pytest.mark.parametrize("rule", ["(p spin =goal> ==> =goal>)", "(p halt =goal> ==> -goal>)"])
def test_an_episode_that_never_ends_is_cut_off_and_counted(rule):
    model = na.parse_model(f"(define-model m (chunk-type g state) (goal-focus (state on)) {rule})")
    with pytest.warns(na.ModelWarning, match="never ends an episode"):
        result = na.order_rules(None, model, until="goal.state=off", agents=3, episodes=2, limit=10)
    assert (result.solved, result.summary["cut_off"]) == (0, 6)
    assert result.learners["cut_off"].tolist() == [1, 1, 1]


def test_learning_leaves_torchs_generator_and_modes_alone():
    before = torch.get_rng_state()
    na.order_rules(sides(), learner="dqn", agents=1, episodes=2)
    assert torch.equal(torch.get_rng_state(), before)
    assert torch.is_grad_enabled()
