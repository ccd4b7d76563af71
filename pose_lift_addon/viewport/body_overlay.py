"""Drawing the handles on the character, offered touches and other poses. Green is what holds."""

from __future__ import annotations

from collections.abc import Collection

import bpy
import numpy as np

from ...core.body.vocabulary import JOINT_NAMES, STICKS
from ...core.posing import thumbnails
from ...core.posing.edit_rules import LIMB_AT, PART_AT
from ...core.posing.guide import label, sentence
from ...core.posing.handles import Handle
from ..properties import Reference
from ..reference import edits, other_poses
from . import character, pointing
from .gesture_base import Gesture, ui_scale
from .pen import DARK, GOOD, SHADOW, WHITE, Colour, Pen, faded, side_colour

_STICKS = [[JOINT_NAMES.index(name) for name in stick] for stick in STICKS if set(stick) <= set(JOINT_NAMES)]
_GHOST: Colour = (1.0, 0.9, 0.3, 1.0)
_GHOST_WIDTH = 0.07
"""In metres."""
_GROUND = np.array([(-8, 3), (8, 3), (-5, -0.5), (5, -0.5), (-2, -4), (2, -4)])
"""In pixels: the sign for earth in a circuit."""


def draw(
    context: bpy.types.Context, reference: Reference, hovered: tuple[str, str], near: Collection[tuple[str, str]]
) -> None:
    """Of the character's handles, only those that are `near` the mouse or hold something."""
    pen = Pen(context.region, ui_scale(context))
    on_body = [each for each in pointing.on_character(context, reference) if each.value or each.key in near]
    handles = [*reversed(on_body), *pointing.on_offer(context, reference)]
    for handle in handles:
        _DRAWN[handle.kind](pen, handle, 1.3 if handle.key == hovered else 1)
    _draw_other_poses(context, pen, reference, hovered)
    if under := next((handle for handle in handles if handle.key == hovered), None):
        pen.tooltip(_describe(reference, under), under.at)


def draw_gesture(context: bpy.types.Context, gesture: Gesture) -> None:
    pen = Pen(context.region, ui_scale(context))
    for target in reversed(gesture.targets):
        colour = GOOD if target.value else side_colour(target.name)
        pen.shape(pen.polygon(target.at, 9 if target.value else 3), faded(colour, 0.8), SHADOW)
    if gesture.handle.kind in ("joint", "back"):
        pen.outline(pen.polygon(gesture.at, 7), WHITE, 1.5)
    if gesture.caption:
        pen.tooltip(gesture.caption, gesture.at)


def _describe(reference: Reference, handle: Handle) -> str:
    name = handle.name
    if handle.kind == "offer":
        return sentence(" on ".join(name.split())) + "? Click to make them touch"
    if handle.kind == "floor":
        return f"{label(name)} · " + (
            "on the floor · click to let go" if handle.value else "click to rest it on the floor"
        )
    if handle.kind == "back":
        return "Back · drag to arch or bend"
    said = [str(edit) for edit in edits.read(reference) if edit.subject[1:2] in ((name,), (PART_AT.get(name),))]
    title = sentence(said[-1]) if said else label("seat" if name == "pelvis" else name)
    if name in LIMB_AT:
        return f"{title} · drag, or click to straighten"
    if name == "pelvis":
        return f"{title} · drag, or drop on a chair or the floor"
    return f"{title} · drag" + ", or drop on another part" * name.endswith(("wrist", "ankle"))


def _draw_joint(pen: Pen, handle: Handle, grown: float) -> None:
    if handle.value:
        pen.shape(pen.polygon(handle.at, 7.5 * grown), faded(DARK, 0.5), GOOD, 1.8)
    pen.shape(pen.polygon(handle.at, (3.5 if handle.value else 5.5) * grown), side_colour(handle.name), DARK)


def _draw_back(pen: Pen, handle: Handle, grown: float) -> None:
    ink = GOOD if handle.value else WHITE
    pen.shape(pen.polygon(handle.at, 7 * grown), DARK, ink)
    heights = np.linspace(-1, 1, 9)
    curve = handle.at + np.column_stack([-2 * np.sin(np.pi * heights), 4.2 * heights]) * grown * pen.scale
    pen.lines(np.stack([curve[:-1], curve[1:]], 1), ink, 1.4)


def _draw_floor(pen: Pen, handle: Handle, grown: float) -> None:
    lines = handle.at + _GROUND * grown * pen.scale
    if grown > 1 or not handle.value:
        pen.lines(pen.dashes(lines[:2].mean(0), handle.anchor), faded(WHITE, 0.7))
    pen.lines(lines, SHADOW, 4)
    pen.lines(lines, GOOD if handle.value else WHITE, 1.8)


def _draw_offer(pen: Pen, handle: Handle, grown: float) -> None:
    """Two rings that meet."""
    pen.lines([handle.at, handle.anchor], faded(GOOD, 0.8))
    pen.shape(pen.polygon(handle.at, 8 * grown), DARK, GOOD)
    for side in (-1, 1):
        pen.outline(pen.polygon(handle.at + np.array([side * 2.6 * grown * pen.scale, 0]), 2.8 * grown, 12), GOOD)


_DRAWN = {"joint": _draw_joint, "back": _draw_back, "floor": _draw_floor, "offer": _draw_offer}


def _draw_sticks(
    pen: Pen, points: np.ndarray, changed: np.ndarray, plain: Colour, marked: Colour, width: float
) -> None:
    is_changed = changed[_STICKS].any(1)
    pen.lines(points[_STICKS][~is_changed], plain, width)
    pen.lines(points[_STICKS][is_changed], marked, width)


def _draw_other_poses(context: bpy.types.Context, pen: Pen, reference: Reference, hovered: tuple[str, str]) -> None:
    """What differs from the rig's pose is yellow. The card under the mouse is also a ghost over the character."""
    handles = pointing.on_cards(context, reference)
    if not (handles and (figure := character.figure_of(context, reference, is_wanted=True))):
        return
    *cards, close = handles
    sight, head = character.sight_of(context, figure), JOINT_NAMES.index("head")
    ghosts = thumbnails.Ghosts.of(other_poses.on_show(reference), reference.alternative[0], figure)
    if hovered[0] == "pose" and (index := int(hovered[1])) < len(cards):
        points, metre = sight.pixels(ghosts.joints[index]), np.linalg.norm(sight.slopes(ghosts.joints[index, 0])[0])
        width = min(float(_GHOST_WIDTH * metre / pen.scale), 40)
        _draw_sticks(pen, points, ghosts.changed[index], faded(WHITE, 0.2), faded(_GHOST, 0.65), width)
    size = thumbnails.CARD * pen.scale
    for card, points, changed in zip(cards, ghosts.on_cards(sight, pen.scale), ghosts.changed, strict=True):
        pen.card(card.at - size / 2, size, GOOD if card.value else WHITE if card.key == hovered else None)
        _draw_sticks(pen, card.at + points, changed, faded(WHITE, 0.7), _GHOST, 2.2)
        pen.shape(pen.polygon(card.at + points[head], 5), DARK, _GHOST if changed[head] else faded(WHITE, 0.7), 1.8)
        pen.text(str(int(card.name) + 1), card.at + size * (-0.41, 0.42), faded(WHITE, 0.6))
    pen.shape(pen.polygon(close.at, 9 if close.key == hovered else 8), DARK, faded(WHITE, 0.5))
    pen.lines(pen.polygon(close.at, 4.5, 4, np.pi / 4)[[0, 2, 1, 3]], WHITE, 1.4)
