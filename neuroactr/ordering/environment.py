"""A Gymnasium vector environment in which the action is the rule to fire."""

from typing import Any, ClassVar

import numpy as np
import torch
from jaxtyping import Bool, Int
from torch import Tensor

from neuroactr.engine.devices import choose_device, threads_for
from neuroactr.engine.rows import Rows
from neuroactr.io.errors import NeuroactrError
from neuroactr.ordering.episodes import HOLD, Decision, Episodes, episode_keys
from neuroactr.ordering.evaluation import TRAINING, set_up
from neuroactr.ordering.problem import check_counts, pose
from neuroactr.ordering.states import WAIT
from neuroactr.tasks.catalogue import TaskLike
from neuroactr.tasks.simulation import ModelLike

try:
    import gymnasium
    from gymnasium.vector import AutoresetMode, VectorEnv
    from gymnasium.vector.utils import batch_space
except ImportError as error:
    raise ImportError("the environment needs Gymnasium: pip install gymnasium") from error

Info = dict[str, np.ndarray]


class OrderingEnv(VectorEnv):
    """`num_envs` agents on one engine. A step takes each from one decision to its next.

    An observation is the truth of each of `conditions`. Action 0 waits, and the others fire the rules of
    `actions`. One whose rule does not match waits too: `info["action_mask"]` tells which are on offer.
    The step after an episode's last starts the next. `options` set the problem, as in `order_rules`.
    """

    metadata: ClassVar[dict[str, Any]] = {"autoreset_mode": AutoresetMode.NEXT_STEP}  # type: ignore[misc]

    def __init__(
        self,
        task: TaskLike | None = "lexical-decision",
        model: ModelLike | None = None,
        num_envs: int = 1,
        *,
        limit: int | None = None,
        device: str = "auto",
        **options: Any,
    ) -> None:
        check_counts(num_envs=num_envs, limit=limit)
        problem, self.num_envs = pose(task, model, **options), num_envs
        self.actions, self.conditions = problem.actions, problem.conditions
        self.single_observation_space = gymnasium.spaces.MultiBinary(len(self.conditions))
        self.single_action_space = gymnasium.spaces.Discrete(len(self.actions))
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        with torch.inference_mode():
            setup, _ = set_up(problem, None, choose_device(device, num_envs), limit)
            self._states = setup.states(problem.model)
            self._episodes = Episodes(setup, problem.task, problem.model, num_envs, self._states, self._play)
            self._everyone = self._episodes.everyone
            self._chosen, self._rewards = self._everyone.full(HOLD), self._everyone.full(0.0)
            self._over, self._told, self._cut_off, self._right = (
                self._everyone.full(False) for _ in range(4)
            )
        self._seed: int | None = None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, Info]:
        """Start every agent afresh."""
        if options:
            raise NeuroactrError(f"reset takes no options, and got {', '.join(options)}.")
        super().reset(seed=seed)
        self._seed = int(self.np_random.integers(2**63))
        with torch.inference_mode():
            self._episodes.played.zero_()
            self._restart(self._everyone)
            self._advance()
            return self._observe()

    def step(self, actions: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, Info]:
        """Fire each agent's rule or have it wait, and run it on to its next decision."""
        if self._seed is None:
            raise gymnasium.error.ResetNeeded("call reset before step.")
        with torch.inference_mode():
            chosen = self._checked(actions)
            offered = self._offered().gather(1, chosen[:, None])[:, 0]
            self._chosen, starting = chosen.where(offered, WAIT), self._told.clone()
            if rows := self._everyone.where(starting):
                self._restart(rows)
            self._episodes.release()
            self._advance()
            # What comes before an episode's first decision, even its end, is told with the step after it.
            rewards, self._rewards = self._rewards.masked_fill(starting, 0.0), self._rewards * starting
            self._told = self._over & ~starting
            observations, info = self._observe()
            info |= _entry("right", self._right & self._told, self._told)
            ends = self._told & ~self._cut_off, self._told & self._cut_off
            return observations, _array(rewards.double()), _array(ends[0]), _array(ends[1]), info

    def action_masks(self) -> np.ndarray:
        """Return which actions each agent has on offer."""
        return _array(self._offered())

    def _checked(self, actions: Any) -> Int[Tensor, " agent"]:
        given, most = torch.as_tensor(actions, device=self._chosen.device), len(self.actions) - 1
        if (
            given.shape != (self.num_envs,)
            or given.is_floating_point()
            or given.min() < 0
            or given.max() > most
        ):
            raise NeuroactrError(
                f"a step takes {self.num_envs:,} whole numbers from 0 to {most}, one for each agent."
            )
        return given.long()

    def _restart(self, rows: Rows) -> None:
        assert self._seed is not None
        agents = rows.agents
        self._episodes.restart(
            rows, episode_keys(self._seed, TRAINING, agents, self._episodes.played[agents])
        )
        self._over[agents] = self._told[agents] = False
        self._chosen[agents], self._rewards[agents] = HOLD, 0.0

    def _play(self, decision: Decision) -> Int[Tensor, " row"]:
        """Take the action that was given for this decision, or else hold the agent for one."""
        agents = decision.rows.agents
        actions = self._chosen[agents]
        self._chosen[agents] = HOLD
        self._rewards[agents] += decision.rewards
        return actions

    def _advance(self) -> None:
        with threads_for(self.num_envs * len(self.conditions)):
            while True:
                self._episodes.step()
                _, outcome = self._episodes.collect()
                self._rewards[outcome.agents] += outcome.last_reward
                self._over[outcome.agents] = True
                self._cut_off[outcome.agents], self._right[outcome.agents] = outcome.cut_off, outcome.right
                if not self._episodes.running().any():
                    return

    def _offered(self) -> Bool[Tensor, "agent action"]:
        return self._states.available[self._episodes.latest[self._everyone]]

    def _observe(self) -> tuple[np.ndarray, Info]:
        truth = self._states.truth[self._episodes.latest[self._everyone]]
        return _array(truth.to(torch.int8)), _entry("action_mask", self._offered(), self._everyone.full(True))


def _array(values: Tensor) -> np.ndarray:
    return values.cpu().numpy()


def _entry(name: str, values: Tensor, given: Bool[Tensor, " agent"]) -> Info:
    """Return an entry of the info, with the mask by which Gymnasium tells who has it."""
    return {name: _array(values), f"_{name}": _array(given).copy()}


gymnasium.register("neuroactr/Ordering-v0", vector_entry_point=f"{__name__}:OrderingEnv")
