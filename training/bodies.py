"""Draws varied bodies in motion from the corpus. Every tensor starts with (samples, frames)."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ..core.body import rotations
from ..core.body.motion import Motion
from ..core.body.skeleton import BONE_INDEX, BONE_NAMES, IS_HINGE, LENGTH_NAMES, MAX_FLEXION, MIRRORED_BONES
from ..core.methods.network.coding import NOMINAL_FPS
from . import torch_body as tb
from .torch_body import chance, drift, log_uniform, normal, tensor, uniform

POSE_CLUSTERS = 2000
GLITCH_ACCELERATION = 200.0  # m/s² at any joint
PLANTED_SPEED = 0.16  # m/s
STYLISED_SHARE = 0.08


def _per_bone(**by_suffix: float) -> Tensor:
    return tensor([next((v for key, v in by_suffix.items() if key in name), 0.0) for name in BONE_NAMES])


# Degrees. A local turn carries the children along; a lone one does not, as when actors wear their markers differently.
_LOCAL_JITTER = _per_bone(hips=2, spine=1.2, neck=2, head=3, upper_arm=5, thigh=3, foot=4).deg2rad()[:, None]
_LONE_JITTER = _per_bone(hips=2, spine=1.5, neck=2.5, head=2).deg2rad()[:, None] * tensor([2.0, 1, 1])
# The corpus has stiff clavicles and wrists, and heads that mostly look ahead.
_LOOSE_JITTER = _per_bone(neck=6, head=12, clavicle=5, hand=24, foot=9).deg2rad()[:, None]
# Its actors watch the floor, by a median of 18°. Raising the head over a leaning neck leaves the joints in place.
_LEVELLED_GAZE = _per_bone(neck_upper=10, head=-10).deg2rad()[:, None] * tensor([1.0, 0, 0])
_FLEXION_JITTER = _per_bone(forearm=6, shin=4, toe=8).deg2rad()[tb.HINGES]
_IS_FREE = tensor(~IS_HINGE)[:, None]
_LIMBS = tensor(
    [[name.startswith(side) and name.endswith(("arm", "hand")) for name in BONE_NAMES] for side in ("left", "right")]
    + [[name.endswith(("thigh", "shin", "foot", "toe")) for name in BONE_NAMES]]
)
_STYLE_GROUPS = tensor(
    [
        [float(name.startswith(group)) for name in LENGTH_NAMES]
        for group in (("head", "skull"), ("upper_arm", "forearm", "hand"), ("thigh", "shin"), ("shoulder", "hip_out"))
    ]
)
_LEG = [LENGTH_NAMES.index("thigh"), LENGTH_NAMES.index("shin")]


@dataclass(frozen=True)
class Bodies:
    world: Tensor
    flexion: Tensor
    lengths: Tensor
    root: Tensor
    planted: Tensor
    valid: Tensor
    """False past a clip's end, and at glitches."""
    stylised: Tensor


class PosePool:
    """All clips end to end, with a sampling weight for each frame that favours rare poses."""

    def __init__(self, clips: Sequence[tuple[Motion, float]]) -> None:
        counts = np.array([len(motion) for motion, _ in clips])
        self.wxyz = torch.cat([tensor(rotations.continuous(motion.wxyz)) for motion, _ in clips])
        self.root = torch.cat([tensor(motion.root) for motion, _ in clips])
        self.fps = tensor(np.repeat([float(fps) for _, fps in clips], counts))
        self.last = tensor(np.repeat(counts.cumsum() - 1, counts))
        self.first = self.last - tensor(np.repeat(counts - 1, counts))
        lengths = torch.cat([tensor(motion.lengths) for motion, _ in clips])
        self.leg = lengths[:, _LEG].sum(1)
        parts = zip(self.wxyz.split(50_000), lengths.split(50_000), strict=True)
        joints = torch.cat([tb.POINTS.positions(tb.to_world(tb.quaternion_matrix(q)), s) for q, s in parts])
        frame = torch.arange(len(joints), device=tb.DEVICE)
        after, before = torch.minimum(frame + 1, self.last), torch.maximum(frame - 1, self.first)
        placed = joints + self.root[:, None]
        step = (placed[after] - placed[before]) / (after - before).clamp(min=1)[:, None, None]
        self.foot_speed = step[:, tb.FEET].norm(dim=-1) * self.fps[:, None]
        bend = (placed[after] + placed[before] - 2 * placed)[:, tb.JOINTS].norm(dim=-1).amax(1)
        self.sound = (bend * self.fps**2 < GLITCH_ACCELERATION) | (after - before < 2)
        self.sound &= self.sound[after] & self.sound[before]
        # A long take is one actor doing one thing, so its frames count for less.
        brevity = ((self.last - self.first + 1) / self.fps).clamp(min=2) ** -0.3
        self.weights = _rarity(joints[:, tb.JOINTS]) * brevity * self.sound

    def _rotations(self, count: int, frames: int) -> tuple[Tensor, Tensor, Tensor, Tensor, Tensor]:
        """Windows at varied speeds: rotations, root path in leg lengths, foot speeds, validity, frames."""
        middle = torch.multinomial(self.weights, count, replacement=True)[:, None]
        speed = log_uniform(0.65, 1.4, count, 1)
        steps = torch.arange(frames, device=tb.DEVICE) - uniform(0.25, 0.75, count, 1) * frames
        time = steps * speed * self.fps[middle] / NOMINAL_FPS
        first, last = self.first[middle], self.last[middle]
        whole, t = middle + time.floor().long(), (time - time.floor())[..., None]
        taps = [(whole + tap).clamp(first, last) for tap in (-1, 0, 1, 2)]
        catmull_rom = [
            t * (t * (2 - t) - 1) / 2,
            (t * t * (3 * t - 5) + 2) / 2,
            t * (t * (4 - 3 * t) + 1) / 2,
            t * t * (t - 1) / 2,
        ]

        def resampled(values: Tensor) -> Tensor:
            mixed = torch.stack([values[tap].flatten(2) * share for tap, share in zip(taps, catmull_rom, strict=True)])
            return mixed.sum(0).unflatten(-1, values.shape[1:])

        root = (resampled(self.root) - self.root[middle]) / self.leg[middle][..., None]
        exists = ((whole >= first) & (whole < last)) | (frames == 1)
        return tb.unit(resampled(self.wxyz)), root, resampled(self.foot_speed) * speed[..., None], exists, taps[1]

    def draw(self, count: int, frames: int) -> Bodies:
        wxyz, root, foot_speed, exists, nearest = self._rotations(count, frames)
        borrow = chance(tensor([0.12, 0.12, 0.04 * (frames == 1)]), count, 3)
        borrowed = (borrow[..., None] & _LIMBS).any(1)[:, None, :, None]
        wxyz = torch.where(borrowed, wxyz.roll(1, 0), wxyz)
        mirror = chance(0.5, count, 1, 1)
        wxyz = torch.where(mirror[..., None], wxyz[:, :, MIRRORED_BONES] * tensor([1.0, 1, -1, -1]), wxyz)
        root = torch.where(mirror, root * tensor([-1.0, 1, 1]), root)
        planted = torch.where(mirror, foot_speed.roll(2, -1), foot_speed) < PLANTED_SPEED
        stylised = chance(STYLISED_SHARE if frames == 1 else STYLISED_SHARE / 3, count)
        world, flexion = _jittered(wxyz, uniform(0.2, 1.6, count, 1, 1, 1) * (1 + stylised[:, None, None, None]))
        lengths = _proportions(stylised)[:, None].expand(-1, frames, -1)
        root = root * lengths[..., _LEG].sum(-1, keepdim=True)
        return Bodies(world, flexion, lengths, root, planted, exists & (self.sound[nearest] | (frames == 1)), stylised)


def _rarity(joints: Tensor) -> Tensor:
    """One over the root of the size of each pose's k-means cluster, whatever its heading."""
    across = joints[:, 7] - joints[:, 14]
    heading = tb.axis_matrix(tensor([0.0, 0, 1]), -torch.atan2(across[:, 1], across[:, 0]))
    poses = tb.turn(heading[:, None], joints).flatten(1)
    centres = poses[torch.randint(len(poses), (min(POSE_CLUSTERS, len(poses) // 50 + 1),), device=tb.DEVICE)]
    for _ in range(8):
        nearest = torch.cat([torch.cdist(part, centres).argmin(1) for part in poses.split(50_000)])
        sizes = torch.bincount(nearest, minlength=len(centres)).clamp(min=1)
        centres = torch.zeros_like(centres).index_add(0, nearest, poses) / sizes[:, None]
    return sizes.clamp(min=60)[nearest] ** -0.5


def _jittered(wxyz: Tensor, strength: Tensor) -> tuple[Tensor, Tensor]:
    """World rotations and hinge angles of poses near the given ones."""
    count, frames, bones = wxyz.shape[:3]
    loose = chance(0.45, count, 1, 1, 1)
    wander = drift(count, frames, bones * 3, 21).unflatten(-1, (bones, 3))
    jitter = normal(count, 1, bones, 3) * _LOCAL_JITTER * strength + wander * _LOOSE_JITTER * loose
    local = tb.compose(tb.quaternion_matrix(wxyz), tb.rotvec_matrix(jitter * _IS_FREE))
    for side, sign in (("left", 1), ("right", -1)):
        # A real shoulder rises with the arm.
        clavicle, arm = BONE_INDEX[f"{side}_clavicle"], BONE_INDEX[f"{side}_upper_arm"]
        raised = (sign * local[:, :, arm, 2, 0] + 0.4).clamp(min=0)
        shrug = tb.axis_matrix(tensor([0.0, -sign, 0]), raised * uniform(0, 0.35, count, 1) * loose[..., 0, 0])
        local[:, :, clavicle] = tb.compose(local[:, :, clavicle], shrug)
        local[:, :, arm] = tb.compose(shrug.mT, local[:, :, arm])
    hinges = wxyz[:, :, tb.HINGES]
    hinges = torch.where(hinges[..., :1] < 0, -hinges, hinges)
    flexion = 2 * torch.atan2((hinges[..., 1:] * tb.AXES).sum(-1), hinges[..., 0])
    flexion = flexion + normal(count, 1, len(tb.HINGES)) * _FLEXION_JITTER * strength[..., 0]
    flexion = flexion.clamp(tensor([0.0, 0, 0, -0.8, 0, -0.8]), tensor(MAX_FLEXION))
    local[:, :, tb.HINGES] = tb.axis_matrix(tb.AXES, flexion)
    lone = tb.rotvec_matrix(normal(count, 1, bones, 3) * _LONE_JITTER * strength + _LEVELLED_GAZE)
    return tb.compose(tb.to_world(local), lone), flexion


def _proportions(stylised: Tensor) -> Tensor:
    """Adults, and for the stylised samples children, toys and cartoons; all of size 1."""
    count = len(stylised)
    lengths = tb.MEAN + tb.SPREAD * normal(count, len(tb.MEAN)).clamp(-2.5, 2.5) * ~tb.MARKS
    groups = normal(count, 4) * tensor([0.45, 0.25, 0.35, 0.3]) + tensor([0.45, 0, -0.2, 0])
    style = (groups @ _STYLE_GROUPS + 0.15 * normal(count, len(tb.MEAN))) * uniform(0.3, 1.3, count, 1)
    lengths = lengths * (style * stylised[:, None]).exp()
    return lengths / (lengths @ tb.SIZE)[:, None]
