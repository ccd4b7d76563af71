"""Hand on hip, tree, cross-legged and on a box, each from Detect in at most three corrections, with simulated clicks.

Arguments: a folder with `PHOTOS` and `CHARACTER` from the data folder, and `all` for every pose on every rig, or `some`
for each pose on one. A .blend of each result is left in the folder. The tree's picture is a render of the mannequin.
"""

import sys
from dataclasses import replace
from itertools import product
from pathlib import Path

import addon_utils
import bpy
import numpy as np

sys.path.insert(0, str(Path(__file__).parent))
from driver import (
    begin,
    click,
    drag,
    drop,
    handle,
    in_window,
    key,
    look,
    modal_operators,
    module,
    press,
    reference,
    run,
    viewport,
)

FOLDER, EXTENT = Path(sys.argv[-2]), sys.argv[-1]
CHARACTER, BOX_HEIGHT = "mixamo_Soldier.glb", 0.45
PHOTOS = {"hip": ("039.jpg", (350, 280)), "cross": ("easy.jpg", None), "box": ("013.jpg", (360, 230))}
PICTURES = PHOTOS | {"tree": ("tree.png", None)}


def posed():
    return module("core.posing.record").from_text(reference().record).left


def place(joint):
    return posed().joints((joint,))[0, 0]


def distance(joint, other):
    return np.linalg.norm(place(joint) - place(other))


def new_scene(rig):
    with viewport():
        bpy.ops.wm.read_homefile(use_empty=True)
    yield
    yield from begin()
    with viewport():
        if rig == "mannequin":
            bpy.ops.pose_lift.add_mannequin()
        elif rig == "mixamo":
            bpy.ops.import_scene.gltf(filepath=str(FOLDER / CHARACTER))
            bpy.context.view_layer.objects.active = next(each for each in bpy.data.objects if each.pose)
            bpy.context.object.animation_data_clear()
        else:
            addon_utils.enable("rigify", default_set=True)
            bpy.ops.object.armature_human_metarig_add()
            bpy.ops.pose.rigify_generate()
    yield


def render_tree():
    yield from new_scene("mannequin")
    turns = {"left_thigh": (-35, -40, 60), "left_shin": (125, 0, 0), "right_thigh": (0, -3, 0)}
    rig = module("pose_lift_addon.armature.rig_handle").rig_handle(bpy.data.objects["Mannequin"])
    rotvecs = np.radians([[turns.get(bone, (0, 0, 0)) for bone in module("core.body.skeleton").BONE_NAMES]])
    rig.apply(replace(rig.current_motion(), wxyz=module("core.body.rotations").from_rotvec(rotvecs)))
    scene = bpy.context.scene
    with viewport():
        bpy.ops.pose_lift.pose_freely()
        bpy.ops.pose_lift.touch(part="left_foot", other="right_thigh")
        bpy.ops.pose_lift.touch(part="left_hand", other="right_hand")
        bpy.ops.object.camera_add(location=(0.7, -3.3, 1.15), rotation=np.radians([86, 0, 12]), align="WORLD")
        scene.camera, scene.render.engine = bpy.context.object, "BLENDER_WORKBENCH"
        scene.display.render_aa, scene.render.filepath = "FXAA", str(FOLDER / "tree.png")
        scene.render.resolution_x, scene.render.resolution_y = 512, 640
        bpy.ops.render.render(write_still=True)


def hip():
    yield from click(handle("offer", "left_hand left_hip"))
    assert distance("left_wrist", "left_hip") < min(distance("left_elbow", "left_hip"), 0.4)


def tree():
    yield from click(handle("offer", "left_hand right_hand"))
    yield from look(90)
    yield from drop("left_ankle", "right_thigh")
    yield from look(0)
    yield from click(handle("joint", "right_knee"))
    assert place("left_ankle")[2] > place("right_knee")[2] and place("right_ankle")[2] < 0.15


def cross():
    yield from look(20, (0, 0, 0.4), 25, 2.6)
    yield from drop("left_wrist", "left_knee")
    yield from drop("right_wrist", "right_knee")
    assert place("pelvis")[2] < 0.3 and distance("left_ankle", "right_ankle") < 0.3 < distance(
        "left_knee", "right_knee"
    )


def box():
    yield from click(handle("offer", "left_hand right_hand"))
    with viewport():
        bpy.ops.mesh.primitive_cube_add(size=1, location=(0, 0, BOX_HEIGHT / 2), scale=(0.4, 0.4, BOX_HEIGHT))
    yield from look(90)
    yield from drag(handle("joint", "pelvis"), in_window((0, 0, BOX_HEIGHT - 0.02)))
    assert BOX_HEIGHT < place("left_hip")[2] < BOX_HEIGHT + 0.25 and place("left_ankle")[2] < 0.15
    assert place("right_knee")[2] > place("left_knee")[2], "the legs stay crossed"


def session():
    yield from render_tree()
    rigs, poses = ("mannequin", "mixamo", "rigify"), {hip: 1, tree: 3, cross: 2, box: 2}
    for rig, pose in product(rigs, poses) if EXTENT == "all" else zip(rigs * 2, poses, strict=False):
        yield from new_scene(rig)
        picture, pixel = PICTURES[pose.__name__]
        yield from press("load_reference", filepath=str(FOLDER / picture))
        yield from press("detect", **({"pixel": pixel} if pixel else {}))
        while modal_operators():
            yield 0.1
        yield
        yield from pose()
        said = [str(edit) for edit in module("pose_lift_addon.reference.edits").read(reference())]
        print(f"{pose.__name__} on {rig}: {', '.join(said)}")
        assert len(said) == poses[pose] and not reference().problem, reference().problem
        bpy.ops.wm.save_as_mainfile(filepath=str(FOLDER / f"{pose.__name__}_{rig}.blend"), copy=True)
        for _ in said:
            yield from key("Z", ctrl=True)
        assert reference().record and not reference().edits, "each correction is one undo step"
    print("The session ran to its end")


run(session())
