"""How closely touches and pins hold on a rig's skin: python -m pose_lift.benchmarks.held_on_rigs."""

from __future__ import annotations

import bpy
import numpy as np
from mathutils.bvhtree import BVHTree

from ..core.body.edits import Edit, Pin, Touch
from ..core.body.parts import PARTS
from ..core.body.skeleton import BODY
from ..core.body.solution import Hints, Solution
from ..core.editing.surfaces import meeting
from ..core.editing.table import EditTable
from ..core.editing.terms import middles
from ..core.lifting import solve
from ..core.rigs.retarget.contacts import Contacts, met_on_rig
from ..pose_lift_addon.armature.keying import character_objects
from ..pose_lift_addon.armature.mesh_reading import flesh_of
from ..pose_lift_addon.armature.rig_handle import RigHandle
from ..pose_lift_addon.armature.rig_reading import read_floats
from ..pose_lift_addon.export.runtime import leave
from .floor_sheet import skinned_rigs
from .report import ResultTable
from .solver_tracks import pictures

_TOUCHES = [
    Touch(pair.split()[0], pair.split()[1])
    for pair in (
        "left_hand left_hip",
        "left_hand right_hand",
        "right_hand right_thigh",
        "right_hand head",
        "left_hand right_upper_arm",
        "right_foot left_shin",
    )
]
_POSES = 8


def _cases() -> list[tuple[Edit, Solution]]:
    """Each edit on the benchmark's pictures that are nearest to showing it."""
    landmarks = pictures("photo")[0]
    plain, cases = solve(landmarks).motion, list[tuple[Edit, Solution]]()
    for touch in _TOUCHES:
        rows = np.argsort(np.abs(meeting(plain, [(touch.part, touch.other)]).gaps[:, 0] - 0.04))[:_POSES]
        cases += [(touch, solve(landmarks[row], Hints(edits=(touch,)))) for row in rows]
    for part, height in (("seat", 0.45), ("left_hand", 0.9)):
        places = middles(EditTable.of([Pin(part)], landmarks.frames), plain)[:, 0]
        for row in np.argsort(np.abs(places[:, 2] - height - 0.1))[:_POSES]:
            pin = Pin(part, (places[row, 0], places[row, 1], height), (0, 0, 1))
            cases.append((pin, solve(landmarks[row], Hints(edits=(pin,)))))
    return cases


class DeformedSkin:
    """The character's meshes as Blender deforms them, with the canonical bone that moves each vertex most."""

    def __init__(self, handle: RigHandle) -> None:
        self.handle, self.meshes = handle, [each for each in character_objects(handle.obj) if each.type == "MESH"]
        anatomy, rig, twins = handle.retargeter.anatomy, handle.rig, handle.retargeter.skin.bones
        roles = {
            int(bone): role for bones in (anatomy.bones, twins[: len(BODY.bones)]) for role, bone in enumerate(bones)
        }
        carriers, faces = list[int](), []
        for mesh in self.meshes:
            faces += [[len(carriers) + vertex for vertex in face.vertices] for face in mesh.data.loop_triangles]
            for vertex in mesh.data.vertices:
                group = max(vertex.groups, key=lambda each: each.weight, default=None)
                bone = rig.index.get(mesh.vertex_groups[group.group].name if group else mesh.parent_bone, -1)
                while bone >= 0 and bone not in roles:
                    bone = rig.parents[bone]
                carriers.append(roles[bone] if bone >= 0 else 0)
        self.carriers, self.faces = np.array(carriers), np.array(faces)

    def gap(self, edit: Edit, lengths: np.ndarray) -> float:
        """In metres on the solved body, and negative inside."""
        assert isinstance(edit, Touch | Pin)
        depsgraph, points = bpy.context.evaluated_depsgraph_get(), []
        for shown in (mesh.evaluated_get(depsgraph) for mesh in self.meshes):
            matrix = np.linalg.solve(self.handle.to_scene(lengths), shown.matrix_world)
            points.append(read_floats(shown.data.vertices, "co", 3) @ matrix[:3, :3].T + matrix[:3, 3])
        skin, bone = np.concatenate(points), BODY.index[PARTS[edit.part].bone]
        if isinstance(edit, Pin):
            is_seat = (np.hypot(*(skin - edit.at).T[:2]) < 0.12) & np.isin(self.carriers, BODY.of_kind("hips", "thigh"))
            is_over = is_seat if edit.part == "seat" else self.carriers == bone
            return float((skin[is_over, 2] - edit.at[2]).min())  # type: ignore[index]
        is_limb = BODY.in_groups(BODY.bones[bone].group)[self.carriers]
        tree = BVHTree.FromPolygons(skin.tolist(), self.faces[~is_limb[self.faces].any(1)].tolist())
        own = skin[BODY.lineage[self.carriers, bone]]
        found = [(point, *tree.find_nearest(point)) for point in own]
        gaps = np.array([[distance, np.dot(point - place, normal)] for point, place, normal, _, distance in found])
        # A normal tells inside from outside only straight over a face.
        return float(np.where(gaps[:, 1] < -0.95 * gaps[:, 0], -gaps[:, 0], gaps[:, 0]).min())


def table() -> ResultTable:
    cases, rows = _cases(), dict[str, list[float | None]]()
    for name, handle in skinned_rigs():
        skin, flesh, gaps = DeformedSkin(handle), flesh_of(handle), dict[tuple[bool, bool], list[float]]()
        for edit, solution in cases:
            for is_held in (False, True):
                motion, edits = solution.motion, EditTable.of([edit], np.zeros(1)) if is_held else None
                handle.apply(met_on_rig(motion, Contacts.of(motion, None, edits), flesh))
                gaps.setdefault((isinstance(edit, Pin), is_held), []).append(1000 * skin.gap(edit, motion.lengths[0]))
        for is_pin, kind in enumerate(("touches", "pins")):
            loose, held = (np.abs(gaps[bool(is_pin), is_held]) for is_held in (False, True))
            rows[f"{name}, {kind}"] = [np.median(loose), np.median(held), 100 * (held < 10).mean(), held.max()]
    columns = ("median mm, rotations only", "median mm", "% within 10 mm", "worst mm")
    return ResultTable(
        "Touches and pins", "The gap between skins, or how deep they overlap.", "rig", columns, dict(rows)
    )


if __name__ == "__main__":
    print(table().markdown(), flush=True)
    leave(0)
