"""Starting the kind of change that suits a reference."""

from __future__ import annotations

import bpy

from ...core.methods.registry import DEFAULT_METHOD
from ..properties import Reference
from . import markers
from .clip.change import ClipChange
from .close_up import CloseUpChange
from .freehand import FreeChange
from .posing import Change, obstacle


def begin(context: bpy.types.Context, reference: Reference, rig: bpy.types.Object | None = None) -> Change:
    if reference.is_clip:
        return ClipChange(context, reference)
    if markers.is_close_up(reference):
        return CloseUpChange(context, reference, rig)
    if reference.other_views and context.scene.pose_lift.method == DEFAULT_METHOD:
        from .views_change import ViewsChange

        return ViewsChange(context, reference, rig)
    return (FreeChange if reference.is_free else Change)(context, reference, rig)


def solve_if_ready(context: bpy.types.Context, reference: Reference, keep_depths: bool = False) -> None:
    """Pose the rig from scratch, if there is one and there are enough markers."""
    if obstacle(context, reference):
        return
    with begin(context, reference) as change:
        change.revise() if keep_depths else change.solve()
