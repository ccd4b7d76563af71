"""The retrieval method's reconstruction: a local model of the neighbours and the energy on it (section 3.5)."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from ...body import rotations
from ...body.motion import Motion
from ...body.skeleton import BODY, BONE_INDEX, HINGE_AXES, IS_HINGE
from ...body.vocabulary import JOINT_NAMES, LANDMARKS
from ...fit.linear import Block
from ...fit.parameters import Limits, Scene, parameters_of
from ...fit.state import State
from .camera import kernel_terms
from .settings import RetrievalSettings

_JOINTS = len(JOINT_NAMES)
_SOFTNESS = 0.01
"""Rounds the tip of each square root, so that the energy has a gradient everywhere."""
_VARYING = np.flatnonzero(np.column_stack([np.ones(len(IS_HINGE)), HINGE_AXES + ~IS_HINGE[:, None]]))
"""The quaternion components that can differ from zero."""


def local_model(wxyz: np.ndarray, settings: RetrievalSettings) -> tuple[np.ndarray, np.ndarray]:
    """Eq. 14: the mean (F, B, 4) and principal axes (F, C, B, 4) of sign-aligned neighbours (F, K, B, 4).

    Rows that need fewer than C axes have zeros for the others.
    """
    mean = wxyz.mean(1)
    offsets = (wxyz - mean[:, None]).reshape(*wxyz.shape[:2], -1)[..., _VARYING]
    variances, axes = np.linalg.eigh(offsets.swapaxes(1, 2) @ offsets)
    variances, axes = variances[:, ::-1], axes[..., ::-1].swapaxes(1, 2)
    if settings.components is None:
        kept = variances.cumsum(1) - variances < settings.variance * variances.sum(1, keepdims=True)
    else:
        kept = (np.arange(len(_VARYING)) < settings.components) & (variances > 1e-6)
    most = max(kept.sum(1).max(), 1)
    basis = np.zeros((len(wxyz), most, mean[0].size), wxyz.dtype)
    basis[..., _VARYING] = axes[:, :most] * kept[:, :most, None]
    return mean, basis.reshape(len(wxyz), most, -1, 4)


class _Pull:
    """Eqs. 17 and 18: the mean weighted distance from K targets (F, K, R)."""

    def __init__(self, targets: np.ndarray, scales: np.ndarray, weight: float) -> None:
        self.centre = targets.mean(1)
        self.offsets = (targets - self.centre[:, None]) * scales
        self.squares = rotations.dot(self.offsets, self.offsets)
        self.scales, self.weight = scales, weight

    def block(self, values: np.ndarray, jacobian: Callable[[], np.ndarray]) -> Block:
        offset = (values - self.centre) * self.scales
        squares = self.squares - 2 * rotations.apply(self.offsets, offset) + rotations.dot(offset, offset)[:, None]
        cost, weights = kernel_terms(squares, self.weight, _SOFTNESS)
        root = np.sqrt(weights.sum(1, keepdims=True) + 1e-12)
        residual = root * offset - (weights[:, None] @ self.offsets)[:, 0] / root
        return Block(cost, residual, lambda: jacobian() * (root * self.scales)[..., None])


@dataclass(frozen=True)
class Evidence:
    """What Eq. 15 is about, for F queries on N points, of which the first are `JOINT_NAMES`."""

    names: tuple[str, ...]
    wxyz: np.ndarray
    """(F, K, B, 4) the neighbours."""
    shapes: np.ndarray
    """(F, K, N, 3) their points."""
    lengths: np.ndarray
    """(L,)"""
    centring: np.ndarray
    """(F, N, N) centres points as the query is, and weights them by its confidence."""
    points: np.ndarray
    """(F, N, 2) the query after `centring`, in metres."""
    rotation: np.ndarray
    """(F, 3, 3) the camera."""


class Energy:
    """Eq. 15. Its parameters are the local model's coefficients, then a turn (3) and a log zoom of the camera."""

    def __init__(self, evidence: Evidence, settings: RetrievalSettings) -> None:
        count, dtype = len(evidence.wxyz), evidence.wxyz.dtype
        wxyz = rotations.aligned(evidence.wxyz, evidence.wxyz[:, :1])
        self.mean, basis = local_model(wxyz, settings)
        # The camera's four parameters move no bone.
        self._basis = np.pad(basis.transpose(0, 2, 3, 1), ((0, 0), (0, 0), (0, 0), (0, 4)))
        self.start = np.zeros((count, self._basis.shape[-1]), dtype)
        self._model = parameters_of(evidence.names, BODY, Limits(free=()), 0)
        self._turn_axes = np.pad(2 * self._model.turn_axes, ((0, 0), (1, 0)))
        self._lengths = np.tile(evidence.lengths.astype(dtype), (count, 1))
        freedom = np.where(IS_HINGE & settings.joint_weights, 1 / 3, 1).astype(dtype)
        weights = freedom[[BONE_INDEX[LANDMARKS[name][0]] for name in evidence.names], None]
        self._angles = _Pull(wxyz.reshape(*wxyz.shape[:2], -1), freedom.repeat(4), settings.angle_weight)
        targets = evidence.shapes[:, :, :_JOINTS].reshape(count, -1, 3 * _JOINTS)
        self._positions = _Pull(targets, weights[:_JOINTS].repeat(3), settings.position_weight)
        self._centring = (evidence.centring * weights).astype(dtype)
        self._points = (evidence.points * weights).astype(dtype)
        self._rotation = evidence.rotation.astype(dtype)
        self._settings = settings

    def _combination(self, x: np.ndarray) -> np.ndarray:
        return self.mean + (self._basis.reshape(len(x), -1, x.shape[1]) @ x[..., None]).reshape(self.mean.shape)

    def pose(self, x: np.ndarray) -> Motion:
        return Motion(np.zeros((len(x), 3), x.dtype), rotations.normalised(self._combination(x)), self._lengths)

    def camera(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rotation (F, 3, 3), and the factor (F,) on the scale."""
        change = x[:, -4:] * self._settings.refit_camera
        turn = rotations.from_gibbs(change[:, :3] / 2)
        return rotations.to_matrix(turn) @ self._rotation, np.exp(change[:, 3].clip(-2, 2))

    def blocks(self, x: np.ndarray) -> list[Block]:
        """E_pa, E_pp and E_c, each with its weight."""
        (count, size), model, motion = x.shape, self._model, self.pose(x)
        state, numbers = (
            State(Scene(motion), model, np.zeros((count, model.size), x.dtype)),
            np.arange(len(model.names)),
        )
        points = state.points(numbers)

        @cache
        def by_quaternions() -> np.ndarray:
            """(F, B, 4, D)"""
            changes = self._basis / rotations.norm(self._combination(x))[..., None, None]
            return changes - motion.wxyz[..., None] * (motion.wxyz[:, :, None] @ changes)

        @cache
        def by_points() -> np.ndarray:
            """(F, N · 3, D)"""
            # A turn about an axis changes q by q · axis / 2, and these directions are orthogonal.
            directions = rotations.multiply(motion.wxyz[:, model.turn_bones], self._turn_axes)
            turns = (directions[:, :, None] @ by_quaternions()[:, model.turn_bones])[:, :, 0]
            return (
                state.jacobian(numbers.repeat(3), np.tile(np.eye(3, dtype=x.dtype), (count, len(numbers), 1))) @ turns
            )

        return [
            self._angles.block(motion.wxyz.reshape(count, -1), lambda: by_quaternions().reshape(count, -1, size)),
            self._positions.block(points[:, :_JOINTS].reshape(count, -1), lambda: by_points()[:, : 3 * _JOINTS]),
            self._projection(x, points, by_points),
        ]

    def _projection(self, x: np.ndarray, points: np.ndarray, by_points: Callable[[], np.ndarray]) -> Block:
        """Eq. 19."""
        rotation, zoom = self.camera(x)
        camera = rotation * zoom[:, None, None]
        seen = self._centring @ points @ camera.swapaxes(1, 2)
        error = (seen[..., :2] - self._points).reshape(len(x), -1)
        cost, weight = kernel_terms(rotations.dot(error, error)[:, None], self._settings.projection_weight, _SOFTNESS)

        def jacobian() -> np.ndarray:
            projected = camera[:, None, :2] @ by_points().reshape(*points.shape, -1)
            result = (self._centring @ projected.reshape(*points.shape[:2], -1)).reshape(projected.shape)
            if self._settings.refit_camera:
                half = x[:, -4:-1] / 2
                axes = (np.eye(3) + rotations.skew(half)) / (1 + rotations.dot(half, half))[:, None, None]
                result[..., -4:-1] = -rotations.skew(seen)[:, :, :2] @ axes[:, None]
                result[..., -1] = seen[..., :2]
            return result.reshape(*error.shape, -1) * np.sqrt(weight)[..., None]

        return Block(cost, error * np.sqrt(weight), jacobian)
