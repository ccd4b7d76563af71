"""Posing from two pictures in a real window, with simulated clicks. Argument: the examples."""

import sys
from pathlib import Path

import bpy
import numpy as np

sys.path.insert(0, str(Path(__file__).parent))
from driver import (
    begin,
    grab,
    handle,
    key,
    modal_operators,
    module,
    press,
    reference,
    region,
    run,
    send,
    viewport,
)

EXAMPLES = Path(sys.argv[-1])


def hand():
    bpy.context.view_layer.update()
    return np.array(bpy.data.objects["Mannequin"].pose.bones["hand.L"].head)


def marker_of(view, name):
    """In the window."""
    with viewport():
        to_view = module("pose_lift_addon.reference.pictures").to_view(bpy.context, view)
    return module("core.posing.picture").mapped(to_view, view.markers[name].co) + np.array([region().x, region().y])


def session():
    yield from begin()
    yield from press("add_mannequin")
    for operator, name in (("load_reference", "kick"), ("add_view", "kick_second")):
        yield from press(operator, filepath=str(EXAMPLES / f"{name}.jpg"))
        yield from press("import_landmarks", filepath=str(EXAMPLES / f"{name}_markers.csv"))
    yield from press("view_reference")
    first, second = bpy.context.scene.pose_lift.references
    assert first.record and second.record and not second.problem
    before, up = hand(), np.array([0, 20])
    yield from grab(wrist := handle("marker", "left_wrist"), wrist + up)
    assert hand()[2] > before[2] + 0.02
    yield from key("ESC")
    yield from send("LEFTMOUSE", "RELEASE")
    assert np.abs(hand() - before).max() < 1e-5

    heights = [before[2]]
    for view in (second, first):
        yield from grab(wrist := marker_of(view, "left_wrist"), wrist + up)
        yield from send("LEFTMOUSE", "RELEASE")
        assert reference() == view and hand()[2] > heights[-1] + 0.02
        heights.append(hand()[2])
    yield from key("Z", ctrl=True)
    assert abs(hand()[2] - heights[1]) < 1e-5 and not modal_operators()
    print("The session ran to its end")


run(session())
