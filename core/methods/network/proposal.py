"""Asks the trained networks, and turns their output into poses."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...body import rotations
from ...body.camera import Camera
from ...body.frames import Frames
from ...body.kinematics import to_local
from ...body.landmarks import Landmarks
from ...body.motion import Motion
from ...body.skeleton import (
    BONE_NAMES,
    ELBOWS_AND_KNEES,
    HINGE_AXES,
    IS_MARK,
    MAX_FLEXION,
    MEAN_LENGTHS,
    PARENTS,
    STATURE,
)
from ...body.solution import Hints
from ...body.surface import SUPPORT_NAMES
from ...body.vocabulary import SEGMENT_NAMES
from . import coding as coding
from .coding import FREE_BONES, HINGE_BONES, LENGTH_UNIT, NetworkInput
from .layers import forward, shipped_coding, shipped_weights

DEPTH_RANGE = (0.7, 100.0)
_WIDEST_LENS, _WIDEST_RAY = 0.35, 1.26
"""The least focal length, over the picture's width and over the figure's distance from its middle: 110° and 38°."""
_NEVER = -20.0
_LEAST_FLEXION = np.where(np.isin(HINGE_BONES, ELBOWS_AND_KNEES), 0.01, -0.8)


@dataclass(frozen=True)
class Proposal(Frames):
    """A network's answer. Directions are in the frame whose z is the ray through the pelvis."""

    wxyz: np.ndarray
    lengths: np.ndarray
    pelvis: np.ndarray
    """(F, 2) in pixels."""
    scale: np.ndarray
    """(F,) pixels a metre at the pelvis's depth."""
    depth: np.ndarray
    up: np.ndarray
    towards: np.ndarray
    """(F, K) the log odds that each segment points towards the camera."""
    noise: np.ndarray
    """(F, N) how far each of the given landmarks is expected to be from its true place, in metres."""
    error: np.ndarray
    resting: np.ndarray
    planted: np.ndarray
    """(F, K) the log odds that each support is on the floor, and in a sequence that it keeps still."""
    balanced: np.ndarray
    velocity: np.ndarray
    """(F, 3) of the pelvis, in metres for each step of the network."""

    def in_view(self, camera: Camera) -> tuple[Motion, np.ndarray]:
        """The poses in camera space, and the rotations (F, 3, 3) from the ray's frame to camera space."""
        root = np.column_stack([self.pelvis - camera.centre, camera.focal]) / self.scale[:, None]
        ray = rotations.shortest_arc(np.array([0.0, 0, 1]), root)
        wxyz = self.wxyz.copy()
        wxyz[:, 0] = rotations.multiply(ray, wxyz[:, 0])
        return Motion(root, wxyz, self.lengths), rotations.to_matrix(ray)


def decode_rotations(axes: np.ndarray, flexion: np.ndarray) -> np.ndarray:
    """Local quaternions (F, B, 4) from the free bones' world axes and the hinges' angles."""
    pairs = axes.reshape(len(axes), -1, 2, 3)
    wxyz = np.empty((len(axes), len(BONE_NAMES), 4))
    flexion = flexion.clip(_LEAST_FLEXION, MAX_FLEXION)
    wxyz[:, HINGE_BONES] = rotations.from_rotvec(flexion[..., None] * HINGE_AXES[HINGE_BONES])
    world = np.empty((len(axes), len(BONE_NAMES), 3, 3))
    world[:, FREE_BONES] = rotations.frame(pairs[:, :, 0], pairs[:, :, 1]) @ coding.AXIS_ORDER
    world[:, HINGE_BONES] = world[:, PARENTS[HINGE_BONES]] @ rotations.to_matrix(wxyz[:, HINGE_BONES])
    wxyz[:, FREE_BONES] = rotations.from_matrix(to_local(world)[:, FREE_BONES])
    return wxyz


def depth_order_table(hints: Hints, frames: int) -> np.ndarray:
    """(F, K) the hints' depth orders, 0 where there is none."""
    table = np.zeros((frames, len(SEGMENT_NAMES)))
    for name, order in hints.depth_orders.items():
        table[:, SEGMENT_NAMES.index(name)] = np.nan_to_num(order)
    return table.clip(-1, 1)


def _columns(values: np.ndarray, names: tuple[str, ...], wanted: tuple[str, ...], missing: float = 0.0) -> np.ndarray:
    if names == wanted:
        return values
    padded = np.column_stack([values, np.full(len(values), missing)])
    return padded[:, [names.index(name) if name in names else -1 for name in wanted]]


def propose(
    landmarks: Landmarks,
    depth_orders: np.ndarray,
    focal: np.ndarray | None = None,
    lengths: np.ndarray | None = None,
    noise: float = 0.0,
    framing: tuple[np.ndarray, np.ndarray] | None = None,
) -> Proposal:
    """Ask the network for stills or, given a steady centre and spread as `framing`, the one for sequences."""
    name = "stills" if framing is None else "sequences"
    count, names = len(landmarks), shipped_coding(name)
    whole = landmarks.named(names.landmarks)
    centre, spread = framing or whole.centre_and_spread()
    size = 1.0 if lengths is None else lengths @ STATURE
    evidence = NetworkInput(
        whole.points,
        whole.weights,
        centre,
        spread,
        off_axis=centre - landmarks.principal_point() if landmarks.image_size else 0 * centre,
        inverse_focal=np.zeros(count) if focal is None else 1 / focal,
        surface=np.full(count, {"unknown": 0.0, "joints": -1.0, "surface": 1.0}[landmarks.marking]),
        noise=np.full(count, noise),
        depth_orders=_columns(depth_orders, SEGMENT_NAMES, names.segments),
        lengths=np.tile(
            0 * MEAN_LENGTHS if lengths is None else (lengths / size - MEAN_LENGTHS + 1e-6) / LENGTH_UNIT, (count, 1)
        ),
    )
    features = coding.encode(evidence, np, framing is not None, names)
    output = forward(shipped_weights(name), features).astype(float)
    out = {kind: output[:, part] for kind, part in names.outputs.items()}
    found = size * np.maximum(MEAN_LENGTHS + LENGTH_UNIT * out["lengths"], np.where(MEAN_LENGTHS > 0.06, 0.02, -1))
    return Proposal(
        wxyz=decode_rotations(out["axes"], out["flexion"]),
        lengths=found if lengths is None else np.where(IS_MARK, found, lengths),
        pelvis=centre + spread[:, None] * out["pelvis"],
        scale=spread * np.exp(-out["log_extent"][:, 0].clip(-4, 2)) / size,
        depth=size * (coding.NEARNESS_UNIT / out["nearness"][:, 0].clip(1e-3)).clip(*DEPTH_RANGE),
        up=rotations.normalised(out["up"]),
        towards=_columns(out["towards"], names.segments, SEGMENT_NAMES),
        noise=size * LENGTH_UNIT * np.exp(_columns(out["log_noise"], names.landmarks, landmarks.names).clip(-4, 4)),
        error=size * LENGTH_UNIT * np.exp(out["log_error"].clip(-4, 4)),
        resting=_columns(out["resting"], names.supports, SUPPORT_NAMES, _NEVER),
        planted=_columns(out["planted"], names.supports, SUPPORT_NAMES, _NEVER),
        balanced=out["balanced"][:, 0],
        velocity=size * coding.VELOCITY_UNIT * out["velocity"],
    )


def lens(proposal: Proposal, landmarks: Landmarks, centre: np.ndarray) -> np.ndarray:
    """(F,) the focal length that the proposal's perspective implies, kept from being a fish-eye's."""
    widest = np.maximum(_WIDEST_LENS * max(landmarks.image_size or (0,)), widest_lens(proposal, centre))
    return np.maximum(proposal.scale * proposal.depth, widest)


def widest_lens(proposal: Proposal, centre: np.ndarray) -> np.ndarray:
    """(F,) the least focal length that keeps the figure well in front of the camera."""
    return np.maximum(_WIDEST_RAY * rotations.norm(proposal.pelvis - centre), DEPTH_RANGE[0] * proposal.scale)
