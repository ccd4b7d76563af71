"""The character as one viewport shows it, and the handles on it."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..body import rotations
from ..body.edits import Back, Edit, OnFloor, Pin, Touch
from ..body.motion import Motion
from ..body.parts import PART_BONES, PART_NAMES, PART_RADII, PART_SUPPORTS, PARTS, part_ends
from ..body.skeleton import BODY, BONE_INDEX
from ..body.solution import Solution
from ..body.vocabulary import SEGMENTS, both_sides
from ..rigs.retarget.contacts import skin_heights, with_rigs_bones
from ..rigs.retarget.flesh import Flesh
from .edit_rules import PART_AT
from .handles import Handle

JOINTS = ("pelvis", "neck", "head", *both_sides("shoulder", "elbow", "wrist", "knee", "ankle"))
"""Those with a handle. The pelvis's is on the seat, where it sits."""
FLOOR_PARTS = ("seat", "back", "head", *both_sides("foot", "knee", "hand", "elbow"))
DROP_PARTS = ("head", "chest", *both_sides("hip", "thigh", "knee", "shin", "foot", "shoulder", "upper_arm", "hand"))
"""Those that a dragged hand or foot is offered."""
RESTS_WITHIN = 0.015
"""In metres, of the skin over the floor."""
_FLOOR_OFFERED = 0.4
"""In metres. A part that is higher has no floor handle; its menu still puts it down."""
_TRUNK_GIVES = 0.3
"""In metres, how far the trunk can take a shoulder, hip or neck in depth."""
_UNDER_PART = np.array([0, -13.0])
"""In pixels, which keeps a floor handle clear of its part's own."""
_ON_HIP = 0.15
"""How far down the hip a hand rests: on its crest."""
_PALM = (0.0, 0.0, -1.0)
_MID_SPINE = BONE_INDEX["spine_middle"]
_BEHIND_SPINE = np.array([0, 0.13, 0.04])
"""In metres and the axes of the middle of the spine: the back's handle is just off the skin."""


@dataclass(frozen=True)
class Figure:
    """Points are in the world of its motion."""

    motion: Motion
    """On the rig's own skeleton."""
    heights: np.ndarray
    """(K,) of the skin at each support."""
    to_scene: np.ndarray
    """(4, 4)"""

    @classmethod
    def of(cls, motion: Motion, flesh: Flesh, to_scene: np.ndarray) -> Figure:
        return cls(with_rigs_bones(motion, flesh), skin_heights(motion, flesh)[0], to_scene)

    @cached_property
    def capsules(self) -> np.ndarray:
        """(P, 2, 3) the ends of each of `PART_NAMES`."""
        return self.motion.joints(part_ends(*PART_NAMES)).reshape(-1, 2, 3)

    def middle(self, part: str) -> np.ndarray:
        return self.capsules[PART_NAMES.index(part)].mean(0)

    @cached_property
    def spine_axes(self) -> np.ndarray:
        return self.motion.world_rotations()[0, _MID_SPINE]

    @cached_property
    def grips(self) -> dict[str, np.ndarray]:
        """Where each joint's handle is, and the back's."""
        joints = dict(zip(JOINTS, self.motion.joints(JOINTS)[0], strict=True))
        back = self.motion.bone_heads()[0, _MID_SPINE] + self.spine_axes @ _BEHIND_SPINE
        return joints | {"pelvis": self.middle("seat"), "back": back}

    def height_of(self, part: str) -> float:
        return float(self.heights[PART_SUPPORTS[PART_NAMES.index(part)]].min())

    def resting(self, edits: Sequence[Edit]) -> np.ndarray:
        """(K,) the supports on the floor, but for those that were let go."""
        let_go = [PART_NAMES.index(edit.part) for edit in edits if isinstance(edit, OnFloor) and not edit.rests]
        return (self.heights < RESTS_WITHIN) & ~PART_SUPPORTS[let_go].any(0)

    def over_floor(self, joint: str, step: np.ndarray) -> np.ndarray:
        """The step of a joint, stopped where its part meets the floor."""
        room = self.height_of(PART_AT[joint]) if joint in PART_AT else self.grips[joint][2]
        return np.maximum(step, (-np.inf, -np.inf, -max(room, 0)))

    def step_to_meet(self, edit: Touch | Pin | OnFloor) -> np.ndarray:
        """About how far the edit's part has to go."""
        number, middle = PART_NAMES.index(edit.part), self.middle(edit.part)
        if isinstance(edit, OnFloor):
            return np.array([0, 0, -self.height_of(edit.part) * edit.rests])
        if isinstance(edit, Pin):
            outwards = rotations.normalised(np.array(edit.normal or (0, 0, 0), float))
            return (edit.at or middle) + outwards * PART_RADII[number] - middle
        other, placed = PART_NAMES.index(edit.other), self.placed(edit)
        (start, end), axes = self.capsules[other], self.motion.world_rotations()[0, PART_BONES[other]]
        outwards = axes @ rotations.normalised(np.array(placed.side, float))
        return start + (end - start) * placed.along + outwards * PART_RADII[[number, other]].sum() - middle

    def placed(self, touch: Touch) -> Touch:
        """With a place, if it has none: the one that people mean, turned towards where the part comes from."""
        is_hip = touch.other.endswith("hip")
        along = (_ON_HIP if is_hip else 0.5) if touch.along is None else touch.along
        is_clasp = touch.part.endswith("hand") and touch.other.endswith("hand")
        if any(side := touch.side or (_PALM if is_clasp else (0, 0, 0) if is_hip else PARTS[touch.other].side)):
            return replace(touch, side=side, along=along)
        other, world = PART_NAMES.index(touch.other), self.motion.world_rotations()[0]
        (start, end), (leftwards, backwards, _) = self.capsules[other], world[0].T
        own_side = leftwards * (1 if touch.part.startswith("left") else -1)
        # A foot stands against the inside of the other leg, and a hand on the outside of its own hip.
        is_sideways = touch.part.endswith("foot") or touch.other == touch.part.replace("hand", "hip")
        usual = 3 * own_side if is_sideways else -backwards
        if touch.other.endswith(("thigh", "knee")) and not is_sideways:
            usual = -3 * world[BONE_INDEX[touch.other.replace("knee", "thigh")], :, 1]  # the lap, of someone who sits
        way = rotations.normalised(self.middle(touch.part) - (start + end) / 2) + usual
        length = rotations.normalised(end - start)
        x, y, z = rotations.normalised((way - length * (length @ way)) @ world[PART_BONES[other]]).round(3).tolist()
        return replace(touch, side=(x, y, z), along=along)

    def skin_under(self, origin: np.ndarray, direction: np.ndarray, dragged: str) -> np.ndarray | None:
        """About where a ray first meets the body. The limb of the dragged part is not in its way."""
        # A row of spheres along each capsule is as close as capsules are to a body.
        centres = np.linspace(self.capsules[:, 0], self.capsules[:, 1], 9) - origin
        along = centres @ direction
        inside = PART_RADII**2 - (rotations.dot(centres, centres) - along**2)
        is_met = (inside > 0) & ~_same_limb(dragged)
        if not is_met.any():
            return None
        return origin + (along - np.sqrt(inside.clip(0)))[is_met].min() * direction


def farthest_depths(solution: Solution, joint: str) -> tuple[float, float]:
    """The least and the most that a joint can be beyond the pelvis, with the root of its limb about where it is."""
    starts = {end: start for name, (start, end) in SEGMENTS.items() if name not in ("shoulders", "hips")}
    chain = [joint]
    while chain[-1] in starts:
        chain.append(starts[chain[-1]])
    points = solution.camera.view(solution.motion.joints((*chain, "pelvis")))[0]
    reach = rotations.norm(np.diff(points[:-1], axis=0)).sum() + _TRUNK_GIVES
    root = points[-2, 2] - points[-1, 2]
    return root - reach, root + reach


def _same_limb(part: str) -> np.ndarray:
    """(P,)"""
    return BODY.in_groups(PARTS[part].group)[PART_BONES]


@dataclass(frozen=True)
class Viewport:
    """How a viewport sees a world."""

    matrix: np.ndarray
    """(4, 4) from that world to pixels (y up), depth from −1 to 1, and w."""

    def pixels(self, points: np.ndarray) -> np.ndarray:
        """(..., 2). What is behind the viewer is far off the screen."""
        seen = points @ self.matrix[:, :3].T + self.matrix[:, 3]
        return np.where(seen[..., 3:] > 1e-9, seen[..., :2] / np.maximum(seen[..., 3:], 1e-9), -1e5)

    def slopes(self, point: np.ndarray) -> np.ndarray:
        """(2, 3) the pixels that a point moves for a metre along each axis."""
        w = self.matrix[3] @ (*point, 1)
        return (self.matrix[:2, :3] - np.outer(self.pixels(point), self.matrix[3, :3])) / w

    def ray(self, pixel: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Its origin on the near clipping plane, and its direction."""
        near, far = np.linalg.solve(self.matrix, np.array([(*pixel, -1, 1), (*pixel, 0, 1)]).T).T
        return near[:3] / near[3], rotations.normalised(far[:3] / far[3] - near[:3] / near[3])

    def step(self, point: np.ndarray, pixels: np.ndarray) -> np.ndarray:
        """The move, level with the screen, that takes a point this far on it."""
        seen = self.matrix @ (*point, 1)
        seen[:2] += pixels * seen[3]
        moved = np.linalg.solve(self.matrix, seen)
        return moved[:3] / moved[3] - point


def lay_out(
    figure: Figure, sight: Viewport, edits: Sequence[Edit], joints: Collection[str], scale: float
) -> list[Handle]:
    """Handles for these of the joints, the back and the floor, the nearest first. The value says that one is set."""
    origin, direction = sight.ray(sight.pixels(figure.grips["pelvis"]))
    held = {edit.subject[1] for edit in edits if len(edit.subject) > 1 and not isinstance(edit, OnFloor)}
    handles = []
    for name, point in sorted(figure.grips.items(), key=lambda grip: (grip[1] - origin) @ direction):
        at = sight.pixels(point)
        if name == "back":
            handles.append(Handle("back", name, at, at, float(any(isinstance(edit, Back) for edit in edits))))
        elif name in joints:
            handles.append(Handle("joint", name, at, at, float(not held.isdisjoint((name, PART_AT.get(name))))))
    resting = dict(zip(PART_NAMES, (PART_SUPPORTS & figure.resting(edits)).any(1), strict=True))
    for part in sorted(FLOOR_PARTS, key=lambda name: (figure.middle(name) - origin) @ direction):
        if figure.height_of(part) < _FLOOR_OFFERED:
            over, under = sight.pixels(figure.middle(part) * [(1, 1, 1), (1, 1, 0)])
            handles.append(Handle("floor", part, under + _UNDER_PART * scale, over, float(resting[part])))
    return handles


def drop_targets(figure: Figure, sight: Viewport, dragged: str) -> list[Handle]:
    """The parts that a dragged hand or foot can be dropped on, the nearest first."""
    origin, direction = sight.ray(sight.pixels(figure.grips["pelvis"]))
    is_own = dict(zip(PART_NAMES, _same_limb(dragged), strict=True))
    points = {part: figure.middle(part) for part in DROP_PARTS if not is_own[part]}
    order = sorted(points, key=lambda part: (points[part] - origin) @ direction)
    return [Handle("drop", part, sight.pixels(points[part]), sight.pixels(points[part])) for part in order]
