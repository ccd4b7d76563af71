"""A clip's contacts, doubts and edits, as lanes along the bottom of the Timeline and the Dope Sheet."""

from __future__ import annotations

from collections.abc import Sequence

import bpy
import numpy as np

from ..properties import Reference
from ..reference.clip import marks, store
from .gesture_base import ui_scale
from .pen import BAD, SHADOW, WHITE, Colour, Pen, faded, side_colour

_FOOT, _RULER, _LANE, _EDIT_LANE = 15, 23, 5, 11
"""Heights at a UI scale of 1: of the scroll bar, the ruler, a lane of contacts, and the lane of doubts and edits."""
_TALL, _SQUEEZED = 3 * _LANE + _EDIT_LANE, 0.35
_CONTACTS: dict[str, Colour] = {
    "left": side_colour("left"),
    "right": side_colour("right"),
    "other": (0.6, 0.85, 0.55, 1.0),
}
_REACH = 7


def _to_region(region: bpy.types.Region, frames: np.ndarray) -> np.ndarray:
    left, right = (region.view2d.region_to_view(x, 0)[0] for x in (0, region.width))
    return (frames - left) * region.width / (right - left)


def _lanes(context: bpy.types.Context) -> tuple[float, float]:
    """Where they start, in pixels, and their scale. A timeline that is little more than its ruler has them on that."""
    scale, height = ui_scale(context), context.region.height
    share = min((height / scale - _FOOT - _RULER) / _TALL, 1)
    return (
        (_FOOT * scale, share * scale)
        if share >= _SQUEEZED
        else (height - _SQUEEZED * _TALL * scale, _SQUEEZED * scale)
    )


def _edits_height(context: bpy.types.Context) -> float:
    foot, scale = _lanes(context)
    return foot + (_TALL - _EDIT_LANE / 2) * scale


def _bars(pen: Pen, region: bpy.types.Region, spans: np.ndarray, height: float, colour: Colour, width: float) -> None:
    """Each frame reaches half the way to the next, and no bar is shorter than a pixel."""
    ends = _to_region(region, np.sort(spans) + np.array([-0.5, 0.5]))
    ends = ends[(ends[:, 1] > 0) & (ends[:, 0] < region.width)].clip(0, region.width)
    ends[:, 1] = np.maximum(ends[:, 1], ends[:, 0] + 1)
    pen.lines(np.stack([ends, np.full_like(ends, height)], -1), colour, width)


def draw(context: bpy.types.Context, reference: Reference) -> None:
    region, (foot, scale), found = context.region, _lanes(context), store.overview_of(reference)
    pen, height = Pen(region, scale), _edits_height(context)
    whole = marks.spans(reference, np.array([store.layout_of(reference).keyed_rows(store.clip_of(reference))]))
    _bars(pen, region, whole, foot + _TALL / 2 * scale, SHADOW, _TALL)
    for lane, (name, colour) in enumerate(reversed(_CONTACTS.items())):
        _bars(
            pen,
            region,
            marks.spans(reference, found.contacts[name]),
            foot + (lane + 0.5) * _LANE * scale,
            colour,
            _LANE - 2,
        )
    for rows, share in ((found.stretches, 0.45), (found.grave, 0.9)):
        _bars(pen, region, marks.spans(reference, rows), height, faded(BAD, share), _EDIT_LANE - 2)
    edits = marks.edit_frames(reference)
    _bars(pen, region, edits[edits[:, 0] != edits[:, 1]], height, WHITE, 2)
    places = np.unique(_to_region(region, edits).round())
    places = places[(places > 0) & (places < region.width)]
    ticks = np.stack(np.broadcast_arrays(places[:, None], height + np.array([-0.5, 0.5]) * _EDIT_LANE * scale), -1)
    pen.lines(ticks, faded(SHADOW, 1.5), 6 * ui_scale(context) / scale)
    pen.lines(ticks, WHITE, 3.5 * ui_scale(context) / scale)


def edits_at(context: bpy.types.Context, reference: Reference, mouse: Sequence[float]) -> list[int]:
    """The places in the list of the edits under the mouse, the nearest first."""
    reach, ends = _REACH * ui_scale(context), np.sort(_to_region(context.region, marks.edit_frames(reference)))
    if abs(mouse[1] - _edits_height(context)) > reach:
        return []
    away = np.maximum(ends[:, 0] - mouse[0], mouse[0] - ends[:, 1]).clip(min=0)
    return [int(at) for at in np.argsort(away, kind="stable") if away[at] <= reach]
