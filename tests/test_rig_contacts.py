"""Contacts are met again on a rig with other proportions, by its skin."""

import numpy as np
import pytest
from poses import random_motion, stepping
from rigs import build, joints, take_of

from pose_lift.core.body import rotations
from pose_lift.core.body.edits import Touch
from pose_lift.core.body.motion import Motion
from pose_lift.core.body.placement import support_heights
from pose_lift.core.body.skeleton import ARMS, BODY, LEGS, LENGTH_NAMES, MEAN_LENGTHS
from pose_lift.core.body.surface import support_columns
from pose_lift.core.editing.table import EditTable
from pose_lift.core.rigs.keys.takes import KeyOptions
from pose_lift.core.rigs.mannequin import CARRIERS
from pose_lift.core.rigs.mapping.anatomy import measure
from pose_lift.core.rigs.mapping.find_bones import find_bones
from pose_lift.core.rigs.retarget.contacts import Contacts, gap_to_floor, met_on_rig, roughly_met, skin_heights
from pose_lift.core.rigs.retarget.flesh import Flesh
from pose_lift.core.rigs.retarget.rig_body import RigBody
from pose_lift.training.floor_poses import floor_poses

POSES, RESTING = floor_poses(33, MEAN_LENGTHS[None], np.random.default_rng(3))


@pytest.mark.parametrize("shape", [{}, {"spine": 5, "neck": 2}, {"spine": 2, "clavicles": False, "arm_drop": 0.8}])
def test_the_fits_skeleton_is_where_the_rig_goes(shape):
    rig = build(joints(**shape))
    figure = RigBody.of(rig, measure(rig, find_bones(rig)))
    motion, bones = random_motion(5, spread=0.15), [*ARMS.ravel(), *LEGS.ravel(), *BODY.of_kind("head")]
    lengths = np.tile(figure.anatomy.lengths, (5, 1))
    found = Motion(motion.root, motion.wxyz, lengths, Flesh.of(figure, rig.parents, None).skeleton).bone_heads()[
        :, bones
    ]
    expected = figure.pose(motion)[1].swapaxes(0, 1)[:, bones]
    np.testing.assert_allclose(found - found[:, 6:7], expected - expected[:, 6:7], atol=0.003)


def test_a_moment_on_the_floor_is_met_and_leaves_the_rest_of_the_shot_alone():
    rig = build(joints(legs=0.6))
    flesh = Flesh.of(RigBody.of(rig, measure(rig, find_bones(rig))), rig.parents, None)
    on_hands = POSES[int((support_heights(POSES)[:, support_columns("hand")] < 0.01).all(1).argmax())]
    march = stepping(200)
    motion = Motion.concatenate([march[:90], on_hands[[0] * 20], march[110:]])
    met, plain = (met_on_rig(each, Contacts.of(each), flesh, 30.0) for each in (motion, march))
    assert np.abs(skin_heights(met, flesh)[95:105, support_columns("hand")]).max() < 0.01
    assert np.abs(skin_heights(motion, flesh)[95:105, support_columns("hand")]).max() > 0.03
    np.testing.assert_allclose(met.joints()[:60], plain.joints()[:60], atol=0.001)


def test_the_skin_of_a_short_armed_character_touches_the_floor(bpy):
    from pose_lift.pose_lift_addon.armature.keying import key_takes
    from pose_lift.pose_lift_addon.armature.mannequin import add_mannequin

    obj = add_mannequin(MEAN_LENGTHS * np.where(np.isin(LENGTH_NAMES, ("upper_arm", "forearm")), 0.82, 1))
    obj.children[0].data.transform(np.diag([1, 1.25, 1, 1]).tolist())  # and stout
    on_hands = (support_heights(POSES)[:, support_columns("hand")] < 0.01).all(1)
    groups = [np.flatnonzero(np.equal(CARRIERS, hand)) for hand in ARMS[:, 2]]
    hands = [[v.index for v in obj.children[0].data.vertices if any(g.group in n for g in v.groups)] for n in groups]
    lowest, palms = {}, {}
    for pin in (False, True):
        key_takes(obj, [take_of(POSES, None, contacts=RESTING)], KeyOptions(pin_feet=pin))
        heights = []
        for frame in range(1, len(POSES) + 1):
            bpy.context.scene.frame_set(frame)
            shown = obj.children[0].evaluated_get(bpy.context.evaluated_depsgraph_get())
            heights.append([vertex.co.z for vertex in shown.data.vertices])
        heights = np.array(heights)
        lowest[pin], palms[pin] = heights.min(1), heights[on_hands][:, hands].min(-1)
    assert np.abs(lowest[True]).max() < 0.015 and np.abs(palms[True]).max() < 0.015
    assert np.abs(lowest[False]).max() > 0.04 and palms[False].max() > 0.04


def test_clasped_hands_stay_out_of_a_stout_belly(bpy):
    from pose_lift.benchmarks.held_on_rigs import DeformedSkin
    from pose_lift.pose_lift_addon.armature.mannequin import add_mannequin
    from pose_lift.pose_lift_addon.armature.mesh_reading import flesh_of
    from pose_lift.pose_lift_addon.armature.rig_handle import rig_handle

    obj = add_mannequin()
    for vertex in obj.children[0].data.vertices:
        vertex.co.y *= 2 if abs(vertex.co.x) < 0.2 and 0.9 < vertex.co.z < 1.3 else 1
    handle, clasp, motion = rig_handle(obj), Touch("left_hand", "right_hand"), Motion.rest(1)
    for (upper, fore, _), side in zip(ARMS, (1, -1), strict=True):
        down, inwards = rotations.from_rotvec(side * np.array([[0, 1.45, 0], [0, 0, -1.1]]))
        motion.wxyz[0, upper] = rotations.multiply(inwards, down)
        motion.wxyz[0, fore] = rotations.from_rotvec(1.3 * BODY.hinge_axes[fore])
    contacts = Contacts.of(motion, None, EditTable.of([clasp], np.zeros(1))).in_the_air()
    gaps = []
    for met in (
        roughly_met(motion, contacts, flesh_of(handle), frozenset()),
        met_on_rig(motion, contacts, flesh_of(handle)),
    ):
        handle.apply(met)
        gaps.append(DeformedSkin(handle).gap(clasp, motion.lengths[0]))
    assert gaps[0] < -0.02 and abs(gaps[1]) < 0.01


def test_a_mesh_that_was_edited_is_measured_again(bpy):
    from pose_lift.pose_lift_addon.armature.mannequin import add_mannequin
    from pose_lift.pose_lift_addon.armature.mesh_reading import flesh_of
    from pose_lift.pose_lift_addon.armature.rig_handle import rig_handle

    handle = rig_handle(obj := add_mannequin())
    bpy.context.view_layer.update()
    before = flesh_of(handle)
    assert flesh_of(handle) is before
    obj.children[0].data.transform(np.diag([1, 1.5, 1, 1]).tolist())
    assert gap_to_floor(POSES, flesh_of(handle)).min() < gap_to_floor(POSES, before).min() - 0.02
