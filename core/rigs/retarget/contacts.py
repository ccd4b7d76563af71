"""Meets a motion's contacts again, with a rig's own proportions and the thickness of its mesh."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ...body import rotations
from ...body.frames import Frames
from ...body.motion import Motion
from ...body.parts import PART_BONES, PARTS
from ...body.placement import support_heights
from ...body.skeleton import BODY, BONE_NAMES, LINEAGE, SPINE
from ...body.surface import IS_FOOT, SUPPORT_BONES, SUPPORT_POINTS
from ...editing.surfaces import meeting, part_numbers
from ...editing.table import EditTable
from ...editing.terms import (
    HOLDING,
    middles,
    pin_targets,
    pin_terms,
    step_to_pins,
    touch_terms,
    with_places,
    with_sides,
)
from ...fit.parameters import Limits, Scene
from ...fit.problem import Term, fit
from ...fit.terms.flat import Flat
from ...fit.terms.floor import Floor
from ...fit.terms.joint_angle import JointAngle
from ...fit.terms.planted import Planted
from ...fit.terms.pose_prior import PosePrior
from ...fit.terms.touching import Touching
from ...sequence.smoothing import envelope
from .flesh import Flesh
from .rig_body import HIP_CENTRE
from .seating import on_seat
from .skin_gaps import clearance, resting_radii, touching_reach

_TOUCHING = (0.012, 0.03)
"""In metres over the floor: a part that rests on it, and one that does not."""
_NEAR = 0.12
"""A part within this many metres of the floor might reach it on another body."""
_UNDER = (-0.12, -0.06)
"""In metres: a body this far under the floor is on lower ground, and one that is not has only sunk."""
_PRIOR = PosePrior(spreads={"root": 0.05})
_LASTING, _LETTING_GO = 0.1, 0.2
"""In seconds, how slowly a correction comes and goes, and half of the time in which a touch or a pin does."""
_SELDOM = 0.3
"""Floor work on fewer than this share of a shot's frames is met apart from the rest."""
_TOLERANCE, _SLIDE = 0.002, 1e-4
"""In metres, and in metres a frame."""
_ANY_GAP = 1.0
"""In metres. These contacts are known, so none is let go."""
_SEATED = replace(HOLDING, turns=tuple(np.where(BODY.in_groups("pelvis"), 0.15, 1) * HOLDING.turns))
"""The legs adapt to a chair, and the trunk keeps its lean."""
_LOWER_BODY = frozenset(np.compress(BODY.in_groups("pelvis", "left_leg", "right_leg"), BONE_NAMES).tolist())
_PASSES, _CLIP_PASSES = 4, 2
"""A third moves a pose by about 3 mm, which is not worth its time in a long clip."""
_HOLDING = 4, 6, 0.1
"""Passes and iterations where parts touch or are pinned. Those end once the cost changes by less than this share."""
_FINISHING = 8, 12, 0.03
"""The same for a still once its drag has ended."""


@dataclass(frozen=True)
class Contacts(Frames):
    heights: np.ndarray
    """(F, K) of the supports, on the body that was solved."""
    planted: np.ndarray | None = None
    edits: EditTable | None = None
    """Its pins are in the world of the motion that is to meet them."""

    @classmethod
    def of(cls, motion: Motion, planted: np.ndarray | None = None, edits: EditTable | None = None) -> Contacts:
        """Touches are to be at the places on the body where this motion has them."""
        return cls(support_heights(motion), planted, edits and with_sides(edits, motion))

    def in_the_air(self) -> Contacts:
        """With no floor to meet."""
        edits = self.edits and replace(self.edits, floor=0 * self.edits.floor)
        return Contacts(np.full_like(self.heights, _ANY_GAP), None, edits)

    def held_bones(self) -> np.ndarray:
        """(B,) what may turn to meet touches and pins: the limbs, and for a pin the trunk too."""
        if self.edits is None:
            return np.zeros(len(BONE_NAMES), bool)
        touching = [part for pair in self.edits.pairs for part in pair]
        limbs, pinned = (LINEAGE[PART_BONES[part_numbers(parts)]].any(0) for parts in (touching, self.edits.parts))
        return limbs & ~BODY.in_groups("pelvis", "torso", "head") | pinned

    def without_hands_on(self, *lower: str) -> Contacts:
        """Without the arms' touches on groups of bones whose names end so. These very ones if there are none."""
        if not (edits := self.edits):
            return self
        groups = [(PARTS[part].group, PARTS[other].group) for part, other in edits.pairs]
        kept = np.array([not (own.endswith("arm") and other.endswith(lower)) for own, other in groups], bool)
        return replace(self, edits=edits.of_pairs(kept)) if edits.touching[:, ~kept].any() else self

    def is_near(self) -> np.ndarray:
        """(F, K) the supports that are planted or near the floor."""
        is_said = self.edits is not None and self.edits.floor > 0
        return (self.heights < _NEAR) | is_said | (self.planted is not None and self.planted > 0)

    def involved(self) -> np.ndarray:
        """(K,) those that ever are."""
        return self.is_near().any(0)

    def of_feet(self) -> Contacts:
        planted = None if self.planted is None else self.planted * IS_FOOT
        return replace(self, heights=np.where(IS_FOOT, self.heights, _ANY_GAP), planted=planted)

    def only_stands(self) -> bool:
        return not self.involved()[~IS_FOOT].any()

    def lowered(self) -> Contacts:
        """With each frame's lowest part on the floor."""
        return replace(self, heights=self.heights - self.heights.min(1, keepdims=True))


def _turned_with_pelvis(pose: Motion, offset: np.ndarray) -> np.ndarray:
    return rotations.apply(rotations.to_matrix(pose.wxyz[:, 0]), offset)


def _on_rig(motion: Motion, flesh: Flesh) -> tuple[Motion, np.ndarray, np.ndarray]:
    """The motion on the rig's skeleton, the rig's scale, and the step from the motion's pelvis to the rig's."""
    # A rig's hips go where the motion's are, and its pelvis is wherever that puts it.
    scale = flesh.figure.scale(motion.lengths)
    lengths = flesh.lengths / scale[:, None]
    to_pelvis = (motion.lengths - lengths) @ HIP_CENTRE
    root = motion.root + _turned_with_pelvis(motion, to_pelvis)
    return Motion(root, motion.wxyz, lengths, flesh.skeleton), scale, to_pelvis


def met_on_rig(
    motion: Motion, contacts: Contacts, flesh: Flesh, fps: float | None = None, locked: frozenset[str] = frozenset()
) -> Motion:
    """The motion that, retargeted, has these contacts. With `fps` it is one shot, and without it stills."""
    if len(motion) == 1:
        return _met(motion, contacts, flesh, fps, locked)
    # Only the frames near floor work, a touch or a pin pay for it.
    plain = replace(contacts, edits=None)
    is_down = plain.is_near()[:, ~IS_FOOT].any(1)
    if fps and 0 < is_down.mean() < _SELDOM:
        result = _in_runs(_met(motion, plain.of_feet(), flesh, fps, locked), is_down, plain, flesh, fps, locked)
    else:
        result = _met(motion, plain, flesh, fps, locked)
    if contacts.edits is None:
        return result
    is_held = np.hstack([contacts.edits.touching, contacts.edits.pinned]).any(1)
    return _in_runs(result, is_held, contacts, flesh, fps, locked)


def _in_runs(
    motion: Motion, is_wanted: np.ndarray, contacts: Contacts, flesh: Flesh, fps: float | None, locked: frozenset[str]
) -> Motion:
    """With the contacts met on these frames (F,), and let go around them."""
    shares = envelope(is_wanted * 1.0, 2 * int(_LETTING_GO * (fps or 0)) + 1)
    root, wxyz, rows = motion.root.copy(), motion.wxyz.copy(), np.flatnonzero(shares > 1e-6)
    for run in filter(len, np.split(rows, np.flatnonzero((np.diff(rows) > 1) & bool(fps)) + 1)):
        met = _met(motion[run], contacts[run], flesh, fps, locked)
        root[run] += shares[run, None] * (met.root - root[run])
        wxyz[run] = rotations.slerp(wxyz[run], met.wxyz, shares[run, None])
    return replace(motion, root=root, wxyz=wxyz)


def roughly_met(motion: Motion, contacts: Contacts, flesh: Flesh, locked: frozenset[str]) -> Motion:
    """For one step of a drag: the skin is measured once, and not again in the pose that this gives."""
    return _met(motion, contacts, flesh, None, locked, is_draft=True)


def _met(
    motion: Motion, contacts: Contacts, flesh: Flesh, fps: float | None, locked: frozenset[str], is_draft: bool = False
) -> Motion:
    if contacts.edits and "seat" in contacts.edits.parts and not fps:
        motion, dangles = on_seat(contacts.edits, motion, _on_rig(motion, flesh)[0], locked)
        contacts = replace(contacts, heights=contacts.heights + _ANY_GAP * dangles[:, None])
    reaches_leg = (off_legs := contacts.without_hands_on("leg")) is not contacts
    # A hand on a hip pushes a thigh away only when it is kept clear of that, which a draft does not do.
    others = off_legs if is_draft else contacts.without_hands_on("leg", "pelvis")
    motion = _fitted(motion, others, flesh, fps, locked, is_draft)
    if others is contacts:
        return motion
    # The legs have taken their place. A hand comes to them, and the back bends if the arm is too short.
    return _fitted(motion, contacts, flesh, fps, locked | _LOWER_BODY, is_draft, bends_back=reaches_leg)


def _fitted(
    motion: Motion,
    contacts: Contacts,
    flesh: Flesh,
    fps: float | None,
    locked: frozenset[str],
    is_draft: bool,
    bends_back: bool = False,
) -> Motion:
    involved, only_stands, held = contacts.involved(), contacts.only_stands(), contacts.held_bones()
    if not (involved.any() or held.any()):
        return motion
    free = LINEAGE[SUPPORT_BONES[involved]].any(0) & ~(BODY.in_groups("pelvis") & only_stands) | held
    free[SPINE] |= bends_back
    locked |= {name for name, is_free in zip(BONE_NAMES, free, strict=True) if not is_free}
    limits = Limits(locked=locked, is_clip=bool(fps), iterations=2 if only_stands else 3)
    passes = 1 if only_stands else _CLIP_PASSES if fps else _PASSES

    on_rig, scale, to_pelvis = _on_rig(motion, flesh)
    resting, hovering = _resting(contacts)
    terms: list[Term] = [replace(_PRIOR, lasting=_LASTING * (fps or 0)), Flat(resting, only_level=True)]
    if fps and contacts.planted is not None:
        terms.append(Planted(contacts.planted, _SLIDE, _ANY_GAP))
    if edits := contacts.edits if held.any() else None:
        passes, iterations, enough = _HOLDING if is_draft or fps else _FINISHING
        edits, limits = with_places(edits, motion), replace(limits, iterations=iterations, enough=enough)
        terms[0] = replace(_SEATED if edits.parts == ("seat",) else HOLDING, lasting=_LASTING * (fps or 0))
        terms += [JointAngle(edits.angles)] * bool(np.isfinite(edits.angles).any())
        on_rig = on_rig if fps else replace(on_rig, root=on_rig.root + step_to_pins(edits, on_rig))
    # The skin's thickness depends on the pose, which changes most for a body that is down.
    for done in range(1 if is_draft else passes):
        radii = flesh.resting_heights(on_rig, involved, scale) + hovering
        gaps = on_rig.joints(SUPPORT_POINTS)[..., 2] - radii if done and involved.any() else np.zeros(1)
        skins = _Skins.of(edits, on_rig, flesh, scale, not is_draft) if edits else None
        if (
            done
            and max(np.maximum(gaps * resting, -gaps).max(), 2 * skins.widest_gap() if skins else 0) < 3 * _TOLERANCE
        ):
            break
        floor = [Floor(resting, radii, _TOLERANCE, _ANY_GAP)] * bool(involved.any())
        on_rig = fit(Scene(on_rig), [*terms, *floor, *(skins.terms() if skins else ())], limits).scene.motion
    return replace(motion, root=on_rig.root - _turned_with_pelvis(on_rig, to_pelvis), wxyz=on_rig.wxyz)


def _resting(contacts: Contacts) -> tuple[np.ndarray, np.ndarray]:
    """How surely each support (F, K) rests on the floor, and how high it is to be over that."""
    # Stairs may lead under the floor.
    ground = np.minimum(contacts.heights.min(1, keepdims=True), 0)
    ground *= np.interp(ground, _UNDER, (1, 0))
    heights = contacts.heights - ground
    heights = heights * (contacts.edits.floor <= 0) if contacts.edits else heights
    resting = np.interp(heights, _TOUCHING, (1, 0)) ** 3
    # A part that is only passing the floor keeps its distance.
    hovering = ground + np.interp(heights, (_TOUCHING[0] / 2, _TOUCHING[1], _NEAR), (0, _TOUCHING[1], 0), left=0)
    return contacts.edits.resting(resting) if contacts.edits else resting, hovering


@dataclass(frozen=True)
class _Skins:
    """How thick the skin is, in one pose, where it touches and where it is pinned."""

    edits: EditTable
    pose: Motion
    reach: np.ndarray | None
    radii: np.ndarray | None
    clear: Touching | None

    @classmethod
    def of(cls, edits: EditTable, pose: Motion, flesh: Flesh, scale: np.ndarray, keeps_clear: bool = False) -> _Skins:
        reach = touching_reach(edits, pose, flesh, scale) if edits.pairs else None
        radii = resting_radii(edits, pose, flesh, scale) if edits.parts else None
        return cls(edits, pose, reach, radii, clearance(edits, pose, flesh, scale) if keeps_clear else None)

    def terms(self) -> list[Term]:
        held = touch_terms(self.edits, self.pose, self.reach) + pin_terms(self.edits, self.pose, self.radii)
        return [*held, self.clear] if self.clear else held

    def widest_gap(self) -> float:
        edits, pose, gaps = self.edits, self.pose, [0.0]
        if edits.pairs:
            gaps.append(
                (np.abs(rotations.norm(meeting(pose, edits.pairs).between) - self.reach) * edits.touching).max()
            )
        if clear := self.clear:
            gaps.append(
                ((clear.reach - rotations.norm(meeting(pose, clear.pairs).between)) * (clear.weights > 0)).max()
            )
        if edits.parts:
            gaps.append(
                (rotations.norm(pin_targets(edits, pose, self.radii) - middles(edits, pose)) * edits.pinned).max()
            )
        return float(max(gaps))


def widest_gap(motion: Motion, edits: EditTable, flesh: Flesh) -> float:
    """How far the rig's skin is from meeting the worst of these touches and pins."""
    on_rig, scale, _ = _on_rig(motion, flesh)
    return _Skins.of(edits, on_rig, flesh, scale).widest_gap()


def with_rigs_bones(motion: Motion, flesh: Flesh) -> Motion:
    """The motion on the rig's own skeleton, whose joints are where the rig's are."""
    return _on_rig(motion, flesh)[0]


def skin_heights(motion: Motion, flesh: Flesh) -> np.ndarray:
    """(F, K) how high the rig's lowest skin is at each support."""
    on_rig, scale, _ = _on_rig(motion, flesh)
    radii = flesh.resting_heights(on_rig, np.ones(len(SUPPORT_POINTS), bool), scale)
    return on_rig.joints(SUPPORT_POINTS)[..., 2] - radii


def gap_to_floor(motion: Motion, flesh: Flesh) -> np.ndarray:
    """(F,) how high the rig's lowest skin is in this pose."""
    return skin_heights(motion, flesh).min(1)
