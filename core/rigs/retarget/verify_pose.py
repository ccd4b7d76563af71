"""Whether a rig's deforming bones really took a pose, and on which frames to look."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...body.motion import Motion
from ...body.skeleton import BODY
from ..mapping.anatomy import LIMBS
from .skin import BodyPose, Skin

NOTICEABLE = np.radians(3)  # a part that is further off is named; for the hips' place, the same share of a leg
_LIMB_IS_WRONG, _PART_IS_WRONG = np.radians(6), np.radians(15)  # a limb's error shows at its far end, so it gets less
_NEVER_WRONG = BODY.of_kind("clavicle", "toe")  # many rigs have no control for these


class Miss(NamedTuple):
    part: str
    node: int
    column: int
    """Of `Skin.misses`."""
    row: int
    """The frame on which it is furthest off."""
    amount: float
    """In radians, or for a place in leg lengths."""
    is_place: bool = False

    @property
    def is_wrong(self) -> bool:
        """Whether keys like that are of no use."""
        limit = _LIMB_IS_WRONG if self.is_place or self.node in LIMBS[:, :2] else _PART_IS_WRONG
        return self.node not in _NEVER_WRONG and self.amount > limit

    @property
    def size(self) -> str:
        return f"{self.amount:.0%} of a leg's length" if self.is_place else f"{np.degrees(self.amount):.0f}°"


def find_misses(skin: Skin, poses: np.ndarray, meant: BodyPose, allowed: float = NOTICEABLE) -> list[Miss]:
    """The parts that are off in the evaluated bones (F, B, 4, 4), the worst first."""
    amounts = skin.misses(skin.read(poses, meant), meant)
    parts = [*((name, node, False) for node, name in skin.parts.items()), ("hips", 0, True)]
    misses = [
        Miss(name, node, column, int(row.argmax()), float(row.max()), is_place)
        for column, ((name, node, is_place), row) in enumerate(zip(parts, amounts, strict=True))
        if row.max() > allowed
    ]
    return sorted(misses, key=lambda miss: (miss.is_wrong, miss.amount), reverse=True)


def telling_rows(motion: Motion, count: int, with_extremes: bool = False) -> np.ndarray:
    """Frames that are as unlike each other as can be; `with_extremes`, also those that would meet a joint's limit."""
    turns = (motion.wxyz[..., 1:] * np.copysign(1, motion.wxyz[..., :1])).reshape(len(motion), -1).astype(np.float32)
    features = np.hstack([turns, motion.root[:, 2:].astype(np.float32)])
    rows, distances, sizes = [0], np.full(len(motion), np.inf), np.einsum("ij,ij->i", features, features)
    while len(rows) < min(count, len(motion)):
        distances = np.minimum(distances, sizes + sizes[rows[-1]] - 2 * features @ features[rows[-1]])
        rows.append(int(distances.argmax()))
    extremes = (
        [np.hstack([turns, motion.root]).argmin(0), np.hstack([turns, motion.root]).argmax(0)] if with_extremes else []
    )
    return np.unique(np.concatenate([rows, *extremes, [len(motion) - 1]]))
