"""A picture of a result: the landmarks with the fitted skeleton over them, the pose from two sides, and the hands."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..body.camera import orbit_rotation
from ..body.frames import evenly
from ..body.hand_skeleton import HAND_STICKS, OF_HANDS
from ..body.landmarks import Landmarks
from ..body.skeleton import SIDES
from ..body.solution import Solution
from ..body.vocabulary import JOINT_NAMES, STICKS, both_sides
from ..storage import atomic_path
from .outputs import PREVIEW_MARK

if TYPE_CHECKING:
    from PIL.Image import Image
    from PIL.ImageDraw import ImageDraw

MOST_ROWS = 4
_PANEL = 840  # drawn at twice the final size, which smooths the lines
_VIEWS = {"from the camera's right": (90, 8), "from its left, above": (-55, 25)}
_PAPER, _INK, _GRID, _MARK = "#fafafa", "#333333", "#d8d8d8", "#ffd400"
_COLOURS = {"left": "#1f77d0", "right": "#e0531f"}
_NAMES = (*JOINT_NAMES, "nose", *both_sides("heel", "big_toe", "middle"))
_PAIRS = (
    *STICKS,
    *(("pelvis", hip) for hip in both_sides("hip")),
    *zip(("pelvis", "chest", "head"), ("chest", "neck", "nose"), strict=True),
    *zip(both_sides("wrist", "toe"), both_sides("middle", "big_toe"), strict=True),
)
_THICK, _THIN = 7, 3
_BODY_SPAN, _HAND_SPAN = 2.2, 0.24
"""In metres, the least that a side view shows."""


class _Line(NamedTuple):
    start: int
    end: int
    colour: str
    width: int


class _Figure(NamedTuple):
    points: np.ndarray
    """(N, 3) in the world."""
    lines: list[_Line]


def _hands(solution: Solution, sides: Sequence[int], width: int = _THICK, first: int = 0) -> _Figure:
    points = solution.motion.hand_points()[0, sides]
    starts = {SIDES[side]: first + place * points.shape[1] for place, side in enumerate(sides)}
    lines = [_Line(at + a, at + b, _COLOURS[side], width) for side, at in starts.items() for a, b in HAND_STICKS]
    return _Figure(points.reshape(-1, 3), lines)


def _known_sides(solution: Solution) -> list[int]:
    hands = solution.motion.hands
    return [] if hands is None else np.flatnonzero(hands.known[0]).tolist()


def _is_alone(solution: Solution) -> bool:
    return solution.motion.hands is not None and bool(solution.motion.hands.alone[0])


def _figure(solution: Solution, body: np.ndarray) -> _Figure:
    """`body` (N, 3) is `_NAMES`. A hand that has fingers is drawn in place of the line to its knuckles."""
    sides = _known_sides(solution)
    if _is_alone(solution):
        return _hands(solution, sides)
    lines, replaced = [], [f"{SIDES[side]}_middle" for side in sides]
    for start, end in _PAIRS:
        if start in _NAMES and end in _NAMES and end not in replaced:
            own = {name.partition("_")[0] for name in (start, end)}.intersection(_COLOURS)
            colour = _COLOURS[own.pop()] if len(own) == 1 else _INK
            lines.append(_Line(_NAMES.index(start), _NAMES.index(end), colour, _THICK))
    hands = _hands(solution, sides, _THIN, len(body))
    return _Figure(np.vstack([body, hands.points]), lines + hands.lines)


def _draw(draw: ImageDraw, lines: list[_Line], points: np.ndarray, depths: np.ndarray) -> None:
    """Far bones first, each with a pale edge, so that crossings show what is in front."""
    points = points.clip(-10 * _PANEL, 10 * _PANEL)
    for start, end, colour, width in sorted(lines, key=lambda line: -depths[[line.start, line.end]].sum()):
        line = points[[start, end]].ravel().tolist()
        draw.line(line, _PAPER, width + (4 if width == _THICK else 1))
        draw.line(line, colour, width)


def _overlay(landmarks: Landmarks, solution: Solution, picture: np.ndarray | None) -> Image:
    from PIL import Image, ImageDraw

    figure = _figure(solution, solution.motion.marks(_NAMES)[0])
    fitted, seen = solution.camera.project(figure.points[None])[0], landmarks.weights[0] > 0
    marks = landmarks.points[0, seen]
    framed = np.vstack([marks, fitted.clip(*(marks.mean(0) + np.ptp(marks, axis=0).max() * np.array([[-2], [2]])))])
    side = 1.2 * np.ptp(framed, axis=0).max()
    corner = (framed.min(0) + framed.max(0) - side) / 2
    panel = Image.new("RGB", (_PANEL, _PANEL), _PAPER)
    if picture is not None:
        stretch = np.divide(picture.shape[1::-1], landmarks.image_size or picture.shape[1::-1])
        box = (np.array([corner, corner + side]) * stretch).ravel().tolist()
        panel = Image.fromarray(picture).transform(
            panel.size, Image.Transform.EXTENT, box, Image.Resampling.BILINEAR, fillcolor=_PAPER
        )
    draw = ImageDraw.Draw(panel)
    _draw(draw, figure.lines, (fitted - corner) * _PANEL / side, solution.camera.view(figure.points[None])[0, :, 2])
    is_small = np.array([name in OF_HANDS and not _is_alone(solution) for name in landmarks.names])
    radii = ((4 + 4 * landmarks.weights[0]) * np.where(is_small, 0.45, 1))[seen]
    for (x, y), radius in zip((marks - corner) * _PANEL / side, radii, strict=True):
        draw.ellipse((x - radius, y - radius, x + radius, y + radius), _MARK, _INK, 2 if radius > 4 else 1)
    return panel


def _side_view(figure: _Figure, rotation: np.ndarray, span: float, size: int = _PANEL) -> Image:
    from PIL import Image, ImageDraw

    middle = (figure.points.min(0) + figure.points.max(0)) / 2
    scale = size / max(span, 1.15 * float(np.linalg.norm(np.ptp(figure.points, axis=0))))

    def on_panel(points: np.ndarray) -> np.ndarray:
        return (points - middle) @ rotation.T * scale + size / 2

    panel = Image.new("RGB", (size, size), _PAPER)
    draw = ImageDraw.Draw(panel)
    for offset in np.linspace(-0.75, 0.75, 7) if span == _BODY_SPAN else ():
        for ends in ([(offset, -0.75, 0), (offset, 0.75, 0)], [(-0.75, offset, 0), (0.75, offset, 0)]):
            draw.line(on_panel(np.array(ends) + middle * (1, 1, 0))[:, :2].ravel().tolist(), _GRID, 2)
    seen = on_panel(figure.points)
    _draw(draw, figure.lines, seen[:, :2], seen[:, 2])
    return panel


def _turned_from_camera(solution: Solution, azimuth: float, elevation: float) -> np.ndarray:
    orbit, front = (orbit_rotation(*np.radians(angles)) for angles in ((azimuth, elevation), (0, 0)))
    return orbit @ front.T @ solution.camera.rotation[0]


def _close_views(solution: Solution) -> Image:
    """A row for each hand: as the camera sees it, and from the camera's right."""
    from PIL import Image

    panel, half = Image.new("RGB", (_PANEL, _PANEL), _PAPER), _PANEL // 2
    for side in _known_sides(solution):
        for column, azimuth in enumerate((0, 90)):
            view = _side_view(_hands(solution, [side]), _turned_from_camera(solution, azimuth, 0), _HAND_SPAN, half)
            panel.paste(view, (column * half, side * half))
    return panel


def _other_views(solution: Solution) -> dict[str, Image]:
    figure = _figure(solution, solution.motion.joints(_NAMES)[0])
    if _is_alone(solution):
        return {
            title: _side_view(figure, _turned_from_camera(solution, *at), _HAND_SPAN) for title, at in _VIEWS.items()
        }
    views = {title: _side_view(figure, orbit_rotation(*np.radians(at)), _BODY_SPAN) for title, at in _VIEWS.items()}
    return views | ({"hands as seen, and from the right": _close_views(solution)} if _known_sides(solution) else {})


def write_preview(
    path: Path,
    landmarks: Landmarks,
    solution: Solution,
    picture_of: Callable[[int], np.ndarray | None] = lambda row: None,
    frames: Sequence[int] | np.ndarray | None = None,
) -> None:
    """Up to four evenly spaced rows. `picture_of` gives a row's backdrop, and `frames` the numbers to print."""
    from PIL import Image, ImageDraw, ImageFont, PngImagePlugin

    solvable = np.flatnonzero(landmarks.solvable())
    rows = evenly(solvable, MOST_ROWS).tolist()
    has_hands = any(_known_sides(solution[row]) and not _is_alone(solution[row]) for row in rows)
    sheet = Image.new("RGB", ((3 + has_hands) * _PANEL, len(rows) * _PANEL), _PAPER)
    draw, font = ImageDraw.Draw(sheet), ImageFont.load_default(26)
    for place, row in enumerate(rows):
        number = (landmarks.frames if frames is None else frames)[row]
        panels = {f"frame {number}; left is blue": _overlay(landmarks[row], solution[row], picture_of(row))}
        panels |= _other_views(solution[row])
        for column, (title, panel) in enumerate(panels.items()):
            left, top = column * _PANEL, place * _PANEL
            sheet.paste(panel, (left, top))
            draw.rectangle((left, top, left + _PANEL, top + _PANEL), outline=_GRID, width=2)
            draw.text((left + 16, top + 12), title, _INK, font, stroke_width=3, stroke_fill=_PAPER)
    (signature := PngImagePlugin.PngInfo()).add_text("Software", PREVIEW_MARK)
    with atomic_path(path) as scratch:
        sheet.reduce(2).save(scratch, "PNG", compress_level=3, pnginfo=signature)
