"""The deforming bones that show where each part of a rig's body is, and how far that is from the pose."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...body import rotations
from ...body.skeleton import ARMS, BONE_NAMES, LEGS
from ..mapping.anatomy import CLAVICLES, HEAD, LIMBS, TOES, Z, angle
from ..rest_rig import RestRig
from .rig_body import RigBody

ON_JOINT = 0.015  # leg lengths within which a bone starts on a joint
_ALIKE = np.radians(15)  # between two bones that lie along the same part
_UPRIGHT = 0.7  # cosine to the vertical above which a bone of the trunk lies along it
_BENT = (0.15, 0.4)  # sines of a limb's bend, between which its plane goes from noise to the measure of its twist


class BodyPose(NamedTuple):
    """The nodes of a `RigBody` in the armature's space."""

    turns: np.ndarray
    """(N, F, 3, 3) from rest in body space."""
    positions: np.ndarray
    """(N, F, 3)."""
    scale: float


@dataclass(frozen=True, eq=False)
class Skin:
    rig: RestRig
    figure: RigBody
    bones: np.ndarray
    """(N,) for each node its mapped bone or, where that is a control, the deforming bone that lies on it; or −1."""
    order: list[int]
    """The nodes that the rig has, from the pelvis outwards."""
    parts: dict[int, str]
    """The nodes that are checked, with their names."""

    @classmethod
    def of(cls, rig: RestRig, figure: RigBody) -> Skin:
        bones, along = figure.bones.copy(), rig.tails - rig.heads
        for node, bone in enumerate(figure.bones.tolist()):
            if bone >= 0 and rig.deforms is not None and not rig.deforms[bone]:
                is_twin = rotations.norm(rig.heads - rig.heads[bone]) < ON_JOINT * figure.anatomy.leg
                twins = np.flatnonzero(is_twin & rig.deforms & (angle(along, along[bone]) < _ALIKE))
                bones[node] = twins[0] if len(twins) else bone
        order = [0, *(node for node in np.argsort(figure.lineage.sum(1), kind="stable").tolist() if bones[node] >= 0)]
        named = [0, HEAD, *CLAVICLES, *LIMBS.ravel(), *TOES]
        parts = {int(node): BONE_NAMES[node].replace("_", " ") for node in named if node in order}
        return cls(rig, figure, bones, [*dict.fromkeys(order)], {figure.chest: "chest"} | parts)

    def read(self, poses: np.ndarray, meant: BodyPose) -> BodyPose:
        """The body that the evaluated bones (F, B, 4, 4) make. A part with no bone goes with the one above."""
        figure, own = self.figure, np.flatnonzero(self.bones >= 0)
        turns, positions = meant.turns.copy(), meant.positions.copy()
        matrices = poses[:, self.bones[own]].swapaxes(0, 1)
        axes = rotations.frame(matrices[..., :3, 1], matrices[..., :3, 2])[..., [2, 0, 1]]
        turns[own] = axes @ (self.rig.matrices[self.bones[own], :3, :3].swapaxes(1, 2) @ figure.anatomy.facing)[:, None]
        positions[own] = matrices[..., :3, 3]
        positions[0] = positions[LEGS[:, 0]].mean(0)
        for _, lower, end in LIMBS[self.bones[LIMBS[:, 2]] < 0]:
            positions[end] = positions[lower] + turns[lower] @ (figure.points[end] - figure.points[lower]) * meant.scale
        return BodyPose(turns, positions, meant.scale)

    def errors(self, reached: BodyPose, meant: BodyPose) -> np.ndarray:
        """(N, F, 3, 3) the turn that would put each part right.

        Rigs twist the deforming bones of limbs and trunk on purpose, so there the joints' places count instead.
        """
        errors = meant.turns @ reached.turns.swapaxes(-1, -2)
        for node, sides in ((self.figure.chest, ARMS[:, 0]), (0, LEGS[:, 0])):
            along = self.rig.matrices[self.bones[node], :3, 1] @ self.figure.anatomy.facing
            up = along if self.bones[node] >= 0 and abs(along[2]) > _UPRIGHT else Z
            have, want = (
                rotations.frame(p.turns[node] @ up, np.subtract(*p.positions[sides])) for p in (reached, meant)
            )
            errors[node] = want @ have.swapaxes(-1, -2)
        have, want = (rotations.normalised(np.diff(pose.positions[LIMBS], axis=1)) for pose in (reached, meant))
        errors[LIMBS[:, :2]] = rotations.swing(have, want)
        return errors

    def swivels(self, reached: BodyPose, meant: BodyPose) -> np.ndarray:
        """(4, F, 3, 3) the turn about its own line that would bring each limb's elbow or knee into the right plane."""
        have, want = (rotations.normalised(np.diff(pose.positions[LIMBS], axis=1)) for pose in (reached, meant))
        line = rotations.normalised(meant.positions[LIMBS[:, 2]] - meant.positions[LIMBS[:, 0]])
        have, want = (np.cross(each[:, 0], each[:, 1]) for each in (have, want))
        turn = np.arctan2(rotations.dot(np.cross(have, want), line), rotations.dot(have, want))
        trust = np.interp(np.minimum(rotations.norm(have), rotations.norm(want)), _BENT, (0, 1))
        return rotations.to_matrix(rotations.from_rotvec((trust * turn)[..., None] * line))

    def misses(self, reached: BodyPose, meant: BodyPose) -> np.ndarray:
        """(P + 1, F) each of `parts` in radians, and then the hips' place in leg lengths."""
        turns = rotations.norm(rotations.to_rotvec(rotations.from_matrix(self.errors(reached, meant))))
        # A joint may be in its place while the bone above it points elsewhere.
        limbs, lines = LIMBS[:, :2], np.diff(self.figure.points[LIMBS], axis=1)[:, :, None]
        pointing = angle(*(rotations.apply(pose.turns[limbs], lines) for pose in (reached, meant)))
        turns[limbs] = np.maximum(turns[limbs], pointing)
        astray = rotations.norm(reached.positions[0] - meant.positions[0]) / (meant.scale * self.figure.anatomy.leg)
        return np.nan_to_num(np.vstack([turns[[*self.parts]], astray]), nan=np.pi)
