"""Finds where the hands carry the body, as on a bar. A network takes that for standing on a floor that sinks."""

from __future__ import annotations

import numpy as np

from ..body import rotations
from ..body.landmarks import Landmarks
from ..body.vocabulary import both_sides
from .contacts import spells
from .smoothing import moving_mean

# Lengths are in spreads of the figure, of about half a metre.
_PULL_SECONDS, _LEAST_PULL, _STEADIER = 1.0, 0.35, 3.0
"""In a pull, hips and feet rise or sink this far in this time, and this many times as far as the hands go."""
_GRIP_SLACK = 0.4
"""The hands hold on while they stay this near to where they were in a pull. A wrist rolls round a bar."""
_AIRBORNE = 0.1
"""The feet are off the ground from this far over their lowest place in a grip."""
_HORIZON_SECONDS = 20
"""How far from a pull its grip is followed, which keeps the work in proportion to the clip."""


def _paths(landmarks: Landmarks, part: str) -> np.ndarray:
    """(T, 2, 2) of its left and right, without gaps and outliers. NaN if one is never seen."""
    pair, steps = landmarks.named(both_sides(part)), np.arange(len(landmarks))
    paths = np.full(pair.points.shape, np.nan)
    for side, axis in np.ndindex(2, 2):
        if (seen := pair.weights[:, side] > 0).any():
            paths[:, side, axis] = np.interp(steps, steps[seen], pair.points[seen, side, axis])
    padded = np.pad(paths, ((2, 2), (0, 0), (0, 0)), "edge")
    return np.sort(np.lib.stride_tricks.sliding_window_view(padded, 5, 0))[..., 2]


def on_hands(landmarks: Landmarks, fps: float) -> np.ndarray:
    """(T,) where the picture shows hips and feet lifted while the hands stay put."""
    result, solvable = np.zeros(len(landmarks), bool), landmarks.solvable()
    size = np.median(landmarks.centre_and_spread()[1][solvable]) if solvable.any() else np.nan
    wrists, hips, ankles = (_paths(landmarks, part) / size for part in ("wrist", "hip", "ankle"))
    wrists, hip_heights, foot_heights = wrists.mean(1), -hips[..., 1].mean(1), -ankles[..., 1].max(1)
    lag, reach = max(round(_PULL_SECONDS * fps), 1), round(_HORIZON_SECONDS * fps)
    # On a ladder the feet take turns, so only what both do at once counts.
    steps = np.diff(moving_mean(-ankles[..., 1], 5), axis=0, prepend=-ankles[:1, :, 1])
    together = np.cumsum(steps.min(1).clip(min=0) + steps.max(1).clip(max=0))
    hands, pelvis, feet = (path[lag:] - path[:-lag] for path in (wrists, hip_heights, together))
    pulls = np.minimum(np.abs(pelvis), np.abs(feet)) * (pelvis * feet > 0)
    # A slow source leaves steps empty, and a bridged gap must not pass for hands that keep still.
    has_wrist = landmarks.named(both_sides("wrist")).weights.any(1)
    are_seen = moving_mean(has_wrist, lag | 1) > 0.5 * moving_mean(solvable, lag | 1)
    is_pull = (pulls > np.maximum(_LEAST_PULL, _STEADIER * rotations.norm(hands))) & are_seen[lag:] & are_seen[:-lag]
    for start, stop in spells(is_pull):
        first, middle = max(start - reach, 0), (start + stop + lag) // 2
        strays = rotations.norm(wrists[first : stop + reach] - np.median(wrists[start : stop + lag], 0))
        for begin, end in first + spells(strays < _GRIP_SLACK):
            if begin <= middle < end:
                rises = [path[begin:end] - path[begin:end].min() for path in (hip_heights, foot_heights)]
                result[begin:end] |= np.minimum(*rises) > _AIRBORNE
    return result
