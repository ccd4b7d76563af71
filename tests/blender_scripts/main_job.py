"""Install the extension's zip in an empty profile, and do the main job with it. Arguments: zip, examples, output."""

import os
import shutil
import sys
import threading
import traceback
from importlib import import_module
from pathlib import Path

import bpy

PACKAGE = "bl_ext.user_default.pose_lift"


def commands(examples, folder):
    """The command line in this process, as `blender --command` runs it."""
    run = import_module(f"{PACKAGE}.cli.main").run
    (folder / "in").mkdir()
    for name in ("a.csv", "走る.csv"):
        shutil.copy(examples / "kick.csv", folder / "in" / name)
    batch = ["batch", str(folder / "in" / "*.csv"), "--output-dir", str(folder / "out"), "--timeout", "120"]
    assert run([*batch, "--format", "bvh"], in_blender=True) == 0
    assert sorted(path.name for path in folder.glob("out/*.bvh")) == ["a.bvh", "走る.bvh"]
    assert run(["detect", str(examples / "kick.jpg"), "-o", str(folder / "marks.csv")], in_blender=True) == 0
    (folder / "photos").mkdir()
    shutil.copy(examples / "kick.jpg", folder / "photos")
    assert run(["detect", str(folder / "photos"), "-o", str(folder / "all.csv")], in_blender=True) == 0


def main(archive, examples, output):
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.extensions.package_install_files(filepath=str(archive), repo="user_default", enable_on_install=True)
    bpy.ops.wm.save_userpref()
    threading.Thread.start = None  # Blender forbids threads in its own process
    bpy.ops.pose_lift.add_mannequin()
    rig = bpy.context.object
    bpy.ops.pose_lift.load_reference(filepath=str(examples / "kick.jpg"))
    bpy.ops.pose_lift.import_landmarks(filepath=str(examples / "kick_markers.csv"))
    for method in ("network", "retrieval"):  # the second needs SciPy
        bpy.context.scene.pose_lift.method = method
        assert bpy.ops.pose_lift.solve() == {"FINISHED"}
        bpy.context.view_layer.update()
        assert rig.pose.bones["foot.R"].head.z > rig.pose.bones["foot.L"].head.z + 0.35
    bpy.context.scene.pose_lift.method = "network"
    assert bpy.ops.pose_lift.detect() == {"FINISHED"}
    assert bpy.ops.pose_lift.key_file(filepath=str(examples / "kick.csv")) == {"FINISHED"}
    assert rig.animation_data.action.frame_range[1] > 50
    assert "scipy" in sys.modules
    bpy.ops.wm.save_as_mainfile(filepath=str(output))
    assert list(Path(bpy.utils.extension_path_user(PACKAGE, path="cache")).glob("*.npz"))
    commands(examples, output.parent)
    print("The main job ran to its end", flush=True)


try:
    main(*map(Path, sys.argv[-3:]))
except BaseException:
    traceback.print_exc()
    os._exit(1)
os._exit(0)
