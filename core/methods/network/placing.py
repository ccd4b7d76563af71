"""Where a shot's fit starts: the proposal in a level world, with its lens, its path and its floor."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ...body import rotations
from ...body.camera import Camera
from ...body.horizon import without_roll
from ...body.motion import Motion
from ...body.placement import UP, in_other_world, levelling_rotation, support_heights
from ...body.solution import Hints
from ...body.surface import SUPPORT_POINTS
from ...fit.parameters import Scene
from ...fit.terms.level_camera import LevelCamera
from ...sequence.contacts import along_contacts, ground_levels, leaps
from ...sequence.shots import Clock
from ...sequence.smoothing import moving_mean, odd_window, twice_averaged
from ...sequence.travel import Travel
from .evidence import BALANCED_ODDS, Fit, sureness
from .levelling import STRIDE, levelled_camera, sampled_rows
from .proposal import Proposal, widest_lens

_ACROSS_WINDOW, _DEPTH_WINDOW, _TILT_WINDOW = 5, 21, 91
"""In steps: over shorter times the gait is trusted more than the picture, and a moving camera keeps its tilt."""
_ROLL, _PITCH, _KNOWN_ROLL = np.radians([0.6, 1.0, 0.01])
"""How far the floor may tilt from the network's vertical for a cost of 1."""
_REACH, _REACH_A_METRE = 0.06, 0.04
"""In metres, how far off the floor a support must be to rest on something else. That grows with the depth that is
covered, by about the error of the vertical."""
_FLOOR_SLACK = 0.05
"""In metres. Where the picture puts the supports further off the floor than this, the camera must have moved."""


@dataclass(frozen=True)
class ShotStart:
    motion: Motion
    camera: Camera
    """Shifted on each frame so that it sees the motion just as proposed."""
    steps: np.ndarray
    """(T, 3) the gait's."""
    tripod: np.ndarray | None
    """(T, 3) the camera's translation without that shift, unless it follows the person."""

    def moved(self, rotation: np.ndarray, shift: np.ndarray) -> ShotStart:
        camera = in_other_world(self.camera, rotation, shift)
        tripod = None if self.tripod is None else self.tripod + camera.translation - self.camera.translation
        return ShotStart(self.motion.moved(rotation, shift), camera, self.steps @ rotation.T, tripod)


def in_world(proposal: Proposal, camera: Camera, clock: Clock, planted: np.ndarray, hints: Hints) -> ShotStart:
    """`camera` is at the origin, with the network's lens. `planted` (T, K) says which supports are surely still."""

    def seen_through(camera: Camera) -> tuple[Motion, np.ndarray, Travel]:
        in_view, from_ray = proposal.in_view(camera)
        ups, velocity = (rotations.apply(from_ray, each) for each in (proposal.up, proposal.velocity))
        steps = (velocity + np.vstack([velocity[1:], velocity[-1:]])) / 2
        return in_view, ups, Travel(in_view.root, steps, ~clock.shortened)

    if hints.focal is None and not hints.in_place:
        focal = max(camera.focal[0] * seen_through(camera)[2].zoom(), widest_lens(proposal, camera.centre).max())
        camera = replace(camera, focal=np.full(len(camera), focal))
    in_view, ups, travel = seen_through(camera)
    stepped = travel.by_planted(in_view.joints(SUPPORT_POINTS), planted)
    follows = hints.in_place or stepped.camera_moves(planted.any(1))
    travel = stepped if follows else travel
    ups = rotations.normalised(twice_averaged(ups, _TILT_WINDOW) if follows else np.median(ups, 0)[None])
    rotation = levelling_rotation(ups if hints.horizon is None else without_roll(ups)) * np.ones((len(camera), 1, 1))
    if follows and not hints.in_place:
        rotation = rotation @ rotations.about_z(-travel.pan(rotation[..., 2]))
    motion, steps = in_view.moved(rotation.swapaxes(1, 2)), rotations.apply(rotation.swapaxes(1, 2), travel.steps)
    root = walked = np.cumsum(steps, 0) - steps
    if not follows:
        sight, strayed = rotations.normalised(motion.root), motion.root - walked
        near, far = walked + moving_mean(strayed, _ACROSS_WINDOW), walked + twice_averaged(strayed, _DEPTH_WINDOW)
        root = near + sight * rotations.dot(far - near, sight)[:, None]
    camera = replace(camera, rotation=rotation, translation=in_view.root - rotations.apply(rotation, root))
    return ShotStart(replace(motion, root=root), camera, steps, None if follows else np.zeros_like(root))


def on_ground(
    placed: ShotStart, resting: np.ndarray, balanced: np.ndarray, fps: float, hints: Hints, fit: Fit
) -> tuple[ShotStart, np.ndarray]:
    """With the supports (T, K) that rest near the ground, and the height (T,) of that."""
    heights, window, root = support_heights(placed.motion), odd_window(2 / 3, fps), placed.motion.root
    seen, ground = along_contacts(heights, resting, window), np.zeros(len(root))
    if len(root) > window:
        walked = along_contacts(heights + (np.cumsum(placed.steps, 0) - root)[:, 2:], resting, window)
        if is_seen := placed.tripod is not None:
            ground = leaps(seen, resting.any(1), root[:, 1], window)
        ground = ground + ground_levels(seen - ground, walked, root[:, 1], fps, is_seen)
    placed = placed.moved(np.eye(3), -np.quantile(seen - ground, 0.3) * UP)
    if placed.tripod is not None and resting[::STRIDE].any():
        placed = _levelled(placed, resting & (ground == 0)[:, None], balanced, hints, fit)
    off = (along_contacts(support_heights(placed.motion), resting, window) - ground)[:, None]
    lowered = placed.moved(np.eye(3), -off * UP)
    if lowered.tripod is not None:
        slack = rotations.apply(placed.camera.rotation, off.clip(-_FLOOR_SLACK, _FLOOR_SLACK) * UP)
        lowered = replace(lowered, tripod=lowered.tripod - slack)
    return lowered, ground


def _levelled(placed: ShotStart, resting: np.ndarray, balanced: np.ndarray, hints: Hints, fit: Fit) -> ShotStart:
    """With the floor through the supports that rest on it, and under the weight."""
    rows = sampled_rows(len(resting))
    motion, camera, each = placed.motion[rows], placed.camera[rows], np.sqrt(len(rows))
    reach, balanced = _REACH + _REACH_A_METRE * np.ptp(motion.root[:, 1]), sureness(balanced[rows], BALANCED_ODDS)
    roll = _ROLL if hints.horizon is None else _KNOWN_ROLL
    level = LevelCamera(camera.rotation[..., 2], each * roll, each * _PITCH)
    found = levelled_camera(Scene(motion, (camera,)), resting[rows], balanced, reach, [level], fit)
    shift = (camera.translation[0] - found.translation[0]) @ found.rotation[0]
    return placed.moved(found.rotation[0].T @ camera.rotation[0], shift)
