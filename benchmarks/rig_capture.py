"""How fast, and how exactly, the motion capture corpus is put onto the canonical skeleton.

Usage: POSE_LIFT_DATA=... python -m pose_lift.benchmarks.rig_capture
"""

from __future__ import annotations

import time

import numpy as np

from ..core.body.vocabulary import both_sides
from ..core.io.mocap.bvh import read_bvh
from ..core.io.mocap.loading import load_motion
from .data import data_path

_LIMBS = {"shoulder": "Arm", "elbow": "ForeArm", "wrist": "Hand", "hip": "UpLeg", "knee": "Leg", "ankle": "Foot"}
JOINTS = ("pelvis", "chest", "neck", *both_sides(*_LIMBS, "toe"))
BONES = (
    "Hips",
    "Neck",
    "Neck1",
    *(side + bone for side in ("Left", "Right") for bone in (*_LIMBS.values(), "ToeBase")),
)


def main() -> None:
    paths, seconds, errors = sorted(data_path("mocap", "cmu").glob("*.bvh.gz"))[::10], 0.0, []
    for path in paths:
        start = time.process_time()
        motion = load_motion(path)[0]
        seconds += time.process_time() - start
        clip = read_bvh(path)
        recorded = clip.poses[..., :3, 3][:, [clip.rig.index[bone] for bone in BONES]]
        errors.append(np.linalg.norm(1000 * motion.joints(JOINTS) - recorded[..., [0, 2, 1]] * (10, -10, 10), axis=-1))
    error = np.concatenate(errors)
    print(f"{len(paths)} clips, {len(error)} frames, {len(error) / seconds:.0f} frames a CPU second")
    print(f"joint error in mm: mean {error.mean():.2f}, 99th percentile {np.quantile(error, 0.99):.1f}")


if __name__ == "__main__":
    main()
