"""Posing fingers in a real window, with simulated clicks. Argument: the examples."""

import sys
from pathlib import Path

import bpy
import numpy as np

sys.path.insert(0, str(Path(__file__).parent))
from driver import (
    begin,
    drag,
    grab,
    handle,
    handles,
    key,
    modal_operators,
    press,
    reference,
    run,
    send,
)

EXAMPLES = Path(sys.argv[-1])
TIP, STEP = ("marker", "left_index_4"), np.array([-40, 60])


def joints():
    bpy.context.view_layer.update()
    rig = bpy.data.objects["Mannequin"]
    return {bone.name: np.array(rig.matrix_world @ bone.tail) for bone in rig.pose.bones}


def moved(one, other, within=1e-4):
    return {name for name in one if np.linalg.norm(one[name] - other[name]) > within}


def drag_a_finger():
    assert TIP not in handles(), "a hand this small has no handles"
    yield from press("zoom_to_hand", side="LEFT")
    assert len([name for _, name in handles() if name[-1].isdigit() and name.startswith("left")]) == 20
    start, before = handle(*TIP), joints()
    yield from grab(start, start + STEP)
    assert "index_3.L" in moved(joints(), before)
    yield from key("ESC")
    yield from send("LEFTMOUSE", "RELEASE")
    assert not moved(joints(), before) and TIP[1] not in reference().markers

    yield from drag(start, start + STEP)
    assert np.linalg.norm(handle(*TIP) - start - STEP) < 2
    dragged = joints()
    assert "index_3.L" in moved(dragged, before) and not {"forearm.L", "head", "index_3.R"} & moved(dragged, before)
    yield from key("Z", ctrl=True)
    assert not moved(joints(), before)
    yield from key("Z", ctrl=True, shift=True)
    yield from press("solve")
    assert not moved(joints(), dragged, 0.03) and not reference().left_hand.kept


def copy_and_shape():
    before = joints()
    yield from press("copy_hand", side="LEFT")
    assert "index_3.R" in moved(joints(), before) and reference().right_hand.kept == 5
    reference().right_hand.shape = "FIST"
    yield from press("view_reference")
    assert TIP not in handles() and not reference().right_hand.kept


def session():
    yield from begin()
    yield from press("add_mannequin")
    yield from press("load_reference", filepath=str(EXAMPLES / "kick.jpg"))
    yield from press("import_landmarks", filepath=str(EXAMPLES / "kick_markers.csv"))
    yield from drag_a_finger()
    yield from copy_and_shape()
    assert not modal_operators()
    print("The session ran to its end")


run(session())
