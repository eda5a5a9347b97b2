"""Pixels, degrees of visual angle and keys."""

import math
from collections.abc import Mapping

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor

from neuroactr.language.values import Value

VIEWING_DISTANCE = 1080  # pixels: 15 inches at 72 pixels an inch


def degrees(
    pixels: Float[Tensor, "..."], distance: Tensor | float = VIEWING_DISTANCE
) -> Float[Tensor, "..."]:
    """Return the visual angle that a length on the screen subtends."""
    return torch.rad2deg(2 * torch.atan(pixels / (2 * distance)))


def feature_size(location: Mapping[str, Value]) -> float:
    """Return a feature's area in square degrees, to ACT-R's two decimals."""
    sides = [location.get(slot) for slot in ("width", "height", "distance")]
    numeric = [side for side in sides if isinstance(side, int | float)]
    if len(numeric) < 3 or not numeric[2]:
        return 1.0
    area = math.prod(math.degrees(2 * math.atan(side / (2 * numeric[2]))) for side in numeric[:2])
    return float(np.float32(0.01) * round(area * 100))


def polar(offsets: Float[Tensor, "row xy"]) -> tuple[Float[Tensor, " row"], Float[Tensor, " row"]]:
    """Return the length and the direction of each offset."""
    x, y = offsets.unbind(dim=1)
    return torch.hypot(x, y), torch.atan2(y, x)


def approach_width(
    width: Float[Tensor, " row"], height: Float[Tensor, " row"], direction: Float[Tensor, " row"]
) -> Float[Tensor, " row"]:
    """Return the length in pixels of the chord through a box's centre, or NaN if a side is NaN."""
    across, down = direction.cos().abs_(), direction.sin().abs_()
    chord = width.where(
        down < 1e-6, height.where(across < 1e-6, torch.minimum(width / across, height / down))
    )
    return chord + 0 * (width + height)
