"""From a clip in the panel to a file for an engine, and back."""

import numpy as np
import pytest
from clip_sittings import active, drag, played
from engine_readers import khronos_errors, read_fbx, read_glb
from sittings import EXAMPLES, bones_of

pytestmark = pytest.mark.usefixtures("addon")


def keyed(bpy, **options):
    bpy.ops.pose_lift.add_mannequin()
    for name, value in options.items():
        setattr(bpy.context.scene.pose_lift_animation, name, value)
    bpy.ops.pose_lift.key_file(filepath=str(EXAMPLES / "kick.csv"))
    return active(bpy).rig


def state(bpy):
    scene = bpy.context.scene
    objects = [(each.name, each.select_get(), each.mode) for each in scene.objects]
    return objects, bpy.context.object, scene.frame_start, scene.frame_end, scene.frame_current, active(bpy).clip.row


@pytest.mark.parametrize("suffix", ["glb", "fbx"])
@pytest.mark.parametrize(
    "options", [{}, {"destination": "nla", "start_frame": 300}, {"root_motion": "object"}], ids=str
)
def test_the_file_plays_the_corrected_clip_and_holds_nothing_else(bpy, tmp_path, suffix, options):
    rig, start = keyed(bpy, **options), options.get("start_frame", 1)
    bpy.ops.pose_lift.key_again()
    drag(bpy, start + 20)
    bpy.ops.object.mode_set(mode="POSE")
    wanted, before = played(bpy, [start, start + 20, start + 50]), state(bpy)
    names, count = [bone.name for bone in bones_of(rig).values()], len(rig.data.bones)
    assert bpy.ops.pose_lift.export_clip(filepath=str(tmp_path / "kick"), format=suffix) == {"FINISHED"}
    assert state(bpy) == before

    bpy.ops.wm.read_homefile(use_empty=True)
    path, scene = str(tmp_path / f"kick.{suffix}"), bpy.context.scene
    bpy.ops.import_scene.gltf(filepath=path) if suffix == "glb" else bpy.ops.import_scene.fbx(filepath=path)
    (rig,) = (each for each in scene.objects if each.pose)
    assert len(bpy.data.actions) == 1 and len(rig.data.bones) == count
    assert not any(each.type == "EMPTY" for each in scene.objects)
    for offset, places in zip((0, 20, 50), wanted, strict=True):
        scene.frame_set(round(bpy.data.actions[0].frame_range[0]) + offset)
        found = [rig.matrix_world @ rig.pose.bones[name].head for name in names]
        assert np.abs(np.array(found) - places).max() < 0.001


def test_other_readers_take_the_files_and_no_object_loses_its_name(bpy, tmp_path):
    rig = keyed(bpy)
    bpy.context.scene.collection.objects.link(other := bpy.data.objects.new("Armature", None))
    for name in ("walk.glb", "walk.fbx"):
        bpy.ops.pose_lift.export_clip(filepath=str(tmp_path / name))
    assert (rig.name, other.name) == ("Mannequin", "Armature")
    assert [each["name"] for each in read_glb(tmp_path / "walk.glb")["animations"]] == ["walk"]
    assert [*read_fbx(tmp_path / "walk.fbx")["clips"]] == ["walk"] and not khronos_errors(tmp_path / "walk.glb")


def test_nothing_is_written_over_another_kind_of_file_or_for_keys_that_do_not_play(bpy, tmp_path):
    rig, picture = keyed(bpy), (EXAMPLES / "kick.jpg").read_bytes()
    (tmp_path / "a.glb").write_bytes(picture)
    with pytest.raises(RuntimeError, match="not replaced"):
        bpy.ops.pose_lift.export_clip(filepath=str(tmp_path / "a.glb"))
    rig.animation_data.action = None
    with pytest.raises(RuntimeError, match="No rig plays"):
        bpy.ops.pose_lift.export_clip(filepath=str(tmp_path / "b.glb"))
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [picture]
