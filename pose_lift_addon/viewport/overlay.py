"""Drawing the markers. Left is blue circles and right is orange squares; what is guessed is hollow and dashed."""

from __future__ import annotations

from collections.abc import Mapping

import bpy
import numpy as np

from ...core.body.edits import Flip, Lean
from ...core.body.vocabulary import STICKS
from ...core.posing import picture
from ...core.posing.guide import DIAGRAM, advice, label, picking_order
from ...core.posing.handles import ROLL_RADIUS, Handle
from ..properties import Reference
from ..reference import edits, markers, pictures
from . import gestures, hand_overlay
from .gesture_base import ui_scale
from .pen import BAD, DARK, GOOD, SHADOW, SIDES, WHITE, Colour, Pen, faded, side_of

DOUBTFUL = 0.5
_HORIZON: Colour = (1.0, 0.9, 0.3, 1.0)
_BAD_SHARE = 0.03


def draw(context: bpy.types.Context, reference: Reference, hovered: tuple[str, str]) -> None:
    to_view = pictures.to_view(context, reference)
    if to_view is None:
        return
    pen = Pen(context.region, ui_scale(context))
    handles = gestures.handles_of(context, reference, to_view)
    joints = {handle.name: handle for handle in handles if handle.kind == "marker"}
    placed = np.array([*(markers.placed(reference) | markers.of_fingers(reference)).values()] or [(0, 0, 0)])
    extent = max(np.ptp(placed[:, :2], axis=0).max(), 1)
    _draw_crop(pen, reference, to_view)
    hand_overlay.draw_sticks(pen, hand_overlay.shown_hands(reference, to_view, pen.scale))
    draw_sticks(pen, {name: joint.at for name, joint in joints.items()}, {n for n in joints if not joints[n].value})
    chosen = {edit.segment for edit in edits.read(reference) if isinstance(edit, Flip | Lean)}
    for handle in reversed(handles):
        grown = 1.3 if hovered == (handle.kind, handle.name) else 1
        if handle.kind == "marker":
            _draw_marker(pen, handle, grown, extent)
        elif handle.kind == "flip":
            _draw_flip(pen, handle, grown, handle.name in chosen)
        elif handle.kind == "roll":
            _draw_roll(pen, handle, grown)
        elif handle.kind == "horizon":
            _draw_horizon(pen, handle, grown)
        else:
            pen.shape(pen.polygon(handle.at, 4 * grown, 4, np.pi / 4), faded(WHITE, 0.8), SHADOW)
    if name := reference.next_marker():
        _draw_guide(context, pen, reference, name)
    elif under := next((handle for handle in handles if (handle.kind, handle.name) == hovered), None):
        pen.tooltip(_describe(under, extent, under.name in chosen), under.at)


def _describe(handle: Handle, extent: float, is_chosen: bool) -> str:
    name = label(handle.name)
    if handle.kind == "corner":
        return "Drag to crop"
    if handle.kind == "horizon":
        return f"Horizon · {handle.value:.1f}° · drag to lay it level with the ground"
    if handle.kind == "roll":
        return f"{name} · drag round to roll ({np.degrees(handle.value):.0f}°)"
    if handle.kind == "flip":
        way = f"{np.degrees(np.arcsin(abs(handle.value))):.0f}° {'towards you' if handle.value > 0 else 'away'}"
        return f"{name} · {way}{', your choice' * is_chosen} · click to flip, drag to lean"
    if not handle.value:
        return f"{name} · guessed · drag to place"
    fit = "" if handle.error is None else f" · fit is {handle.error:.0f} px off ({handle.error / extent:.1%})"
    return f"{name}{' · doubtful' * (handle.value < DOUBTFUL)}{fit}"


def _draw_crop(pen: Pen, reference: Reference, to_view: np.ndarray) -> None:
    inner, outer = (picture.mapped(to_view, picture.corners(box)) for box in (reference.crop, (0, 0, *reference.size)))
    if np.allclose(inner, outer):
        return
    for side in range(4) if reference.image else ():
        pen.fill(np.array([outer[side - 1], outer[side], inner[side], inner[side - 1]]), SHADOW)
    pen.outline(inner, faded(WHITE, 0.7))


def draw_sticks(pen: Pen, points: Mapping[str, np.ndarray], guessed: set[str], width: float = 2) -> None:
    sticks: dict[str, list[np.ndarray]] = {side: [] for side in SIDES}
    for start, end in STICKS:
        if start in points and end in points:
            ends = points[start], points[end]
            sticks[side_of(start, end)].extend(pen.dashes(*ends) if guessed & {start, end} else ends)
    pen.lines([point for side in sticks.values() for point in side], faded(SHADOW, 0.7), width + 2)
    for side, lines in sticks.items():
        pen.lines(lines, SIDES[side][0], width)


def draw_joint(pen: Pen, name: str, at: np.ndarray, radius: float, is_solid: bool) -> None:
    colour, sides, turn = SIDES[side_of(name)]
    corners = pen.polygon(at, radius * (1.25 if sides == 4 else 1), sides, turn)
    pen.shape(corners, *((colour, DARK) if is_solid else (faded(DARK, 0.6), colour)))


def _draw_marker(pen: Pen, handle: Handle, grown: float, extent: float) -> None:
    is_main = handle.name in picking_order(())
    radius = (6.5 if is_main else 4) * grown
    if np.hypot(*(handle.anchor - handle.at)) > 0.8 * radius * pen.scale:
        colour = BAD if (handle.error or 0) > _BAD_SHARE * extent else GOOD
        pen.lines([handle.at, handle.anchor], colour, 1.5)
        pen.shape(pen.polygon(handle.anchor, 2.2, 10), colour, SHADOW, 0.7)
    is_sure = handle.value >= DOUBTFUL
    draw_joint(pen, handle.name, handle.at, radius, is_sure)
    if is_main and handle.value:
        letter = side_of(handle.name)[:1].upper() if is_sure else "?"
        pen.text(letter, handle.at, (0, 0, 0, 1) if is_sure else WHITE, 9 * grown)


def _draw_flip(pen: Pen, handle: Handle, grown: float, is_chosen: bool) -> None:
    """An arrow's point for towards and its feathers for away, as physics draws them."""
    inside, ink = (WHITE, DARK) if is_chosen else (DARK, faded(WHITE, 0.9))
    pen.lines([handle.at, handle.anchor], faded(WHITE, 0.6))
    pen.shape(pen.polygon(handle.at, 5 * grown), inside, ink, 0.8)
    if handle.value > 0:
        pen.shape(pen.polygon(handle.at, 1.4 * grown, 8), ink, ink, 0.7)
    else:
        pen.lines(pen.polygon(handle.at, 3.6 * grown, 4, np.pi / 4)[[0, 2, 1, 3]], ink, 1.1)


def _draw_roll(pen: Pen, handle: Handle, grown: float) -> None:
    x, y = handle.at - handle.anchor
    ring = pen.polygon(handle.anchor, ROLL_RADIUS, 40, np.arctan2(y, x))
    arc = np.roll(ring, 4, 0)[: 40 if grown > 1 else 9]
    ends = np.stack([arc[1:], arc[:-1]], 1)
    pen.lines(ends, faded(SHADOW, 0.6), 3)
    pen.lines(ends, faded(WHITE, 0.85), 1.2)
    pen.shape(pen.polygon(handle.at, 3.2 * grown, 12), SIDES[side_of(handle.name)][0], DARK)


def _draw_horizon(pen: Pen, handle: Handle, grown: float) -> None:
    """Each end draws its half of the line, and a tick towards the sky."""
    middle, (x, y) = (handle.at + handle.anchor) / 2, (handle.anchor - handle.at) * (1 if handle.name == "0" else -1)
    sky = np.array([-y, x]) * 18 * pen.scale / max(np.hypot(x, y), 1)
    for colour, width in ((faded(SHADOW, 0.7), 3.5), (_HORIZON, 1.5)):
        pen.lines([handle.at, middle, handle.at, handle.at + sky], colour, width)
    pen.shape(pen.polygon(handle.at, 5 * grown, 12), _HORIZON, DARK)


def _draw_guide(context: bpy.types.Context, pen: Pen, reference: Reference, name: str) -> None:
    """A small figure that shows which joint comes next."""
    region, offset, room = pictures.free_part(context.area)
    size = np.array([132, 190]) * pen.scale
    corner = np.array([region.width, region.height]) / 2 + offset + room * (0.5, -0.5) + (-size[0] - 10, 10)
    pen.card(corner, size)
    order, seen = picking_order(reference.extras), markers.placed(reference)
    crown = corner + size * (0.5, 0.78)
    points = {each: crown + np.array(DIAGRAM[each]) * (1, -1) * 0.68 * size[1] for each in order}
    pen.outline(pen.polygon(points["head"] - (0, 3 * pen.scale), 10), faded(WHITE, 0.4))
    draw_sticks(pen, points, set(), 1.2)
    for each, at in points.items():
        draw_joint(pen, each, at, 2.8, each in seen)
    pen.outline(pen.polygon(points[name], 8), GOOD, 2.2)
    pen.text(label(name), corner + size * (0.5, 0.93), WHITE, 13)
    pen.text(f"{order.index(name) + 1} of {len(order)}", corner + size * (0.5, 0.85), faded(WHITE, 0.6), 10)
    for side, across in (("right", 0.12), ("left", 0.88)):
        pen.text(side[0].upper(), corner + size * (across, 0.66), SIDES[side][0], 13)
    pen.text(advice(name).split(";")[0].split(",")[0], corner + size * (0.5, 0.05), faded(WHITE, 0.6), 10)
