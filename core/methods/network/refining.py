"""Refines proposed poses against the landmarks, under a pinhole camera."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...body import rotations
from ...body.camera import Camera, pinhole_jacobian, project
from ...body.landmarks import Landmarks
from ...body.motion import Motion
from ...body.skeleton import BONE_NAMES, IS_HINGE, IS_MARK, LENGTH_SPREAD, STATURE
from ...body.solution import Hints
from ...body.vocabulary import JOINT_NAMES, LANDMARK_INDEX, SEGMENTS, both_sides
from ...fit.articulation import Articulation, articulation
from ...fit.least_squares import Block, cauchy, minimise, robust, squared

CERTAIN = 0.99
"""A depth order this strong is a command, not a belief."""


def _per_bone(**by_part: float) -> np.ndarray:
    return np.radians([next(value for part, value in by_part.items() if part in name) for name in BONE_NAMES])


# How far a bone may stray from the proposal for a cost of 1, and how far it can turn about any one axis.
_TURN_SPREAD = _per_bone(
    hips=2, spine=1.5, neck=3, head=5, clavicle=2, arm=5, hand=12, thigh=3.5, shin=5, foot=8, toe=8
)
_TURN_LIMIT = _per_bone(
    hips=720, spine=45, neck=55, head=55, clavicle=40, arm=720, hand=115, thigh=720, shin=720, foot=75, toe=60
)
_ROOT_SPREAD = np.array([0.02, 0.02, 0.015])  # the last as a share of the depth
_LENGTH_SHARE = 0.4
_OUTLIER = 3.0
_CAUTION, _DRAGGED_NOISE, _DEFIED_NOISE = 1.3, (0.006, 0.015), 0.02
_ITERATIONS = 2
_LEAST_SINE, _ORDER_TOLERANCE = 0.12, 0.005
_TORSO_RADIUS, _TORSO_TOLERANCE = 0.105, 0.02

_SEGMENT_STARTS, _SEGMENT_ENDS = (
    np.array([JOINT_NAMES.index(pair[end]) for pair in SEGMENTS.values()]) for end in (0, 1)
)
_PELVIS, _CHEST = JOINT_NAMES.index("pelvis"), JOINT_NAMES.index("chest")
_JOINTS = np.eye(len(JOINT_NAMES), dtype=np.float32)
_ELBOWS, _WRISTS = (_JOINTS[[JOINT_NAMES.index(name) for name in both_sides(part)]] for part in ("elbow", "wrist"))
_ARM_PROBES = np.vstack([_ELBOWS, (_ELBOWS + _WRISTS) / 2, _WRISTS])


def _single(values: np.ndarray) -> np.ndarray:
    return values.astype(np.float32)


def resized(in_view: Motion, size: np.ndarray) -> Motion:
    """Bodies of this size (F,) that give the same picture."""
    scale = (size / (in_view.lengths @ STATURE))[:, None]
    return Motion(scale * in_view.root, in_view.wxyz, scale * in_view.lengths)


def segment_sines(joints: np.ndarray) -> np.ndarray:
    """(F, K) how directly each segment points at the camera, for camera-space `JOINT_NAMES`."""
    segments = rotations.normalised(joints[:, _SEGMENT_STARTS] - joints[:, _SEGMENT_ENDS])
    return rotations.dot(segments, rotations.normalised(joints[:, _PELVIS, None]))


def torso_overlap(joints: np.ndarray, size: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """How deep (F, P) points on the arms are inside a capsule around the spine, the way out (F, P, 3), and the mix
    of joints (F, P, 18) that gives each one's offset from the spine."""
    spine = (joints[:, _CHEST] - joints[:, _PELVIS])[:, None]
    probes = _ARM_PROBES @ joints - joints[:, _PELVIS, None]
    along = (rotations.dot(probes, spine) / (rotations.dot(spine, spine) + 1e-9)).clip(0, 0.85)[..., None]
    offsets = probes - along * spine
    mix = _ARM_PROBES - (1 - along) * _JOINTS[_PELVIS] - along * _JOINTS[_CHEST]
    return np.maximum(_TORSO_RADIUS * size[:, None] - rotations.norm(offsets), 0), rotations.normalised(offsets), mix


@dataclass(frozen=True)
class Fit:
    """One batch's fit. Its cost counts squared standard errors."""

    start: Motion
    """The proposal, in camera space."""
    landmarks: Landmarks
    camera: Camera
    noise: np.ndarray
    """(F, N) the expected error in metres, for the whole vocabulary."""
    depth_orders: np.ndarray
    hints: Hints
    leniency: float = 1.0
    """Widens the distance at which a landmark counts as an outlier."""

    def problem(
        self,
    ) -> tuple[Articulation, Callable[[np.ndarray], list[Block]], np.ndarray, tuple[np.ndarray, np.ndarray]]:
        """The parameters, and the arguments of `minimise`: the residual blocks, the stiffness and the bounds."""
        observed, seen = self.landmarks, self.landmarks.names
        names = (*JOINT_NAMES, *sorted(set(seen) - set(JOINT_NAMES)))
        body = articulation(names, self.hints.locked)
        columns, start = [names.index(name) for name in seen], Motion(*map(_single, vars(self.start).values()))
        focal, size = _single(self.camera.focal), _single(start.lengths @ STATURE)
        target = _single(observed.points - self.camera.centre[:, None])
        pixels = self._standard_errors() * (focal / start.root[:, 2])[:, None]
        precision = _single((observed.weights > 0) / pixels)[..., None]
        commands = self._commands()
        # The closer the match that is asked for, the less anything counts as an outlier.
        kernel = cauchy(_OUTLIER * self.leniency * 300 ** max(2 * self.hints.fidelity - 1, 0))

        def evaluate(x: np.ndarray) -> list[Block]:
            points, jacobian = body.linearise(start, x)
            marks, joints = points[:, columns], points[:, : len(JOINT_NAMES)]

            def by_pixels() -> np.ndarray:
                return (pinhole_jacobian(marks, focal) * precision[..., None]) @ jacobian()[:, columns]

            blocks = [robust((project(marks, focal) - target) * precision, by_pixels, kernel)]
            if (inside := torso_overlap(joints, size))[0].any():
                blocks.append(
                    _one_sided(inside[0] / _TORSO_TOLERANCE, inside[1] / _TORSO_TOLERANCE, inside[2], jacobian)
                )
            if commands.any():
                blocks.append(_depth_order_block(joints, commands, start.root, jacobian))
            return blocks

        return body, evaluate, self._stiffness(body, size), self._bounds(body, start)

    def _commands(self) -> np.ndarray:
        return _single(np.sign(self.depth_orders) * (np.abs(self.depth_orders) >= CERTAIN))

    def _stiffness(self, body: Articulation, size: np.ndarray) -> np.ndarray:
        spread = np.empty((len(size), body.size), np.float32)
        spread[:, :3] = _ROOT_SPREAD * np.column_stack([size, size, self.start.root[:, 2]])
        spread[:, body.turns] = _TURN_SPREAD[body.turn_bones]
        # Marks stay as proposed: they are known only from the layout.
        is_fixed = IS_MARK | (self.hints.lengths is not None)
        spread[:, body.lengths] = np.where(is_fixed, 1e-7, _LENGTH_SHARE * LENGTH_SPREAD * size[:, None])
        return spread**-2

    @staticmethod
    def _bounds(body: Articulation, start: Motion) -> tuple[np.ndarray, np.ndarray]:
        lower, upper = body.bounds(start)
        turned = rotations.dot(rotations.to_rotvec(start.wxyz)[:, body.turn_bones], body.turn_axes)
        limit, is_ball = _TURN_LIMIT[body.turn_bones], ~IS_HINGE[body.turn_bones]
        lower[:, body.turns][:, is_ball] = np.minimum(-limit - turned, 0)[:, is_ball]
        upper[:, body.turns][:, is_ball] = np.maximum(limit - turned, 0)[:, is_ball]
        return lower, upper

    def _standard_errors(self) -> np.ndarray:
        """(F, N) how far the fit may leave each landmark, in metres."""
        noise, fidelity = self.noise[:, [LANDMARK_INDEX[name] for name in self.landmarks.names]], self.hints.fidelity
        if self.hints.start is not None:
            # A landmark far from the start is being dragged, however unlikely it looks. Nor is it exact: a limb that
            # lies across the view would swing far in depth to meet it.
            noise = noise.clip(_DRAGGED_NOISE[0], _DRAGGED_NOISE[1] / np.maximum(self.landmarks.weights, 0.05))
        if (commands := self._commands()).any():
            # A segment flips through its longest projection, which precise landmarks would forbid.
            is_defied = (commands * segment_sines(self.start.joints()) < 0).any(1, keepdims=True)
            noise = np.maximum(noise, _DEFIED_NOISE * is_defied)
        # The proposal has seen the landmarks already, so noisy ones count for less than their noise alone would say.
        cautious = _CAUTION * noise * np.sqrt(noise / 0.015) + 0.001
        if fidelity <= 0.5:
            return cautious * 30 ** (1 - 2 * fidelity)
        return cautious ** (2 - 2 * fidelity) * 0.002 ** (2 * fidelity - 1)

    def _iterations(self) -> int:
        hints = self.hints
        if hints.start is not None:
            return 5
        return 10 if hints.fidelity > 0.6 else 5 if self._commands().any() else _ITERATIONS

    def parameters(self) -> tuple[Articulation, np.ndarray, np.ndarray]:
        """The parameters, their best values (F, D) and the cost (F,)."""
        body, evaluate, stiffness, bounds = self.problem()
        found, cost = minimise(evaluate, np.zeros_like(stiffness), self._iterations(), stiffness, 30.0, bounds)
        return body, found.astype(float) * (stiffness < 1e12), cost

    def solved(self) -> tuple[Motion, np.ndarray]:
        """The fitted poses, and their cost (F,)."""
        body, found, cost = self.parameters()
        # A picture cannot tell size from distance, so the fit must not be left to trade one for the other.
        return resized(body.apply(self.start, found), self.start.lengths @ STATURE), cost


def _one_sided(excess: np.ndarray, way_out: np.ndarray, mix: np.ndarray, jacobian: Callable[[], np.ndarray]) -> Block:
    """Penalise `excess` (F, P) ≥ 0, which falls by `way_out` (F, P, 3) as a `mix` (F, P, 18) of the joints moves.

    Few of them are active at once, so they share one residual: their norm.
    """
    total = rotations.norm(excess)[:, None]

    def by_parameters() -> np.ndarray:
        pulls = mix.swapaxes(-1, -2) @ (way_out * rotations.normalised(excess)[..., None])
        return -np.einsum("fja,fjad->fd", pulls, jacobian()[:, : len(JOINT_NAMES)])[:, None]

    return squared(total, by_parameters)


def _depth_order_block(
    joints: np.ndarray, commands: np.ndarray, root: np.ndarray, jacobian: Callable[[], np.ndarray]
) -> Block:
    mix = _JOINTS[_SEGMENT_STARTS] - _JOINTS[_SEGMENT_ENDS]
    segments, ray = mix @ joints, rotations.normalised(root[:, None]) * commands[..., None]
    short = _LEAST_SINE * rotations.norm(segments) * np.abs(commands) - rotations.dot(segments, ray)
    way_out = ray - _LEAST_SINE * rotations.normalised(segments)
    return _one_sided(np.maximum(short, 0) / _ORDER_TOLERANCE, way_out / _ORDER_TOLERANCE, mix, jacobian)
