"""Keys a vault that the detector gets wrong, and repairs it in a real window, with simulated clicks.

Arguments: the parkour benchmark's sv05_PKLP.mp4, its joints.npz, and a .blend to write. The corrections are pixels that
a model read off the movie's frames; the motion capture only scores the result.
"""

import sys
from pathlib import Path

import bpy
import numpy as np

sys.path.insert(0, str(Path(__file__).parent))
from driver import (
    begin,
    click,
    drag,
    handle,
    key,
    modal_operators,
    module,
    move,
    on_screen,
    open_timeline,
    press,
    reference,
    region,
    run,
    timeline_point,
    viewport,
)

MOVIE, TRUTH, SAVED = map(Path, sys.argv[-3:])
BONES = [f"{bone}.{side}" for side in "LR" for bone in ("upper_arm", "forearm", "hand", "thigh", "shin", "foot")]
WORST = range(7, 12)
CORRECTIONS = {
    8: {
        "right_shoulder": (316, 238),
        "right_elbow": (301, 226),
        "right_wrist": (334, 232),
        "left_shoulder": (345, 248),
        "left_elbow": (358, 295),
        "left_wrist": (373, 330),
        "right_ankle": (313, 330),
    },
    10: {"right_elbow": (347, 235), "right_wrist": (381, 247), "left_knee": (326, 332), "left_ankle": (293, 358)},
    9: {"right_elbow": (333, 232), "right_wrist": (365, 244), "right_ankle": (328, 321)},
}


def played():
    scene, rig, poses = bpy.context.scene, bpy.data.objects["Mannequin"], []
    before = scene.frame_current
    for frame in range(1, 42):
        scene.frame_set(frame)
        poses.append([rig.matrix_world @ rig.pose.bones[name].head for name in BONES])
    scene.frame_set(before)
    return np.array(poses)


def errors(when):
    """In millimetres, of the rig's joints after the best shift, turn and scale: on the worst stretch, and on all."""
    found, truth = played(), np.load(TRUTH)[MOVIE.stem]
    known = np.isfinite(truth).all((1, 2))
    a, b = (each[known] - each[known].mean(1, keepdims=True) for each in (found, truth))
    u, _, vt = np.linalg.svd(a.swapaxes(1, 2) @ b)
    u[:, :, 2] *= np.linalg.det(u @ vt)[:, None]
    a = a @ u @ vt
    a *= (a * b).sum((1, 2), keepdims=True) / (a * a).sum((1, 2), keepdims=True)
    each = 1000 * np.linalg.norm(a - b, axis=-1).mean(1)
    worst = each[np.isin(np.flatnonzero(known) + 1, WORST)].mean()
    print(f"{when}: {worst:.0f} mm on frames {WORST[0]} to {WORST[-1]}, {each.mean():.0f} mm on the whole clip")
    return worst


def correct(frame):
    yield from click(timeline_point(frame))
    assert bpy.context.scene.frame_current == frame
    for name, pixel in CORRECTIONS[frame].items():
        start, count = handle("marker", name), len(reference().clip.listed)
        yield from drag(start, on_screen(pixel))
        assert len(reference().clip.listed) == count + 1 and not reference().problem, (frame, name)
        assert np.abs(np.subtract(reference().markers[name].co, pixel)).max() < 2, (frame, name)


def session():
    yield from begin()
    yield from open_timeline()
    yield from press("add_mannequin")
    yield from press("load_reference", filepath=str(MOVIE))
    assert (bpy.context.scene.frame_end, bpy.context.scene.render.fps) == (41, 10), "a new file takes the movie's time"
    yield from press("detect_keys")
    while modal_operators():
        yield 0.1
    with viewport():
        module("pose_lift_addon.reference.pictures").align_view(bpy.context, reference(), (230, 200, 430, 420))
    before = errors("Keyed")

    yield from move((region().x + 200, region().y + 200))
    yield from key("J")
    rows = (bpy.context.scene.frame_current - 1, *(frame - 1 for frame in CORRECTIONS))
    stretches = module("pose_lift_addon.reference.clip.store").overview_of(reference()).stretches
    assert any(start <= min(rows) and max(rows) < stop for start, stop in stretches), "J goes to the worst stretch"

    yield from correct(8)
    yield from correct(10)
    corrected, count = played(), len(reference().clip.listed)
    errors(f"After {count} drags on two frames")
    yield from key("Z", ctrl=True)
    assert len(reference().clip.listed) == count - 1 and np.abs(played() - corrected).max() > 0.02
    yield from key("Z", ctrl=True, shift=True)
    assert len(reference().clip.listed) == count and np.array_equal(played(), corrected)

    bpy.ops.wm.save_as_mainfile(filepath=str(SAVED))
    bpy.ops.wm.open_mainfile(filepath=str(SAVED))
    yield
    assert np.array_equal(played(), corrected)
    yield from correct(9)
    assert errors(f"Reopened, and after {len(reference().clip.listed)} drags on three") < 0.75 * before

    bpy.context.scene.render.fps = 30
    yield from press("detect_keys")
    while modal_operators():
        yield 0.1
    assert reference().rig.animation_data.action.frame_range[:] == (1, 121), "the movie keeps its speed"
    with viewport():
        bpy.ops.pose_lift.export_clip("INVOKE_DEFAULT", filepath=str(SAVED.with_suffix(".fbx")))
    assert SAVED.with_suffix(".fbx").exists()
    print("The session ran to its end")


if __name__ == "__main__":
    run(session())
