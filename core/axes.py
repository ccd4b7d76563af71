"""Which way is down in a file that does not say, judged by how the person stands to a floor.

A file keeps its usual axes wherever they make sense: somebody is upright, or rests on parts that are low and still.
It is read in another way only if they do not, and that way does. Only geometry is used, and no network.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import get_args

import numpy as np

from .body.frames import evenly
from .body.landmarks import Landmarks
from .body.vocabulary import both_sides
from .errors import InputError, setting
from .io.landmarks.detections import Axes
from .io.landmarks.units import with_y_down

AXES: tuple[Axes, ...] = get_args(Axes)
_MEANINGS = {"y-down": "x right and y down", "y-up": "y pointing up", "yx": "y before x"}
_HEAD = ("head", "head_top", "nose", *both_sides("eye", "ear"))
_PARTS = both_sides("shoulder", "elbow", "wrist", "hip", "knee", "ankle")
_MASSES = np.array([15, 3, 2, 17, 8, 3] * 2 + [8.0])  # percent of a body near each part, then the head

_SAMPLE = 300  # frames that are judged
_MOVE_SECONDS = 0.7  # long enough for a standing body to sway, while a lying one stays put
_SHORTEST_CLIP = 5  # frames: fewer are a figure, not a movement
_MANY_STILLS = 8
_MOSTLY = 0.75  # of the frames

_STANDING, _SITTING, _LEVEL, _ON_ARMS, _ON_HEAD = range(5)
_UPRIGHT = (_STANDING, _SITTING)
_UPRIGHT_DEGREES, _INVERTED_DEGREES = 35, 130  # from straight up
# Lengths are in spreads of the figure, of about half a metre.
_OVER_FEET = 0.35  # how far a standing body's weight is beside its feet, with a tilted camera
_SLENDER = 2.2  # shoulder widths from ankles to shoulders: a shorter figure is folded, or lies towards the camera
_FLOOR_DEPTH = 0.8  # how much higher a far support appears than a near one
_JITTER = 0.04
_AFLOAT, _RESTLESS = 0.8, 0.6
"""Of `_unrest`. People who crawl or lie down stay under the first, and mostly under the second; a walker has 1."""
_CLEARLY_STEADIER = 0.3
_STRAIGHT = 0.95  # of a leg's length from hip to ankle: the knee is bent by 35° at most


@dataclass(frozen=True)
class FigureSample:
    """A sample of one person's frames, in spreads of the figure. NaN is hidden."""

    parts: np.ndarray
    """(F, 13, 2) `_PARTS`, then the head."""
    moves: np.ndarray | None
    """(F, 13) how far each part goes in the next moment. None if the frames are no clip."""
    stretch: float
    """The picture's width over its height where the points were scaled by those, and 1 otherwise."""

    @classmethod
    def of(cls, landmarks: Landmarks, stretch: float = 1.0) -> FigureSample:
        usable = np.flatnonzero(landmarks.solvable())
        rows = evenly(usable, _SAMPLE)
        size = np.median(landmarks[rows].centre_and_spread()[1]) if rows.size else 1.0
        parts, moves = _parts(landmarks[rows]) / size, None
        if landmarks.fps and len(usable) >= _SHORTEST_CLIP:
            times = landmarks.frames[usable] / landmarks.fps
            wait, now = min(_MOVE_SECONDS, np.ptp(times) / 2), landmarks.frames[rows] / landmarks.fps
            other = np.searchsorted(times, np.where(now + wait <= times[-1], now + wait, now - wait))
            moves = np.linalg.norm(_parts(landmarks[usable[other]]) / size - parts, axis=-1)
        return cls(parts, moves, stretch)

    def pair(self, part: str) -> np.ndarray:
        """(F, 2, 2) its left and right."""
        return self.parts[:, _pair(part)]

    def move(self, part: str) -> float:
        assert self.moves is not None
        return _average(self.moves[:, _pair(part)])

    def read_as(self, axes: Axes) -> FigureSample:
        factor = (self.stretch, 1 / self.stretch) if axes == "yx" else (1, 1)
        return replace(self, parts=with_y_down(self.parts, axes, 0) * factor)


def _pair(part: str) -> list[int]:
    return [_PARTS.index(name) for name in both_sides(part)]


def _mean(values: np.ndarray, weights: float | np.ndarray = 1.0) -> np.ndarray:
    """Over the second axis, of what is not NaN."""
    shares = np.isfinite(values) * weights
    return np.nansum(values * shares, 1) / np.where(shares.any(1), shares.sum(1), np.nan)


def _average(values: np.ndarray) -> float:
    return float(_mean(values.reshape(1, -1))[0])


def _parts(landmarks: Landmarks) -> np.ndarray:
    named = landmarks.named((*_PARTS, *_HEAD))
    points = np.where(named.weights[..., None] > 0, named.points, np.nan)
    return np.hstack([points[:, : len(_PARTS)], _mean(points[:, len(_PARTS) :])[:, None]])


def _first_seen(*points: np.ndarray) -> np.ndarray:
    return points[0] if len(points) == 1 else np.where(np.isnan(points[0]), _first_seen(*points[1:]), points[0])


def _degrees_from_up(line: np.ndarray) -> np.ndarray:
    return np.degrees(np.abs(np.arctan2(line[:, 0], -line[:, 1])))


def _postures(figure: FigureSample) -> np.ndarray:
    """(F,) each frame's posture. NaN where too little is seen."""
    shoulders, hips, knees, ankles = (_mean(figure.pair(part)) for part in ("shoulder", "hip", "knee", "ankle"))
    head = figure.parts[:, -1]
    trunk = _first_seen(shoulders - hips, head - hips, head - shoulders)
    body = _first_seen(shoulders - ankles, shoulders - knees, trunk)
    trunk_angle, body_angle = _degrees_from_up(trunk), _degrees_from_up(body)
    weight, feet = _mean(figure.parts[..., 0], _MASSES), figure.pair("ankle")[..., 0]
    off_balance = np.fmax(np.fmin(*feet.T) - weight, weight - np.fmax(*feet.T)) > _OVER_FEET
    width = np.linalg.norm(np.diff(figure.pair("shoulder"), axis=1)[:, 0], axis=-1)
    is_short = np.linalg.norm(shoulders - ankles, axis=-1) < _SLENDER * width
    lowest = np.fmax.reduce(np.fmax(figure.pair("elbow"), figure.pair("wrist"))[..., 1], 1)
    arms_down = lowest > _first_seen(head, shoulders)[:, 1] - _JITTER
    inverted = (trunk_angle > _INVERTED_DEGREES) & (body_angle > 110)
    cases = {
        np.nan: np.isnan(trunk_angle),
        _STANDING: (body_angle < _UPRIGHT_DEGREES) & (trunk_angle < 60) & ~off_balance & ~is_short,
        _SITTING: (trunk_angle < _UPRIGHT_DEGREES) & (body_angle < 100),
        _LEVEL: ~inverted,
        _ON_ARMS: arms_down | is_short,
    }
    return np.select(list(cases.values()), list(cases), _ON_HEAD)


def _unrest(figure: FigureSample) -> float:
    """0 if still parts at the bottom lie on both sides of the weight; 1 if they move as much as the rest."""
    assert figure.moves is not None
    x, y = figure.parts[..., 0], figure.parts[..., 1]
    heights = (np.fmax.reduce(y, 1)[:, None] - y) / _FLOOR_DEPTH
    speeds = np.maximum(figure.moves - _JITTER, 0) / (_mean(figure.moves)[:, None] + _JITTER)
    beside = x - _mean(x, _MASSES)[:, None]
    sides = [speeds + heights**2 + (np.maximum(sign * beside, 0) / _FLOOR_DEPTH) ** 2 for sign in (-1, 1)]
    worse_side = np.fmax(*(np.fmin.reduce(side, 1) for side in sides))
    return _average(worse_side.clip(max=1.5))


def _share(figure: FigureSample, *postures: float) -> float:
    found = _postures(figure)
    return float(np.isin(found, postures).sum() / max(np.isfinite(found).sum(), 1))


def _leans_on_hands(figure: FigureSample) -> bool:
    """Whether the hands stay put, well below shoulders that move, as in a push-up."""
    shoulders, wrists = figure.move("shoulder"), figure.move("wrist")
    arms = _mean(figure.pair("wrist") - figure.pair("shoulder"))
    across, down = _average(arms[:, 0]), _average(arms[:, 1])
    return wrists < 0.5 * shoulders and shoulders > 3 * _JITTER and down > 0.7 * abs(across)


def _moves_on_straight_legs(figure: FigureSample) -> bool:
    """Nobody who lies stretched out can."""
    hips, knees, ankles = map(figure.pair, ("hip", "knee", "ankle"))
    reach, thigh, shin = np.linalg.norm([hips - ankles, hips - knees, knees - ankles], axis=-1)
    return _average(reach) > _STRAIGHT * _average(thigh + shin) and figure.move("hip") > 4 * _JITTER


def standing_axes(figure: FigureSample, usual: Axes = "y-down") -> Axes:
    """The reading under which the person is upright throughout, if there is one, and else the usual one."""
    if _share(figure.read_as(usual), *_UPRIGHT) > 0.1:
        return usual
    return next((axes for axes in AXES if _share(figure.read_as(axes), _STANDING) >= _MOSTLY), usual)


def _option(axes: Axes) -> str:
    return setting("axes", axes) + f" for {_MEANINGS[axes]}"


def _as_stills(figure: FigureSample, usual: Axes, may_change: bool, notes: list[str]) -> Axes:
    """Headstands and planks are real, so a few figures stay as they are."""
    other, as_usual = standing_axes(figure, usual), figure.read_as(usual)
    if other == usual or _share(as_usual, _ON_ARMS) > 0.5:
        return usual
    # Of two conventions that are both common for a format, the one on which nobody stands on their head alone is meant.
    if may_change and (len(figure.parts) >= _MANY_STILLS or (usual != "y-down" and other == "y-down")):
        return other
    if _share(as_usual, _ON_HEAD) > 0.5:
        notes.append("the figure is upside down; if it should stand, use " + _option(other))
    elif figure.moves is None or _for_level(as_usual, figure.read_as(other)):
        notes.append("the figure is lying; if it should stand, use " + _option(other))
    return usual


def _for_inverted(usual: FigureSample, other: FigureSample) -> bool:
    """Whether the other reading is right, where the usual one has the person upside down for long."""
    if _share(other, _ON_HEAD) > 0.05 or _share(other, *_UPRIGHT) < 0.3:  # they tumble, or are not on a floor
        return False
    arms_wave = usual.move("wrist") > 1.3 * usual.move("ankle") + _JITTER
    return _share(usual, _ON_HEAD) > 1 - _MOSTLY or (_share(usual, _ON_ARMS, _ON_HEAD) > 0.5 and arms_wave)


def _for_level(usual: FigureSample, other: FigureSample) -> bool | None:
    """The same where the usual reading has them lying or crawling. None if either may be right."""
    if _share(usual, _LEVEL) < 0.5 or _share(other, *_UPRIGHT) < _MOSTLY:
        return False
    unrest, standing = _unrest(usual), _share(other, _STANDING)
    if unrest > _AFLOAT or (standing > 0.95 and (unrest > _RESTLESS or _moves_on_straight_legs(other))):
        return True
    as_steady = unrest > _CLEARLY_STEADIER and _unrest(other) < unrest + 0.1
    return None if standing >= _MOSTLY or as_steady else False


def _as_clip(figure: FigureSample, usual: Axes, notes: list[str]) -> Axes:
    if _share(figure.read_as(usual), *_UPRIGHT) >= 0.5:
        return usual
    read = {axes: figure.read_as(axes) for axes in dict.fromkeys((usual, *AXES))}
    upright = {axes: _share(each, *_UPRIGHT) for axes, each in read.items()}
    for axes, each in read.items():
        if _leans_on_hands(each) and (axes == usual or _share(each, _LEVEL) >= _MOSTLY):
            return axes
    other = max((axes for axes in AXES if axes != usual), key=upright.__getitem__)
    if is_other := _for_inverted(read[usual], read[other]) or _for_level(read[usual], read[other]):
        return other
    if is_other is None:
        cause = "it does not say which way is down, and the person may be lying or upright; use "
        raise InputError(cause + _option(usual) + ", or " + _option(other))
    flipped: Axes = "y-up" if usual == "y-down" else "y-down"
    on_ceiling = _unrest(read[flipped]) < _CLEARLY_STEADIER < _unrest(read[usual]) - _CLEARLY_STEADIER
    if on_ceiling and _share(read[flipped], _ON_ARMS, _ON_HEAD) < 0.05:
        return flipped
    if upright[other] >= 0.5:
        notes.append("the person is hardly ever upright; if they should be, use " + _option(other))
    return usual


def judge_axes(figure: FigureSample, usual: Axes, may_change: bool, notes: list[str]) -> Axes:
    """The axes of a file that does not state them. Without `may_change`, a far likelier reading only gets a note."""
    if figure.moves is not None and may_change:
        axes = _as_clip(figure, usual, notes)
    else:
        axes = _as_stills(figure, usual, may_change, notes)
    if axes != "y-down":
        taken = f"it was read with {_MEANINGS[axes]}, as only that puts the person on a floor; "
        notes.append(taken + setting("axes", "y-down") + " takes it as it is")
    return axes
