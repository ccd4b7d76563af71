"""Made-up hands on a body, and their pictures."""

from dataclasses import replace

import numpy as np

from pose_lift.core.body import rotations
from pose_lift.core.body.camera import Camera, orbit_rotation
from pose_lift.core.body.hand_skeleton import HAND_MARKS, RELAXED_ANGLES, from_angles
from pose_lift.core.body.hands import Hands
from pose_lift.core.body.landmarks import Landmarks
from pose_lift.core.body.motion import Motion
from pose_lift.core.body.skeleton import ARMS
from pose_lift.core.body.vocabulary import MAIN_LANDMARKS

SIZE = (1920, 1080)
_OPEN = [(0, -4, 0, 4, 2), (0, 3, 0, 4, 2), (0, 8, 0, 4, 2), (0, 16, 0, 4, 2)]
_SHUT = [(70, 5, 8, 95, 55), (75, 10, -2, 95, 55), (75, 14, -10, 95, 55), (75, 14, -20, 90, 55)]


def _shape(thumb, *is_shut):
    return np.radians(np.concatenate([thumb, *((_OPEN, _SHUT)[shut][k] for k, shut in enumerate(is_shut))]))


OPEN = _shape((-10, 5, 10, 10, 0, 0), 0, 0, 0, 0)
FIST = _shape((15, -22, 15, 35, 5, 30), 1, 1, 1, 1)
POINT = _shape((20, -22, 15, 35, 5, 30), 0, 1, 1, 1)
SHAPES = np.array([OPEN, FIST, POINT, _shape((25, -20, 15, 35, 5, 30), 0, 0, 1, 1), RELAXED_ANGLES])


def holding(angles, twists=0.5):
    """A standing body with bent elbows, whose hands have these angles (F, 2, 26) and twists (F, 2)."""
    count = len(angles)
    rotvecs = np.zeros((count, 23, 3))
    rotvecs[:, ARMS[:, 0], 1], rotvecs[:, ARMS[:, 1], 2] = (0.9, -0.9), (-0.9, 0.9)
    rotvecs[:, ARMS[:, 2], 0] = twists
    hands = replace(Hands.unknown(count), wxyz=from_angles(angles), known=np.ones((count, 2), bool))
    body = replace(Motion.rest(count), wxyz=rotations.from_rotvec(rotvecs), hands=hands)
    return body.moved(np.eye(3), np.array([0, 0, 1.02]))


def some_hands(count, seed=0):
    rng = np.random.default_rng(seed)
    return holding(SHAPES[rng.integers(len(SHAPES), size=(count, 2))], rng.uniform(-1, 1, (count, 2)))


def opening_and_closing(count):
    share = (np.sin(np.arange(count) / 9).clip(-0.7, 0.7)[:, None] + 0.7) / 1.4
    return holding(np.stack([OPEN + share * (FIST - OPEN), FIST + share * (POINT - FIST)], 1))


def photographed(motion, azimuth=0.3, noise=0.0, fps=None, distance=3.0, seed=0):
    """Landmarks, off by `noise` metres on the hands, and their camera."""
    count = len(motion)
    rotation = np.broadcast_to(orbit_rotation(np.asarray(azimuth, float), np.array(0.1)), (count, 3, 3))
    translation = (0, 0, distance) - rotation[..., 2]
    camera = Camera(rotation, translation, np.full(count, 1500.0), np.tile(np.divide(SIZE, 2), (count, 1)))
    hands = motion.hand_points().reshape(count, -1, 3) + np.random.default_rng(seed).normal(0, noise, (count, 42, 3))
    points = camera.project(np.hstack([motion.marks(MAIN_LANDMARKS), hands]))
    names = (*MAIN_LANDMARKS, *HAND_MARKS["left"], *HAND_MARKS["right"])
    return Landmarks.from_points(names, points, fps=fps, image_size=SIZE), camera


def hidden(landmarks, names, rows=slice(None)):
    weights = landmarks.weights.copy()
    weights[rows] *= ~np.isin(landmarks.names, names)
    return replace(landmarks, weights=weights, points=landmarks.points * (weights > 0)[..., None])


def aligned_mm(found, true):
    """The mean error of points (..., 21, 3) after the best turn, scale and shift."""
    rotation, scale, shift = rotations.procrustes(found, true)
    moved = scale[..., None, None] * found @ rotation.swapaxes(-1, -2) + shift[..., None, :]
    return 1000 * rotations.norm(moved - true).mean(-1)
