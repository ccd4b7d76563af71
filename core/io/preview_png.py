"""A picture of a result: the landmarks with the fitted skeleton over them, and the pose from two sides."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ..body.camera import orbit_rotation
from ..body.landmarks import Landmarks
from ..body.solution import Solution
from ..body.vocabulary import JOINT_NAMES, STICKS, both_sides
from ..storage import atomic_path

if TYPE_CHECKING:
    from PIL.Image import Image
    from PIL.ImageDraw import ImageDraw

MOST_ROWS = 4
_SIGNATURE = "Pose Lift preview"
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
_LINES = [(_NAMES.index(start), _NAMES.index(end)) for start, end in _PAIRS if start in _NAMES and end in _NAMES]


def _skeleton(draw: ImageDraw, points: np.ndarray, depths: np.ndarray) -> None:
    """Far bones first, each with a pale edge, so that crossings show what is in front."""
    points = points.clip(-10 * _PANEL, 10 * _PANEL)
    for start, end in sorted(_LINES, key=lambda line: -depths[list(line)].sum()):
        sides = {_NAMES[joint].partition("_")[0] for joint in (start, end)}.intersection(_COLOURS)
        line = points[[start, end]].ravel().tolist()
        draw.line(line, _PAPER, 11)
        draw.line(line, _COLOURS[sides.pop()] if len(sides) == 1 else _INK, 7)


def _overlay(landmarks: Landmarks, solution: Solution, picture: np.ndarray | None) -> Image:
    from PIL import Image, ImageDraw

    body = solution.motion.marks(_NAMES)
    fitted, seen = solution.camera.project(body)[0], landmarks.weights[0] > 0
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
    _skeleton(draw, (fitted - corner) * _PANEL / side, solution.camera.view(body)[0, :, 2])
    for (x, y), weight in zip((marks - corner) * _PANEL / side, landmarks.weights[0, seen], strict=True):
        radius = 4 + 4 * weight
        draw.ellipse((x - radius, y - radius, x + radius, y + radius), _MARK, _INK, 2)
    return panel


def _side_view(solution: Solution, azimuth: float, elevation: float) -> Image:
    from PIL import Image, ImageDraw

    joints = solution.motion.joints(_NAMES)[0]
    middle = (joints.min(0) + joints.max(0)) / 2
    rotation = orbit_rotation(np.radians(azimuth), np.radians(elevation))
    scale = _PANEL / max(2.2, 1.15 * float(np.linalg.norm(np.ptp(joints, axis=0))))

    def on_panel(points: np.ndarray) -> np.ndarray:
        return (points - middle) @ rotation.T * scale + _PANEL / 2

    panel = Image.new("RGB", (_PANEL, _PANEL), _PAPER)
    draw = ImageDraw.Draw(panel)
    for offset in np.linspace(-0.75, 0.75, 7):
        for ends in ([(offset, -0.75, 0), (offset, 0.75, 0)], [(-0.75, offset, 0), (0.75, offset, 0)]):
            draw.line(on_panel(np.array(ends) + middle * (1, 1, 0))[:, :2].ravel().tolist(), _GRID, 2)
    seen = on_panel(joints)
    _skeleton(draw, seen[:, :2], seen[:, 2])
    return panel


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
    rows = solvable[np.unique(np.linspace(0, len(solvable) - 1, MOST_ROWS).round().astype(int))].tolist()
    sheet = Image.new("RGB", (3 * _PANEL, len(rows) * _PANEL))
    draw, font = ImageDraw.Draw(sheet), ImageFont.load_default(26)
    for place, row in enumerate(rows):
        number = (landmarks.frames if frames is None else frames)[row]
        panels = {f"frame {number}; left is blue": _overlay(landmarks[row], solution[row], picture_of(row))}
        panels |= {title: _side_view(solution[row], *angles) for title, angles in _VIEWS.items()}
        for column, (title, panel) in enumerate(panels.items()):
            left, top = column * _PANEL, place * _PANEL
            sheet.paste(panel, (left, top))
            draw.rectangle((left, top, left + _PANEL, top + _PANEL), outline=_GRID, width=2)
            draw.text((left + 16, top + 12), title, _INK, font, stroke_width=3, stroke_fill=_PAPER)
    (signature := PngImagePlugin.PngInfo()).add_text("Software", _SIGNATURE)
    with atomic_path(path) as scratch:
        sheet.reduce(2).save(scratch, "PNG", compress_level=3, pnginfo=signature)


def is_preview(path: Path) -> bool:
    """Whether `write_preview` made this picture. Its signature comes straight after the PNG's header."""
    with path.open("rb") as file:
        return _SIGNATURE.encode() in file.read(100)
