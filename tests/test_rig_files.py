import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from poses import stepping
from rigs import build, joints, take_of, without, world_heads

from pose_lift.core.body.skeleton import BONE_NAMES, MEAN_LENGTHS
from pose_lift.core.body.surface import IS_FOOT
from pose_lift.core.body.vocabulary import JOINT_NAMES, LANDMARKS
from pose_lift.core.errors import InputError
from pose_lift.core.rigs.keys.takes import KeyOptions
from pose_lift.core.rigs.mannequin import RIG_NAMES
from pose_lift.core.rigs.mapping.bone_map import BoneMap, save_bone_map

pytest.importorskip("bpy")

from pose_lift.pose_lift_addon.armature.mannequin import add_armature, add_mannequin
from pose_lift.pose_lift_addon.export.files import quiet
from pose_lift.pose_lift_addon.export.scene import check_rig, open_character, write_scene


def imported(bpy, path):
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.context.scene.render.fps = 25
    with quiet():
        (bpy.ops.import_scene.fbx if path.suffix == ".fbx" else bpy.ops.import_scene.gltf)(filepath=str(path))
    return next(each for each in bpy.data.objects if each.type == "ARMATURE")


def rest_heads(obj):
    return {bone.name: (obj.matrix_world @ bone.head_local)[:] for bone in obj.data.bones}


def test_a_saved_clip_is_whole_and_no_excerpt_of_it_stays(bpy, tmp_path):
    from pose_lift import api
    from pose_lift.pose_lift_addon.armature.curves import played_curves

    api.key(api.lift(Path(__file__).parent.parent / "examples" / "kick.csv"), tmp_path / "kick.blend")
    for _ in ("as it is left", "as it is saved"):
        (rig,) = (each for each in bpy.data.objects if each.type == "ARMATURE")
        assert bpy.data.actions.keys() == ["kick"]
        assert {len(curve.keyframe_points) for curve in played_curves(rig)} == {72}
        bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "kick.blend"))


def test_the_saved_mannequin_seen_by_its_camera_matches_the_joints_to_a_millimetre(bpy, tmp_path, capfd):
    from bpy_extras.object_utils import world_to_camera_view
    from mathutils import Vector

    lengths = MEAN_LENGTHS * np.random.default_rng(1).uniform(0.85, 1.15, len(MEAN_LENGTHS))
    take = take_of(replace(stepping(12), lengths=np.tile(lengths, (12, 1))), 29.97, contacts=np.tile(IS_FOOT, (12, 1)))
    take.solution.camera.centre[:] += (40, -25)
    with quiet():
        pass  # flushes what Blender printed in earlier tests
    capfd.readouterr()
    assert write_scene([take], tmp_path / "out.blend") == []
    assert capfd.readouterr() == ("", "") and [path.name for path in tmp_path.iterdir()] == ["out.blend"]
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "out.blend"))
    scene, obj = bpy.context.scene, bpy.data.objects["Mannequin"]
    assert (scene.frame_start, scene.frame_end) == (1, 12)
    carriers = [
        LANDMARKS[name][0] if not name.endswith("_hip") else name.replace("hip", "thigh") for name in JOINT_NAMES
    ]
    for row in (0, 7, 11):
        scene.frame_set(row + 1)
        points = world_heads(bpy, obj, [RIG_NAMES[BONE_NAMES.index(bone)] for bone in carriers])
        points[JOINT_NAMES.index("head")] = obj.pose.bones["head"].tail
        in_view = np.array([scene.camera.matrix_world.inverted() @ Vector(point) for point in points]) * (1, -1, -1)
        assert np.linalg.norm(in_view - take.solution.joints_in_view()[row], axis=1).max() < 1e-3
    x, y, _ = world_to_camera_view(scene, scene.camera, Vector(points[0]))
    assert np.allclose(
        (1920 * x, 1080 * (1 - y)), take.solution.camera.project(take.solution.motion.joints())[11, 0], atol=0.5
    )


@pytest.mark.parametrize("suffix", [".fbx", ".glb"])
@pytest.mark.parametrize("source", [None, "mixamo_original.fbx", "khronos_CesiumMan.glb"])
def test_an_export_reads_back_with_the_sources_bones_and_one_named_clip(bpy, tmp_path, request, source, suffix):
    rig = source and request.getfixturevalue("data") / "samples" / "rigs" / source
    motion, options = stepping(9), KeyOptions(name="March")
    motion.root[:, 1] -= np.arange(9) / 10
    write_scene([take_of(motion, 25)], tmp_path / f"clip{suffix}", rig, options)
    obj = next(each for each in bpy.data.objects if each.type == "ARMATURE")
    rest, expected = rest_heads(obj), []
    for frame in (1, 9):
        bpy.context.scene.frame_set(frame)
        expected.append(world_heads(bpy, obj, rest))

    obj = imported(bpy, tmp_path / f"clip{suffix}")
    assert rest_heads(obj).keys() == rest.keys() and bpy.context.scene.render.fps == 25
    assert np.allclose([rest_heads(obj)[name] for name in rest], [*rest.values()], atol=1e-3)
    assert obj.scale.x == pytest.approx(0.01 if source == "mixamo_original.fbx" else 1)
    action = obj.animation_data.action
    assert all("March" in each.name for each in bpy.data.actions) and np.ptp(action.frame_range) == pytest.approx(8)
    for frame, heads in zip(action.frame_range, expected, strict=True):
        bpy.context.scene.frame_set(round(frame))
        assert np.allclose(world_heads(bpy, obj, rest), heads, atol=1e-3)
    if suffix == ".glb":
        content = (tmp_path / "clip.glb").read_bytes()
        gltf = json.loads(content[20 : 20 + int.from_bytes(content[12:16], "little")])
        (clip,) = gltf["animations"]
        times = [gltf["accessors"][sampler["input"]] for sampler in clip["samplers"]]
        assert clip["name"] == "March" and max(each["count"] for each in times) == 9
        assert {each["min"][0] for each in times} == {0}


@pytest.mark.parametrize("suffix", [".fbx", ".glb"])
def test_a_hidden_unreal_rig_exports_its_root_motion_on_the_object(bpy, tmp_path, suffix):
    add_armature(build(without(joints(fingers=False), "root")), "root").hide_viewport = True
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "rig.blend"))
    motion = stepping(5)
    motion.root[:, 0] = np.linspace(0, 2, 5)
    write_scene(
        [take_of(motion, 25)], tmp_path / f"clip{suffix}", tmp_path / "rig.blend", KeyOptions(root_motion="root")
    )
    obj = imported(bpy, tmp_path / f"clip{suffix}")
    bpy.context.scene.frame_set(round(obj.animation_data.action.frame_range[1]))
    assert world_heads(bpy, obj, ["hips"])[0, 0] == pytest.approx(2, abs=0.05)


def test_a_users_file_keeps_its_rate_and_other_armatures_and_runs_no_scripts(bpy, tmp_path):
    add_armature(build({"hinge": (None, (0, 0, 0)), "door": ("hinge", (1, 0, 0))}), "Door")
    add_armature(build(joints()), "Extra")
    add_mannequin(name="Hero")
    script = bpy.data.texts.new("start.py")
    script.write(f"open({str(tmp_path / 'ran')!r}, 'w')")
    script.use_module, rig = True, tmp_path / "shot.blend"
    bpy.ops.wm.save_as_mainfile(filepath=str(rig))
    content, take = rig.read_bytes(), take_of(stepping(11), 48)

    (note,) = write_scene([take], tmp_path / "new" / "out.blend", rig)
    assert "Hero" in note and "Extra" in note and "Door" not in note
    assert bpy.context.scene.render.fps == 24 and bpy.data.objects["Hero"].animation_data.action.frame_range[:] == (
        1,
        6,
    )
    assert check_rig(rig, armature="Extra").bones["left_shin"] == "left_shin"
    save_bone_map(tmp_path / "map.json", BoneMap(check_rig(rig, armature="Extra").bones))
    write_scene([take], tmp_path / "out.blend", rig, bone_map=tmp_path / "map.json")
    assert bpy.data.objects["Extra"].animation_data and not bpy.data.objects["Hero"].pose_lift_bone_map
    for output, armature, cause in (
        (rig, None, "would replace an input"),
        ("x.glb", "Door", "not a humanoid"),
        ("x.glb", "Who", "only"),
    ):
        with pytest.raises(InputError, match=cause):
            write_scene([take], tmp_path / output, rig, armature=armature)
    assert rig.read_bytes() == content and not (tmp_path / "ran").exists() and not (tmp_path / "x.glb").exists()


@pytest.mark.parametrize("name", ["rig.blend", "rig.glb", "rig.gltf", "rig.fbx", "rig.obj"])
@pytest.mark.parametrize("content", [b"", b"glTF\x02\0\0\0 cut off"])
def test_a_broken_rig_file_gets_one_line(bpy, tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"^{Path(tmp_path, name)}: [^\n]*$".replace("\\", "\\\\")):
        write_scene([take_of(stepping(2))], tmp_path / "out.blend", tmp_path / name)
    assert not (tmp_path / "out.blend").exists()


def test_a_blend_with_a_version_1_bone_map_still_opens(bpy):
    bone_map = open_character(Path(__file__).parent / "fixtures" / "bone_map_v1.blend").bone_map
    assert bone_map.source == "your own map" and bone_map.bones["neck"] == "upper_neck"
