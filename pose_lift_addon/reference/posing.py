"""From a reference's markers to its rig's pose."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import bpy
import numpy as np

from ...core.body import rotations
from ...core.body.edits import Flip
from ...core.body.landmarks import MIN_LANDMARKS
from ...core.body.motion import Motion
from ...core.body.placement import UP, moved
from ...core.body.skeleton import BONE_INDEX
from ...core.body.solution import Solution
from ...core.body.vocabulary import both_sides
from ...core.errors import InputError
from ...core.methods.registry import DEFAULT_METHOD
from ...core.posing import adjusting, drag_targets, record, staging
from ...core.posing.request import Request
from ...core.rigs.retarget.contacts import Contacts, gap_to_floor, met_on_rig
from ..armature.curves import all_curves
from ..armature.keying import key_current_frame
from ..armature.mesh_reading import flesh_of
from ..armature.rig_handle import rig_handle
from ..armature.verifying import verify_pose
from ..properties import Reference, any_rig, in_scene, rig_obstacle
from . import cameras, edits, listeners, markers, pictures, requests
from .quiet import quietly

_MATCHED_NATURALNESS, _CORRECTIONS = 0.1, 8
JOINT_BONES = dict(
    zip(
        both_sides("shoulder", "elbow", "wrist", "hip", "knee", "ankle"),
        both_sides("upper_arm", "forearm", "hand", "thigh", "shin", "foot"),
        strict=True,
    )
)


def obstacle(context: bpy.types.Context, reference: Reference) -> str | None:
    """Why the markers cannot pose a rig yet."""
    if len(markers.placed(reference)) < MIN_LANDMARKS:
        return f"Place at least {MIN_LANDMARKS} markers"
    return rig_obstacle(context)


def _wants_auto_key(scene: bpy.types.Scene, rig: bpy.types.Object) -> bool:
    tools, animation = scene.tool_settings, rig.animation_data
    if not tools.use_keyframe_insert_auto or tools.auto_keying_mode != "REPLACE_KEYS":
        return tools.use_keyframe_insert_auto
    if not (animation and animation.action):
        return False
    frame = animation.nla_tweak_strip_time_to_scene(scene.frame_current, invert=True)
    return any(abs(key.co.x - frame) < 0.01 for curve in all_curves(animation.action) for key in curve.keyframe_points)


class Change:
    """One change to a reference's pose, such as a drag. The rig is read once, so each step starts from the same pose.

    As a context manager it keys the result if auto-keying is on, and tells the `listeners`.
    """

    def __init__(self, context: bpy.types.Context, reference: Reference, rig: bpy.types.Object | None = None) -> None:
        self.scene, self.reference = context.scene, reference
        self.rig = rig or in_scene(context.scene, reference.rig) or any_rig(context)
        self.handle = rig_handle(self.rig)
        self.found, self.flesh = self.handle.current_motion(), flesh_of(self.handle)
        self.to_scene = self.handle.to_scene(self.handle.lengths)
        self.front = rotations.normalised(-self.to_scene[:3, 1]).tolist()
        self.start: Solution | None = None
        self.solution: Solution | None = None
        self.adjusted: frozenset[str] = frozenset()
        self.holds_targets = True
        self.applied: tuple[Motion, frozenset[str]] | None = None
        self.aims: drag_targets.Aims = {}
        self.offsets: drag_targets.Offsets = {}
        self.rolls_found: Mapping[str, float] | None = None
        """None if the rig does not show this reference's pose."""
        # Locked bones come from the rig, unless that shows some other pose than this reference's.
        self.source = self.found
        if stored := record.from_text(reference.record):
            changes = adjusting.adjustments(stored.left, self.found) if self.rig == reference.rig else None
            self.adjusted = stored.adjusted | (changes or frozenset())
            if changes is not None and not np.allclose(stored.front, self.front, atol=1e-3):
                self.adjusted |= {adjusting.HEADING}
            unrolled = adjusting.rolled(self.found, {bone: -angle for bone, angle in stored.rolls.items()})
            self.source = adjusting.with_bones(stored.solution.motion, unrolled, changes or ())
            self.start = self.solution = replace(stored.solution, motion=self.source)
            # The markers of a limb that was adjusted by hand no longer pull at it.
            self.aims = drag_targets.aims_of(self.start, markers.read(reference)) if changes else stored.aims
            self.offsets = stored.offsets
            self.rolls_found = None if changes is None else stored.rolls

    def __enter__(self) -> Change:
        return self

    def __exit__(self, kind: type | None, *_: object) -> None:
        if kind is None:
            self.finish()

    @property
    def locked(self) -> frozenset[str]:
        return adjusting.limb_bones(self.reference.locks) | (self.adjusted - {adjusting.HEIGHT, adjusting.HEADING})

    def request(self, alternatives: int = 0) -> Request:
        request = requests.build(self.scene, self.reference, self.handle, self.source, self.locked)
        hints = replace(request.hints, alternatives=alternatives, on_floor=self._support() != "HIPS")
        return replace(request, hints=hints)

    def solve(self) -> None:
        """Find the likeliest pose from scratch."""
        self.reference.alternative = (0, 0)
        self.adopt(self.request().solve()[0])

    def revise(self) -> None:
        """Solve again after a change of settings or markers, keeping to the same reading of depth."""
        self.adopt(self._revised())

    def _revised(self) -> Solution:
        request = self.request()
        return request.revise(self.start) if self.start else request.solve()[0]

    def follow(self) -> None:
        """Find the pose that is nearest to the one with which this change began."""
        if self.start is None:
            self.solve()
        else:
            self.show(self._followed(self.request(), self.start, self.aims))

    def _followed(self, request: Request, start: Solution, last_aims: drag_targets.Aims) -> Solution:
        return replace(request, landmarks=drag_targets.aimed(request.landmarks, last_aims, self.offsets)).follow(start)

    def adopt(self, solution: Solution) -> None:
        """Show a new solution. On the rig's proportions, first correct it by where the rig's joints really are."""
        reference, self.offsets = self.reference, {}
        is_close = reference.fits_rig and reference.naturalness < 0.5 and self.scene.pose_lift.method == DEFAULT_METHOD
        if is_close:
            request = self.request().widened()
            for _ in range(_CORRECTIONS):
                self.offsets = self._rig_offsets(self._apply(solution))
                solution = self._followed(request, solution, {})
        self.aims = drag_targets.aims_of(solution, markers.read(reference))
        self.show(solution)

    def _rig_offsets(self, staged: Solution) -> drag_targets.Offsets:
        posed = self.rig.evaluated_get(bpy.context.evaluated_depsgraph_get()).pose.bones
        roles = self.handle.bone_map.bones
        parts = {joint: role for joint, role in (JOINT_BONES | {"head": "head"}).items() if role in roles}
        heads = np.array([posed[roles[role]].head.to_4d() for role in parts.values()])
        real = heads @ (np.linalg.inv(self.to_scene) @ np.array(self.rig.matrix_world))[:3].T
        solved = staged.motion.bone_heads()[:, [BONE_INDEX[role] for role in parts.values()]]
        offsets = dict(zip(parts, (staged.camera.project(real[None]) - staged.camera.project(solved))[0], strict=True))
        if "head" in offsets:
            # A rig keeps its own lean of the neck, whose middle is the landmark.
            offsets["neck"] = offsets["head"] / 2
        return {joint: offset.tolist() for joint, offset in offsets.items()}

    def refit_on_rig(self) -> Solution:
        """The same pose on the rig's proportions and close to the markers, as the reference is solved from now on."""
        with quietly():
            if not self.reference.fits_rig and self.reference.naturalness <= 0.5:
                self.reference.naturalness = min(self.reference.naturalness, _MATCHED_NATURALNESS)
            self.reference.fits_rig = True
        return self._revised()

    def flip(self, segment: str) -> None:
        """Point a segment the other way in depth, and keep it so."""
        if self.start is None:
            raise InputError("Solve first")
        if locked := self.locked & adjusting.swinging_bones(segment):
            raise InputError(
                f"The {segment.replace('_', ' ')} cannot flip while the {min(locked).replace('_', ' ')} is locked"
            )
        edits.put(self.reference, Flip(segment, bool(adjusting.leanings(self.start, (segment,))[0] <= 0)))
        self.follow()

    def _support(self) -> staging.Support:
        return "HIPS" if adjusting.HEIGHT in self.adjusted else self.reference.support

    def _turn(self, solution: Solution) -> float:
        reference, camera = self.reference, self.scene.camera
        if reference.facing == "CAMERA" and camera and camera != reference.camera:
            viewer = np.array(camera.matrix_world.translation) - (self.to_scene @ (*self.found.root[0], 1))[:3]
        elif reference.facing == "PICTURE" and reference.empty:
            viewer = np.array(pictures.front_of(reference))
            viewer = viewer if abs(viewer[2]) < 0.9 else self.to_scene[:3, :3] @ (0, -1, 0)
        else:
            viewer = None
        if viewer is None or adjusting.HEADING in self.adjusted:
            return adjusting.turn_to_match(solution.motion, self.found)
        return staging.turn_to_face(solution, np.linalg.solve(self.to_scene[:3, :3], viewer))

    def _apply(self, solution: Solution) -> Solution:
        rolled = replace(solution, motion=adjusting.rolled(solution.motion, self.reference.rolls))
        staged = staging.stage(rolled, self.found, self._turn(solution), self._support())
        if self._support() == "FLOOR" and self.reference.fits_rig:
            # Bending limbs to the floor would take them off their markers, so body and camera move as one.
            staged = moved(staged, np.eye(3), -gap_to_floor(staged.motion, self.flesh)[:, None] * UP)
        elif self._support() == "FLOOR":
            contacts = Contacts.of(rolled.motion).lowered()
            staged = replace(staged, motion=met_on_rig(staged.motion, contacts, self.flesh, locked=self.locked))
        self.applied = staged.motion, self._untouched()
        self.handle.apply(staged.motion, keep=self.applied[1])
        return staged

    def show(self, solution: Solution | None = None) -> None:
        """Pose the rig with this solution, or again with the last."""
        solution = self.solution = solution or self.solution
        if solution is None:
            return
        reference = self.reference
        staged = self._apply(solution)
        if reference.rig != self.rig:
            reference.rig = self.rig
        self._store(solution, staged.motion)
        if in_scene(self.scene, reference.camera):
            cameras.place(self.scene, reference, staged.camera, self.to_scene)

    def face(self) -> None:
        self._restage(adjusting.HEADING)

    def support(self) -> None:
        self._restage(adjusting.HEIGHT)

    def _restage(self, chosen: str) -> None:
        """Show the same pose under another placement, which takes all of the body along."""
        self.holds_targets, self.adjusted = False, self.adjusted - {chosen}
        self.show()

    def _untouched(self) -> frozenset[str]:
        """The locked bones whose channels stay exactly as they are. An IK target needs all its limb locked."""
        if self.rolls_found is None or not (locked := self.locked):
            return frozenset()
        rig, rolls = self.handle.retargeter, self.reference.rolls
        held = adjusting.whole_limbs(locked) if self.holds_targets else frozenset()
        carried = {"hips", *(part for control in rig.moving for part in rig.parts(control))} - held
        return locked - carried - {bone for bone in rolls if rolls[bone] != self.rolls_found[bone]}

    def _store(self, solution: Solution, left: Motion) -> None:
        self.reference.record = record.Record(
            solution, left, self.reference.rolls, self.adjusted, self.aims, self.offsets, self.front
        ).to_text()
        self.reference.problem = ""

    def finish(self) -> None:
        if self.solution is None:
            return
        findings = verify_pose(self.handle, *self.applied) if self.applied else []
        # A rig cannot take every pose exactly, so later adjustments are measured against what it did take.
        self._store(self.solution, self.handle.current_motion())
        self.reference.problem = ". ".join(finding.text for finding in findings)
        if _wants_auto_key(self.scene, self.rig) and not self.reference.next_marker():
            key_current_frame(self.rig)
        listeners.announce(self.scene, self.reference)
