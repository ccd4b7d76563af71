"""Draws varied bodies in motion from the corpus. Every tensor starts with (samples, frames)."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ..core.body import rotations
from ..core.body.skeleton import BODY, BONE_INDEX, IS_HINGE, LENGTH_NAMES, MAX_FLEXION, MIRRORED_BONES, SIDES
from ..core.body.surface import IS_FOOT, MIRRORED_SUPPORTS, SUPPORT_NAMES
from ..core.methods.network.coding import NOMINAL_FPS
from . import torch_body as tb
from .contacts import labels
from .proportions import People
from .sources import Source
from .torch_body import chance, drift, log_uniform, normal, tensor, uniform

POSE_CLUSTERS = 2000
GLITCH_ACCELERATION = 200.0  # m/s² at any joint
RUNNING_SPEED = 2.5  # m/s
STYLISED_SHARE = 0.08


def _per_bone(**degrees: float) -> Tensor:
    return tensor(np.radians(BODY.per_bone(**degrees)))[:, None]


# A local turn carries the children along; a lone one does not, as when actors wear their markers differently.
_LOCAL_JITTER = _per_bone(hips=2, spine=1.2, neck=2, head=3, upper_arm=5, thigh=3, foot=4)
_LONE_JITTER = _per_bone(hips=2, spine=1.5, neck=2.5, head=2) * tensor([2.0, 1, 1])
_FLEXION_JITTER = _per_bone(forearm=6, shin=4, toe=8)[tb.HINGES, 0]
# CMU's actors have stiff clavicles and wrists, and heads that mostly look ahead.
_LOOSE_JITTER = _per_bone(neck=6, head=12, clavicle=5, hand=24, foot=7)
# They also watch the floor, by a median of 18°. Raising the head over a leaning neck leaves the joints in place.
_LEVELLED_GAZE = _per_bone(head=-10) * tensor([1.0, 0, 0])
_LEVELLED_GAZE[BONE_INDEX["neck_upper"]] = -_LEVELLED_GAZE[BONE_INDEX["head"]]
_IS_FREE = tensor(~IS_HINGE)[:, None]
_ARMS = tensor(np.array([BODY.in_groups(f"{side}_arm") & ~BODY.per_bone(clavicle=1).astype(bool) for side in SIDES]))
_SUPPORTS = len(SUPPORT_NAMES)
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
    resting: Tensor
    planted: Tensor
    balanced: Tensor
    valid: Tensor
    """False past a clip's end, and at glitches."""
    stylised: Tensor


class PosePool:
    """All clips end to end. Each source has its share of the draws, and within it rare poses are favoured."""

    def __init__(self, sources: Sequence[Source], people: People) -> None:
        clips = [clip for source in sources for clip in source.clips]
        counts = np.array([len(motion) for motion, _ in clips])
        self.wxyz = torch.cat([tensor(rotations.continuous(motion.wxyz)) for motion, _ in clips])
        self.root = torch.cat([tensor(motion.root) for motion, _ in clips])
        self.lengths = torch.cat([tensor(motion.lengths) for motion, _ in clips])
        self.fps = tensor(np.repeat([float(fps) for _, fps in clips], counts))
        # Unrelated poses come as one clip with no rate.
        frame, moves = torch.arange(len(self.fps), device=tb.DEVICE), self.fps > 0
        self.last = torch.where(moves, tensor(np.repeat(counts.cumsum() - 1, counts)), frame)
        self.first = torch.where(moves, self.last - tensor(np.repeat(counts - 1, counts)), frame)
        self.labels = torch.cat([tensor(labels(motion, fps)) for motion, fps in clips])
        sizes = [sum(len(motion) for motion, _ in source.clips) for source in sources]
        self.is_cmu = tensor(np.repeat([source.is_cmu for source in sources], sizes))
        self.is_one_body = tensor(np.repeat([source.is_one_body for source in sources], sizes))
        self.variety = tensor(np.repeat([source.variety for source in sources], sizes))
        self.skeletons, self.builds = tensor(people.skeletons), tensor(people.builds)

        joints = torch.cat([tensor(motion.joints()) for motion, _ in clips])
        after, before = torch.minimum(frame + 1, self.last), torch.maximum(frame - 1, self.first)
        bend = (joints[after] + joints[before] - 2 * joints).norm(dim=-1).amax(1)
        self.sound = (bend * self.fps**2 < GLITCH_ACCELERATION) | (after - before < 2)
        self.sound &= self.sound[after] & self.sound[before]
        self.is_running = (self.root[after] - self.root[before])[:, :2].norm(dim=-1) * self.fps / 2 > RUNNING_SPEED
        # A long take is one actor doing one thing, so its frames count for less.
        brevity = ((self.last - self.first + 1) / self.fps.clamp(min=1)).clamp(min=2) ** -0.3
        worth = brevity * self.sound * (1 + self.is_running)
        parts = zip(sources, (joints - joints[:, :1]).split(sizes), worth.split(sizes), strict=True)
        weights = [(source, _rarity(poses) * weight) for source, poses, weight in parts]
        self.running_totals = [
            torch.cat([source.shares[kind] * weight.double() / weight.sum() for source, weight in weights]).cumsum(0)
            for kind in (0, 1)
        ]

    def _resampled(self, middle: Tensor, frames: int) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Windows around these frames (S, 1) at varied speeds: rotations, root path, labels and validity."""
        count = len(middle)
        if frames == 1:
            return self.wxyz[middle], 0 * self.root[middle], self.labels[middle], self.sound[middle]
        steps = torch.arange(frames, device=tb.DEVICE) - uniform(0.25, 0.75, count, 1) * frames
        # Nobody sprints in a studio, so runs are sped up more. Some footage is in slow motion.
        speed = log_uniform(0.65, 1.4, count, 1) * torch.where(self.is_running[middle], uniform(1, 1.4, count, 1), 1)
        speed = speed * torch.where(chance(0.05, count, 1), uniform(0.3, 0.7, count, 1), 1)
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

        # A pose with no rate is held.
        exists = ((whole >= first) & (whole < last) & self.sound[taps[1]]) | (self.fps[middle] == 0)
        root = resampled(self.root) - self.root[middle]
        return tb.unit(resampled(self.wxyz)), root, resampled(self.labels).clamp(0, 1), exists

    def draw(self, count: int, frames: int) -> Bodies:
        totals = self.running_totals[frames > 1]
        middle = torch.searchsorted(totals, totals[-1] * torch.rand(count, 1, dtype=totals.dtype, device=tb.DEVICE))
        wxyz, root, labels, valid = self._resampled(middle, frames)
        resting, planted, balanced = labels.split(_SUPPORTS, -1)
        is_down = resting[..., ~IS_FOOT].amax((1, 2)) > 0.2
        borrowed = ((chance(0.12, count, 2) & ~(is_down | is_down.roll(1))[:, None])[..., None] & _ARMS).any(1)
        wxyz = torch.where(borrowed[:, None, :, None], wxyz.roll(1, 0), wxyz)
        mirror = chance(0.5, count, 1, 1)
        wxyz = torch.where(mirror[..., None], wxyz[:, :, MIRRORED_BONES] * tensor([1.0, 1, -1, -1]), wxyz)
        root = torch.where(mirror, root * tensor([-1.0, 1, 1]), root)
        resting, planted = (torch.where(mirror, each[..., MIRRORED_SUPPORTS], each) for each in (resting, planted))
        stylised = chance(STYLISED_SHARE if frames == 1 else STYLISED_SHARE / 3, count)
        # Jitter would lift a body that is down off its supports.
        strength = uniform(0.2, 1.6, count) * (1 + stylised) * torch.where(is_down, 0.4, 1)
        is_loose = self.is_cmu[middle[:, 0]] & ~is_down
        world, flexion = _jittered(wxyz, strength[:, None, None, None], is_loose[:, None, None, None])
        lengths = self._proportions(middle[:, 0], stylised)[:, None].expand(-1, frames, -1)
        root = root * (lengths[..., _LEG].sum(-1) / self.lengths[middle][..., _LEG].sum(-1))[..., None]
        return Bodies(world, flexion, lengths, root, resting, planted, balanced, valid, stylised)

    def _proportions(self, frames: Tensor, stylised: Tensor) -> Tensor:
        """Real skeletons with real people's builds, and for the stylised children, toys and cartoons; of size 1."""
        count, own = len(frames), self.lengths[frames] / (self.lengths[frames] @ tb.SIZE)[:, None]
        one, other = self.skeletons[torch.randint(len(self.skeletons), (2, count), device=tb.DEVICE)]
        # Nearly all of CMU's actors were given one average skeleton.
        borrowed = torch.where(self.is_cmu[frames], 1, self.is_one_body[frames] * uniform(0, 1, count))
        lengths = own.lerp(one.lerp(other, uniform(-0.2, 0.5, count, 1)), borrowed[:, None])
        builds = self.builds[torch.randint(len(self.builds), (count,), device=tb.DEVICE)]
        # No tape measure finds the joints inside shoulders and hips.
        unmeasured = 0.4 * tb.SPREAD * normal(count, len(tb.MEAN)) * ~tb.MARKS
        variety = self.variety[frames, None]
        groups = normal(count, 4) * tensor([0.45, 0.25, 0.35, 0.3]) + tensor([0.45, 0, -0.2, 0])
        style = (groups @ _STYLE_GROUPS + 0.15 * normal(count, len(tb.MEAN))) * uniform(0.3, 1.3, count, 1)
        lengths = (lengths + variety * unmeasured) * (variety * builds + style * stylised[:, None]).exp()
        return lengths / (lengths @ tb.SIZE)[:, None]


def _rarity(joints: Tensor) -> Tensor:
    """One over the root of the size of each pose's k-means cluster, whatever its heading."""
    across = joints[:, 7] - joints[:, 14]  # the hips
    heading = tb.axis_matrix(tensor([0.0, 0, 1]), -torch.atan2(across[:, 1], across[:, 0]))
    poses = tb.turn(heading[:, None], joints).flatten(1)
    centres = poses[torch.randint(len(poses), (min(POSE_CLUSTERS, len(poses) // 50 + 1),), device=tb.DEVICE)]
    for _ in range(4):
        nearest = torch.cat([torch.cdist(part, centres).argmin(1) for part in poses.split(50_000)])
        sizes = torch.bincount(nearest, minlength=len(centres)).clamp(min=1)
        centres = torch.zeros_like(centres).index_add(0, nearest, poses) / sizes[:, None]
    return sizes.clamp(min=60)[nearest] ** -0.5


def _jittered(wxyz: Tensor, strength: Tensor, is_cmu: Tensor) -> tuple[Tensor, Tensor]:
    """World rotations and hinge angles of poses near the given ones."""
    count, frames, bones = wxyz.shape[:3]
    loose = chance(0.45, count, 1, 1, 1) & is_cmu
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
    lone = tb.rotvec_matrix(normal(count, 1, bones, 3) * _LONE_JITTER * strength + _LEVELLED_GAZE * is_cmu)
    return tb.compose(tb.to_world(local), lone), flexion
