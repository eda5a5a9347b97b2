"""Every module that the engine has. A model gets those whose buffers it uses."""

from neuroactr.engine.modules.aural import Aural
from neuroactr.engine.modules.blending import Blending
from neuroactr.engine.modules.goal import Goal
from neuroactr.engine.modules.imaginal import Imaginal
from neuroactr.engine.modules.module import Module
from neuroactr.engine.modules.motor import Motor
from neuroactr.engine.modules.retrieval import Retrieval
from neuroactr.engine.modules.temporal import Temporal
from neuroactr.engine.modules.vision import Vision
from neuroactr.engine.modules.vocal import Vocal

# Those that come first see their events of one instant first.
MODULES: tuple[type[Module], ...] = (
    Goal,
    Retrieval,
    Motor,
    Vocal,
    Vision,
    Aural,
    Imaginal,
    Blending,
    Temporal,
)
