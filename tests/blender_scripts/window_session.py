"""An animator's minute in a real window, with simulated clicks. Arguments: the examples, and a .blend to write."""

import csv
import sys
from pathlib import Path

import bpy
import numpy as np

sys.path.insert(0, str(Path(__file__).parent))
from driver import (
    area,
    begin,
    click,
    drag,
    gap,
    grab,
    handle,
    in_window,
    joints,
    key,
    modal_operators,
    module,
    move,
    on_screen,
    press,
    reference,
    region,
    run,
    send,
    viewport,
)

EXAMPLES, SAVED = map(Path, sys.argv[-2:])
(ROW,) = csv.DictReader((EXAMPLES / "kick_markers.csv").read_text().splitlines())


def reach(pose):
    """How far the right wrist is in front of its elbow, seen as the picture is, along +Y."""
    return pose["forearm.R"][1] - pose["hand.R"][1]


def pick():
    yield from press("pick")
    yield from click(on_screen((500, 500)))
    yield from key("SPACE")
    assert [marker.hidden for marker in reference().markers] == [False, True]
    yield from key("BACK_SPACE")
    assert reference().next_marker() == "neck"
    yield from key("ESC")
    assert not reference().markers and not reference().is_picking

    yield from press("pick")
    for number in range(14):
        if number == 7:
            before = on_screen((0, 0))
            yield from key("WHEELDOWNMOUSE")
            assert np.linalg.norm(on_screen((0, 0)) - before) > 5, "zoom must work while picking"
        name = reference().next_marker()
        pixel = np.array([float(ROW[f"{name}_{axis}"]) for axis in "xy"])
        yield from click(on_screen(pixel))
        assert np.abs(reference().markers[name].co - pixel).max() < 3
        assert not modal_operators()
    assert not reference().is_picking


def correct():
    picked = joints()
    assert picked["foot.R"][2] > picked["foot.L"][2] + 0.35, "the right leg kicks"
    assert 0 < picked["foot.L"][2] < 0.2

    wrist = handle("marker", "right_wrist")
    yield from grab(wrist, wrist + np.array([0, 25]))
    assert joints()["hand.R"][2] > picked["hand.R"][2] + 0.05, "the rig follows before the release"
    yield from key("ESC")
    yield from send("LEFTMOUSE", "RELEASE")
    assert gap(joints(), picked) < 1e-5 and np.allclose(handle("marker", "right_wrist"), wrist)

    yield from drag(wrist, wrist + np.array([0, 25]))
    dragged = joints()
    assert dragged["hand.R"][2] > picked["hand.R"][2] + 0.05
    assert np.linalg.norm(dragged["foot.R"] - picked["foot.R"]) < 0.05

    yield from click(handle("flip", "right_forearm"))
    assert reach(joints()) * reach(dragged) < 0
    yield from key("Z", ctrl=True)
    assert gap(joints(), dragged) < 1e-5 and not reference().edits

    yield from move(handle("marker", "left_knee"))
    yield from key("H")
    assert reference().markers["left_knee"].hidden
    yield from key("Z", ctrl=True)
    return dragged


def lay_the_horizon():
    def lean():
        pose = joints()
        across, _, up = pose["head"] - pose["hips"]
        return np.degrees(np.arctan2(across, up))

    reference().use_horizon = True
    yield
    level, start, end = lean(), handle("horizon", "0"), handle("horizon", "1")
    yield from drag(end, end - np.array([0, 0.25 * (end - start)[0]]))
    assert abs(reference().horizon_angle - 14) < 1.5
    assert -22 < lean() - level < -6, "the body turns back by what the picture is turned"
    yield from key("Z", ctrl=True)


def cancel_a_job():
    action = bpy.data.objects["Mannequin"].animation_data.action.name
    yield from press("key_file", filepath=str(EXAMPLES / "kick.csv"))
    assert modal_operators()
    yield from key("ESC")
    assert not modal_operators() and [each.name for each in bpy.data.actions] == [action]
    yield from press("key_file", filepath=str(EXAMPLES / "kick.csv"))
    while modal_operators():
        yield 0.1
    assert bpy.data.objects["Mannequin"].animation_data.action.name == "kick"


def detect_figures():
    def detect():
        yield from press("detect")
        while modal_operators():
            yield 0.1
        yield
        return np.array([on_screen(marker.co) for marker in reference().markers])

    yield from press("load_reference", filepath=str(EXAMPLES / "kick.jpg"))
    corner = on_screen((0, 0))
    yield from detect()
    assert np.allclose(on_screen((0, 0)), corner), "a figure that is large enough leaves the view alone"
    yield from press("clear_markers")
    area().spaces.active.region_3d.view_distance *= 5
    yield
    found = (yield from detect()) - np.array([region().x, region().y])
    assert np.ptp(found, axis=0).max() > 250, "a small figure is zoomed to"
    on_rig = np.array([in_window(place) for place in joints().values()]) - np.array([region().x, region().y])
    assert found[:, 0].max() < on_rig[:, 0].mean() and np.ptp(on_rig[:, 1]) > 200, "the character stands beside it"
    found = np.vstack([found, on_rig])
    assert (found > 0).all() and (found < (region().width - region("UI").width, region().height)).all()

    before, wrist, elbow = joints(), handle("marker", "right_wrist"), handle("marker", "right_elbow")
    yield from drag(wrist, elbow + (wrist - elbow)[::-1] * (1, -1))
    assert np.linalg.norm(joints()["hand.R"] - before["hand.R"]) > 0.25, "the detected hand goes with its wrist"


def disturb_drags():
    package = module("core").__name__.rpartition(".")[0]
    for disturb in (
        bpy.ops.ed.undo,
        lambda: bpy.data.objects.remove(reference().rig),
        lambda: bpy.data.objects.remove(reference().empty),
        lambda: bpy.ops.wm.open_mainfile(filepath=str(SAVED)),
        lambda: bpy.ops.preferences.addon_disable(module=package),
    ):
        bpy.ops.wm.open_mainfile(filepath=str(SAVED))
        yield
        yield from drag(handle("marker", "head"), handle("marker", "head") + 3)
        knee = handle("marker", "left_knee")
        yield from grab(knee, knee + 10)
        assert modal_operators()
        with viewport():
            disturb()
        yield
        yield from move(knee + 20)
        yield from send("LEFTMOUSE", "RELEASE")
        assert not modal_operators()
    handlers = [getattr(bpy.app.handlers, name) for name in dir(bpy.app.handlers)]
    assert not [each for event in handlers if isinstance(event, list) for each in event if package in each.__module__]


def session():
    yield from begin()
    yield from press("add_mannequin")
    yield from press("load_reference", filepath=str(EXAMPLES / "kick.jpg"))
    yield from pick()
    posed = yield from correct()
    yield from press("key_pose")
    bpy.ops.wm.save_as_mainfile(filepath=str(SAVED))

    bpy.ops.wm.open_mainfile(filepath=str(SAVED))
    yield
    for bone in bpy.data.objects["Mannequin"].pose.bones:
        bone.matrix_basis.identity()
    bpy.context.scene.frame_set(1)
    assert gap(joints(), posed) < 1e-4, "the key holds the pose"
    assert len(reference().markers) == 14
    yield from lay_the_horizon()
    yield from cancel_a_job()
    yield from detect_figures()
    yield from disturb_drags()
    print("The session ran to its end")


run(session())
