"""From a reference's markers to its rig's pose."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace

import bpy
import numpy as np

from ...core.body import rotations
from ...core.body.edits import Edit, Flip, Pin, Touch
from ...core.body.landmarks import MIN_LANDMARKS
from ...core.body.motion import Motion
from ...core.body.placement import moved
from ...core.body.skeleton import BONE_INDEX, mirrored_name
from ...core.body.solution import Solution
from ...core.body.vocabulary import both_sides
from ...core.editing.table import EditTable
from ...core.editing.terms import with_sides
from ...core.errors import InputError
from ...core.methods.registry import DEFAULT_METHOD
from ...core.posing import adjusting, drag_targets, far_touches, finger_drags, record, staging, touch_places, unmet
from ...core.posing.request import Request
from ...core.rigs.retarget.contacts import Contacts, met_on_rig, roughly_met, skin_heights
from ..armature.keying import key_current_frame, wants_auto_key
from ..armature.mesh_reading import flesh_of
from ..armature.rig_handle import RigHandle, rig_handle
from ..armature.verifying import verify_pose
from ..properties import Reference
from ..targets import any_rig, in_scene, mode_obstacle, rig_obstacle
from . import anchors, cameras, edits, hand_shapes, markers, pictures, requests
from .quiet import quietly

_MATCHED_NATURALNESS, _CORRECTIONS = 0.1, 8
_MIRROR = np.diag([-1.0, 1, 1, 1])
JOINT_BONES = dict(
    zip(
        both_sides("shoulder", "elbow", "wrist", "hip", "knee", "ankle"),
        both_sides("upper_arm", "forearm", "hand", "thigh", "shin", "foot"),
        strict=True,
    )
)


def obstacle(context: bpy.types.Context, reference: Reference) -> str | None:
    """Why the markers cannot pose a rig yet."""
    if reference.is_clip:
        return mode_obstacle(context)  # its change refuses the rest, and puts the frame's markers back
    if not reference.is_free and len(markers.placed(reference)) < MIN_LANDMARKS and not markers.is_close_up(reference):
        return f"Place at least {MIN_LANDMARKS} markers"
    return rig_obstacle(context)


def read_pose(handle: RigHandle, is_mirrored: bool) -> tuple[Motion, np.ndarray]:
    """The rig's pose, and (4, 4) from its world to the scene. A mirrored rig is read as in a mirror."""
    motion, to_scene = handle.current_motion(), handle.to_scene(handle.lengths)
    return (motion.mirrored(), to_scene @ _MIRROR) if is_mirrored else (motion, to_scene)


class Change:
    """One change to a reference's pose, such as a drag. The rig is read once, so each step starts from the same pose.

    As a context manager it keys the result if auto-keying is on.
    """

    def __init__(self, context: bpy.types.Context, reference: Reference, rig: bpy.types.Object | None = None) -> None:
        self.scene, self.reference = context.scene, reference
        self.rig = rig or in_scene(context.scene, reference.rig) or any_rig(context)
        self.handle = rig_handle(self.rig)
        self.flesh, self._has_shaped_skin = flesh_of(self.handle), False
        self.found, self.to_scene = read_pose(self.handle, reference.mirrored)
        anchors.follow(reference, self.to_scene)
        self.held = set(edits.held(reference))
        self.front = rotations.normalised(-self.to_scene[:3, 1]).tolist()
        self.start: Solution | None = None
        self.solution: Solution | None = None
        self.staged: Solution
        """Once something is shown, that in the rig's world."""
        self.adjusted: frozenset[str] = frozenset()
        self.holds_targets = True
        self.is_dragged = False
        """While it is, touches and pins are met quickly, and `finish` makes them exact."""
        self.applied: tuple[Motion, frozenset[str]] | None = None
        self.aims: drag_targets.Aims = {}
        self.offsets: drag_targets.Offsets = {}
        self.rolls_found: Mapping[str, float] | None = None
        """None if the rig does not show this reference's pose."""
        self.to_pins = np.zeros(3)
        """How far its pins have taken the pelvis from where the character stands."""
        # Locked bones come from the rig, unless that shows some other pose than this reference's.
        self.source = self.found
        if (stored := record.from_text(reference.record)) and not stored.is_close_up:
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
            self.to_pins = np.array(stored.to_pins) * (changes is not None)
        self.standing = self.found.root - self.to_pins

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
            return
        request = self.request()
        dragged = drag_targets.moved_markers(request.landmarks, self.aims) if self.held and self.aims else ()
        if self._place_touches(self.start.motion, dragged):
            request = self.request()
        self.show(self._followed(request, self.start, self._aims()))

    def _place_touches(self, motion: Motion, dragged: Collection[str] = ()) -> bool:
        """Whether that changed any."""
        said = edits.read(self.reference)
        if (now := tuple(touch_places.placed(edit, motion, dragged) for edit in said)) == said:
            return False
        edits.write(self.reference, now)
        renamed = dict(zip(said, now, strict=True))
        self.held = {renamed.get(edit, edit) for edit in self.held}
        return True

    def _aims(self) -> drag_targets.Aims:
        """None once a part has been let go, so that it returns to its marker."""
        return self.aims if self.held <= set(edits.held(self.reference)) else {}

    def _followed(self, request: Request, start: Solution, last_aims: drag_targets.Aims) -> Solution:
        aimed = replace(request, landmarks=drag_targets.aimed(request.landmarks, last_aims, self.offsets))
        # Other kinds of request see the hands in further views.
        if last_aims and request.landmarks.has_fingers and type(request) is Request:
            return finger_drags.followed(aimed, start, request.landmarks, last_aims)
        return aimed.follow(start)

    def adopt(self, solution: Solution) -> None:
        """Show a new solution. On the rig's proportions, first correct it by where the rig's joints really are."""
        reference, self.offsets = self.reference, {}
        is_close = reference.fits_rig and reference.naturalness < 0.5 and self.scene.pose_lift.method == DEFAULT_METHOD
        if is_close:
            request, tried = self.request().grounded(solution).widened(), []
            with quietly():
                self.offsets = self._rig_offsets(self._apply(solution))
                for _ in range(_CORRECTIONS):
                    solution = self._followed(request, solution, {})
                    self.offsets = self._rig_offsets(self._apply(solution))
                    tried.append((solution, self.offsets))
            solution, self.offsets = drag_targets.last_close(tried, request.landmarks)
        self.aims = drag_targets.aims_of(solution, markers.read(reference))
        self.show(solution)

    def _rig_offsets(self, staged: Solution) -> drag_targets.Offsets:
        posed = self.rig.evaluated_get(bpy.context.evaluated_depsgraph_get()).pose.bones
        roles = self.handle.bone_map.bones
        parts = {joint: role for joint, role in (JOINT_BONES | {"head": "head"}).items() if role in roles}
        heads = np.array([posed[roles[self._on_rig(role)]].head.to_4d() for role in parts.values()])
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
        self.put(Flip(segment, bool(adjusting.leanings(self.start, (segment,))[0] <= 0)))

    def put(self, edit: Edit) -> None:
        """Keep this edit in place of those that it overrules, and pose the rig to suit."""
        edits.put(self.reference, edit)
        if isinstance(edit, Touch) and self.start:
            self.show(self._touching(edit, self.start))
        elif isinstance(edit, Pin):
            self.show(self.start)
        else:
            self.follow()

    def _touching(self, touch: Touch, start: Solution) -> Solution:
        near, carried = far_touches.brought_near(touch, start, self.locked) or (start, {})
        for joint, (x, y) in carried.items():
            markers.move(self.reference, joint, (x, y))
        request = self.request()
        met = self._followed(request, near, drag_targets.aims_of(near, request.landmarks) if carried else self._aims())
        # The palm is turned to where the fit began. Only now is its place known, which the next drag would act on.
        self._place_touches(met.motion)
        return self._followed(self.request(), met, drag_targets.aims_of(met, request.landmarks))

    def forget(self, *unwanted: Edit) -> None:
        edits.remove(self.reference, unwanted.__contains__)
        self.show(self.start) if all(isinstance(edit, Pin) for edit in unwanted) else self.solve()

    def hold_again(self) -> None:
        """After a pin's object has moved or a resting hand has changed shape, if the rig shows this pose."""
        if self.rolls_found is None:
            self.solution = None
        else:
            self.show(self.start)

    def mirror(self) -> None:
        """From now on the character takes the mirror image of the picture's pose, or no longer does."""
        self._release_sided_pins()
        self.reference.mirrored = not self.reference.mirrored
        self.found, self.to_scene, self.rolls_found = self.found.mirrored(), self.to_scene @ _MIRROR, None
        self.standing = self.standing * _MIRROR.diagonal()[:3]
        anchors.follow(self.reference, self.to_scene)
        self.show()

    def _release_sided_pins(self) -> None:
        edits.remove(self.reference, lambda edit: isinstance(edit, Pin) and mirrored_name(edit.part) != edit.part)

    def _on_rig(self, bone: str) -> str:
        return mirrored_name(bone) if self.reference.mirrored else bone

    def _support(self) -> staging.Footing:
        return "HIPS" if adjusting.HEIGHT in self.adjusted else self.reference.support

    def _turn(self, solution: Solution, reference: Reference | None = None) -> float:
        reference, camera = reference or self.reference, self.scene.camera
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

    def _shape_skin(self, motion: Motion) -> None:
        """To the fingers. That is too slow for each step of a drag."""
        if not (self.is_dragged and self._has_shaped_skin):
            shaped = hand_shapes.flesh_for(self.reference, self.handle, motion)
            self.flesh, self._has_shaped_skin = shaped or self.flesh, shaped is not None

    def _apply(self, solution: Solution) -> Solution:
        rolled = replace(solution, motion=adjusting.rolled(solution.motion, self.reference.rolls))
        self._shape_skin(rolled.motion)
        support = self._support()
        current = self.found if support == "FEET" else replace(self.found, root=self.standing)
        staged = staging.stage(rolled, current, self._turn(solution), support)
        contacts, self.to_pins = Contacts.of(rolled.motion).lowered(), np.zeros(3)
        if support == "FLOOR" and self.reference.fits_rig:
            staged = staging.settled(staged, contacts, self.flesh, self.locked)
        if (held := edits.held(self.reference)) or (support == "FLOOR" and not self.reference.fits_rig):
            contacts = contacts if support == "FLOOR" else Contacts(skin_heights(staged.motion, self.flesh))
            met = self._met(staged.motion, contacts.in_the_air() if support == "HIPS" else contacts, rolled.motion)
            if any(isinstance(edit, Pin) for edit in held):
                self.to_pins = (met.root - staged.motion.root)[0]
                staged = moved(staged, np.eye(3), self.to_pins)  # a matched camera comes along
            staged = replace(staged, motion=met)
        self._pose_rig(staged.motion, self._untouched())
        return staged

    def _met(self, motion: Motion, contacts: Contacts, solved: Motion | None = None) -> Motion:
        """With contacts, touches and pins holding on the rig's own skin. Touches are where `solved` has them."""
        if edits.held(self.reference):
            table = EditTable.of(edits.read(self.reference), np.zeros(1))
            contacts = replace(contacts, edits=with_sides(table, solved or motion))
            if self.is_dragged:
                return roughly_met(motion, contacts, self.flesh, self.locked)
        return met_on_rig(motion, contacts, self.flesh, locked=self.locked)

    def _pose_rig(self, motion: Motion, keep: frozenset[str]) -> None:
        motion = hand_shapes.with_shapes(self.reference, motion)
        self.applied = motion.mirrored() if self.reference.mirrored else motion, frozenset(map(self._on_rig, keep))
        self.handle.apply(self.applied[0], keep=self.applied[1])

    def show(self, solution: Solution | None = None) -> None:
        """Pose the rig with this solution, or again with the last."""
        solution = self.solution = solution or self.solution
        if solution is None:
            return
        reference = self.reference
        staged = self.staged = self._apply(solution)
        if reference.rig != self.rig:
            reference.rig = self.rig
        self._store(solution, staged.motion)
        if in_scene(self.scene, reference.camera) and not reference.mirrored:
            cameras.place(self.scene, reference, staged.camera, self.to_scene)

    def face(self) -> None:
        self._restage(adjusting.HEADING)

    def support(self) -> None:
        self._restage(adjusting.HEIGHT)

    def _restage(self, chosen: str) -> None:
        """Show the same pose under another placement, which takes all of the body along."""
        self.holds_targets, self.adjusted = False, self.adjusted - {chosen}
        self.show()

    def _carried(self) -> set[str]:
        """The bones whose controls have a place, and not only a turn."""
        rig = self.handle.retargeter
        return {"hips", *(self._on_rig(part) for control in rig.moving for part in rig.parts(control))}

    def _untouched(self) -> frozenset[str]:
        """The locked bones whose channels stay exactly as they are. An IK target needs all its limb locked."""
        if self.rolls_found is None or not (locked := self.locked):
            return frozenset()
        rolls = self.reference.rolls
        held = adjusting.whole_limbs(locked) if self.holds_targets else frozenset()
        carried = self._carried() - held
        return locked - carried - {bone for bone in rolls if rolls[bone] != self.rolls_found[bone]}

    def _store(self, solution: Solution, left: Motion) -> None:
        self.reference.record = record.Record(
            solution,
            left,
            self.reference.rolls,
            self.adjusted,
            self.aims,
            self.offsets,
            self.front,
            self.to_pins.tolist(),
        ).to_text()
        self.reference.problem = ""

    def finish(self) -> None:
        if self.solution is None:
            return
        was_rough, self.is_dragged = self.is_dragged and edits.held(self.reference), False
        if was_rough and self.applied:
            self.show()
        with quietly():
            findings = verify_pose(self.handle, *self.applied) if self.applied else []
            taken = read_pose(self.handle, self.reference.mirrored)[0]
        # A prop that is constrained to the rig has moved with it, and must not be chased.
        anchors.follow(self.reference, self.to_scene)
        # What is left of the gaps to the markers would otherwise go on pulling during the next drag.
        self.aims = drag_targets.aims_of(self.solution, markers.read(self.reference))
        self.aims = markers.follow_guesses(self.reference, self.solution, self.aims)
        # A rig cannot take every pose exactly, so later adjustments are measured against what it did take.
        self._store(self.solution, taken)
        anchors.prune(self.reference)
        if self.applied:
            hand_shapes.note_kept(self.reference, self.handle, self.applied[0])
        missed = unmet.complaints(edits.read(self.reference), self.solution, taken, self.flesh)
        self.reference.problem = ". ".join([*(finding.text for finding in findings), *missed])
        if wants_auto_key(self.scene, self.rig) and not self.reference.next_marker():
            key_current_frame(self.rig)
