"""MediaPipe's three hand networks: one proposes palms, one frames the hand at a wrist, and one measures a hand."""

from __future__ import annotations

import numpy as np

from ..hand_sighting import HandSighting, along_hand
from ..regions import Region
from .boxes import merged_boxes
from .models import HAND_CROP_MODEL, HAND_MODEL, PALM_MODEL
from .runtime import run

_PALM_SIDE, _CROP_SIDE, _HAND_SIDE = 192, 256, 224
_PALM_GRIDS = ((24, 2), (12, 6))
_PALMS_A_REGION = 2.6
_SKIN = np.array([1.0, 0.78, 0.66], np.float32)


def _in_skin_colour(image: np.ndarray) -> np.ndarray:
    """The palm network goes by colour, and misses a hand that is grey, dim or under a coloured light."""
    brightness = image.mean(2, keepdims=True)
    return (brightness / max(float(np.quantile(brightness, 0.99)), 0.02)).clip(0, 1) ** np.float32(0.6) * _SKIN


def propose_hands(picture: np.ndarray, view: Region, min_score: float, recoloured: bool) -> list[Region]:
    image = view.crop(picture, _PALM_SIDE, black_outside=True) / 255
    image = _in_skin_colour(image) if recoloured else image
    regions = []
    for box in merged_boxes(run(PALM_MODEL, image), _PALM_SIDE, _PALM_GRIDS, min_score):
        centre, _, wrist, _, knuckle = view.to_picture(box[:5])
        size = _PALMS_A_REGION * view.size * float(box[1].max())
        regions.append(along_hand(wrist, knuckle, centre, size, 0.5 / _PALMS_A_REGION))
    return regions


def frame_hand(picture: np.ndarray, rough: Region) -> Region:
    """A close square around the hand that is somewhere in a rough one."""
    # Half as many pixels each way frame it as well, in a third of the time.
    (points,) = run(HAND_CROP_MODEL, (rough.crop(picture, _CROP_SIDE // 2) / 255).repeat(2, 1).repeat(2, 0))
    centre, behind = rough.to_picture(points.reshape(2, 2).astype(float) / _CROP_SIDE)
    return along_hand(behind, centre, centre, 2 * float(np.linalg.norm(centre - behind)), 0.1)


def measure_hand(picture: np.ndarray, region: Region) -> HandSighting:
    """The landmarks of the hand that fills this region."""
    raw, presence, rightness, _ = run(HAND_MODEL, region.crop(picture, _HAND_SIDE) / 255)
    raw = raw.reshape(-1, 3).astype(float) / _HAND_SIDE
    right = float(1 - rightness[0] if region.mirrored else rightness[0])
    return HandSighting(region.to_picture(raw[:, :2]), raw[:, 2] * region.size, float(presence[0]), right)
