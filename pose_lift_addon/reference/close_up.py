"""A picture of a hand with no body, which poses only that hand's fingers."""

from __future__ import annotations

from dataclasses import replace

import bpy

from ...core.body.edits import Edit
from ...core.body.solution import Hints, Solution
from ...core.errors import InputError
from ...core.posing import record
from ...core.posing.request import Request
from ..armature.finger_keys import key_fingers
from ..armature.keying import wants_auto_key
from ..properties import Reference
from . import hand_shapes
from .posing import Change

ONLY_A_HAND = "The picture shows only a hand"


class CloseUpChange(Change):
    """The body in its solutions only holds the hand up to the camera."""

    def __init__(self, context: bpy.types.Context, reference: Reference, rig: bpy.types.Object | None = None) -> None:
        super().__init__(context, reference, rig)
        stored = record.from_text(reference.record)
        self.start = self.solution = stored.solution if stored and stored.is_close_up else None
        self.adjusted, self.aims, self.offsets = frozenset(), {}, {}

    def request(self, alternatives: int = 0) -> Request:
        request = super().request()
        return replace(request, hints=Hints(focal=request.hints.focal, fidelity=request.hints.fidelity))

    def solve(self) -> None:
        self.adopt(self.request().solve()[0])

    revise = solve

    def follow(self) -> None:
        self.adopt(self.request().follow(self.start)) if self.start else self.solve()

    def adopt(self, solution: Solution) -> None:
        self.show(solution)

    def refit_on_rig(self) -> Solution:
        raise InputError(ONLY_A_HAND)

    def flip(self, segment: str) -> None:
        raise InputError(ONLY_A_HAND)

    def put(self, edit: Edit) -> None:
        raise InputError(ONLY_A_HAND)

    def show(self, solution: Solution | None = None) -> None:
        solution = self.solution = solution or self.solution
        if solution is None:
            return
        if not self.handle.bone_map.fingers:
            raise InputError(f"{ONLY_A_HAND}, and {self.rig.name} has no fingers")
        self._pose_rig(solution.motion, frozenset())
        self.staged, self.reference.rig = solution, self.rig
        self._store(solution, solution.motion)

    def finish(self) -> None:
        if self.applied is None:
            return
        hand_shapes.note_kept(self.reference, self.handle, self.applied[0])
        if wants_auto_key(self.scene, self.rig):
            key_fingers(self.handle, self.handle.free_fingers(self.applied[0].hands, for_clip=False))
