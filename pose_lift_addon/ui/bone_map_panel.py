"""The sub-panel that shows which bone plays each part of the body, and the operators that change it."""

from pathlib import Path
from typing import Any

import bpy
from bpy.props import EnumProperty, StringProperty
from bpy_extras.io_utils import ExportHelper, ImportHelper

from ...core.errors import InputError, capitalised
from ..armature.bone_map_storage import store_bone_map, stored_bone_map, stored_text
from ..operators.jobs import Action, redraw
from ..targets import target_rig
from .panels import wrapped

_NO_BONE = "(none)"
# The last rig's signature, its map and what is wrong with it: a panel is drawn far more often than a rig changes.
_shown: list[Any] = [None, None, ""]
# Blender does not keep an enum's strings alive.
_bone_items: list[tuple[str, str, str]] = []


def _describe(obj: Any) -> tuple[Any, str]:
    """The rig's bone map, as far as there is one, and why it cannot be used."""
    from ...core.rigs.mapping.bone_map import BoneMap
    from ...core.rigs.mapping.find_bones import named_bones
    from ..armature.rig_handle import bone_map_of, rig_signature
    from ..armature.rig_reading import read_rig

    if (signature := rig_signature(obj)) != _shown[0]:
        bone_map, problem = BoneMap({}), ""
        try:
            rig = read_rig(obj)
            bone_map = stored_bone_map(obj) or named_bones(rig)
            bone_map = bone_map_of(obj, rig)
        except InputError as error:
            problem = str(error)
        _shown[:] = signature, bone_map, problem
    return _shown[1], _shown[2]


class _MapOperator(Action, bpy.types.Operator):
    bl_options = {"UNDO", "INTERNAL"}

    @classmethod
    def obstacle(cls, context: Any) -> str | None:
        return None if target_rig(context) else "Choose a rig first"

    def run(self, context: Any) -> None:
        self.run_on(target_rig(context))
        redraw(context)

    def run_on(self, obj: Any) -> None:
        raise NotImplementedError


def _list_bones(operator: Any, context: Any) -> list[tuple[str, str, str]]:
    obj = target_rig(context or bpy.context)
    _bone_items[:] = [(name, name, "") for name in (_NO_BONE, *(obj.data.bones.keys() if obj else ()))]
    return _bone_items


class POSE_LIFT_OT_choose_bone(_MapOperator):
    """Choose the bone that plays this part. For a finger, choose its first"""

    bl_idname, bl_label, bl_property = "pose_lift.choose_bone", "Choose Bone", "bone"
    role: StringProperty(name="Part", description="The part of the body", options={"HIDDEN"})
    bone: EnumProperty(name="Bone", description="The bone that plays it", items=_list_bones, options={"SKIP_SAVE"})

    def invoke(self, context: Any, event: Any) -> set[str]:
        context.window_manager.invoke_search_popup(self)
        return {"RUNNING_MODAL"}

    def run_on(self, obj: Any) -> None:
        from ...core.rigs.mapping.bone_map import FINGER_ROLES, ROLES, BoneMap

        if self.role not in (*ROLES, *FINGER_ROLES):
            raise InputError(f"unknown part {self.role!r}; choose from {', '.join((*ROLES, *FINGER_ROLES))}")
        shown, stored = _describe(obj)[0], stored_bone_map(obj)
        if self.role in FINGER_ROLES:
            store_bone_map(obj, BoneMap(shown.bones, fingers=self._fingers(obj, shown)))
            return
        bones = {role: name for role, name in {**shown.bones, self.role: self.bone}.items() if name != _NO_BONE}
        # Another hand has other fingers.
        fingers = stored.fingers if stored and not self.role.endswith("_hand") else None
        store_bone_map(obj, BoneMap(bones, fingers=fingers))

    def _fingers(self, obj: Any, shown: Any) -> dict[str, tuple[str, ...]]:
        """The chosen bone starts the finger. No other finger keeps any of its bones."""
        from ...core.rigs.mapping.finger_search import finger_from
        from ..armature.rig_reading import read_rig

        side, bones = self.role.partition("_")[0], tuple[str, ...]()
        if self.bone != _NO_BONE:
            if not {f"{side}_hand", f"{side}_forearm"} <= shown.bones.keys():
                raise InputError(f"choose the {side} forearm and hand first")
            bones = finger_from(read_rig(obj), shown, side, self.bone)
        fingers = {role: own for role, own in (shown.fingers or {}).items() if {*own}.isdisjoint(bones)}
        return {role: own for role, own in (fingers | {self.role: bones}).items() if own}


class POSE_LIFT_OT_find_bones(_MapOperator):
    """Drop your changes to the map, and find the bones automatically"""

    bl_idname, bl_label = "pose_lift.find_bones", "Find Again"

    def run_on(self, obj: Any) -> None:
        store_bone_map(obj, None)


class _MapFile:
    filename_ext = ".json"
    filter_glob: StringProperty(default="*.json", description="The files to list", options={"HIDDEN"})


class POSE_LIFT_OT_save_bone_map(_MapOperator, _MapFile, ExportHelper):
    """Save the map as a preset, for other files and for --bone-map on the command line"""

    bl_idname, bl_label = "pose_lift.save_bone_map", "Save Bone Map"

    def run_on(self, obj: Any) -> None:
        from ...core.rigs.mapping.bone_map import save_bone_map

        save_bone_map(Path(bpy.path.abspath(self.filepath)), _describe(obj)[0])


class POSE_LIFT_OT_load_bone_map(_MapOperator, _MapFile, ImportHelper):
    """Use a map that was saved as a preset"""

    bl_idname, bl_label = "pose_lift.load_bone_map", "Load Bone Map"

    def run_on(self, obj: Any) -> None:
        from ...core.rigs.mapping.bone_map import load_bone_map
        from ...core.rigs.mapping.find_bones import check_bones
        from ..armature.rig_reading import read_rig

        bone_map = load_bone_map(Path(bpy.path.abspath(self.filepath)))
        check_bones(read_rig(obj), bone_map)
        store_bone_map(obj, bone_map)


class POSE_LIFT_PT_bone_map(bpy.types.Panel):
    bl_label, bl_parent_id, bl_order = "Bone Map", "POSE_LIFT_PT_main", 100
    bl_space_type, bl_region_type = "VIEW_3D", "UI"
    bl_options = {"DEFAULT_CLOSED"}

    @classmethod
    def poll(cls, context: Any) -> bool:
        return target_rig(context) is not None

    def draw(self, context: Any) -> None:
        from ...core.rigs.mapping.bone_map import LIMB_PARTS, REQUIRED_ROLES, TRUNK_ROLES, spelled

        obj, layout = target_rig(context), self.layout
        bone_map, problem = _describe(obj)
        status = layout.column()
        status.alert = bool(problem)
        text = capitalised(problem) or f"From {bone_map.source}"
        wrapped(status, context, text, "ERROR" if problem else "CHECKMARK")

        def add_row(parent: Any, role: str, label: str) -> None:
            row = parent.split(factor=0.36, align=True)
            row.label(text=spelled(label).capitalize())
            name = bone_map.bones.get(role)
            row.alert = name not in obj.data.bones if name else role in REQUIRED_ROLES
            row.operator(
                "pose_lift.choose_bone", text=(name or _NO_BONE).rpartition(":")[2], translate=False
            ).role = role

        column = layout.column(align=True)
        for role in TRUNK_ROLES:
            add_row(column, role, role)
        for side in ("left", "right"):
            column = layout.column(align=True)
            column.label(text=f"{side.capitalize()} side", icon="BONE_DATA")
            for part in LIMB_PARTS:
                add_row(column, f"{side}_{part}", part)
        files = layout.row(align=True)
        files.operator("pose_lift.load_bone_map", text="Load", icon="IMPORT")
        files.operator("pose_lift.save_bone_map", text="Save", icon="EXPORT")
        if stored_text(obj):
            layout.operator("pose_lift.find_bones", icon="FILE_REFRESH")


class POSE_LIFT_PT_finger_map(bpy.types.Panel):
    bl_label, bl_parent_id = "Fingers", "POSE_LIFT_PT_bone_map"
    bl_space_type, bl_region_type = "VIEW_3D", "UI"
    bl_options = {"DEFAULT_CLOSED"}

    @classmethod
    def poll(cls, context: Any) -> bool:
        return target_rig(context) is not None

    def draw(self, context: Any) -> None:
        from ...core.body.hand_skeleton import FINGERS

        obj = target_rig(context)
        fingers = _describe(obj)[0].fingers or {}
        for side in ("left", "right"):
            column = self.layout.column(align=True)
            column.label(text=f"{side.capitalize()} hand", icon="VIEW_PAN")
            for finger in FINGERS:
                first, *others = names = fingers.get(f"{side}_{finger}") or (_NO_BONE,)
                row = column.split(factor=0.36, align=True)
                row.label(text=finger.capitalize())
                row.alert = first != _NO_BONE and any(name not in obj.data.bones for name in names)
                text = first.rpartition(":")[2] + f" +{len(others)}" * bool(others)
                row.operator("pose_lift.choose_bone", text=text, translate=False).role = f"{side}_{finger}"


CLASSES = (
    POSE_LIFT_OT_choose_bone,
    POSE_LIFT_OT_find_bones,
    POSE_LIFT_OT_save_bone_map,
    POSE_LIFT_OT_load_bone_map,
    POSE_LIFT_PT_bone_map,
    POSE_LIFT_PT_finger_map,
)
