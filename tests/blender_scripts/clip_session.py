"""A clip's handles and timeline in a real window, with simulated clicks. Argument: the examples."""

import sys
from pathlib import Path

import bpy
import numpy as np

sys.path.insert(0, str(Path(__file__).parent))
from driver import (
    begin,
    click,
    drag,
    grab,
    handle,
    key,
    look,
    modal_operators,
    module,
    open_timeline,
    press,
    reference,
    run,
    send,
    timeline_point,
)

EXAMPLES = Path(sys.argv[-1])
EDITS_LANE = 35


def hand(frame):
    scene, rig = bpy.context.scene, bpy.data.objects["Mannequin"]
    before = scene.frame_current
    scene.frame_set(frame)
    place = np.array(rig.pose.bones["hand.R"].head)
    scene.frame_set(before)
    return place


def said():
    return [
        (edit.subject[0], edit.frames) for edit in module("pose_lift_addon.reference.clip.store").edits_of(reference())
    ]


def session():
    scene = bpy.context.scene
    scene.frame_end, scene.render.fps = 72, 30
    yield from begin()
    yield from open_timeline()
    yield from press("add_mannequin")
    yield from press("key_file", filepath=str(EXAMPLES / "kick.csv"))
    while modal_operators():
        yield 0.1
    ankle = handle("marker", "right_ankle")
    yield from click(timeline_point(36))
    assert scene.frame_current == 36 and np.linalg.norm(handle("marker", "right_ankle") - ankle) > 30

    before, wrist = [hand(frame) for frame in (1, 34, 36)], handle("marker", "right_wrist")
    yield from grab(wrist, wrist + np.array([0, 30]))
    assert bpy.data.objects["Mannequin"].pose.bones["hand.R"].head.z > before[2][2] + 0.05, "the rig follows"
    yield from key("ESC")
    yield from send("LEFTMOUSE", "RELEASE")
    assert not said() and np.allclose(hand(36), before[2]) and np.allclose(handle("marker", "right_wrist"), wrist)
    yield from drag(wrist, wrist + np.array([0, 30]))
    assert said() == [("MarkerAt", (36, 36))] and np.linalg.norm(hand(1) - before[0]) < 0.001
    assert hand(34)[2] > before[1][2] + 0.02, "the frames nearby follow"

    yield from click(timeline_point(55))
    yield from look(np.degrees(module("pose_lift_addon.reference.clip.store").layout_of(reference()).turn) + 90)
    before, wrist = hand(55), handle("joint", "right_wrist")
    yield from drag(wrist, wrist + np.array([30, 0]))
    assert said()[1:] == [("Depth", (55, 55))] and np.linalg.norm(hand(55) - before) > 0.05

    yield from key("J", alt=True)
    assert scene.frame_current == 36
    yield from click(timeline_point(55, EDITS_LANE))
    assert scene.frame_current == 55
    yield from click(timeline_point(55, EDITS_LANE), "RIGHTMOUSE")
    yield from key("R")  # the menu's one line
    assert said() == [("MarkerAt", (36, 36))]
    yield from key("Z", ctrl=True)
    assert len(said()) == 2
    print("The session ran to its end")


if __name__ == "__main__":
    run(session())
