"""The features that ACT-R's experiment window makes of text, buttons and lines."""

import math
import re
from dataclasses import dataclass

from jaxtyping import Bool, Float
from torch import Tensor

from neuroactr.language.model import Feature
from neuroactr.language.values import String, Value

_WORDS = re.compile(r"[^\W_]+|(?:[^\w\s]|_)+")


@dataclass(frozen=True)
class Button:
    """A button's box on the screen, and the features that show it."""

    left: int
    top: int
    width: int
    height: int
    features: tuple[Feature, ...]

    def contains(self, points: Float[Tensor, "row xy"]) -> Bool[Tensor, " row"]:
        """Tell which clicks hit the button. Its edges count."""
        x, y = points.unbind(dim=1)
        return (
            (x >= self.left) & (x <= self.left + self.width) & (y >= self.top) & (y <= self.top + self.height)
        )


@dataclass(frozen=True)
class Window:
    """A window with its top left corner at (x, y) on the screen. Its methods take pixels from that corner."""

    x: int = 300
    y: int = 300

    def text(
        self, text: str, x: int = 0, y: int = 0, *, color: str = "black", font_size: int = 12
    ) -> list[Feature]:
        """Return a feature for each word of `text`."""
        character, height = round(7 * font_size / 12), round(10 * font_size / 12)
        spacing = max(round(height / 0.8), height + 1)
        features = []
        for row, line in enumerate(text.split("\n")):
            middle = self.y + y + round(spacing / 2) + row * spacing
            features += _words(line, self.x + x + 1, middle, character, height, color)
        return features

    def centred_text(self, text: str, x: int = 0, y: int = 0, *, color: str = "black") -> list[Feature]:
        """Return the features of one line of text whose middle is at (x, y)."""
        return _words(text, self.x + x - round(7 * len(text) / 2), self.y + y, 7, 10, color)

    def button(
        self, label: str, x: int = 0, y: int = 0, *, width: int = 60, height: int = 18, color: str = "gray"
    ) -> Button:
        """Return a button with a one-line label."""
        centre_x, centre_y = self.x + x + round(width / 2), self.y + y + round(height / 2)
        oval = _feature("oval", centre_x, centre_y, width, height, color, "oval", String(label))
        words = self.centred_text(label, centre_x - self.x, centre_y - self.y)
        return Button(self.x + x, self.y + y, width, height, (oval, *words))

    def line(self, start: tuple[int, int], end: tuple[int, int], *, color: str = "black") -> Feature:
        """Return a line's feature. Its value is its tilt in degrees: 90 is level and 0 upright."""
        (x1, y1), (x2, y2) = start, end
        tilt = 90 if y1 == y2 else round(math.degrees(math.atan((x2 - x1) / (y1 - y2))))
        middle = (self.x + (x1 + x2) // 2, self.y + (y1 + y2) // 2)
        feature = _feature("line", *middle, abs(x2 - x1), abs(y2 - y1), color, tilt, tilt)
        ends = {"end1-x": self.x + x1, "end1-y": self.y + y1, "end2-x": self.x + x2, "end2-y": self.y + y2}
        return Feature(feature.location, {**feature.object, **ends})


def _words(line: str, left: int, middle: int, character: int, height: int, color: str) -> list[Feature]:
    features = []
    for word in _WORDS.finditer(line):
        width = character * len(word[0])
        centre = left + character * word.start() + round(width / 2)
        features.append(_feature("text", centre, middle, width, height, color, "text", String(word[0])))
    return features


def _feature(
    kind: str, x: int, y: int, width: int, height: int, color: str, glimpsed: Value, seen: Value
) -> Feature:
    both: dict[str, Value] = {"width": width, "height": height, "color": color}
    return Feature(
        {"screen-x": x, "screen-y": y, "kind": kind, "value": glimpsed, **both},
        {kind: "t", "value": seen, **both},
    )
