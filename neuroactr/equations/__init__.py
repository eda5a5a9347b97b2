"""ACT-R's equations as pure, batched, differentiable functions. They need no engine.

The agent axis comes first. A parameter is one number, or a tensor with one value per agent.
"""

from neuroactr.equations.activation import (
    associative_strength,
    base_level,
    hybrid_base_level,
    log_strength,
    optimized_base_level,
    partial_matching,
    spreading_activation,
    strength,
)
from neuroactr.equations.blending import blend, blended_activation, blending_errors, blending_weights
from neuroactr.equations.choice import Noise, add_noise, choice_probabilities, noisy_threshold, select
from neuroactr.equations.likelihood import (
    choice_log_probability,
    expectation,
    noise_log_density,
    winning_log_density,
)
from neuroactr.equations.residual import residual_log_density, residual_log_share, residual_quantile
from neuroactr.equations.retrieval import latency_activation, retrieval_latency, retrieval_probabilities
from neuroactr.equations.utility import learn_utility, reward_utility

__all__ = [
    "Noise",
    "add_noise",
    "associative_strength",
    "base_level",
    "blend",
    "blended_activation",
    "blending_errors",
    "blending_weights",
    "choice_log_probability",
    "choice_probabilities",
    "expectation",
    "hybrid_base_level",
    "latency_activation",
    "learn_utility",
    "log_strength",
    "noise_log_density",
    "noisy_threshold",
    "optimized_base_level",
    "partial_matching",
    "residual_log_density",
    "residual_log_share",
    "residual_quantile",
    "retrieval_latency",
    "retrieval_probabilities",
    "reward_utility",
    "select",
    "spreading_activation",
    "strength",
    "winning_log_density",
]
