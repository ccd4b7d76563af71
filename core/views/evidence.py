"""How far the fit trusts each view's landmarks, and how far it misses them."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..body import rotations
from ..body.camera import Camera
from ..body.landmarks import Landmarks
from ..body.motion import Motion
from ..body.skeleton import STATURE
from ..body.solution import Hints
from ..fit.terms.reprojection import Reprojection
from ..methods.network.evidence import reprojection

_LEAST_NOISE = 0.008
"""In metres. No skeleton matches a person, or two drawings each other, more closely."""
_USUAL_NOISE, _OWN_SHARE = 0.015, 0.1
"""A click's error in metres, and how much the network's own estimate counts beside it."""
_SUSPECT = 2.0
"""The network's noise for one landmark means something only beyond this many times that of the others."""
FAR = 0.1
"""In metres, beyond which a miss counts no more."""


def typical(values: np.ndarray, seen: np.ndarray, share: float = 0.5) -> np.ndarray:
    """Along the last axis, the value that this share of those seen do not exceed. 0 where none is seen."""
    ranked = np.sort(np.where(seen, values, np.inf), -1)
    picked = np.take_along_axis(ranked, (share * seen.sum(-1, keepdims=True)).astype(int), -1)[..., 0]
    return np.where(seen.any(-1), picked, 0)


def evened(noise: np.ndarray, landmarks: Landmarks) -> np.ndarray:
    """(F, N) the network's noise, the same for all landmarks but those that it suspects."""
    own = np.maximum(typical(noise, landmarks.weights > 0), _LEAST_NOISE)[:, None]
    usual = _USUAL_NOISE * (own / _USUAL_NOISE) ** _OWN_SHARE
    return usual + np.maximum(noise - _SUSPECT * np.maximum(own, usual), 0)


def seen_in(view: int, landmarks: Landmarks, noise: np.ndarray, fidelity: float, leniency: float) -> Reprojection:
    """At the usual fidelity the errors are the noise itself: the pose prior is too loose to count it twice."""
    wanted, usual = (reprojection(landmarks, noise, each, leniency) for each in (fidelity, Hints.fidelity))
    return replace(wanted, view=view, errors=noise * wanted.errors / usual.errors)


def misses(motion: Motion, camera: Camera, landmarks: Landmarks) -> np.ndarray:
    """(F, N) how far each landmark is from the body's, in metres on a person of average height. 0 where hidden."""
    pixels = rotations.norm(camera.project(motion.marks(landmarks.names)) - landmarks.points)
    size = motion.lengths @ STATURE
    metres = np.abs(camera.view(motion.root[:, None])[:, 0, 2]) / camera.focal / size
    return pixels * metres[:, None] * (landmarks.weights > 0)


def mean_miss(motion: Motion, camera: Camera, landmarks: Landmarks) -> float:
    return float(np.minimum(misses(motion, camera, landmarks), FAR).sum() / max((landmarks.weights > 0).sum(), 1))


def hidden(landmarks: Landmarks, cells: np.ndarray) -> Landmarks:
    """Without these cells, (F, N) or (F, 1)."""
    return replace(landmarks, points=landmarks.points * ~cells[..., None], weights=landmarks.weights * ~cells)
