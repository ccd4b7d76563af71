"""The four views that share a network's weights, and where each feature and output goes in them.

A body's mirror image is as likely as the body. Seen from afar, so is the same body from behind, but for the camera's
height and perspective. The views are: as given, mirrored, from behind, and both.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..core.body.skeleton import BONE_NAMES, LENGTH_NAMES, mirrored_name
from ..core.body.surface import SUPPORT_NAMES
from ..core.body.vocabulary import JOINT_NAMES, LANDMARK_NAMES, SEGMENT_NAMES
from ..core.methods.network.coding import (
    AXIS_ORDER,
    FREE_BONES,
    HINGE_BONES,
    OUTPUT_WIDTH,
    OUTPUTS,
    NetworkInput,
    encode,
)

_MIRROR, _HALF_TURN = np.array([-1, 1, 1]), np.array([-1, 1, -1])
# These two run from one side to the other, so their ends trade places.
_SEGMENT_SIGNS = np.where(np.isin(SEGMENT_NAMES, ("shoulders", "hips")), -1, 1)


def _other_sides(names: tuple[str, ...] | list[str]) -> np.ndarray:
    return np.array([names.index(mirrored_name(name)) for name in names])


def _flipped(evidence: NetworkInput, depth_orders: np.ndarray) -> NetworkInput:
    in_picture = {name: getattr(evidence, name) * _MIRROR[:2] for name in ("points", "centre", "off_axis")}
    return replace(evidence, depth_orders=depth_orders, **in_picture)


def _mirrored(evidence: NetworkInput) -> NetworkInput:
    sides = _other_sides(LANDMARK_NAMES)
    swapped = replace(evidence, points=evidence.points[:, sides], weights=evidence.weights[:, sides])
    return _flipped(swapped, evidence.depth_orders[:, _other_sides(SEGMENT_NAMES)] * _SEGMENT_SIGNS)


def _four_views(mirror: np.ndarray, behind: np.ndarray) -> np.ndarray:
    return np.stack([np.eye(len(mirror)), mirror, behind, mirror @ behind])


def feature_views(sequence: bool) -> np.ndarray:
    """(4, I, I) signed permutations, found by encoding random evidence in each view."""
    rng, count = np.random.default_rng(0), 100

    def sample(*shape: int) -> np.ndarray:
        return rng.random((count, *shape)) * (rng.random((count, *shape)) > 0.2)

    points = len(LANDMARK_NAMES)
    evidence = NetworkInput(
        *(sample(points, 2), sample(points), sample(2), 1 + sample(), sample(2), sample() / 10, sample(), sample()),
        depth_orders=sample(len(SEGMENT_NAMES)),
        lengths=sample(len(LENGTH_NAMES)) * sample(1),
    )
    views = evidence, _mirrored(evidence), _flipped(evidence, -evidence.depth_orders)
    given, *others = (each / np.linalg.norm(each, axis=0) for each in (encode(v, np, sequence) for v in views))
    return _four_views(*(np.trunc(given.T @ other * (1 + 1e-9)) for other in others))


def output_views() -> np.ndarray:
    """(4, O, O) signed permutations."""
    columns, mirror, behind = np.arange(OUTPUT_WIDTH), np.ones(OUTPUT_WIDTH), np.ones(OUTPUT_WIDTH)
    sided = {
        "axes": [BONE_NAMES[bone] for bone in FREE_BONES],
        "flexion": [BONE_NAMES[bone] for bone in HINGE_BONES],
        "towards": list(SEGMENT_NAMES),
        "log_noise": list(LANDMARK_NAMES),
        "log_error": list(JOINT_NAMES),
        "planted": list(SUPPORT_NAMES),
        "resting": list(SUPPORT_NAMES),
    }
    for part, names in sided.items():
        columns[OUTPUTS[part]] = columns[OUTPUTS[part]].reshape(len(names), -1)[_other_sides(names)].ravel()
    mirror[OUTPUTS["axes"]] = ((AXIS_ORDER @ _MIRROR)[:, :2, None] * _MIRROR).ravel()
    behind[OUTPUTS["axes"]] = np.tile(_HALF_TURN, 2 * len(FREE_BONES))
    mirror[OUTPUTS["towards"]], behind[OUTPUTS["towards"]] = _SEGMENT_SIGNS, -1
    for signs, change in ((mirror, _MIRROR), (behind, _HALF_TURN)):
        signs[OUTPUTS["pelvis"]], signs[OUTPUTS["up"]], signs[OUTPUTS["velocity"]] = change[:2], change, change
    return _four_views(np.eye(OUTPUT_WIDTH)[:, columns] * mirror, np.diag(behind))
