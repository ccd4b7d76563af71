"""The markers of the face, hands and feet, as a detector leaves them."""

import numpy as np
import pytest
from sittings import gap, heads, sitting

from pose_lift.core.body.landmarks import Landmarks
from pose_lift.core.body.limbs import CARRIER
from pose_lift.core.body.vocabulary import MAIN_LANDMARKS
from pose_lift.core.posing import record

pytestmark = pytest.mark.usefixtures("addon")
DETECTED = (*MAIN_LANDMARKS[2:], *(name for name in CARRIER if name != "head_top"))


@pytest.fixture
def markers(addon):
    from pose_lift.pose_lift_addon.reference import markers

    return markers


def fitted(reference, *names):
    solution = record.from_text(reference.record).solution
    return solution.camera.project(solution.motion.marks(names))[0]


def detected(bpy, markers):
    reference = sitting(bpy)
    found = Landmarks.from_points(DETECTED, fitted(reference, *DETECTED))
    markers.write(reference, found, keep_moved=False)
    bpy.ops.pose_lift.solve()
    return reference, found


def drag_along(bpy, markers, reference, name, path):
    from pose_lift.pose_lift_addon.reference import posing

    with posing.Change(bpy.context, reference) as change:
        for point in path:
            markers.move(reference, name, point)
            change.follow()


@pytest.mark.parametrize(
    ("joint", "pivot", "degrees"),
    [("right_wrist", "right_elbow", 90), ("right_ankle", "right_knee", 70), ("head", "neck", 35)],
)
def test_a_joint_that_is_swung_carries_its_markers(bpy, markers, joint, pivot, degrees):
    reference, found = detected(bpy, markers)
    start, middle = fitted(reference, joint, pivot) @ (1, 1j)
    arc = middle + (start - middle) * np.exp(1j * np.radians(np.linspace(0, degrees, 5)))
    path = np.column_stack([arc.real, arc.imag])
    drag_along(bpy, markers, reference, joint, path)
    misses = [np.linalg.norm(fitted(reference, joint) - path[-1])]
    markers.write(reference, found)  # a second Detect
    bpy.ops.pose_lift.solve()
    misses.append(np.linalg.norm(fitted(reference, joint) - path[-1]))
    assert max(misses) < 0.1 * abs(arc[-1] - start)


def test_a_detected_hand_joins_a_wrist_that_was_picked_and_is_hidden_with_it(bpy, markers):
    reference, found = detected(bpy, markers)
    wrist, index = (np.array(reference.markers[name].co) for name in ("left_wrist", "left_index"))
    markers.clear(reference)
    markers.place(reference, "left_wrist", wrist + 150)
    markers.write(reference, found)
    reach = np.linalg.norm(reference.markers["left_index"].co - (wrist + 150))
    assert reach == pytest.approx(np.linalg.norm(index - wrist), abs=0.01)
    bpy.ops.pose_lift.hide_marker(marker="left_wrist")
    assert {"left_index", "right_index"} & set(markers.placed(reference)) == {"right_index"}


def test_a_placed_toe_outranks_the_detected_foot(bpy, markers):
    reference, _ = detected(bpy, markers)
    toe, ankle = fitted(reference, "right_big_toe", "right_ankle") @ (1, 1j)
    end = ankle + (toe - ankle) * np.exp(0.8j)
    drag_along(bpy, markers, reference, "right_big_toe", [(end.real, end.imag)])
    assert abs(fitted(reference, "right_big_toe")[0] @ (1, 1j) - end) < 0.25 * abs(end - toe)


def test_the_buttons_say_which_markers_steer_the_pose(bpy, markers):
    reference, _ = detected(bpy, markers)
    assert reference.groups == {"FACE", "HANDS", "FEET"}
    count, before = len(reference.markers), heads(bpy, reference.rig)
    reference.groups = {"FACE"}
    assert {"nose", "left_index", "left_heel"} & set(markers.read(reference).names) == {"nose"}
    assert reference.groups == {"FACE"} and gap(heads(bpy, reference.rig), before) > 1e-4
    reference.groups = {"FACE", "HANDS", "FEET"}
    assert len(markers.placed(reference) | markers.of_fingers(reference)) == count
