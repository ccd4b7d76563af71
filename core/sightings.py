"""From a file's bare numbers to named points in pixels with y down: layout, units, axes and weights."""

from __future__ import annotations

from dataclasses import dataclass, replace
from math import gcd
from pathlib import Path
from typing import Literal

import numpy as np

from .axes import AXES, FigureSample, standing_axes
from .body.hand_owners import on_other_wrists, with_hands_exchanged
from .body.hand_skeleton import OF_HANDS
from .body.landmarks import MAX_COORDINATE, Landmarks
from .body.skeleton import mirrored_name
from .body.vocabulary import both_sides
from .errors import InputError, listed, setting
from .io.landmarks.detections import EXTRA_COLUMNS, Axes, Detections
from .io.landmarks.layouts import Layout
from .io.landmarks.point_names import unknown_names
from .io.landmarks.units import in_known_units, with_y_down
from .io.landmarks.values import MIN_CONFIDENCE, given_points, weigh
from .io.video_beside import video_beside
from .limits import FRAME_RATES
from .recognition import Candidate, candidates, choose_layout, estimate_size, sample_rows

_OFF_PICTURE_CONFIDENCE = 0.5
_KNUCKLE_CONFIDENCE = 0.25
_BETWEEN_SHOULDERS = 0.06  # of the trunk's length: a neck's middle is three times as far above them


@dataclass(frozen=True)
class ReadOptions:
    """What the user knows about a file. None leaves it to the file."""

    layout: str | None = None
    """A layout's name, or the path of a layout file."""
    image_size: tuple[int, int] | None = None
    fps: float | None = None
    stills: bool | None = None
    sides: Literal["person", "picture"] = "person"
    """Whose left and right the file means."""
    min_confidence: float | None = None
    axes: Axes | None = None

    def __post_init__(self) -> None:
        if self.fps is not None and not FRAME_RATES[0] <= self.fps <= FRAME_RATES[1]:
            raise InputError(f"the frame rate must be from {FRAME_RATES[0]} to {FRAME_RATES[1]:,}")
        if self.image_size is not None and not all(1 <= side <= MAX_COORDINATE for side in self.image_size):
            raise InputError(f"the image's width and height must be from 1 to {MAX_COORDINATE:,.0f}")
        if self.sides not in ("person", "picture"):
            raise InputError('sides is "person" or "picture"')
        if self.axes not in (None, *AXES):
            raise InputError(f"the axes are one of {', '.join(AXES)}")
        if self.min_confidence is not None and not 0 <= self.min_confidence <= 1:
            raise InputError("the least confidence must be from 0 to 1")


def _figures(found: Detections, weights: np.ndarray, way: Candidate, rows: np.ndarray | slice) -> Landmarks:
    """These sightings under one layout, in the file's own units."""
    names, columns = tuple(way.columns), list(way.columns.values())
    return Landmarks.from_points(names, found.values[rows, :, :2][:, columns], weights[rows][:, columns], None)


def _with_extras(figures: Landmarks, found: Detections, least: float | None) -> Landmarks:
    if found.extras is None:
        return figures
    weights = weigh(found.extras, replace(found.facts, scored=True, has_depth=False), [])
    names, columns = np.array(list(EXTRA_COLUMNS)), np.array(list(EXTRA_COLUMNS.values()))
    weights, least = weights[:, columns], MIN_CONFIDENCE if least is None else least
    weights[weights < [least if name in OF_HANDS else _KNUCKLE_CONFIDENCE for name in EXTRA_COLUMNS]] = 0
    new = ~np.isin(names, figures.names) & weights.any(0)
    points = np.hstack([figures.points, found.extras[:, columns[new], :2]])
    return Landmarks.from_points(
        (*figures.names, *names[new].tolist()), points, np.hstack([figures.weights, weights[:, new]])
    )


def _stated_sizes(found: Detections, options: ReadOptions) -> np.ndarray | None:
    """(D, 2) or (1, 2) the size of each sighting's picture, if all are known."""
    if options.image_size:
        return np.array([options.image_size], float)
    known = ((found.sizes >= 1) & (found.sizes <= MAX_COORDINATE)).all(1)
    if known.any() and (found.sizes[known] == found.sizes[known][0]).all():
        return found.sizes[known][:1]
    return found.sizes[found.picture] if known[found.picture].all() else None


def _with_y_down(found: Detections, weights: np.ndarray, axes: Axes, top: float | np.ndarray | None) -> Detections:
    """`top` is the picture's, counted upwards. Where it is unknown, the figures stay where they are."""
    if axes == "y-down":
        return found
    if top is None:
        top = float(np.quantile(found.values[..., 1][weights > 0], [0.01, 0.99]).sum())

    def turned(values: np.ndarray) -> np.ndarray:
        return np.dstack([with_y_down(values[..., :2], axes, top), values[..., 2]])

    extras = found.extras
    if extras is not None:  # (0, 0) must stay a mark for missing
        extras = turned(np.where((extras[..., :2] == 0).all(-1, keepdims=True), np.nan, extras))
    return replace(found, values=turned(found.values), extras=extras)


def _with_true_neck(way: Candidate, sample: Landmarks) -> Candidate:
    """Many tools call the point midway between the shoulders the neck."""
    marks = sample.named(("neck", *both_sides("shoulder", "hip")))
    points = marks.points[marks.weights.all(1)]
    if not len(points) or "shoulder_centre" in way.columns:
        return way
    neck, shoulders, hips = points[:, 0], points[:, 1::2].mean(1), points[:, 2::2].mean(1)
    above, trunk = (np.median(np.linalg.norm(point - shoulders, axis=1)) for point in (neck, hips))
    if above > _BETWEEN_SHOULDERS * trunk:
        return way
    return replace(way, columns={{"neck": "shoulder_centre"}.get(name, name): at for name, at in way.columns.items()})


def _weights(found: Detections, options: ReadOptions, notes: list[str], ways: list[Candidate]) -> np.ndarray:
    weights, least = weigh(found.values, found.facts, notes), options.min_confidence
    of_hands = [column for name, column in ways[0].columns.items() if name in OF_HANDS]
    if found.facts.has_depth and not (found.values[:, of_hands, 2] > 0).any():  # MediaPipe leaves a hand's at 0
        weights[:, of_hands] = given_points(found.values[:, of_hands])
    if least is None:  # in the project's own table a low confidence is meant, unless it is some detector's scale
        is_meant = found.facts.is_own_table and not (np.abs(found.values[..., 2] - 0.5) > 1).any()
        least = 0 if is_meant else MIN_CONFIDENCE
    weights[weights < least] = 0
    if not weights.any():
        raise InputError("there is nobody in it: every landmark is missing")
    return weights


@dataclass(frozen=True)
class Sightings:
    landmarks: Landmarks
    """Every sighting of anybody, a row each."""
    notes: list[str]
    are_fractions: bool
    stretch: float
    """The stated picture's width over its height, if fractions were scaled by those, and 1 otherwise."""


def read_sightings(
    found: Detections,
    layouts: list[Layout],
    chosen: Layout | None,
    options: ReadOptions,
    axes: Axes,
    path: Path,
) -> Sightings:
    facts, notes = found.facts, list[str]()
    ways = candidates(facts, found.values.shape[1], layouts, chosen)
    weights = _weights(found, options, notes, ways)
    sample, sizes = sample_rows(weights), _stated_sizes(found, options)
    found, are_fractions = in_known_units(found, weights, sizes, notes)
    if are_fractions and sizes is None and (video := video_beside(path)):
        sizes = np.array([video.size], float)
    is_off_centre = axes == "y-up" and not are_fractions and (found.values[..., :2][weights > 0] < 0).mean() > 0.1
    if facts.units == "lengths" or is_off_centre:  # their origin is no corner of the picture
        sizes = None
    found = _with_y_down(found, weights, axes, 1.0 if are_fractions else None if sizes is None else sizes[:, 1:])
    scale = sizes if are_fractions and sizes is not None else np.ones((1, 2))
    stretch = float(np.median(scale[:, 0] / scale[:, 1]))

    def sampled(way: Candidate) -> Landmarks:
        figures = _figures(found, weights, way, sample).body()
        factor = scale[sample] if len(scale) > 1 else scale
        return replace(figures, points=figures.points * factor[:, None], marking=way.marking)

    def standing(way: Candidate) -> Landmarks:
        """The layout does not depend on the axes, which may still be wrong, and upright bodies show it best."""
        figures = sampled(way)
        turn = "y-down" if options.axes or facts.axes else standing_axes(FigureSample.of(figures, stretch))
        points = with_y_down(figures.points, turn, 0) * ((stretch, 1 / stretch) if turn == "yx" else 1)
        return replace(figures, points=points)

    shape_unknown = are_fractions and sizes is None
    way = choose_layout(ways, standing, ("mediapipe33",) if facts.has_depth else facts.usual_layouts, shape_unknown)
    if way.name:
        notes.append(f"layout {way.name}" + (", which a body fits best" if len(ways) > 1 else ""))
    elif not chosen:
        way = way if facts.is_own_format else _with_true_neck(way, sampled(way))
        if unused := unknown_names(facts.names or (), set(way.columns.values())):
            shown = listed([f"{name:.40}" for name in unused], 12)
            notes.append(f"left out, as no landmarks that Pose Lift knows: {shown}")
    if shape_unknown:
        width, height = estimate_size(sampled(way))
        sizes = scale = np.array([[width, height]], float)
        ratio = f"{width // gcd(width, height)}:{height // gcd(width, height)}"
        notes.append(f"the picture's shape was estimated as {ratio}; " + setting("image_size") + " gives the true one")

    figures = _with_extras(_figures(found, weights, way, slice(None)), found, options.min_confidence)
    points, weights = figures.points * scale[:, None], figures.weights
    if sizes is not None and not facts.is_own_table:
        outside = ((points < 0) | (points > sizes[:, None])).any(-1)
        weights = np.where(outside & (weights < _OFF_PICTURE_CONFIDENCE), 0, weights)
    names = tuple(map(mirrored_name, figures.names)) if options.sides == "picture" else figures.names
    size = (round(sizes[0, 0]), round(sizes[0, 1])) if sizes is not None and len(sizes) == 1 else None
    landmarks = Landmarks.from_points(names, points, weights, image_size=size, marking=way.marking)
    if options.sides == "person":
        landmarks = replace(landmarks, hand_depths=found.hand_depths)
    if landmarks.has_fingers and (rows := on_other_wrists(landmarks)).any():
        landmarks = with_hands_exchanged(landmarks, rows)
        notes.append(f"the hands were on each other's wrists in {rows.sum()} of {len(rows)} poses, and were exchanged")
    return Sightings(landmarks, notes, are_fractions, stretch)
