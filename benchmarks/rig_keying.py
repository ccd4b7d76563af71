"""Times retargeting and keying against Blender's own BVH importer, and one pose as it is set under the mouse.

Usage: python -m pose_lift.benchmarks.rig_keying [FRAMES]
"""

from __future__ import annotations

import os
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ..core.body.camera import Camera
from ..core.body.solution import Solution
from ..core.body.surface import IS_FOOT
from ..core.io.mocap.bvh_writer import write_bvh
from ..core.rigs.keys.takes import KeyOptions, Take
from ..core.sequence.resampling import resampled
from ..pose_lift_addon.armature.keying import key_takes
from ..pose_lift_addon.armature.mannequin import add_mannequin
from ..pose_lift_addon.armature.rig_handle import forget_rigs, rig_handle
from ..pose_lift_addon.export.files import open_empty, quiet
from ..pose_lift_addon.export.runtime import leave
from ..pose_lift_addon.export.scene import open_character
from .report import timed
from .rig_sheet import add_rigify, hard_poses, set_limbs

JOBS = {
    "retarget and key": KeyOptions(pin_feet=False),
    "with the feet pinned": KeyOptions(),
    "and the fewest keys for 0.5°": KeyOptions(tolerance=0.5),
}


def _opened(path: Path) -> Any:
    obj = open_character(path).obj
    set_limbs(obj, in_ik=True)
    return obj


def _rigs() -> dict[str, Callable[[], Any]]:
    rigs: dict[str, Callable[[], Any]] = {"mannequin": add_mannequin, "Rigify": add_rigify}
    if data := os.environ.get("POSE_LIFT_DATA"):
        for name, file in (("Auto-Rig Pro", "auto-rig-pro.blend"), ("CloudRig", "cloudrig.blend")):
            rigs[name] = partial(_opened, Path(data, "cases", "rigs", file))
    return rigs


def main(count: int = 10_000) -> None:
    poses = hard_poses()[np.arange(count // 30 + 2) % 6]
    motion = resampled(poses, np.arange(len(poses)) * 30, np.arange(count))[0]
    planted = (np.arange(count) % 30 < 8)[:, None] & IS_FOOT
    camera = Camera.at_origin(np.ones(count), np.zeros(2))
    take = Take(Solution(motion, camera, contacts=planted), np.arange(count), 24.0)
    with quiet(), tempfile.TemporaryDirectory() as folder:
        write_bvh(path := Path(folder, "clip.bvh"), motion, 24)
        open_empty()
        importer = timed(lambda: bpy.ops.import_anim.bvh(filepath=str(path)))[1]
        lines = [f"{count} frames, seconds; Blender's BVH importer takes {importer:.2f}"]
        lines.append(f"{'rig':14}{'job':28}{'seconds':>8}{'times as fast':>15}")
        for name, add in _rigs().items():
            open_empty()
            obj = add()
            for job, options in JOBS.items():
                forget_rigs()
                bpy.data.batch_remove(bpy.data.actions[:])
                seconds = timed(partial(key_takes, obj, [take], options))[1]
                lines.append(f"{name:14}{job:28}{seconds:8.2f}{importer / seconds:15.1f}")
            live = np.median([timed(lambda rig=obj: rig_handle(rig).apply(motion[7]))[1] for _ in range(50)])  # type: ignore[misc]
            lines.append(f"{name:14}{'set one pose':28}{live:8.4f}")
    print("\n".join(lines), flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:2]))
    leave(0)
