"""An export has its source's hierarchy, node types and rest pose, as other readers than Blender's see it."""

import json
from base64 import b64encode

import numpy as np
import pytest
from engine_readers import khronos_errors, read_fbx, read_glb
from poses import stepping, walking
from rigs import build, joints, take_of, without, world_heads

from pose_lift.core.body import rotations
from pose_lift.core.io.engines.fbx_records import FbxFile
from pose_lift.core.rigs.keys.takes import KeyOptions
from pose_lift.core.rigs.rest_rig import transforms

pytest.importorskip("bpy")

from pose_lift.pose_lift_addon.armature.keying import key_takes
from pose_lift.pose_lift_addon.armature.mannequin import add_armature, add_mannequin
from pose_lift.pose_lift_addon.export.files import quiet
from pose_lift.pose_lift_addon.export.scene import check_rig, write_scene

WALK, BONE = [take_of(walking(13), 12.5)], 5


def places(described, pose=None):
    """Each node's place in metres, from its default transform or the one in `pose`."""

    def world(name):
        if name not in described["nodes"]:
            return np.diag([*[described["metres"]] * 3, 1])
        parent, _, default = described["nodes"][name]
        translation, xyzw, scale = map(np.array, pose[name] if pose else default)
        return world(parent) @ transforms(rotations.to_matrix(np.roll(xyzw, 1)) * scale, translation)

    return {name: world(name)[:3, 3] for name in described["nodes"]}


def gaps(points):
    points = np.array([*points])
    return np.linalg.norm(points[:, None] - points, axis=-1)


def at_the_end(bpy):
    """The keyed rig that is still open."""
    obj = next(each for each in bpy.data.objects if each.type == "ARMATURE")
    bpy.context.scene.frame_set(bpy.context.scene.frame_end)
    return dict(zip(obj.pose.bones.keys(), world_heads(bpy, obj, obj.pose.bones.keys()), strict=True))


@pytest.fixture
def unreal(bpy, tmp_path):
    """Z up, with a `root` joint that Blender imports as the armature object, and a clip of its own."""
    obj = add_armature(build(without(joints(fingers=False), "root")), "root")
    mesh = bpy.data.objects.new("Skin", bpy.data.meshes.new("Skin"))
    mesh.data.from_pydata([(0, 0, 1), (0.1, 0, 1), (0, 0.1, 1)], [], [(0, 1, 2)])
    mesh.vertex_groups.new(name="hips").add([0, 1, 2], 1, "REPLACE")
    bpy.context.scene.collection.objects.link(mesh)
    mesh.parent = mesh.modifiers.new("Armature", "ARMATURE").object = obj
    key_takes(obj, [take_of(stepping(7), 24)])
    with quiet():
        settings = {"axis_up": "Z", "axis_forward": "Y", "armature_nodetype": "ROOT", "add_leaf_bones": False}
        bpy.ops.export_scene.fbx(filepath=str(tmp_path / "unreal.fbx"), **settings)
    return tmp_path / "unreal.fbx"


@pytest.mark.parametrize("name", ["unreal", "mixamo_original.fbx", "biped_rocketbox_Male_Adult_08.fbx"])
def test_an_fbx_keeps_every_node_and_plays_the_keys(bpy, tmp_path, request, name):
    rig = (
        request.getfixturevalue("unreal")
        if name == "unreal"
        else request.getfixturevalue("data") / "samples/rigs" / name
    )
    assert name == "unreal" or FbxFile.parse(rig.read_bytes()).to_bytes() == rig.read_bytes()
    options = KeyOptions(name="Walk", root_motion="root" if name == "unreal" else "hips")
    write_scene(WALK, tmp_path / "out.fbx", rig, options)
    source, output, keyed = read_fbx(rig), read_fbx(tmp_path / "out.fbx"), at_the_end(bpy)
    assert output["nodes"] == source["nodes"] and [*output["clips"]] == ["Walk"] and output["fps"] == 12.5
    assert output["clips"]["Walk"]["seconds"] == pytest.approx(12 / 12.5)
    played = places(output, output["clips"]["Walk"]["end"])
    assert np.allclose(gaps(played[name] for name in keyed), gaps(keyed.values()), atol=1e-4)
    assert np.allclose(
        [np.linalg.norm(played[name]) for name in keyed], np.linalg.norm([*keyed.values()], axis=1), atol=1e-4
    )
    assert name != "unreal" or np.linalg.norm(played["root"]) > 0.3


def test_unreals_root_is_a_joint_in_gltf_too(bpy, tmp_path, unreal):
    write_scene(WALK, tmp_path / "out.glb", unreal, KeyOptions(root_motion="root"))
    gltf = read_glb(tmp_path / "out.glb")
    (root,) = gltf["scenes"][0]["nodes"]
    assert gltf["nodes"][root]["name"] == "root" and root in gltf["skins"][0]["joints"]
    assert {"node": root, "path": "translation"} in [each["target"] for each in gltf["animations"][0]["channels"]]
    assert khronos_errors(tmp_path / "out.glb") == []


def test_a_new_fbx_has_the_rest_pose_in_its_defaults(bpy, tmp_path):
    write_scene(WALK, tmp_path / "out.fbx")
    rest = {bone.name: bone.head_local for bone in bpy.data.objects["Mannequin"].data.bones}
    output = read_fbx(tmp_path / "out.fbx")
    assert all(output["nodes"][name][1] == BONE for name in rest)
    assert np.allclose([places(output)[name][[0, 2, 1]] * (1, -1, 1) for name in rest], [*rest.values()], atol=1e-4)


@pytest.mark.parametrize("name", ["mixamo_Soldier.glb", "khronos_CesiumMan.glb", "vrm_cryptovoxels.vrm"])
def test_a_gltf_keeps_every_node_and_is_valid(bpy, tmp_path, data, name):
    source = read_glb(rig := data / "samples" / "rigs" / name)
    write_scene(WALK, tmp_path / "out.glb", rig, KeyOptions(name="Walk"))
    output, keyed = read_glb(tmp_path / "out.glb"), at_the_end(bpy)
    for before, after in zip(source["nodes"], output["nodes"], strict=True):
        assert before == after or ("matrix" in before and before.get("children") == after.get("children"))
    assert [skin["joints"] for skin in source["skins"]] == [skin["joints"] for skin in output["skins"]]
    assert source.get("extensions") == output.get("extensions") and len(output["animations"]) == 1
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.context.scene.render.fps, bpy.context.scene.frame_end = 25, 24
    with quiet():
        bpy.ops.import_scene.gltf(filepath=str(tmp_path / "out.glb"))
    assert np.allclose([*at_the_end(bpy).values()], [*keyed.values()], atol=1e-3)
    assert khronos_errors(tmp_path / "out.glb") == []


@pytest.mark.parametrize("suffix", [".fbx", ".glb", ".blend"])
@pytest.mark.parametrize("source", [".fbx", ".glb", ".blend"])
def test_a_rigs_own_clips_survive_a_new_strip(bpy, tmp_path, source, suffix):
    rig, output = tmp_path / f"rig{source}", tmp_path / f"out{suffix}"
    write_scene([take_of(stepping(49), 24)], rig, options=KeyOptions(name="March"))
    write_scene(WALK, output, rig, KeyOptions(name="Walk", destination="nla"))
    if suffix == ".fbx":
        seconds = {name: clip["seconds"] for name, clip in read_fbx(output)["clips"].items()}
    elif suffix == ".glb":
        gltf = read_glb(output)
        seconds = {
            clip["name"]: gltf["accessors"][clip["samplers"][0]["input"]]["max"][0] for clip in gltf["animations"]
        }
    else:
        bpy.ops.wm.open_mainfile(filepath=str(output))
        rate = bpy.context.scene.render.fps / bpy.context.scene.render.fps_base
        seconds = {
            "March" if "March" in each.name else each.name: np.ptp(each.frame_range) / rate for each in bpy.data.actions
        }
    assert seconds == pytest.approx({"March": 2, "Walk": 0.96}, abs=0.021)


@pytest.mark.parametrize("suffix", [".fbx", ".glb"])
def test_hidden_meshes_and_driven_shape_keys(bpy, tmp_path, suffix):
    obj = add_mannequin()
    (body,), shelf = obj.children, bpy.data.collections.new("Shelf")
    bpy.context.scene.collection.children.link(shelf)
    for name in ("Shelved", "Spare"):
        shelf.objects.link(copy := body.copy())
        copy.name, copy.hide_render, copy.data = name, name == "Spare", body.data.copy()
    body.shape_key_add(name="Basis")
    (bulge := body.shape_key_add(name="Bulge")).data[0].co.x += 0.1
    bulge.driver_add("value").driver.expression = "frame / 20"
    body.hide_viewport = bpy.context.view_layer.layer_collection.children["Shelf"].exclude = True
    (note,) = write_scene(WALK, tmp_path / f"out{suffix}", use_open_file=True)
    assert note.endswith(": Spare") and body.hide_viewport and "Shelved" not in bpy.context.scene.collection.objects
    bpy.ops.wm.read_homefile(use_empty=True)
    with quiet():
        (bpy.ops.import_scene.fbx if suffix == ".fbx" else bpy.ops.import_scene.gltf)(
            filepath=str(tmp_path / f"out{suffix}")
        )
    assert {"Shelved", "Mannequin Body"} <= {*bpy.data.objects.keys()} and "Spare" not in bpy.data.objects
    bpy.context.scene.frame_set(50)
    assert bpy.data.shape_keys[0].key_blocks["Bulge"].value == pytest.approx(13 / 20)


@pytest.mark.parametrize("version", [0, 1])
def test_a_vrm_files_own_table_comes_first(bpy, tmp_path, version):
    """Here it skips the first bone of the back, which names and structure would not. The buffer is in the JSON."""
    write_scene(WALK, tmp_path / "plain.glb")
    gltf, content = read_glb(tmp_path / "plain.glb"), (tmp_path / "plain.glb").read_bytes()
    nodes = {node["name"]: number for number, node in enumerate(gltf["nodes"])}
    table = {"hips": "hips", "spine": "spine_middle", "chest": "spine_upper", "neck": "neck_upper", "head": "head"}
    for side in ("left", "right"):
        parts = {"UpperArm": "upper_arm", "LowerArm": "forearm", "UpperLeg": "thigh", "LowerLeg": "shin"}
        table |= {side + part: f"{name}.{side[0].upper()}" for part, name in parts.items()}
    bones = {bone: {"bone": bone, "node": nodes[name]} for bone, name in table.items()}
    gltf["extensions"] = {
        ("VRM", "VRMC_vrm")[version]: {"humanoid": {"humanBones": bones if version else [*bones.values()]}}
    }
    binary = content[-gltf["buffers"][0]["byteLength"] :]
    gltf["buffers"][0]["uri"] = "data:application/octet-stream;base64," + b64encode(binary).decode()
    (rig := tmp_path / "avatar.gltf").write_text(json.dumps(gltf))
    found = check_rig(rig)
    assert "VRM" in found.source and found.bones["left_hand"] == "hand.L"
    assert (found.bones["spine"], found.bones["neck"]) == ("spine_middle", "neck_upper")
    write_scene(WALK, tmp_path / "out.glb", rig)
    assert read_glb(tmp_path / "out.glb")["nodes"] == gltf["nodes"]
