"""One proposal, and one place, from those that the network gave each view alone."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..body import rotations
from ..body.camera import Camera
from ..body.views import position
from ..methods.network.proposal import Proposal

_ODD_TURN, _ODD_UP = np.radians([40.0, 15.0])
"""A view that is this far from the others, about a bone or about the vertical, counts half."""
_ACROSS, _ALONG = 0.02, 0.06
"""How far off one view puts the pelvis: across its line of sight in metres, and along it as a share of the distance."""
FARTHEST = 1000.0
"""In metres. The error along a line of sight grows no further, as it would swamp the one across in any sum."""
_SIZES = (0.1, 10.0)
"""Cameras that put a body outside of these, in average adults, are not the right ones."""
_UNSEEN = 1e-6
"""The trust in a view that sees nothing, so that a frame which none sees still has a mean."""


def turned(proposal: Proposal, rotation: np.ndarray) -> Proposal:
    """With its directions in another frame."""
    wxyz = proposal.wxyz.copy()
    wxyz[:, 0] = rotations.multiply(rotations.from_matrix(rotation), wxyz[:, 0])
    up, velocity = (rotations.apply(rotation, each) for each in (proposal.up, proposal.velocity))
    return replace(proposal, wxyz=wxyz, up=up, velocity=velocity)


def _mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Over the views, which come first. `weights` lack the last axis of `values`."""
    return np.einsum("v...,v...i->...i", weights / weights.sum(0), values)


def _mean_turn(wxyz: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Of rotations (V, F, B, 4), in which one that is far from the others counts little."""
    mean, shares = wxyz[weights.argmax(0), np.arange(wxyz.shape[1])], weights[..., None]
    for _ in range(2):
        mean = rotations.normalised(_mean(rotations.aligned(wxyz, mean), shares))
        squared_angles = 8 * (1 - np.abs(rotations.dot(wxyz, mean)))
        shares = weights[..., None] / (1 + squared_angles / _ODD_TURN**2)
    return mean


def common_up(ups: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(F, 3) the vertical that most views (V, F, 3) agree on, or else the first view's."""
    nearness = 1 / (1 + 2 * (1 - np.einsum("vfi,wfi->vwf", ups, ups)) / _ODD_UP**2)
    support = np.einsum("vwf,wf->vf", nearness, weights)
    support[0] *= 1.01
    leader = np.take_along_axis(nearness, support.argmax(0)[None, None], 0)[0]
    return rotations.normalised(_mean(ups, weights * leader))


def fused(proposals: Sequence[Proposal], trust: np.ndarray) -> Proposal:
    """From proposals whose directions are in one frame, each with its `trust` (V, F). The rest is the first one's."""

    def each(name: str) -> np.ndarray:
        return np.stack([getattr(proposal, name) for proposal in proposals])

    trust, errors = trust + _UNSEEN, each("error")
    weights = trust / errors.mean(-1) ** 2
    return replace(
        proposals[0],
        wxyz=_mean_turn(each("wxyz"), weights),
        up=common_up(each("up"), trust),
        error=np.minimum((trust[..., None] / errors**2).sum(0) ** -0.5, errors.max(0)),
        balanced=_mean(each("balanced")[..., None], weights)[:, 0],
        **{name: _mean(each(name), weights) for name in ("lengths", "resting", "planted", "velocity")},
    )


def common_place(
    places: Sequence[np.ndarray], cameras: Sequence[Camera], trust: np.ndarray, along: float = _ALONG
) -> np.ndarray:
    """(F, 3) where the lines of sight meet, given each view's place (F, 3) for a point in its own space."""
    total, pull = 0.0, 0.0
    for place, camera, weights in zip(places, cameras, trust + _UNSEEN, strict=True):
        offset = rotations.apply(camera.rotation.swapaxes(1, 2), place)
        sight, distance = rotations.normalised(offset), rotations.norm(offset).clip(max=FARTHEST)[:, None, None]
        lengthwise = sight[:, :, None] * sight[:, None]
        precision = weights[:, None, None] * (
            (np.eye(3) - lengthwise) / _ACROSS**2 + lengthwise / (along * distance) ** 2
        )
        total, pull = total + precision, pull + precision @ (position(camera) + offset)[..., None]
    return np.linalg.solve(total, pull)[..., 0]


def measured_size(places: Sequence[np.ndarray], cameras: Sequence[Camera], trust: np.ndarray) -> np.ndarray:
    """(F,) the factor on the proposals' size under which the lines of sight of measured cameras meet at the body."""
    meeting = common_place(places, cameras, trust, along=100.0)[:, None]
    sizes = [camera.view(meeting)[:, 0, 2] / place[:, 2] for place, camera in zip(places, cameras, strict=True)]
    return np.average(sizes, 0, trust + _UNSEEN).clip(*_SIZES)
