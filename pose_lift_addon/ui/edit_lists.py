"""The list of a reference's edits, and the menus that make them."""

from __future__ import annotations

from math import asin, radians

import bpy
from bpy.types import Context, UILayout

from ...core.posing.guide import label, sentence
from ..properties import Reference
from ..targets import required_reference

_ICONS = {
    "Flip": "UV_SYNC_SELECT",
    "Lean": "DRIVER_ROTATIONAL_DIFFERENCE",
    "Depth": "DRIVER_DISTANCE",
    "Straight": "IPO_LINEAR",
    "Back": "IPO_BEZIER",
    "Touch": "LINKED",
    "OnFloor": "CON_FLOOR",
    "Pin": "PINNED",
}
_MOST_ROWS = 12


def draw_edits(layout: UILayout, reference: Reference) -> None:
    if not (reference.edits or reference.depths):
        return
    from ..reference import anchors, edits

    said, column = edits.read(reference), layout.column(align=True)
    for index, edit in list(enumerate(said))[-_MOST_ROWS:]:
        anchor, row = anchors.anchor_of(reference, edit), column.row(align=True)
        held_by = f" to {anchor.target.name}" if anchor and anchor.target else ""
        row.label(text=sentence(str(edit)) + held_by, icon=_ICONS.get(edit.subject[0], "DOT"))
        row.operator("pose_lift.remove_edit", text="", icon="X", emboss=False).index = index
    if len(said) > _MOST_ROWS:
        column.label(text=f"and {len(said) - _MOST_ROWS} earlier")


def draw_for_handle(layout: UILayout, reference: Reference, kind: str, name: str) -> None:
    """The edits that can be made at a handle, and those to take back."""
    from ...core.body.vocabulary import SEGMENTS
    from ...core.editing.checking import back_of
    from ...core.posing import adjusting, record
    from ...core.posing.edit_rules import LIMB_AT, PART_AT
    from ..reference import edits

    if not (stored := record.from_text(reference.record)):
        return
    layout.operator_context = "INVOKE_DEFAULT"
    part = name if kind == "floor" else PART_AT.get(name)
    limb = next(filter(None, map(LIMB_AT.get, SEGMENTS[name] if kind == "flip" else [name])), None)
    if kind == "flip":
        lean = layout.operator("pose_lift.lean", text="Set Angle…", icon=_ICONS["Lean"])
        lean.segment, lean.angle = name, asin(adjusting.leanings(stored.solution, (name,))[0].clip(-1, 1))
    elif kind == "back":
        curve = layout.operator("pose_lift.curve_back", text="Set Curve…", icon=_ICONS["Back"])
        curve.arch, curve.bend = map(radians, back_of(stored.left)[0])
    elif part:
        layout.operator("pose_lift.touch", text="Touch…", icon=_ICONS["Touch"]).part = part
        layout.operator("pose_lift.pin", text="Pin…", icon=_ICONS["Pin"]).part = part
        layout.operator("pose_lift.on_floor", icon=_ICONS["OnFloor"]).part = part
    if limb:
        layout.operator("pose_lift.straighten", text=f"Straighten {label(limb)}", icon=_ICONS["Straight"]).limb = limb
    for index, edit in enumerate(edits.read(reference)):
        if edit.subject[-1] == kind.title() or edit.subject[1:2] in ((name,), (part,), (limb,)):
            layout.operator("pose_lift.remove_edit", text=f"Forget: {sentence(str(edit))}", icon="X").index = index


class POSE_LIFT_MT_edits(bpy.types.Menu):
    bl_label = "Edits"

    def draw(self, context: Context) -> None:
        layout = self.layout
        layout.operator("pose_lift.mirror", icon="MOD_MIRROR", depress=required_reference(context).mirrored)
        layout.separator()
        layout.operator("pose_lift.load_edits", text="Load Edits…", icon="IMPORT")
        layout.operator("pose_lift.save_edits", text="Save Edits…", icon="EXPORT")
        layout.operator("pose_lift.remove_edit", text="Remove All Edits", icon="X").all = True


CLASSES = (POSE_LIFT_MT_edits,)
