"""Made-up hands for the tests' rigs, and what a rig's fingers do with a pose."""

from dataclasses import replace

import numpy as np
from rigs import joints

from pose_lift.core.body import rotations
from pose_lift.core.body.hand_skeleton import FINGERS, HAND_SPREAD, MEAN_HAND, from_angles
from pose_lift.core.body.hands import Hands
from pose_lift.core.body.motion import Motion
from pose_lift.core.body.placement import lowest_height
from pose_lift.core.rigs.fingers.shapes import SHAPES


def handed(fingers=FINGERS, bones=3, metacarpals=False, ends=False, curl=0.0, roll=0.0, seed=None, name="{}_{}_{}"):
    """A table for `rigs.build`. The hands rest `curl` of the way to a grip, rolled about the forearm."""
    table, rng = joints(fingers=False), np.random.default_rng(seed)
    lengths = MEAN_HAND + (seed is not None) * HAND_SPREAD * rng.uniform(-2, 2, len(MEAN_HAND))
    wxyz = from_angles(SHAPES["flat"] + curl * (SHAPES["grip"] - SHAPES["flat"]))
    rest = replace(Hands.unknown(), wxyz=np.tile(wxyz, (1, 2, 1, 1)), lengths=np.tile(lengths, (1, 2, 1)))
    points = rest.points()[0, 0, 1:].reshape(5, 4, 3)
    points[1:] -= points[1:, 0].mean(0) * (0, 1, 1)
    points = points @ rotations.to_matrix(rotations.from_rotvec(np.array([roll, 0, 0]))).T
    for side, x in (("left", 1), ("right", -1)):
        wrist = np.array(table[f"{side}_hand"][1])
        for finger in fingers:
            own, parent = points[FINGERS.index(finger)], f"{side}_hand"
            chain = [("metacarpal", 0.3 * own[0])] * (metacarpals and finger != "thumb")
            chain += [(k + 1, own[k]) for k in range(bones)] + [("end", own[3])] * ends
            for part, point in chain:
                table[name.format(side, finger, part)] = parent, wrist + point * (x, 1, 1)
                parent = name.format(side, finger, part)
    return table


def holding(left, right=None, alone=False):
    """Standing in T-poses, with each hand in a shape or at angles (F, 26); None for one that is not known."""
    angles = [np.atleast_2d(SHAPES[each] if isinstance(each, str) else each) for each in (left, right)]
    count = max(map(len, angles))
    motion, hands = Motion.rest(count), Hands.unknown(count)
    motion.root[:, 2] -= lowest_height(motion)
    for side, given in enumerate((left, right)):
        if given is not None:
            hands.wxyz[:, side], hands.known[:, side] = from_angles(angles[side]), True
    hands.alone[:] = alone
    return replace(motion, hands=hands)


def finger_bases(obj, word):
    """The pose of the bones that have this in their names."""
    return np.array([bone.matrix_basis for bone in obj.pose.bones if word in bone.name])


def worst_phalanx(handle, motion):
    """In degrees, the most that an evaluated finger bone points away from where it should."""
    fingers = handle.fingers
    shown, meant = fingers.shown_frames(handle.evaluated_poses()[None])[0], fingers.frames(motion)[0]
    cosines = rotations.dot(shown[..., 2], meant[..., 2])[
        (fingers.hands.bones >= 0) & motion.hands.known[0, :, None, None]
    ]
    return np.degrees(np.arccos(cosines.min().clip(-1, 1)))
