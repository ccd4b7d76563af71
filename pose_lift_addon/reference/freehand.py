"""A reference with no picture, which is posed from the handles alone."""

from __future__ import annotations

from dataclasses import replace

import bpy
import numpy as np

from ...core.body import rotations
from ...core.body.camera import Camera
from ...core.body.edits import Back, Edit, OnFloor, Pin, Straight, Touch
from ...core.body.motion import Motion
from ...core.body.skeleton import BONE_NAMES
from ...core.body.solution import Solution
from ...core.errors import InputError
from ...core.posing import adjusting, record
from ...core.posing.edit_rules import JOINT_OF, other_side
from ...core.posing.figure import Figure
from ...core.posing.reaching import Reach, mirrored_in_place
from ...core.posing.request import Request
from ...core.rigs.retarget.contacts import Contacts, skin_heights
from ..armature.rig_handle import rig_handle
from ..properties import VERSION, Reference
from . import edits, hand_shapes, timing
from .posing import Change

_NO_CAMERA = Camera.at_origin(np.ones(1), np.zeros(2), np.ones(1))
_NEEDS_PICTURE = "That needs a picture with markers"
_SAME_TURN = np.radians(0.05)
_SUNK = 0.004
"""In metres. Skin that is no further under the floor is left alone."""


def _is_same(one: Motion, other: Motion) -> bool:
    is_in_place = np.allclose(one.root, other.root, atol=1e-4) and np.allclose(one.lengths, other.lengths)
    return is_in_place and bool((rotations.angle_between(one.wxyz, other.wxyz) < _SAME_TURN).all())


class FreeChange(Change):
    """It starts from whatever pose the rig has. Touches, pins and the floor hold; all else is just the pose."""

    def __init__(self, context: bpy.types.Context, reference: Reference, rig: bpy.types.Object | None = None) -> None:
        super().__init__(context, reference, rig)
        stored = record.from_text(reference.record)
        if stored and self.rig == reference.rig and _is_same(stored.left, self.found):
            # A control rig takes a pose only nearly, and reading it back at each drag would add that up.
            self.found = replace(stored.solution.motion, hands=self.found.hands)
        self.start, self.adjusted = Solution(self.found, _NO_CAMERA), frozenset()
        self.solution = stored.solution if stored else self.start
        self.figure = Figure.of(self.found, self.flesh, self.to_scene)

    def request(self, alternatives: int = 0) -> Request:
        raise InputError(_NEEDS_PICTURE)

    def flip(self, segment: str) -> None:
        raise InputError(_NEEDS_PICTURE)

    def remember(self) -> None:
        """Store the rig's pose, and leave the rig as it is."""
        self._store(Solution(self.found, _NO_CAMERA), self.found)

    def _take(self, motion: Motion) -> None:
        self.show(Solution(motion, _NO_CAMERA))

    def follow(self) -> None:
        self._take(self.found)

    solve = revise = follow

    def _reach(self) -> Reach:
        return Reach(self.found, self.figure.resting(edits.read(self.reference)), self.locked)

    def _pulled(self, joint: str, step: np.ndarray) -> Motion:
        return self._reach().joint_to(joint, self.found.joints((joint,))[0, 0] + step)

    def pull(self, joint: str, step: np.ndarray) -> None:
        """Move a joint from where it was when this change began, but not through the floor."""
        self._take(self._pulled(joint, self.figure.over_floor(joint, step)))

    def put(self, edit: Edit) -> None:
        if isinstance(edit, Straight):
            self._take(self._reach().straightened(edit.limb))
        elif isinstance(edit, Back):
            self._take(self._reach().curved(edit))
        elif isinstance(edit, Touch | Pin | OnFloor):
            edit = self.figure.placed(edit) if isinstance(edit, Touch) else edit
            edits.put(self.reference, edit)
            # The fit on the rig makes small corrections well, and a limb's long way badly.
            step = self.figure.step_to_meet(edit)
            if isinstance(edit, Touch):
                self._take(self._reach().touching(edit, step))
            elif edit.part == "seat":
                is_sitting = not isinstance(edit, Pin) or edit.normal
                pelvis = self.found.root[0] + step
                self._take(self._reach().seated(pelvis) if is_sitting else self._pulled("pelvis", step))
            else:
                self._take(self._pulled(JOINT_OF[edit.part], step) if edit.part in JOINT_OF else self.found)
        else:
            raise InputError(_NEEDS_PICTURE)

    def mirror(self) -> None:
        self._release_sided_pins()
        edits.write(self.reference, map(other_side, edits.read(self.reference)))
        motion = mirrored_in_place(self.found)
        if any(isinstance(edit, Pin) for edit in edits.read(self.reference)):
            # Someone who sits on a chair goes on facing away from its back.
            turned = motion.moved(rotations.about_z(adjusting.turn_to_match(motion, self.found)))
            motion = replace(turned, root=self.found.root)
        self._take(motion)
        if self.handle.bone_map.fingers:
            hand_shapes.swap(bpy.context, self.reference)

    def _apply(self, solution: Solution) -> Solution:
        motion, held = solution.motion, edits.held(self.reference)
        self._shape_skin(motion)
        # A character that was under the floor to begin with is on lower ground.
        ground, heights = min(self.figure.heights.min(), 0), skin_heights(motion, self.flesh)
        if held or heights.min() < ground - _SUNK:
            motion = self._met(motion, Contacts(np.maximum(heights, ground)))
        turns = rotations.angle_between(motion.wxyz[0], self.found.wxyz[0])
        same = frozenset(name for name, turn in zip(BONE_NAMES, turns, strict=True) if turn < _SAME_TURN)
        self._pose_rig(motion, same - self._carried())
        self.solution = replace(solution, motion=motion)
        return self.solution


def add_reference(context: bpy.types.Context, rig: bpy.types.Object) -> None:
    """Make one active on the current frame. The rig keeps its pose."""
    rig_handle(rig).check_editable()
    settings, frame = context.scene.pose_lift, context.scene.frame_current
    known = [each.is_free and (each.rig, each.frame) == (rig, frame) for each in settings.references]
    reference = settings.references[known.index(True)] if any(known) else settings.references.add()
    if not any(known):
        reference.name, reference.version, reference.frame, reference.rig = "Pose", VERSION, frame, rig
    settings.active_index, settings.show_handles = [*known, True].index(True), True
    FreeChange(context, reference).remember()
    timing.tie(reference)
