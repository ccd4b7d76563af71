"""The optimisation of Jiang et al. 2022, for a batch: Eq. 5, and with an encoder Eqs. 9 to 13.

The frame is the last axis of every array here, which keeps NumPy's inner loops long. The camera's rows have unit
length and the coefficients carry the scale, since otherwise the ℓ1 term would drive that scale to infinity.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ...body import rotations
from ...body.vocabulary import MAIN_LANDMARKS
from ...library.dictionary import proximal_gradient
from .autoencoder import Layer

_ENCODED = len(MAIN_LANDMARKS)


@dataclass(frozen=True)
class Iterate:
    codes: np.ndarray
    """(k, F) c"""
    rotation: np.ndarray
    """(3, 3, F) whose first two rows are M."""

    def rows(self, rows: np.ndarray) -> Iterate:
        return Iterate(self.codes.take(rows, -1), self.rotation.take(rows, -1))


@dataclass(frozen=True)
class SparseProblem:
    atoms: np.ndarray
    """(3 · N, k) B, by axis and then by landmark. The first landmarks are `MAIN_LANDMARKS`."""
    points: np.ndarray
    """(2, N, F) X"""
    weights: np.ndarray
    """(N, F) from 0 to 1."""
    sparsity: np.ndarray
    """(k, 1) λ for each atom."""
    encoder: Layer | None = None
    penalty: float = 0.0
    """μ"""

    def rows(self, rows: np.ndarray) -> SparseProblem:
        return replace(self, points=self.points.take(rows, -1), weights=self.weights.take(rows, -1))

    def in_view(self, codes: np.ndarray, rotation: np.ndarray) -> np.ndarray:
        """(A, N, F) the pose B c along A of the camera's axes (A, 3, F)."""
        return np.einsum("aif,inf->anf", rotation, (self.atoms @ codes).reshape(3, *self.weights.shape))

    def centred(self, values: np.ndarray) -> np.ndarray:
        """Values (A, N, F) less their weighted mean, which takes the camera's shift out of the problem."""
        return values - (np.einsum("anf,nf->af", values, self.weights) / self.weights.sum(0))[:, None]

    def shortfall(self, projected: np.ndarray) -> np.ndarray:
        """(2, N, F) the weighted way from the projection to the landmarks."""
        return self.weights * self.centred(self.points - projected)

    def _encoded(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        assert self.encoder
        return self.encoder(points[:, :_ENCODED].reshape(2 * _ENCODED, -1))

    def latent_gap(self, projected: np.ndarray) -> np.ndarray:
        """(2N, F) E(X) − E(M B c), where X has the projection in place of what is hidden."""
        return self._encoded(projected + self.shortfall(projected))[0] - self._encoded(projected)[0]

    def cost(self, state: Iterate, dual: np.ndarray | None = None) -> np.ndarray:
        """(F,) Eq. 5, or with the dual variable Z, Eq. 10."""
        projected = self.in_view(state.codes, state.rotation[:2])
        cost = (self.shortfall(projected) * (self.points - projected)).sum((0, 1)) / 2
        if dual is not None:
            gap = self.latent_gap(projected)
            cost += ((dual + self.penalty / 2 * gap) * gap).sum(0)
        return cost + (self.sparsity * np.abs(state.codes)).sum(0)

    def pull(self, projected: np.ndarray, dual: np.ndarray | None) -> np.ndarray:
        """(2, N, F) minus the gradient of `cost` by the projected points."""
        shortfall = self.shortfall(projected)
        if dual is None or self.encoder is None:
            return shortfall
        (given, given_slopes), (found, found_slopes) = self._encoded(projected + shortfall), self._encoded(projected)
        multiplier = dual + self.penalty * (given - found)
        through_given, through_found = np.zeros((2, *shortfall.shape), shortfall.dtype)
        for pulled, slopes in ((through_given, given_slopes), (through_found, found_slopes)):
            pulled[:, :_ENCODED] = (self.encoder.weights.T @ (slopes * multiplier)).reshape(2, _ENCODED, -1)
        return shortfall + through_found - through_given + self.weights * self.centred(through_given)

    def code_gradient(self, codes: np.ndarray, rotation: np.ndarray, dual: np.ndarray | None) -> np.ndarray:
        """(k, F) of `cost` without its ℓ1 term."""
        pull = self.pull(self.in_view(codes, rotation[:2]), dual)
        return self.atoms.T @ np.einsum("aif,anf->inf", -rotation[:2], pull).reshape(len(self.atoms), -1)

    def torque(self, shape: np.ndarray, dual: np.ndarray | None) -> np.ndarray:
        """(F, 3) minus the gradient of `cost` by a turn of the camera-space shape (3, N, F)."""
        moments = np.einsum("anf,bnf->abf", shape, self.pull(shape[:2], dual))
        return np.column_stack([-moments[2, 1], moments[2, 0], moments[0, 1] - moments[1, 0]])

    @property
    def stiffening(self) -> float:
        """A bound on how many times more curved Eq. 10 is than Eq. 5."""
        if self.encoder is None:
            return 1.0
        return (
            1 + self.penalty * float(np.linalg.norm(self.encoder.weights * np.abs(self.encoder.slope).clip(1), 2)) ** 2
        )


def camera_step(problem: SparseProblem, state: Iterate, dual: np.ndarray | None, stiffening: float = 1.0) -> np.ndarray:
    """Eq. 11: a Gauss-Newton step on the manifold of rotations, so M's rows stay orthonormal."""
    shape = problem.in_view(state.codes, state.rotation)
    centred = problem.centred(shape)
    moments = np.einsum("anf,bnf->fab", centred * problem.weights, centred)
    size = np.einsum("fii->f", moments)[:, None, None]
    curvature = (1.001 * size + 1e-9) * np.eye(3, dtype=moments.dtype) - moments
    # Turning about x or y also moves points in depth, which the picture does not show.
    curvature[:, :2, :2] = (moments[:, 2:, 2:] + 0.02 * size + 1e-9) * np.eye(2)
    turn = np.linalg.solve(curvature * stiffening, problem.torque(shape, dual)[..., None])[..., 0]
    turn = rotations.to_matrix(rotations.from_gibbs(turn / 2))
    rotation = turn @ state.rotation.transpose(2, 0, 1)
    # Rounding would otherwise build up over a thousand steps.
    rotation = 1.5 * rotation - 0.5 * rotation @ np.ascontiguousarray(rotation.swapaxes(1, 2)) @ rotation
    return np.ascontiguousarray(rotation.transpose(1, 2, 0))


def alternate(
    problem: SparseProblem,
    state: Iterate,
    iterations: int,
    steps: int,
    tolerance: float,
    trace: list[Iterate] | None = None,
) -> Iterate:
    """Algorithm 1: the camera, `steps` proximal steps on the coefficients, then the dual variable, in turn.

    A row stops once its residual is within `tolerance`. `trace` collects the state after each iteration.
    """
    dual = None if problem.encoder is None else np.zeros((2 * _ENCODED, state.codes.shape[1]), state.codes.dtype)
    stiffening = problem.stiffening
    ahead, active = state.codes, np.ones(state.codes.shape[1], bool)
    for iteration in range(iterations):
        rotation = camera_step(problem, state, dual, stiffening)
        if iteration % 8 == 0:
            step = 0.9 / (stiffening * _curvature(problem, rotation))
        codes, ahead = proximal_gradient(
            partial(problem.code_gradient, rotation=rotation, dual=dual),
            state.codes,
            ahead,
            step,
            problem.sparsity,
            range(iteration * steps, (iteration + 1) * steps),
        )
        state = Iterate(np.where(active, codes, state.codes), np.where(active, rotation, state.rotation))
        projected = problem.in_view(state.codes, state.rotation[:2])
        if dual is not None:
            dual += problem.penalty * problem.latent_gap(projected)
        if trace is not None:
            trace.append(state)
        active &= (problem.shortfall(projected) ** 2).sum((0, 1)) > tolerance**2
        if not active.any():
            break
    return state


def _curvature(problem: SparseProblem, rotation: np.ndarray) -> np.ndarray:
    """(F,) the Lipschitz constant of Eq. 5's gradient, by power iteration."""
    homogeneous = replace(problem, points=np.zeros_like(problem.points))
    direction = np.ones((problem.atoms.shape[1], rotation.shape[2]), rotation.dtype)
    for _ in range(3):
        direction = homogeneous.code_gradient(direction / (rotations.norm(direction.T) + 1e-12), rotation, None)
    return rotations.norm(direction.T) + 1e-6
