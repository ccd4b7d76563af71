"""Several looks at one person, merged. A slightly different crop moves the network's answer, and the errors cancel."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from ..threads import mapped
from .detector import DETECTOR
from .regions import Region
from .sighting import Sighting

# Scale, and turn in degrees. Every other look is mirrored. Crops that differ more than this are read worse.
_LOOKS = ((1, 0), (0.92, 0), (0.92, -4), (1, 4), (0.9, 4), (0.95, -4))
STILL_LOOKS = 3
"""After the first. On renders, three more than these gain another half of a percent."""


def varied(region: Region, look: int) -> Region:
    """The region as this one of a series of looks takes it."""
    scale, turn = _LOOKS[look % len(_LOOKS)]
    return replace(region, size=region.size * scale, angle=region.angle + np.radians(turn), mirrored=not look % 2)


def studied(picture: np.ndarray, figure: Sighting, count: int = STILL_LOOKS, first: int = 0) -> Sighting:
    """The consensus of this figure and further looks."""
    regions = [varied(figure.region, first + look) for look in range(count)]
    return merged([figure, *mapped(partial(DETECTOR.measure, picture), regions)])


def merged(looks: Sequence[Sighting]) -> Sighting:
    """The mean, in which a sharp point of a clear figure counts most."""
    shares = np.array([(look.sharpness * look.quality) ** 3 for look in looks]) + 1e-12
    shares /= shares.sum(0)
    points, visibility, sharpness, inside = (
        np.einsum("lp,lp...->p...", shares, [getattr(look, name) for look in looks])
        for name in ("points", "visibility", "sharpness", "inside")
    )
    return Sighting(points, visibility, sharpness, inside > 0.5, max(look.presence for look in looks))
