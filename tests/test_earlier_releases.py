"""What 0.2.0 stored opens whole, and what its manual showed still runs. That release wrote the fixtures."""

import inspect
import json
from pathlib import Path

import numpy as np
import pytest

from pose_lift import api

FIXTURES, EXAMPLES = Path(__file__).parent / "fixtures", Path(__file__).parent.parent / "examples"
STORED = json.loads((FIXTURES / "panel-0.2.json").read_text())
INTERFACE = json.loads((FIXTURES / "interface-0.2.json").read_text())


def assert_holds(found, stored, path):
    if isinstance(stored, dict):
        for name in stored.keys() - {"depths"}:  # those are edits now
            assert_holds(getattr(found, name), stored[name], f"{path}.{name}")
    elif isinstance(stored, list):
        for each, value in zip(sorted(found) if isinstance(found, set) else found, stored, strict=True):
            assert_holds(each, value, path)
    else:
        assert getattr(found, "name", found) == (
            pytest.approx(stored, abs=1e-3) if type(stored) is float else stored
        ), path


@pytest.fixture
def scene(addon):
    addon.ops.wm.open_mainfile(filepath=str(FIXTURES / "panel-0.2.blend"))
    return addon.context.scene


def heads(rig):
    return np.array([bone.head for bone in rig.pose.bones])


@pytest.mark.parametrize("is_saved_again", [False, True])
def test_every_setting_marker_flip_and_mapped_bone_is_there(bpy, scene, tmp_path, is_saved_again):
    from pose_lift.pose_lift_addon.armature.rig_handle import rig_handle
    from pose_lift.pose_lift_addon.reference import edits

    if is_saved_again:
        bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "again.blend"))
        bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "again.blend"))
    for name in ("pose_lift", "pose_lift_animation"):
        assert_holds(getattr(bpy.context.scene, name), STORED[name], name)
    first = bpy.context.scene.pose_lift.references[0]
    assert set(edits.flips(first)) == {"right_forearm", "left_thigh"}
    assert rig_handle(first.rig).bone_map.bones["neck"] == "neck_upper"


@pytest.mark.parametrize("number", [0, 1])
def test_a_reference_recalls_its_pose_and_can_be_worked_on(bpy, scene, number):
    reference = scene.pose_lift.references[number]
    scene.frame_set(reference.frame)
    assert heads(reference.rig) == pytest.approx(np.array(STORED["keyed"][number]), abs=1e-3)
    for bone in reference.rig.pose.bones:
        bone.matrix_basis.identity()
    assert bpy.ops.pose_lift.recall() == {"FINISHED"}
    bpy.context.view_layer.update()
    # It is the skin that rests on the floor now, and no longer the joints.
    assert heads(reference.rig) == pytest.approx(np.array(STORED["recalled"][number]), abs=0.03)
    assert bpy.ops.pose_lift.flip(segment="left_forearm") == bpy.ops.pose_lift.key_pose() == {"FINISHED"}
    assert bpy.ops.pose_lift.solve() == {"FINISHED"}


def test_the_mannequin_without_fingers_takes_a_clip(bpy, scene):
    rig = scene.pose_lift.references[0].rig
    bpy.context.view_layer.objects.active = rig
    assert bpy.ops.pose_lift.key_file(filepath=str(EXAMPLES / "kick.csv")) == {"FINISHED"}
    assert [track.name for track in rig.animation_data.nla_tracks] == ["kick_markers", "kick"]


@pytest.mark.parametrize("name", [name.removeprefix("api.") for name in INTERFACE if name.startswith("api.")])
def test_the_api_keeps_its_names_and_their_order(name):
    value, earlier = getattr(api, name), INTERFACE[f"api.{name}"]
    names = list(inspect.signature(value).parameters if callable(value) else value)
    assert names[: len(earlier)] == earlier


@pytest.mark.parametrize("name", [name.removeprefix("ops.") for name in INTERFACE if name.startswith("ops.")])
def test_the_scripted_operators_keep_their_arguments(addon, name):
    assert set(INTERFACE[f"ops.{name}"]) <= set(getattr(addon.ops.pose_lift, name).get_rna_type().properties.keys())
