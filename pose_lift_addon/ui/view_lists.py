"""The rows of the sidebar for further views."""

from __future__ import annotations

from typing import Any

from bpy.types import UILayout

from ..properties import Reference


def draw_add_view(layout: UILayout, reference: Reference) -> None:
    if reference.empty and not reference.is_clip:
        row = layout.row(align=True)
        row.operator("pose_lift.add_view", text="Add View…", icon="CAMERA_STEREO")
        row.operator("pose_lift.add_sheet_view", text="", icon="SELECT_SET")


def draw_file_views(layout: UILayout, settings: Any) -> None:
    for number, view in enumerate(settings.views):
        column = layout.column(align=True)
        row = column.row(align=True)
        row.prop(view, "path", text="", placeholder=f"View {number + 2}")
        row.prop(view, "use_offset", text="", icon="TIME")
        row.operator("pose_lift.remove_file_view", text="", icon="X").index = number
        if view.use_offset:
            column.prop(view, "offset")
    layout.operator("pose_lift.add_file_view", icon="CAMERA_STEREO")
    if settings.views:
        layout.prop(settings, "calibration", text="", placeholder="Calibration (optional)")
