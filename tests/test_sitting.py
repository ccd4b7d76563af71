"""Sitting down on the floor, a chair or a table, and the touches that a picture suggests."""

from dataclasses import replace

import numpy as np
import pytest
from poses import photograph
from sittings import heads, sitting

from pose_lift.core.body.edits import OnFloor, Touch
from pose_lift.core.body.motion import Motion
from pose_lift.core.body.parts import part_ends
from pose_lift.core.body.placement import lowest_height, support_heights
from pose_lift.core.body.solution import Hints, Solution
from pose_lift.core.body.vocabulary import both_sides
from pose_lift.core.editing.checking import unmet
from pose_lift.core.editing.surfaces import offered_touches
from pose_lift.core.lifting import solve
from pose_lift.core.posing import record
from pose_lift.core.posing.far_touches import brought_near
from pose_lift.core.posing.reaching import Reach

STANDING = replace(Motion.rest(), root=Motion.rest().root - (0, 0, lowest_height(Motion.rest())[0]))


def ahead(motion, *joints):
    front = -motion.world_rotations()[0, 0, :2, 1]
    return (motion.joints(both_sides(*joints)) - motion.root)[0, :, :2] @ front / np.linalg.norm(front)


@pytest.mark.parametrize("is_warm", [False, True])
@pytest.mark.parametrize("azimuth", [0, 80, 170])
def test_someone_read_as_standing_sits_on_the_floor_with_the_legs_in_front(azimuth, is_warm):
    landmarks = photograph(STANDING, azimuth=azimuth)[0]
    plain, edits = solve(landmarks), (OnFloor("seat"),)
    found = solve(landmarks, Hints(edits=edits, **({"start": plain.motion, "camera": plain.camera} if is_warm else {})))
    assert not unmet(found, edits)
    assert (ahead(found.motion, "knee") > 0.25).all() and (ahead(found.motion, "ankle") > 0.5).all()
    assert found.motion.joints(("neck",))[0, 0, 2] > 0.5


def test_a_touch_that_the_picture_shows_at_a_limbs_end_keeps_its_markers():
    ankle = STANDING.joints(("right_ankle",))[0, 0]
    crossed = Reach(STANDING, support_heights(STANDING)[0] < 0).ends_to({"left_ankle": np.add(ankle, (0, -0.25, 0.06))})
    landmarks = photograph(crossed, azimuth=0)[0]
    found = solve(landmarks)
    near = brought_near(Touch("left_foot", "right_shin"), found, frozenset())
    assert near is None or not near[1]
    motion = near[0].motion if near else found.motion
    assert motion.joints(part_ends("left_foot"))[0, :, 2].mean() < 0.22


def pelvis_axis(reference):
    return record.from_text(reference.record).left.world_rotations()[0, 0, :, 2]


@pytest.mark.usefixtures("addon")
@pytest.mark.parametrize("height", [0.25, 0.45, 0.8, 1.1])
def test_on_any_seat_the_trunk_keeps_its_lean_and_the_thighs_stay_out_of_it(bpy, height):
    reference = sitting(bpy)
    before = pelvis_axis(reference)
    bpy.ops.pose_lift.pin(part="seat", at=(0, 0, height), normal=(0, 0, 1))
    joints = heads(bpy, reference.rig)
    assert not reference.problem
    assert before @ pelvis_axis(reference) > np.cos(np.radians(5))
    assert height < joints["left_thigh"][2] < height + 0.15
    assert joints["left_shin"][2] > height - 0.05
    assert (joints["left_foot"][2] < 0.12) == (height < 0.6), "the feet hang from a table"


def test_no_touch_is_offered_for_a_hand_that_is_only_guessed():
    from pose_lift.core.posing import offers

    landmarks = photograph(STANDING, azimuth=0)[0]
    on_hip = solve(landmarks, Hints(edits=(Touch("left_hand", "left_hip", (1, 0, 0), 0.2),)))

    def offered(**weights):
        text = record.Record(on_hip, on_hip.motion, {}, frozenset(), {}, {}, [0, -1, 0], [0, 0, 0]).to_text()
        return [handle.name for handle in offers.lay_out(text, weights, (), np.eye(3), 1)]

    assert "left_hand left_hip" in offered(left_wrist=1)
    assert "left_hand left_hip" not in offered(left_wrist=0.3) + offered(right_wrist=1)


def test_limbs_that_only_hide_each_other_are_offered_no_touch():
    reach = Reach(STANDING, support_heights(STANDING)[0] < 0)
    chest = STANDING.joints(("chest",))[0, 0]
    held_out = reach.ends_to({"left_wrist": np.add(chest, (0.12, -0.3, 0))})
    passing = reach.ends_to({"left_wrist": STANDING.joints(("left_hip",))[0, 0] + (0, -0.25, 0.15)})
    for motion, azimuth, part in ((held_out, 0, "left_hand"), (passing, 0, "left_hand"), (STANDING, 90, "left_foot")):
        camera = photograph(motion, azimuth=azimuth, elevation=0)[1]
        assert part not in [touch.part for touch in offered_touches(Solution(motion, camera))]
