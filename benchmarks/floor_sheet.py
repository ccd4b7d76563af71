"""Keys the floor cases on three rigs, measures the skin's gap to the floor, and draws a sheet to look at.

Usage: python -m pose_lift.benchmarks.floor_sheet [FOLDER_FOR_SHEETS]. Do not publish the sheets, whose art is others'.
"""

from __future__ import annotations

import json
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from .. import api
from ..core.body import rotations
from ..core.body.skeleton import BONE_INDEX, SIDES, TIP_BASIS
from ..core.rigs.mannequin import CARRIERS, mannequin_body, mannequin_rig
from ..pose_lift_addon.armature.keying import character_objects, key_takes
from ..pose_lift_addon.armature.mannequin import add_mannequin
from ..pose_lift_addon.armature.rig_handle import RigHandle, rig_handle
from ..pose_lift_addon.armature.rig_reading import read_floats
from ..pose_lift_addon.export import files, scene
from ..pose_lift_addon.export.runtime import leave
from .data import data_path
from .report import ResultTable
from .rig_sheet import TILE, add_rigify, render

_BONES = {"hand": "hand", "elbow": "forearm", "knee": "shin", "foot": "toe", "seat": "thigh", "shoulder": "upper_arm"}
_AROUND = 0.19
"""In metres: the vertices this near to a joint are its part's."""
_A_ROW = 8


def dressed(obj: Any) -> Any:
    """A rig without a mesh gets the mannequin's body, on its nearest deforming bones."""
    handle = rig_handle(obj)
    anatomy, rig = handle.retargeter.anatomy, handle.rig
    body = mannequin_body(anatomy.lengths)
    local = np.array(body.vertices)[:, None] - mannequin_rig(anatomy.lengths).heads[1 : 1 + len(anatomy.heads)]
    shares = np.array(body.weights) @ np.eye(len(anatomy.heads))[CARRIERS]
    points = np.einsum("vc,vci->vi", shares, anatomy.heads + rotations.apply(anatomy.rest, local))
    mesh = bpy.data.meshes.new("Body")
    mesh.from_pydata((points @ anatomy.facing.T).tolist(), [], body.faces)
    mesh.shade_smooth()
    skin = bpy.data.objects.new("Body", mesh)
    bpy.context.scene.collection.objects.link(skin)
    skin.modifiers.new("Armature", "ARMATURE").object = obj
    middles = (anatomy.heads + 0.3 * rotations.apply(anatomy.rest, anatomy.lengths @ TIP_BASIS)) @ anatomy.facing.T
    deforming = np.flatnonzero([obj.data.bones[name].use_deform for name in rig.names])
    nearest = deforming[rotations.norm(middles[:, None] - (rig.heads + rig.tails)[deforming] / 2).argmin(1)]
    twins = handle.retargeter.skin.bones[: len(nearest)]
    for bone, weights in zip(np.where((twins >= 0) & np.isin(twins, deforming), twins, nearest), shares.T, strict=True):
        group = skin.vertex_groups.get(rig.names[bone]) or skin.vertex_groups.new(name=rig.names[bone])
        for weight in np.unique(weights[weights > 0]):
            group.add(np.flatnonzero(weights == weight).tolist(), weight, "ADD")
    return obj


def skinned_rigs() -> Iterator[tuple[str, RigHandle]]:
    files.open_empty()
    yield "Mannequin", rig_handle(add_mannequin())
    for name, file in (("Mixamo", "mixamo_original.fbx"), ("Soldier", "mixamo_Soldier.glb")):
        yield name, scene.open_character(data_path("samples", "rigs", file))
    files.open_empty()
    yield "Rigify", rig_handle(dressed(add_rigify()))


def _vertices(handle: RigHandle) -> np.ndarray:
    """(V, 3) in the scene, in the metres of a body of average size."""
    graph, parts = bpy.context.evaluated_depsgraph_get(), []
    for each in character_objects(handle.obj):
        if each.type == "MESH" and each.find_armature():
            shown, matrix = each.evaluated_get(graph), np.array(each.matrix_world)
            parts.append(read_floats(shown.data.vertices, "co", 3) @ matrix[:3, :3].T + matrix[:3, 3])
    return np.concatenate(parts) / rotations.norm(handle.to_scene()[:3, 0])


def gaps(handle: RigHandle, parts: list[str], floor: float) -> tuple[float, float]:
    """In centimetres: the highest that a resting part's skin is over the floor, and the lowest that any skin is."""
    points, to_scene, highest = _vertices(handle), handle.to_scene(), []
    joints = (handle.current_motion().bone_heads()[0] @ to_scene[:3, :3].T + to_scene[:3, 3]) / rotations.norm(
        to_scene[:3, 0]
    )
    for part in parts:
        kind = {"feet": "foot"}.get(part, part.removesuffix("s"))
        near = [rotations.norm(points - joints[BONE_INDEX[f"{side}_{_BONES[kind]}"]]) < _AROUND for side in SIDES]
        highest.append((min if part == kind else max)(points[each, 2].min() for each in near))
    return 100 * (max(highest) - floor), 100 * (points[:, 2].min() - floor)


def _floor(handle: RigHandle, height: float) -> None:
    unit = float(rotations.norm(handle.to_scene()[:3, 0]))
    bpy.ops.mesh.primitive_cube_add(
        size=1, location=(0, 0, (height - 0.01) * unit), scale=(5 * unit, 5 * unit, 0.02 * unit)
    )


def main(arguments: list[str]) -> None:
    from PIL import Image

    cases = [case for case in json.loads(data_path("cases", "cases.json").read_text()) if case["group"] == "floor"]
    takes, rows = [api.lift(data_path("cases", "floor", case["input"][0])).take() for case in cases], {}
    with files.quiet(), tempfile.TemporaryDirectory() as folder:
        for name, handle in skinned_rigs():
            handle.obj.data.pose_position = "REST"
            floor = float(_vertices(handle)[:, 2].min())
            handle.obj.data.pose_position = "POSE"
            _floor(handle, floor)
            sheet = Image.new("RGB", (TILE * _A_ROW, TILE * -(-2 * len(cases) // _A_ROW)), (205, 215, 225))
            for pin in (False, True):
                found = []
                for number, (case, take) in enumerate(zip(cases, takes, strict=True)):
                    key_takes(handle.obj, [take], api.KeyOptions(pin_feet=pin))
                    bpy.context.scene.frame_set(1)
                    found.append(gaps(handle, case["rests"], floor))
                    for side in (0, 1) if arguments and pin else ():
                        tile, (y, x) = render(handle, folder, 90 * side, 3), divmod(2 * number + side, _A_ROW)
                        sheet.paste(tile, (x * TILE, y * TILE), tile)
                over, under = np.array(found).T
                within = ((over < 1.5) & (under > -1.5)).sum()
                rows[name + ", --no-pin-feet" * (not pin)] = [np.median(over), over.max(), under.min(), within]
            if arguments:
                sheet.save(Path(arguments[0], f"{name}.png"))
    columns = ("resting part: median gap", "largest", "deepest skin", f"of {len(cases)} within 1.5")
    print(ResultTable("Skin and floor", "Centimetres.", "rig", columns, dict(rows)).markdown(), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
    leave(0)
