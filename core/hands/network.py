"""Asks the hand's network, and turns its output into poses. `training/hand_network.py` fits it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from ..blas import product
from ..body import rotations
from ..body.camera import Camera
from ..body.frames import Frames, chunks
from ..body.hand_skeleton import ANGLE_LIMITS, HAND, HAND_POINTS, HAND_SPREAD, MEAN_HAND, from_angles
from ..body.motion import Motion
from ..methods.network.layers import Weights, load_weights
from ..storage import PRESETS
from .coding import ERROR_UNIT, MODEL_KIND, MODEL_VERSION, OUTPUTS, UNIT, HandInput, encode, unturned
from .sights import Sight

_CHUNK = 1024
_FORWARD = np.array([0.0, 0, 1])
_NEAREST = 0.15
"""In metres. Any nearer, and the fingers could reach behind the camera."""


@cache
def _shipped_weights() -> Weights:
    return load_weights(PRESETS / "models" / "hands.npz", MODEL_KIND, MODEL_VERSION)


def forward(weights: Weights, features: np.ndarray) -> np.ndarray:
    """Outputs (F, O) for features (F, I)."""

    def normalised(state: np.ndarray) -> np.ndarray:
        return state * (rotations.dot(state, state) / state.shape[1] + np.float32(1e-5))[:, None] ** -0.5

    state = product(features.astype(np.float32), weights["entry"]) + weights["entry_bias"]
    for first, second, bias in zip(weights["first"], weights["second"], weights["bias"], strict=True):
        hidden = product(normalised(state), first) + bias
        hidden /= 1 + np.exp(-np.maximum(hidden, -60))
        state += product(hidden, second)
    return product(normalised(state), weights["exit"]) + weights["exit_bias"]


@dataclass(frozen=True)
class Shape(Frames):
    """Left hands of average size in the world's axes, with the wrist at the origin."""

    palms: np.ndarray
    """(F, 4)"""
    angles: np.ndarray
    lengths: np.ndarray
    errors: np.ndarray
    """(F, 6) how far the palm's turn and each finger's angles are expected to be off, in radians."""
    give: np.ndarray | float = 1.0
    """A factor on how far the fit may take each of those from here."""

    def motion(self) -> Motion:
        wxyz = np.concatenate([self.palms[:, None], from_angles(self.angles)], 1)
        return Motion(np.zeros((len(self), 3)), wxyz, self.lengths, HAND)

    def points(self) -> np.ndarray:
        return self.motion().marks(HAND_POINTS)


@dataclass(frozen=True)
class HandProposal(Frames):
    shape: Shape
    middle: np.ndarray
    """(F, 3) of the 21 points in camera space, for a hand of average size."""
    noise: np.ndarray
    """(F, 21) how far each landmark is expected to be from its true place, in metres."""

    def camera(self, sight: Sight, points: np.ndarray) -> Camera:
        """The sight's camera, moved so that it sees a hand with these points where the network saw it."""
        return replace(sight.camera, translation=self.middle - rotations.apply(sight.camera.rotation, points.mean(1)))


def _at_unit_depth(points: np.ndarray) -> np.ndarray:
    return np.concatenate([points, np.ones((*points.shape[:-1], 1))], -1)


def propose(sight: Sight, like: np.ndarray | None = None, within: np.ndarray | float = 0.0) -> HandProposal:
    """`like` (F, 21, 3) is a hand whose depths this one's are near: each bone's to `within` metres, or 0 for none."""
    within = np.zeros(len(sight)) + within
    if len(sight) > _CHUNK:
        parts = chunks(len(sight), _CHUNK)
        return HandProposal.concatenate(
            [propose(sight[p], None if like is None else like[p], within[p]) for p in parts]
        )
    landmarks, camera = sight.landmarks, sight.camera
    rays = _at_unit_depth((landmarks.points - camera.centre[:, None]) / camera.focal[:, None, None])
    to_camera = rotations.swing(_FORWARD, np.einsum("fn,fni->fi", landmarks.weights + 1e-9, rays))
    rays, to_world = rays @ to_camera, camera.rotation.swapaxes(1, 2) @ to_camera
    points = rays[..., :2] / np.maximum(rays[..., 2:], 0.1)
    spread = replace(landmarks, points=points).centre_and_spread()[1]
    depths, depth_error = sight.depths * spread[:, None], sight.depth_error()
    if like is not None:
        along_ray = like @ to_world
        guessed, across = along_ray[..., 2], along_ray[..., :2] * (landmarks.weights > 0)[..., None]
        size = np.maximum(replace(landmarks, points=across).centre_and_spread()[1], 1e-3)
        scale = np.where(sight.distance > 0, 1 / np.maximum(sight.distance, _NEAREST), spread / size)
        depths = np.where(within[:, None] > 0, guessed * scale[:, None], depths)
        depth_error = np.where(within > 0, within, depth_error)
    forearm = sight.forearms[..., :2].swapaxes(1, 2) @ to_world
    features, framing = encode(HandInput(points, landmarks.weights, sight.distance, forearm, depths, depth_error), np)
    output = forward(_shipped_weights(), features).astype(float)
    out = {name: output[:, part] for name, part in OUTPUTS.items()}
    back = framing.heading * (1, -1)
    palms = to_world @ rotations.frame(*unturned(out["axes"].reshape(-1, 2, 3), back, np).swapaxes(0, 1))
    middle = framing.centre + framing.spread * unturned(out["middle"][:, None], back, np)[:, 0]
    distance = np.maximum(UNIT * np.exp(out["log_extent"].clip(-3, 2)) / framing.spread, _NEAREST)
    lengths = MEAN_HAND + HAND_SPREAD * out["lengths"].clip(-3, 3)
    errors = np.exp(out["log_error"].clip(-5, 1))
    return HandProposal(
        Shape(rotations.from_matrix(palms), out["angles"].clip(*ANGLE_LIMITS), lengths, errors),
        rotations.apply(to_camera, distance * _at_unit_depth(middle)),
        ERROR_UNIT * np.exp(out["log_noise"].clip(-3, 3)),
    )
