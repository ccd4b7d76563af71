"""What is to be keyed, and how."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from ...body.edits import Edit
from ...body.solution import Solution
from ...body.views import MatchedView
from ...errors import InputError
from ...storage import blender_text

RootMotion = Literal["hips", "in_place", "root", "object"]
Destination = Literal["action", "nla", "overwrite", "assets"]
ROOT_MOTIONS: tuple[str, ...] = get_args(RootMotion)
DESTINATIONS: tuple[str, ...] = get_args(Destination)
LAST_FRAME = 1_048_574
"""The last frame that Blender has."""


@dataclass(frozen=True)
class KeyOptions:
    root_motion: RootMotion = "hips"
    """What carries the travel over the ground: the hips, nothing, the root bone or the object."""
    mirror: bool = False
    selected_only: bool = False
    """Touch only the selected bones."""
    pin_feet: bool = True
    """Hold planted feet still on the rig's own legs."""
    start_frame: int = 1
    frame_range: tuple[int, int] | None = None
    """The first and last of the source's frame numbers to key."""
    scene_fps: float | None = None
    """Sets the scene's rate. By default a user's scene keeps its own, and a new one takes the source's."""
    step: int = 1
    """Key every Nth frame, and the last."""
    tolerance: float = 0.0
    """In degrees: above 0, use the fewest keys that stay this near to every frame."""
    destination: Destination = "action"
    """A new action, a new NLA strip, the active action over the keys in the range, or one pose asset a frame."""
    name: str = "PoseLift"
    """Of the action, and of the exported clip."""
    keep_view: bool = False
    """Leave a new clip where the camera saw it, in place of starting it where the rig stands, facing its forward."""
    loop: bool = False
    """Key only the best cycle in the range, closed so that it repeats."""
    allow_misses: bool = False
    """Key a rig even where it cannot take the pose. By default a part that is far off is an error."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "name", blender_text(self.name))
        for value, choices in ((self.root_motion, ROOT_MOTIONS), (self.destination, DESTINATIONS)):
            if value not in choices:
                raise InputError(f"unknown choice {value!r}; choose from {', '.join(choices)}")
        if self.step < 1 or not 0 <= self.tolerance < 180:
            raise InputError("the key step must be 1 or more, and the tolerance from 0 to 180 degrees")
        if self.scene_fps is not None and not 0.01 <= self.scene_fps <= 10_000:
            raise InputError("the scene's frame rate must be from 0.01 to 10000")
        if abs(self.start_frame) > LAST_FRAME:
            raise InputError(f"the start frame must be within {LAST_FRAME} of 0")


@dataclass(frozen=True)
class Take:
    """One person's solution, with the timing of its landmarks."""

    solution: Solution
    frames: np.ndarray
    """(F,) the source's frame numbers."""
    fps: float | None = None
    """None for stills."""
    image_size: tuple[int, int] | None = None
    labels: tuple[str, ...] = ()
    """For stills, a name for each pose asset."""
    numbers: np.ndarray | None = None
    """(F,) the numbers that a range means, where uneven time stamps have moved `frames` away from them."""
    is_calibrated: bool = False
    """Whether its place in the world was measured, and so must be kept."""
    edits: tuple[Edit, ...] = ()
    """Those that the solution meets, with frames as in `counted`. Its touches and pins are met again on the rig."""
    views: tuple[MatchedView, ...] = ()
    """If there were several, each of them."""

    @property
    def counted(self) -> np.ndarray:
        """(F,) the numbers that a range means."""
        return self.frames if self.numbers is None else self.numbers
