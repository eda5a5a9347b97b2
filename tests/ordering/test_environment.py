"""The Gymnasium environment, driven by policies that are written out here."""

import numpy as np
import pytest

import neuroactr as na

gymnasium = pytest.importorskip("gymnasium")


def make(count, **options):
    return gymnasium.make_vec("neuroactr.ordering.environment:neuroactr/Ordering-v0", count, **options)


def by_hand(env, observations, mask):
    true = dict(zip(env.conditions, observations.T.astype(bool), strict=True))
    ready = true["=goal> state retrieving"] & ~true["?manual> state busy"] & ~true["?visual> state busy"]
    answering = true["=goal> state retrieval-done"]
    allowed = {
        "retrieving": ready,
        "finished": ready,
        "lexeme-retrieved": answering,
        "no-lexeme-found": answering,
    }
    return (mask * np.stack([allowed.get(name, ready & False) for name in env.actions], axis=1)).argmax(
        axis=1
    )


def test_the_written_order_earns_the_full_reward_in_episode_after_episode():
    env = make(5, stimuli=2)
    observations, info = env.reset(seed=1)
    totals, returns = np.zeros(5), []
    for _ in range(45):
        assert observations in env.observation_space
        observations, rewards, ended, cut_off, info = env.step(
            by_hand(env, observations, info["action_mask"])
        )
        assert not cut_off.any()
        assert (info["right"] == ended).all()
        totals += rewards
        returns += totals[ended].tolist()
        totals[ended] = 0
    assert len(returns) >= 10
    assert returns == pytest.approx([2 + 1 - 5 * 0.15] * len(returns))


def test_a_loop_is_truncated_and_gymnasiums_wrappers_see_it():
    env = gymnasium.wrappers.vector.RecordEpisodeStatistics(make(2, limit=10))
    env.reset(seed=0)
    for _ in range(11):
        _, _, ended, cut_off, info = env.step(np.array([1, 1]))
        if cut_off.any():
            break
    assert (cut_off.tolist(), ended.tolist()) == ([True, True], [False, False])
    assert info["episode"]["r"] == pytest.approx(-1 - 0.15 * info["episode"]["l"])


def test_a_seed_repeats_a_run_and_a_rule_that_does_not_match_waits():
    env = make(8)

    def play(seed):
        env.reset(seed=seed)
        return np.array([env.step(np.full(8, action))[0] for action in (1, 0, 2, 3)])

    assert (play(3) == play(3)).all()
    assert (play(3) != play(4)).any()
    _, info = env.reset()
    assert info["action_mask"].tolist() == [[True, True, False, False, False]] * 8
    assert (env.step(np.full(8, 4))[1] == -1).all()  # the trial goes unanswered


@pytest.mark.parametrize("actions", [[0], [0, 5], [0, -1], [0.5, 0.0]])
def test_bad_actions_are_refused(actions):
    env = make(2)
    env.reset()
    with pytest.raises(na.NeuroactrError, match="2 whole numbers from 0 to 4"):
        env.step(actions)
