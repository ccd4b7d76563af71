"""The other views of the active reference's pose: their markers, and the lines of sight between views."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Final

import bpy
import numpy as np

from ...core.posing import handles, picture, record
from ...core.posing.further_views import sight_line
from ...core.posing.guide import label
from ...core.posing.handles import Handle
from ..properties import Reference
from ..reference import markers, pictures
from .gesture_base import ui_scale
from .overlay import draw_joint, draw_sticks
from .pen import SHADOW, Pen, faded, side_colour

KIND: Final = "view"
"""Of a handle that is another view's marker. Its name is that view's place among the references, and the marker's."""


def _shown(context: bpy.types.Context, reference: Reference) -> Iterator[tuple[Reference, np.ndarray]]:
    """Each other view that can be seen, with the way from its pixels to the viewport's."""
    if not pictures.looks_through_match(context, reference):
        for other in reference.other_views:
            if (to_view := pictures.to_view(context, other)) is not None:
                yield other, to_view


def _points(reference: Reference, to_view: np.ndarray) -> dict[str, np.ndarray]:
    return {name: picture.mapped(to_view, marker[:2]) for name, marker in markers.placed(reference).items()}


def handle_at(context: bpy.types.Context, reference: Reference, mouse: Sequence[float]) -> Handle | None:
    references = context.scene.pose_lift.references[:]
    found = [
        Handle(KIND, f"{references.index(other)} {name}", at, at)
        for other, to_view in _shown(context, reference)
        for name, at in _points(other, to_view).items()
    ]
    return handles.nearest(found, mouse, ui_scale(context))


def take_up(context: bpy.types.Context, handle: Handle) -> tuple[Reference, Handle]:
    """Make a handle's view the active reference. It is then an ordinary marker."""
    settings, (place, name) = context.scene.pose_lift, handle.name.split()
    settings.active_index = int(place)
    return settings.references[int(place)], replace(handle, kind="marker", name=name)


def line_in(target: Reference, source: Reference, name: str) -> np.ndarray | None:
    """(2, 2) in the target's pixels, where the source's marker says that the joint must lie."""
    here, there = (record.from_text(each.record) for each in (target, source))
    if not (here and there and (marker := markers.placed(source).get(name))):
        return None
    return sight_line(np.array(marker[:2]), there.solution, here.solution.camera, name)


def draw(context: bpy.types.Context, reference: Reference, hovered: tuple[str, str]) -> None:
    if not reference.other_views:
        return
    pen, shown = Pen(context.region, ui_scale(context)), list(_shown(context, reference))
    name = reference.next_marker() or (hovered[1].split()[-1] if hovered[0] in ("marker", KIND) else "")
    for other, to_view in shown:
        points = _points(other, to_view)
        draw_sticks(pen, points, set(), 1.5)
        for each, at in points.items():
            draw_joint(pen, each, at, 6 if each == name else 4.5, is_solid=True)
    own = pictures.to_view(context, reference)
    for target, to_view in shown if own is None else (*shown, (reference, own)):
        for source in target.other_views if name else ():
            if (line := line_in(target, source, name)) is not None:
                dashes = pen.dashes(*picture.mapped(to_view, line))
                pen.lines(dashes, faded(SHADOW, 0.8), 3.5)
                pen.lines(dashes, side_colour(name), 1.8)
    if hovered[0] == KIND:
        references = context.scene.pose_lift.references
        for other, to_view in shown:
            if references[:].index(other) == int(hovered[1].split()[0]) and name in (points := _points(other, to_view)):
                pen.tooltip(f"{label(name)} · in {other.name}", points[name])
