"""Meets a motion's contacts again, with a rig's own proportions and the thickness of its mesh."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ...body import rotations
from ...body.frames import Frames
from ...body.motion import Motion
from ...body.placement import support_heights
from ...body.skeleton import BODY, BONE_NAMES, LINEAGE
from ...body.surface import IS_FOOT, SUPPORT_BONES, SUPPORT_POINTS
from ...fit.parameters import Limits, Scene
from ...fit.problem import Term, fit
from ...fit.terms.flat import Flat
from ...fit.terms.floor import Floor
from ...fit.terms.planted import Planted
from ...fit.terms.pose_prior import PosePrior
from .flesh import Flesh
from .rig_body import HIP_CENTRE

_TOUCHING = (0.012, 0.03)
"""In metres over the floor: a part that rests on it, and one that does not."""
_NEAR = 0.12
"""A part within this many metres of the floor might reach it on another body."""
_UNDER = (-0.12, -0.06)
"""In metres: a body this far under the floor is on lower ground, and one that is not has only sunk."""
_PRIOR = PosePrior(spreads={"root": 0.05})
_LASTING = 0.1
"""In seconds, how slowly a correction comes and goes."""
_TOLERANCE, _SLIDE = 0.002, 1e-4
"""In metres, and in metres a frame."""
_ANY_GAP = 1.0
"""In metres. These contacts are known, so none is let go."""
_PASSES, _CLIP_PASSES = 4, 2
"""A third moves a pose by about 3 mm, which is not worth its time in a long clip."""


@dataclass(frozen=True)
class Contacts(Frames):
    heights: np.ndarray
    """(F, K) of the supports, on the body that was solved."""
    planted: np.ndarray | None = None

    @classmethod
    def of(cls, motion: Motion, planted: np.ndarray | None = None) -> Contacts:
        return cls(support_heights(motion), planted)

    def involved(self) -> np.ndarray:
        """(K,) the supports that are ever planted or near the floor."""
        return (self.heights < _NEAR).any(0) | (self.planted is not None and self.planted.any(0))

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
    lengths = flesh.figure.anatomy.lengths / scale[:, None]
    to_pelvis = (motion.lengths - lengths) @ HIP_CENTRE
    root = motion.root + _turned_with_pelvis(motion, to_pelvis)
    return Motion(root, motion.wxyz, lengths, flesh.skeleton), scale, to_pelvis


def met_on_rig(
    motion: Motion, contacts: Contacts, flesh: Flesh, fps: float | None = None, locked: frozenset[str] = frozenset()
) -> Motion:
    """The motion that, retargeted, has these contacts. With `fps` it is one shot, and without it stills."""
    involved, only_stands = contacts.involved(), contacts.only_stands()
    if not involved.any():
        return motion
    free = LINEAGE[SUPPORT_BONES[involved]].any(0) & ~(BODY.in_groups("pelvis") & only_stands)
    locked |= {name for name, is_free in zip(BONE_NAMES, free, strict=True) if not is_free}
    limits = Limits(locked=locked, is_clip=bool(fps), iterations=2 if only_stands else 3)

    on_rig, scale, to_pelvis = _on_rig(motion, flesh)
    # Stairs may lead under the floor.
    ground = np.minimum(contacts.heights.min(1, keepdims=True), 0)
    ground *= np.interp(ground, _UNDER, (1, 0))
    heights = contacts.heights - ground
    resting = np.interp(heights, _TOUCHING, (1, 0)) ** 3
    # A part that is only passing the floor keeps its distance.
    hovering = ground + np.interp(heights, (_TOUCHING[0] / 2, _TOUCHING[1], _NEAR), (0, _TOUCHING[1], 0), left=0)
    terms: list[Term] = [replace(_PRIOR, lasting=_LASTING * (fps or 0)), Flat(resting, only_level=True)]
    if fps and contacts.planted is not None:
        terms.append(Planted(contacts.planted, _SLIDE, _ANY_GAP))
    # The skin's thickness depends on the pose, which changes most for a body that is down.
    for done in range(1 if only_stands else _CLIP_PASSES if fps else _PASSES):
        radii = flesh.resting_heights(on_rig, involved, scale) + hovering
        gaps = on_rig.joints(SUPPORT_POINTS)[..., 2] - radii if done else None
        if gaps is not None and np.maximum(gaps * resting, -gaps).max() < 3 * _TOLERANCE:
            break
        on_rig = fit(Scene(on_rig), [*terms, Floor(resting, radii, _TOLERANCE, _ANY_GAP)], limits).scene.motion
    return replace(motion, root=on_rig.root - _turned_with_pelvis(on_rig, to_pelvis), wxyz=on_rig.wxyz)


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
