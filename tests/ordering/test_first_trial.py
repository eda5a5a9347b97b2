"""The first trial that an exported model carries, for running with no task."""

import pandas as pd
import pytest
import torch

import neuroactr as na
from neuroactr.language.writer import write_model
from neuroactr.ordering.episodes import Setup
from neuroactr.ordering.first_trial import with_first_trial
from neuroactr.ordering.problem import pose

ECHO = na.parse_model("""(define-model echo (chunk-type job step) (goal-focus (step find))
  (add-visicon-features '(screen-x 10 screen-y 10 color red))
  (p find =goal> step find ==> =goal> step look +visual-location> kind text screen-x lowest)
  (p look =goal> step look =visual-location>
   ==> =goal> step say +visual> cmd move-attention screen-pos =visual-location)
  (p say =goal> step say =visual> value =text ==> !output! =text +manual> cmd press-key key =text -goal>))""")
SIDES = na.parse_model("""(define-model sides (chunk-type trial side)
  (p left =goal> side 1 ==> -goal> +manual> cmd press-key key "f")
  (p right =goal> side 2 ==> -goal> +manual> cmd press-key key "j"))""")


def exported(task, model=None):
    problem = pose(task, model)
    setup = Setup(problem, 0, torch.device("cpu"), 0.0, 100)
    return na.parse_model(write_model(with_first_trial(setup, problem.written)))


def fired(model):
    return [rule for _, rule in na.run_model(model, 5).data["fired"]]


def test_a_screen_is_there_alone_and_gives_way_to_a_tasks_but_for_the_models_own_features():
    model = exported(na.TableTask([{"stimulus": "k", "x": 20}]), ECHO)
    assert len(model.features) == 2
    assert [items for _, items in na.run_model(model).data["outputs"]] == [['"k"']]
    assert na.simulate(na.TableTask([{"stimulus": "d"}]), model, agents=1).trials["choice"].tolist() == ["d"]
    assert pose(na.TableTask([{"stimulus": "d"}]), model).written.features == ECHO.features


def test_a_goal_that_the_task_supplies_is_there_alone():
    assert fired(exported(na.TableTask([{"goal_side": 2}, {"goal_side": 1}]), SIDES)) == ["right"]


def test_the_parser_attaches_a_first_word_alone():
    rules = fired(exported("parser"))
    assert (rules[0], rules[-1]) == ("read-word", "next-word")


@pytest.mark.parametrize("task", ["lexical-decision", "parser"])
def test_the_first_trial_changes_nothing_under_the_task(task):
    plain, carrying = (na.simulate(task, model, agents=8).trials for model in (None, exported(task)))
    pd.testing.assert_frame_equal(carrying, plain)
