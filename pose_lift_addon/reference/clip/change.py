"""A change on one frame of a clip. While it lasts the frame is solved as a still; at its end it becomes edits."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from functools import partial

import bpy
import numpy as np

from ....core.body.edits import Edit
from ....core.body.landmarks import Landmarks
from ....core.body.motion import Motion
from ....core.body.skeleton import BONE_NAMES
from ....core.body.solution import Solution
from ....core.body.vocabulary import MAIN_LANDMARKS
from ....core.clips import edit_list
from ....core.errors import InputError
from ....core.methods.registry import DEFAULT_METHOD
from ....core.posing import adjusting, drag_targets
from ....core.posing.request import Request
from ....core.rigs.keys.offsets import turn_in_parent, turned
from ....core.rigs.retarget.contacts import Contacts, skin_heights
from ....core.views.lenses import undistorted
from ...armature.keying import key_channels
from ...armature.rig_handle import DEFAULT_OPTIONS
from ...properties import ROLLED_BONES, Reference
from .. import anchors, edits
from ..posing import Change
from ..quiet import quietly
from . import playhead, rekeying, store, times

_GUESSED = 0.2
"""The weight of the clip's own joints, where they stand in for markers on a frame that has too few."""


class ClipChange(Change):
    def __init__(self, context: bpy.types.Context, reference: Reference) -> None:
        reason = "The clip has no keys on this frame" if reference.clip.row < 0 else None
        if reason := reason or rekeying.obstacle(context.scene, reference):
            playhead.show(context.scene, reference)
            raise InputError(reason)
        super().__init__(context, reference)
        self.track, self.before = playhead.track_of(reference), self.handle.snapshot()
        self.clips_own = self.start = self.solution = Solution(self.track.solution.motion, self.track.solution.camera)
        self.source, self.adjusted, self.rolls_found = self.start.motion, frozenset(), None
        self.lens = store.clip_of(reference).lens
        self.aims, self.offsets = drag_targets.aims_of(self.start, undistorted(self.track.landmarks, self.lens)), {}
        self.to_rig = playhead.to_rig(reference, self.handle, self.start)
        self.staged = self.staged_start = playhead.staged(self.start, self.to_rig, self.handle.lengths)

    @property
    def locked(self) -> frozenset[str]:
        return frozenset()

    def request(self, alternatives: int = 0) -> Request:
        request, own = super().request(alternatives), self.clips_own
        hints = replace(
            request.hints, lengths=own.motion.lengths[0], locked=frozenset(), focal=None, horizon=None, on_floor=False
        )
        landmarks = self._filled(undistorted(request.landmarks, self.lens))
        return replace(request, hints=hints, landmarks=landmarks, method=DEFAULT_METHOD)

    def _filled(self, landmarks: Landmarks) -> Landmarks:
        if landmarks.solvable()[0]:
            return landmarks
        guesses = self.clips_own.camera.project(self.clips_own.motion.marks(landmarks.names))
        is_missing = (landmarks.weights == 0) & np.isin(landmarks.names, MAIN_LANDMARKS)
        points = np.where(is_missing[..., None], guesses, landmarks.points)
        return replace(landmarks, points=points, weights=landmarks.weights + _GUESSED * is_missing)

    def solve(self) -> None:
        """The frames around this one know better than a still's solve, and `finish` asks them."""

    revise = solve

    def refit_on_rig(self) -> Solution:
        return self.clips_own

    def adopt(self, solution: Solution) -> None:
        """As `solve`."""

    def _place_touches(self, motion: Motion, dragged: Collection[str] = ()) -> bool:
        """A touch spans frames, and no one of them decides its place."""
        return False

    def mirror(self) -> None:
        raise InputError("A clip is mirrored as a whole: tick Mirror under Keys, and press Key Again")

    def _apply(self, solution: Solution) -> Solution:
        """The keys' pose, changed by as much as the solution has, so that nothing jumps as the drag begins."""
        rolled = replace(solution, motion=adjusting.rolled(solution.motion, self.reference.rolls))
        staged, start = playhead.staged(rolled, self.to_rig, self.handle.lengths), self.staged_start.motion
        wxyz = turned(self.found.wxyz, turn_in_parent(start.wxyz, staged.motion.wxyz))
        motion = replace(staged.motion, root=self.found.root + staged.motion.root - start.root, wxyz=wxyz)
        if edits.held(self.reference):
            motion = self._met(motion, Contacts(skin_heights(motion, self.flesh)), rolled.motion)
        self._pose_rig(motion, frozenset())
        return replace(staged, motion=motion)

    def finish(self) -> None:
        reference = self.reference
        self.handle.restore(self.before)
        try:
            self._key_rolls()
            holds = self._new_holds()
            rekeying.set_edits(self.scene, reference, self._all_edits(holds), holds)
        except InputError:
            playhead.show(self.scene, reference)
            raise

    def _key_rolls(self) -> None:
        """No edit says how a head or hand is rolled, so that is keyed as the animator's own pose would be."""
        if not (rolls := {bone: angle for bone, angle in self.reference.rolls.items() if angle}):
            return
        self._pose_rig(adjusting.rolled(self.found, rolls), frozenset(BONE_NAMES) - rolls.keys())
        channels = self.handle.current_channels(DEFAULT_OPTIONS)
        key_channels(self.handle, channels, DEFAULT_OPTIONS.name, partial(times.strip_of, self.reference))
        with quietly():
            for bone in ROLLED_BONES:
                setattr(self.reference, f"roll_{bone}", 0)

    def _in_clip(self, edit: Edit) -> Edit:
        return edit_list.transformed(edit, np.linalg.inv(self.to_rig))

    def _new_holds(self) -> dict[Edit, store.Hold]:
        """The objects to which this change has pinned parts."""
        found = ((edit, anchors.anchor_of(self.reference, edit)) for edit in edits.read(self.reference))
        return {self._in_clip(pin): store.Hold.of(anchor) for pin, anchor in found if anchor and anchor.target}

    def _all_edits(self, new_pins: Collection[Edit]) -> tuple[Edit, ...]:
        reference = self.reference
        shown, now = playhead.shown_edits(reference, self.track), edits.read(reference)
        placed = {each.name: None if each.hidden else (each.co[0], each.co[1]) for each in reference.markers}
        added = edit_list.marker_edits(playhead.shown_markers(self.track), placed)
        added += [self._in_clip(edit) for edit in now if edit not in shown or self._in_clip(edit) in new_pins]
        removed = [edit for edit in shown if edit not in now]
        return edit_list.revised(store.edits_of(reference), playhead.number_of(reference), removed, added)
