"""How people and detectors mark a body: which points, where, and with what faults."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor

from ..core.body.skeleton import LENGTH_NAMES, mirrored_name
from ..core.body.vocabulary import LANDMARK_NAMES, LANDMARKS, MAIN_LANDMARKS, both_sides
from ..core.detection.evidence import fitted_errors
from . import detector_model
from . import torch_body as tb
from .torch_body import chance, drift, log_uniform, normal, pick, tensor, uniform

_COUNT = len(LANDMARK_NAMES)
_LIMBS = both_sides("shoulder", "elbow", "wrist", "hip", "knee", "ankle")
_FACE = ("nose", *both_sides("eye", "ear"))
_FEET, _HANDS = both_sides("heel", "big_toe"), both_sides("thumb", "index", "pinky")
_WHOLE_FEET = (*_FEET, *both_sides("small_toe"))
# Share of the samples, chance of surface marking, points.
_LAYOUTS = (
    (0.22, 0.9, (*_LIMBS, *_FACE, *_FEET, *_HANDS)),  # the built-in detector's
    (0.45, 0.12, MAIN_LANDMARKS),
    (0.10, 0.85, _LIMBS),
    (0.07, 0.9, (*_LIMBS, *_FACE)),
    (0.03, 0.9, (*_LIMBS, *_FACE, "shoulder_centre")),
    (0.04, 0.9, (*_LIMBS, *_FACE, *_WHOLE_FEET, "shoulder_centre", "hip_centre")),
    (0.03, 0.9, (*_LIMBS, *_FACE, *_WHOLE_FEET, "neck", "head_top")),
    (0.03, 0.9, (*_LIMBS, *_FACE, *_WHOLE_FEET, *_HANDS, *both_sides("middle"))),
    (0.03, 0.8, (*_LIMBS, "neck", "head_top", "shoulder_centre", "hip_centre")),
    (0.08, 0.4, _LIMBS),  # and any of the others
)


def _mask(names: tuple[str, ...]) -> Tensor:
    return tensor([name in names for name in LANDMARK_NAMES])


def _swap(names: tuple[str, ...]) -> Tensor:
    return tb.columns(mirrored_name(name) if name in names else name for name in LANDMARK_NAMES)


_LAYOUT_MASKS = torch.stack([_mask(names) for *_, names in _LAYOUTS])
_LOWER_LEGS = (*both_sides("knee", "ankle", "toe"), *_WHOLE_FEET)
_ARMS = (*both_sides("elbow", "wrist", "middle"), *_HANDS)
_SWAPS = (_swap(_LOWER_LEGS), _swap((*_LOWER_LEGS, *both_sides("hip"))), _swap(_ARMS), _swap(LANDMARK_NAMES))
_ANKLES_DOWN = (*both_sides("ankle", "toe"), *_WHOLE_FEET)
_CROPS = torch.stack(
    [
        _mask(()),
        _mask(_ANKLES_DOWN),
        _mask(_LOWER_LEGS),
        _mask((*_LOWER_LEGS, *both_sides("hip"), "hip_centre", "pelvis")),
        _mask((*_LOWER_LEGS, *both_sides("hip"), "hip_centre", "pelvis", *_ARMS)),
        _mask(tuple(name for name in _ARMS if name.startswith("left"))),
        _mask(tuple(name for name in _ARMS if name.startswith("right"))),
    ]
)
_CROP_SHARES = [0.82, 0.06, 0.04, 0.025, 0.025, 0.015, 0.015]
_MIRRORED = _swap(LANDMARK_NAMES)
_IS_RIGHT = tensor([name.startswith("right") for name in LANDMARK_NAMES])[:, None]
_IS_CENTRAL = torch.arange(_COUNT, device=tb.DEVICE) == _MIRRORED
_WRISTS = dict(zip(both_sides("hand"), both_sides("wrist"), strict=True))
# The points of a face, hand or foot err mostly together.
_LEADERS = tb.columns("nose" if name in _FACE else _WRISTS.get(bone, name) for name, (bone, _) in LANDMARKS.items())
_LIMB_ENDS = tb.columns(both_sides("wrist", "ankle"))
_LIMB_SHARES = torch.stack(
    [
        0.55 * _mask((f"{side}_{middle}",)) + _mask(tuple(name for name in ends if name.startswith(side)))
        for side in ("left", "right")
        for middle, ends in (("elbow", (*both_sides("wrist", "middle"), *_HANDS)), ("knee", _ANKLES_DOWN))
    ]
)
_OWN_NOISE = torch.where(_mask(_FACE), 0.4, torch.where(_mask((*_HANDS, *both_sides("middle"))), 0.6, 1.0))[:, None]
_SURFACE_SLIP = torch.where(_mask(("neck", "head_top", "chest", "pelvis", *both_sides("shoulder"))), 0.018, 0.009)
_MARK_RANGES = {
    "skull": (-0.045, 0.015),
    "hip_mark_out": (-0.018, 0.048),
    "hip_mark_up": (-0.005, 0.085),
    "head_mark_up": (-0.06, 0.085),
}
_MARK_LOW, _MARK_HIGH = tensor([_MARK_RANGES.get(name, (0.0, 0.0)) for name in LENGTH_NAMES]).T
_DETECTOR = {name: tensor(values) for name, values in fitted_errors().items()}
_DETECTOR_OFFSETS = tensor(np.zeros((_COUNT, 3))).index_copy(0, detector_model.COLUMNS, _DETECTOR["offsets"])
_DETECTOR_MARK_SPREAD = 0.013 * (_MARK_HIGH > _MARK_LOW)  # metres: about as its habits differ between the rigs surveyed
_REAL_HARDSHIP = 0.85, 1.5  # factors on the errors measured on renders, which have no loose clothes or motion blur


def layouts(count: int) -> tuple[Tensor, Tensor, Tensor]:
    """Which landmarks each sample has (S, N), whether it is marked on the surface, and whether by our detector."""
    kind = pick([share for share, *_ in _LAYOUTS], count)
    extra = chance(uniform(0.05, 0.9, count, 1), count, _COUNT)
    extra = torch.where(_IS_RIGHT[:, 0] & chance(0.7, count, 1), extra[:, _MIRRORED], extra)
    extra |= _LAYOUT_MASKS[0] & chance(0.5, count, 1)
    present = _LAYOUT_MASKS[kind] | (extra & (kind == len(_LAYOUTS) - 1)[:, None])
    detected = (kind == 0) & chance(0.82, count)
    return present, detected | chance(tensor([surface for _, surface, _ in _LAYOUTS])[kind], count), detected


def mark_lengths(surface: Tensor, detected: Tensor) -> Tensor:
    """(S, 1, L) what surface marking adds to the lengths."""
    shape = len(surface), len(_MARK_LOW)
    anyone = (_MARK_LOW + (_MARK_HIGH - _MARK_LOW) * uniform(0, 1, *shape)) * surface[:, None]
    ours = _DETECTOR["marks"] + _DETECTOR_MARK_SPREAD * normal(*shape)
    return torch.where(detected[:, None], ours, anyone)[:, None]


def habitual_offsets(world: Tensor, habitual: Tensor, detected: Tensor) -> Tensor:
    """(S, T, N, 3) a labeller's own idea of where each point is: fixed to the bone, and the same on both sides."""
    offsets = normal(len(world), 1, _COUNT, 3) * _SURFACE_SLIP[:, None] * habitual[:, None, None, None]
    offsets = torch.where(_IS_RIGHT, offsets[:, :, _MIRRORED] * tensor([-1.0, 1, 1]), offsets)
    offsets[..., 0] *= ~_IS_CENTRAL
    return tb.turn(world[:, :, tb.POINTS.bones], offsets + _DETECTOR_OFFSETS * detected[:, None, None, None])


def nearest_distance(seen: Tensor) -> Tensor:
    """(S,) how near the camera can be, in metres, for a picture that holds these landmarks (S, T, N)."""
    return 0.7 + (seen.any(1)[:, tb.columns(both_sides("hip", "knee", "ankle"))].sum(1) * 0.25).clamp(max=1.1)


def _spans(rate: Tensor | float, longest: int, count: int, frames: int, channels: int) -> Tensor:
    """(S, T, C) runs of 1 to `longest` frames, each frame starting one with this chance."""
    if frames == 1:
        return chance(rate, count, frames, channels)
    time = torch.arange(frames, device=tb.DEVICE)[:, None]
    ends = (time + 1 + uniform(0, longest, count, frames, channels).floor()) * chance(rate, count, frames, channels)
    return ends.cummax(1).values > time


def visibility(present: Tensor, frames: int) -> Tensor:
    """(S, T, N) the layout, less what is cropped or hidden."""
    count = len(present)
    hidden = _CROPS[pick(_CROP_SHARES, count)]
    hidden |= chance(uniform(0.03, 0.35, count, 1) * chance(0.27 if frames == 1 else 0.1, count, 1), count, _COUNT)
    seen = present & ~hidden
    seen = torch.where(seen.sum(1, keepdim=True) < 5, present, seen)[:, None].expand(-1, frames, -1)
    if frames == 1:
        return seen
    gaps = _spans(log_uniform(0.0005, 0.02, count, 1, 1), 14, count, frames, _COUNT)
    gaps |= _spans(0.002 * chance(0.3, count, 1, 1), 60, count, frames, _COUNT)
    return torch.where((seen & ~gaps).sum(-1, keepdim=True) < 4, seen, seen & ~gaps)


def whole_frame_gaps(count: int, frames: int) -> Tensor:
    """(S, T, 1) frames with no landmarks: a lost person, or a source with a low frame rate."""
    skipped = torch.arange(frames, device=tb.DEVICE) % (1 + pick([0.85, 0.06, 0.07, 0.01, 0.01], count))[:, None] > 0
    return skipped[..., None] | _spans(0.015 * chance(0.2, count, 1, 1), 14, count, frames, 1)


def errors(noise: Tensor, faulty: Tensor, detected: Tensor, places: Tensor) -> tuple[Tensor, Tensor]:
    """Each landmark's error in metres (S, T, N, 2) and its confidence (S, T, N), for standard errors (S,).

    `places` (S, T, N, 3) are the true ones in camera space. The built-in detector's errors have their own size.
    """
    error, confidence = torch.zeros_like(places[..., :2]), torch.ones_like(places[..., 0])
    if (others := ~detected).any():
        error[others], confidence[others] = _anyones_errors(noise[others], faulty[others], places[others])
    if detected.any():
        rows, columns = detected.nonzero(), detector_model.COLUMNS
        ours, weights = detector_model.draw(places[detected][:, :, columns], _DETECTOR)
        error[rows, :, columns] = (ours * log_uniform(*_REAL_HARDSHIP, len(ours), 1, 1, 1)).transpose(1, 2)
        confidence[rows, :, columns] = weights.mT
    return error, confidence


def _anyones_errors(noise: Tensor, faulty: Tensor, places: Tensor) -> tuple[Tensor, Tensor]:
    """Those of a person who clicks, or of a detector that we know nothing about."""
    count, frames = places.shape[:2]
    shape = (count, frames, _COUNT)
    has_confidence = (faulty & chance(0.33, count))[:, None, None]
    difficulty = drift(*shape, 9) * torch.where(has_confidence, 0.55, 0.3 * chance(0.3, count, 1, 1))
    # A detector guesses a hidden far limb, whole: like the near one, or just somewhere else.
    behind = (places - places[:, :, _MIRRORED])[:, :, _LIMB_ENDS, 2] > 0.05
    lost = behind & has_confidence & (drift(count, frames, 4, 11) > uniform(0.7, 2.2, count, 1, 1))
    guessed = lost.float() @ _LIMB_SHARES
    stray = torch.einsum("stli,ln->stni", drift(count, frames, 8, 7).unflatten(-1, (4, 2)), _LIMB_SHARES)
    copied = (places[:, :, _MIRRORED] - places)[..., :2] * uniform(-0.7, 1.3, count, 1, 1, 1).clamp(0, 1)
    guess = guessed[..., None] * (copied + stray * uniform(0.02, 0.13, count, 1, 1, 1))
    error = normal(*shape, 2)
    if frames > 1:
        slow = uniform(0, 1, count, 1, 1, 1) * chance(0.5, count, 1, 1, 1)
        error = error * (1 - slow**2).sqrt() + drift(count, frames, 2 * _COUNT, 7).unflatten(-1, (-1, 2)) * slow
    error = error * (noise[:, None, None] * difficulty.exp())[..., None]
    error = error * _OWN_NOISE + error[:, :, _LEADERS] * (1 - _OWN_NOISE**2).sqrt()
    rate = log_uniform(0.001, 0.015, count, 1, 1) * faulty[:, None, None]
    wrong = chance(rate, *shape) | _spans(rate / 4 * chance(0.3, count, 1, 1), 5, *shape)
    error, outliers = error + guess, int(wrong.sum())
    error[wrong] += normal(outliers, 2) * uniform(0.1, 0.35, outliers, 1)
    doubt = difficulty + 0.25 * normal(*shape) + (wrong + guessed) * uniform(0, 1.4, *shape)
    score = (uniform(0.5, 3.5, count, 1, 1) - 2.5 * doubt).sigmoid()
    return error, torch.where(has_confidence, score.clamp(min=0.05), 1.0)


def swapped(pixels: Tensor, faulty: Tensor) -> Tensor:
    """A sequence's pixels (S, T, N, 2) with left and right exchanged for a few frames here and there."""
    count, frames = pixels.shape[:2]
    for swap, share in zip(_SWAPS, (0.6, 0.2, 0.15, 0.15), strict=True):
        rate = uniform(0, 0.02, count, 1, 1) * (faulty & chance(share, count))[:, None, None]
        active = _spans(rate, 4, count, frames, 1) | _spans(rate / 10, 10, count, frames, 1)
        pixels = torch.where(active[..., None], pixels[:, :, swap], pixels)
    return pixels
