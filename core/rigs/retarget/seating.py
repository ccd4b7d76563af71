"""Where the fit starts from for a seat that is pinned far from where the pose has it."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...body import rotations
from ...body.motion import Motion
from ...body.placement import UP
from ...body.skeleton import BODY, HINGE_AXES, LEGS, STATURE
from ...editing.sitting import with_thighs_forward
from ...editing.table import EditTable
from ...editing.terms import middles, pin_targets

_CHAIR = 0.7
"""In metres, of the seat's middle. From this height or less, anyone's feet reach the floor."""
_DROOP, _TIPTOE = 0.2, 0.03
"""In metres: the most that the legs of someone who sits give downwards, and those of someone who stands."""
_PERCHING = 0.15
"""In metres. A seat that comes down by no more keeps its legs, as on a stool, unless one of them stands."""
_HANGING, _STANDING = np.sin(np.radians([45, 65]))
"""Of a thigh's slope: one that does not lie on a seat, and one that would pass through even a stool."""
_SEATED_KNEE = np.radians(80)
_FACING_UP = 0.7
"""The least upward part of a normal whose surface is sat on, and not leant against."""


def _reach_down(motion: Motion) -> np.ndarray:
    """(F,) how far the hips can rise with the feet still where they are."""
    hips, knees, ankles = motion.bone_heads()[:, LEGS].transpose(2, 0, 1, 3)
    to_spare = rotations.norm(hips - knees) + rotations.norm(knees - ankles) - (hips - ankles)[..., 2]
    size = motion.lengths @ STATURE
    return np.minimum(to_spare.min(1) + _TIPTOE * size, _DROOP * size)


def _droop(motion: Motion) -> np.ndarray:
    """(F, 2) the sine of each thigh's angle under the level."""
    return motion.world_rotations()[:, LEGS[:, 0], 2, 2]


def _with_seated_legs(motion: Motion, rows: np.ndarray, locked: frozenset[str]) -> Motion:
    stood = (_droop(motion) > _HANGING) & rows[:, None]
    stood &= [locked.isdisjoint(BODY.names[bone] for bone in leg) for leg in LEGS]
    motion = with_thighs_forward(motion, np.tile(UP, (len(motion), 1)), 0.0 * stood, stood, locked)
    wxyz, bent = motion.wxyz.copy(), rotations.from_rotvec(_SEATED_KNEE * HINGE_AXES[LEGS[:, 1]])
    wxyz[:, LEGS[:, 1]] = np.where(stood[..., None], bent, wxyz[:, LEGS[:, 1]])
    return replace(motion, wxyz=wxyz)


def on_seat(edits: EditTable, motion: Motion, on_rig: Motion, locked: frozenset[str]) -> tuple[Motion, np.ndarray]:
    """These stills at their seats' heights, and on which (F,) the feet leave the floor, as on a table or a wall.

    On a surface, a leg that stood comes to lie on it. `on_rig` is the motion with the rig's proportions.
    """
    column, size = edits.parts.index("seat"), on_rig.lengths @ STATURE
    height = pin_targets(edits, on_rig)[:, column, 2]
    rise = (height - middles(edits, on_rig)[:, column, 2]) * edits.pinned[:, column]
    on_top, is_high = edits.normals[:, column, 2] > _FACING_UP, height > _CHAIR * size
    stands = on_top & (_droop(motion) > _STANDING).any(1)
    is_held_down = is_high & (edits.floor > 0).any(1)
    dangles = ((rise > _reach_down(on_rig)) | stands) & is_high & ~is_held_down
    sits = on_top & (dangles | stands | (rise < -_PERCHING * size)) & ~is_held_down
    if not (dangles | sits).any():
        return motion, dangles
    motion = _with_seated_legs(motion, sits, locked)
    return replace(motion, root=motion.root + (rise * (dangles | sits))[:, None] * UP), dangles
