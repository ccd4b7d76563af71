"""Scenes that were saved with several views and with fingers open whole, and can be worked on."""

from pathlib import Path

import numpy as np
import pytest
from clip_sittings import active, apart, edits_of, played
from sittings import drag, gap, heads
from test_panel_fingers import FLAT
from test_panel_shapes import reach

from pose_lift.core.posing import record

FIXTURES = Path(__file__).parent / "fixtures"
pytestmark = pytest.mark.usefixtures("addon")


def test_a_pose_from_two_pictures_with_a_marked_hand_and_a_shaped_one(bpy):
    bpy.ops.wm.open_mainfile(filepath=str(FIXTURES / "panel-views-hands.blend"))
    front, side = bpy.context.scene.pose_lift.references
    assert [view.name for view in side.all_views] == [front.name, side.name]
    assert side.right_hand.shape == "POINT" and record.from_text(side.record).solution.motion.hands.known.all()
    before = heads(bpy, side.rig)
    drag(bpy, side, "head", (0.1, 0))
    assert gap(heads(bpy, side.rig), before) < 0.01 and not side.problem
    assert reach(bpy, side.rig, "L") < 0.5 * FLAT
    assert reach(bpy, side.rig, "R") < 0.5 * FLAT < 0.8 * FLAT < reach(bpy, side.rig, "R", "index")


def test_a_calibrated_clip_with_fingers_and_a_pin_on_an_object(bpy):
    from pose_lift.pose_lift_addon.reference.clip import store

    bpy.ops.wm.open_mainfile(filepath=str(FIXTURES / "clip-calibrated-hands.blend"))
    reference, frames = active(bpy), [1, 15, 30]
    clip = store.clip_of(reference)
    assert clip.lens.distortions[0] == -1.2 and clip.track.solution.motion.hands.known.all()
    assert [str(edit) for edit in edits_of(reference)] == ["right_hand pinned"]
    assert [anchor.target.name for anchor in reference.clip.anchors] == ["Ball"]
    before = played(bpy, frames)
    assert bpy.ops.pose_lift.key_again() == {"FINISHED"}
    assert apart(played(bpy, frames), before).max() < 0.01
    bpy.ops.pose_lift.remove_clip_edit(index=0)
    assert np.linalg.norm(played(bpy, [15]) - before[1], axis=-1).max() > 0.03
