"""A take that does not repeat, filmed from several sides."""

from dataclasses import replace

import numpy as np
from poses import photograph, stepping

from pose_lift.core.body import rotations
from pose_lift.core.body.placement import lowest_height
from pose_lift.core.body.skeleton import BONE_INDEX
from pose_lift.core.body.vocabulary import MAIN_LANDMARKS
from pose_lift.core.sequence.resampling import resampled

SECONDS, RATE = 14, 120


def dance(seed=0):
    """A march at a changing pace that wanders, turns and waves, at `RATE` frames a second."""
    rng, times = np.random.default_rng(seed), np.arange(SECONDS * RATE) / RATE

    def wander(size):
        waves = np.sin(times[:, None] * rng.uniform(0.5, 3.5, 4) + rng.uniform(0, 7, 4))
        return size * waves.mean(1)

    march = stepping((SECONDS + 2) * RATE, RATE)
    motion = resampled(march, np.arange(len(march)) / RATE, 1 + 0.8 * times + wander(0.3))[0]
    for side, sign in (("left", 1), ("right", -1)):
        raised = np.column_stack([wander(1.5) - 0.4, -sign * np.abs(wander(1.6)), 0 * times])
        arm = BONE_INDEX[f"{side}_upper_arm"]
        motion.wxyz[:, arm] = rotations.multiply(rotations.from_rotvec(raised), motion.wxyz[:, arm])
    motion = motion.moved(rotations.about_z(wander(1.0)), np.column_stack([wander(0.3), wander(0.3), 0 * times]))
    motion.root[:, 2] -= lowest_height(motion)
    return motion


def reaching():
    """A pose that is none of a dance's."""
    pose = dance(1)[600]
    pose.wxyz[:, BONE_INDEX["spine_lower"]] = (0.87, 0.5, 0, 0)
    pose.wxyz[:, BONE_INDEX["left_upper_arm"]] = (0.8, 0, -0.6, 0)
    pose.wxyz[:, BONE_INDEX["right_thigh"]] = (0.87, 0, 0.5, 0)
    return pose


def during(motion, start, seconds, fps=30.0):
    return resampled(motion, np.arange(len(motion)) / RATE, start + np.arange(round(seconds * fps)) / fps)[0]


def filmed(motion, azimuth, start=4.0, seconds=4.0, fps=30.0, names=MAIN_LANDMARKS, shift=(0, 0, 0), shake=0.0):
    """Landmarks with 3 pixels of jitter, their camera, and the true motion. `shake` is in degrees."""
    part = during(motion, start, seconds, fps)
    part = replace(part, root=part.root + shift)
    landmarks, camera = photograph(part, names, azimuth, 8 + azimuth % 7, fps=fps)
    camera = replace(camera, translation=(0, 0, 5) - camera.rotation @ (0, 0, 1))
    swing = np.radians(shake) * np.sin(np.arange(len(part))[:, None] / fps * (2.1, 3.3, 1.3) + azimuth)
    turn = rotations.to_matrix(rotations.from_rotvec(swing))
    camera = replace(camera, rotation=turn @ camera.rotation, translation=rotations.apply(turn, camera.translation))
    jitter = np.random.default_rng(int(azimuth)).normal(0, 3, landmarks.points.shape)
    return replace(landmarks, points=camera.project(part.marks(names)) + jitter), camera, part


def millimetres(found, truth):
    """The mean distance of joints (F, J, 3), after each frame's best turn, scale and shift."""
    rotation, scale, shift = rotations.procrustes(found, truth)
    return 1000 * rotations.norm(scale[:, None, None] * found @ rotation.swapaxes(1, 2) + shift[:, None] - truth).mean()


def error(solution, truth):
    return millimetres(solution.motion.joints(MAIN_LANDMARKS), truth.joints(MAIN_LANDMARKS))


def degrees_between(one, other):
    return np.degrees(rotations.angle_between(rotations.from_matrix(one), rotations.from_matrix(other))).max()


def calibration_text(cameras, names, unit=1.0, distortions=(0, 0, 0, 0), fisheye=False):
    tables = []
    for camera, name in zip(cameras, names, strict=True):
        focal, (x, y) = float(camera.focal[0]), camera.centre[0].tolist()
        turn = rotations.to_rotvec(rotations.from_matrix(camera.rotation[0]))
        tables.append(
            f'[{name}]\nname = "{name}"\nsize = [1920, 1080]\n'
            f"matrix = [[{focal}, 0, {x}], [0, {focal}, {y}], [0, 0, 1]]\n"
            f"distortions = {list(distortions)}\nrotation = {turn.tolist()}\n"
            f"translation = {(camera.translation[0] / unit).tolist()}\nfisheye = {str(fisheye).lower()}\n"
        )
    return "\n".join([*tables, "[metadata]\nadjusted = false\nerror = 0.0\n"])
