"""Fixing a pose by its handles in a real window, with simulated clicks. Argument: the examples."""

import sys
from pathlib import Path

import bpy
import numpy as np

sys.path.insert(0, str(Path(__file__).parent))
from driver import (
    begin,
    click,
    drag,
    drop,
    gap,
    grab,
    handle,
    handles,
    in_window,
    joints,
    key,
    look,
    modal_operators,
    module,
    move,
    press,
    reference,
    run,
    send,
    viewport,
)

EXAMPLES = Path(sys.argv[-1])


def said():
    return [str(edit) for edit in module("pose_lift_addon.reference.edits").read(reference())]


def undone(before):
    """One step takes the last gesture back."""
    yield from key("Z", ctrl=True)
    assert gap(joints(), before) < 1e-5 and not said()


def lean_and_choose(before):
    forearm = handle("flip", "right_forearm")
    yield from drag(forearm, forearm + np.array([0, -30]))
    assert said()[0].startswith("right_forearm leaning") and joints()["hand.R"][1] < before["hand.R"][1] - 0.03
    yield from undone(before)
    yield from move(forearm)
    yield from send("LEFTMOUSE", "PRESS")
    for typed in ("MINUS", "FOUR", "NINE", "BACK_SPACE", "NUMPAD_0"):
        yield from key(typed)
    yield from send("LEFTMOUSE", "RELEASE")
    assert said() == ["right_forearm leaning -40°"]
    yield from undone(before)

    yield from press("alternative", step=0)
    yield from move(handle("pose", "2"))
    assert gap(joints(), before) < 1e-5, "a ghost leaves the rig alone"
    yield from key("LEFTMOUSE")
    assert gap(joints(), before) > 0.08 and handles()["pose", "2"].value
    yield from click(handle("close", "poses"))
    assert ("pose", "0") not in handles()
    yield from undone(before)


def drag_in_3d(before):
    dragging = module("pose_lift_addon.operators.dragging")
    marker, wrist = tuple(reference().markers["right_wrist"].co), handle("joint", "right_wrist")
    yield from drag(wrist, wrist + np.array([-10, 15]))
    assert reference().markers["right_wrist"].co[1] < marker[1] - 20 and not said(), "from the front it is the marker"
    yield from undone(before)

    yield from look(-80, perspective="PERSP", distance=4.5)
    wrist = handle("joint", "right_wrist")
    yield from move(wrist + 30)
    assert ("joint", "right_wrist") in dragging.near and ("joint", "left_ankle") not in dragging.near
    yield from grab(wrist, wrist + np.array([35, 25]))
    assert joints()["hand.R"][1] < before["hand.R"][1] - 0.1, "the rig follows before the release"
    yield from key("ESC")
    yield from send("LEFTMOUSE", "RELEASE")
    assert gap(joints(), before) < 1e-5 and not said()
    yield from drag(wrist, wrist + np.array([35, 25]))
    assert said()[0].startswith("right_wrist at a depth") and tuple(reference().markers["right_wrist"].co) == marker
    yield from undone(before)

    back = handle("back", "back")
    yield from drag(back, back + np.array([15, 0]))
    assert said()[0].startswith("back arched")
    yield from undone(before)
    yield from click(handle("joint", "right_knee"))
    assert said() == ["right_leg straight"]
    yield from undone(before)
    yield from click(handle("floor", "left_foot"))
    assert said() == ["left_foot off the floor"] and not handles()["floor", "left_foot"].value
    yield from undone(before)


def touch_and_pin(before):
    yield from look(0)
    yield from drop("right_wrist", "right_hip")
    assert said() == ["right_hand on right_hip"] and np.linalg.norm(joints()["hand.R"] - joints()["thigh.R"]) < 0.25
    reference().edits = ""  # the hand stays where it is, as if the picture showed it there
    yield from press("ed.undo_push")
    yield from press("view_reference")
    yield from click(next(handle(*key) for key in handles() if key[0] == "offer" and key[1].startswith("right_hand")))
    assert said()[0].startswith("right_hand on")
    for _ in range(2):
        yield from key("Z", ctrl=True)
    yield from undone(before)

    yield from look(0)
    yield from drag(handle("joint", "left_wrist"), in_window(before["head"] + (0, 0, 0.1)), ctrl=True)
    assert said() == ["left_hand on head"]
    yield from undone(before)
    yield from look(0, elevation=25)
    yield from drag(handle("joint", "right_wrist"), in_window((-0.6, 0, 0.9)), ctrl=True)
    assert reference().anchors["right_hand"].target.name == "Table" and 0.9 < joints()["hand.R"][2] < 0.97
    yield from undone(before)


def sit_with_no_picture():
    yield from press("remove_reference")
    for bone in bpy.data.objects["Mannequin"].pose.bones:
        bone.matrix_basis.identity()
    with viewport():
        bpy.ops.object.mode_set(mode="POSE")
    yield from press("pose_freely")
    yield from look(90)
    yield from drag(handle("joint", "pelvis"), in_window((0, 0.7, 0.35)))
    seated = joints()
    assert said() == ["seat pinned"] and 0.5 < seated["thigh.L"][2] < 0.58 and seated["foot.L"][2] < 0.12
    assert seated["foot.L"][1] < seated["thigh.L"][1] - 0.3, "the feet are in front of the box"
    yield from look(0)
    wrist = handle("joint", "left_wrist")
    yield from drag(wrist, wrist + np.array([-40, 70]))
    assert np.linalg.norm(handle("joint", "left_wrist") - wrist - (-40, 70)) < 4
    yield from press("mirror")
    assert joints()["hand.R"][2] > joints()["hand.L"][2] + 0.2
    for kind, name in (("joint", "right_wrist"), ("joint", "left_knee"), ("back", "back"), ("floor", "left_foot")):
        yield from click(handle(kind, name), "RIGHTMOUSE")
        yield from key("ESC")
    bpy.data.objects["Box"].location.y += 0.3
    yield
    assert abs(joints()["thigh.L"][1] - seated["thigh.L"][1] - 0.3) < 0.02


def session():
    yield from begin()
    with viewport():
        for name, (x, y), height in (("Table", (-0.65, 0), 0.9), ("Box", (0, 0.75), 0.45)):
            bpy.ops.mesh.primitive_cube_add(size=1, location=(x, y, height / 2), scale=(0.4, 0.4, height))
            bpy.context.object.name = name
    yield from press("add_mannequin")
    yield from press("load_reference", filepath=str(EXAMPLES / "kick.jpg"))
    yield from press("import_landmarks", filepath=str(EXAMPLES / "kick_markers.csv"))
    before = joints()
    yield from lean_and_choose(before)
    yield from drag_in_3d(before)
    yield from touch_and_pin(before)
    yield from sit_with_no_picture()
    assert not modal_operators()
    print("The session ran to its end")


run(session())
