"""The base model of Jiang et al. 2022: a sparse combination of basis poses under a weak-perspective camera."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ...body import rotations
from ...body.camera import orbit_rotation
from ...body.frames import Frames, chunks
from ...body.landmarks import Landmarks
from ...body.solution import Hints, Solution
from ...body.vocabulary import JOINT_NAMES, MAIN_LANDMARKS
from ...library.dictionary import Dictionary
from ...library.features import STAND_INS, on_names
from ...library.from_joints import fit_joints
from ...library.prior import Prior
from ..weak_perspective import WeakFit
from .autoencoder import Layer
from .solver import Iterate, SparseProblem, alternate

_STARTS = orbit_rotation(np.radians([0, 90, 180, 270]), np.radians(30))
_TRIAL_ITERATIONS = 10
_ERRORS = (0.01, 0.01, 0.08)
"""Metres: the picture fixes x and y, so the kinematic fit rights a limb's length mostly in depth."""


@dataclass(frozen=True)
class SparseSettings:
    """For 2D poses that are centred and scaled to unit variance, and atoms of unit length."""

    sparsity: float = 0.02
    """λ"""
    penalty: float = 0.0
    """μ, which counts only with an encoder."""
    tolerance: float = 1e-4
    """τ"""
    iterations: int = 60
    steps: int = 5
    """Proximal steps in each iteration."""


@dataclass(frozen=True)
class Estimate(Frames):
    """The paper's result, before the kinematic fit."""

    codes: np.ndarray
    """(F, k) in pixels."""
    rotation: np.ndarray
    """(F, 3, 3) from the dictionary's axes to the camera's."""

    def combine(self, atoms: np.ndarray) -> np.ndarray:
        """(F, N, 3) Eq. 2 for atoms (k, N, 3), in the camera's axes."""
        return np.tensordot(self.codes, atoms, 1) @ self.rotation.swapaxes(1, 2)


def solve(landmarks: Landmarks, hints: Hints, prior: Prior) -> Solution:
    return lift(landmarks, prior.dictionary(), SparseSettings())


def lift(
    landmarks: Landmarks, dictionary: Dictionary, settings: SparseSettings, encoder: Layer | None = None
) -> Solution:
    """The method with any settings. With an encoder it is JSL3D."""
    found = estimate(landmarks, dictionary, settings, encoder)
    names = tuple(dict.fromkeys([*JOINT_NAMES, *(name for name in STAND_INS if name in landmarks.names)]))
    points, lengths = found.combine(dictionary.shapes(names)), None
    if landmarks.is_sequence:
        lengths = np.median(fit_joints(names, points[:: 1 + len(points) // 64], _ERRORS)[0].lengths, 0)
    motion, metres_per_pixel = fit_joints(names, points, _ERRORS, lengths)
    return WeakFit(motion, 1 / metres_per_pixel, found.combine(dictionary.up[:, None])[:, 0]).solution(landmarks)


def estimate(
    landmarks: Landmarks, dictionary: Dictionary, settings: SparseSettings, encoder: Layer | None = None
) -> Estimate:
    """Each row's coefficients and camera."""
    parts = []
    for rows in chunks(len(landmarks), 200):
        problem, unit = pose_problem(landmarks[rows], dictionary, settings, encoder)
        state = alternate(
            problem, best_start(problem, settings), settings.iterations, settings.steps, settings.tolerance
        )
        parts.append(Estimate(state.codes.T * unit[:, None], state.rotation.transpose(2, 0, 1)))
    return Estimate.concatenate(parts)


def pose_problem(
    landmarks: Landmarks, dictionary: Dictionary, settings: SparseSettings, encoder: Layer | None = None
) -> tuple[SparseProblem, np.ndarray]:
    """The problem for these landmarks, and the pixels (F,) in its unit."""
    used = on_names(landmarks, MAIN_LANDMARKS, len(MAIN_LANDMARKS))
    centre, spread = used.centre_and_spread()
    unit = np.maximum(spread, 1e-9) / np.sqrt(2)
    points = (used.points - centre[:, None]) * (used.weights > 0)[..., None] / unit[:, None, None]
    atoms = dictionary.shapes(used.names).T.reshape(3 * len(used.names), -1)
    sparsity = settings.sparsity * (np.arange(atoms.shape[1]) > 0)[:, None]
    atoms, points, weights, sparsity = (
        np.ascontiguousarray(array, np.float32) for array in (atoms, points.T, used.weights.T, sparsity)
    )
    return SparseProblem(atoms, points, weights, sparsity, encoder, settings.penalty), unit


def best_start(problem: SparseProblem, settings: SparseSettings) -> Iterate:
    """The mean pose from four sides, each improved a little under Eq. 5; the lowest cost wins."""
    count = problem.weights.shape[1]
    trials = replace(problem, encoder=None).rows(np.tile(np.arange(count), len(_STARTS)))
    rotation = _STARTS.repeat(count, 0)
    codes = np.zeros((problem.atoms.shape[1], len(rotation)), np.float32)
    codes[0] = 1
    # As complex numbers, the roll and scale that lay a view onto the landmarks are one quotient.
    view, given = (
        np.tensordot([1, 1j], trials.centred(points), 1)
        for points in (trials.in_view(codes, rotation.transpose(1, 2, 0)[:2]), trials.points)
    )
    quotient = (trials.weights * given * view.conj()).sum(0) / (trials.weights * np.abs(view) ** 2).sum(0)
    codes[0] = np.abs(quotient)
    rotation = (rotations.about_z(np.angle(quotient)) @ rotation).transpose(1, 2, 0).astype(np.float32, order="C")
    state = alternate(trials, Iterate(codes, rotation), _TRIAL_ITERATIONS, settings.steps, settings.tolerance)
    return state.rows(trials.cost(state).reshape(-1, count).argmin(0) * count + np.arange(count))
