"""From a picture to a 3D pose, on renders of the sample rigs, against the 3D landmarks of MediaPipe's own network.

The renders and what was detected in them are kept in the cache folder, so only the first run takes minutes.
"""

from __future__ import annotations

import argparse
import hashlib
import os
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..core import detection
from ..core.body.rotations import procrustes
from ..core.body.vocabulary import JOINT_NAMES
from ..core.detection.consensus import studied
from ..core.detection.evidence import Detected, assembled, evidence
from ..core.detection.mediapipe.models import LANDMARK_MODEL, unavailable
from ..core.detection.mediapipe.networks import POINT_NUMBERS, propose, run
from ..core.detection.search import main_person, whole_view
from ..core.detection.sighting import LIMB_NAMES, LIMB_POINTS
from ..core.io.media import pictures_in, read_picture
from ..core.lifting import solve
from ..core.storage import cache_folder, read_archive, save_arrays
from .data import data_path


def aligned_errors(found: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """(F,) the mean distance after the best rotation, scale and shift."""
    rotation, scale, shift = procrustes(found, truth)
    aligned = scale[:, None, None] * found @ rotation.swapaxes(1, 2) + shift[:, None]
    return np.linalg.norm(aligned - truth, axis=-1).mean(1)


def own_pose(picture: np.ndarray) -> np.ndarray:
    """(12, 3) the limb joints of MediaPipe's own 3D pose, or NaN where it finds nobody."""
    for region in propose(picture, whole_view(picture), 0.5)[:1]:
        return run(LANDMARK_MODEL, region.crop(picture, 256) / 255)[3].reshape(-1, 3)[POINT_NUMBERS[LIMB_POINTS]]
    return np.full((len(LIMB_POINTS), 3), np.nan)


def _detections(folder: Path) -> dict[str, np.ndarray]:
    """For each render: MediaPipe's limb joints, NaN where it finds nobody, and our evidence."""
    source = b"".join(path.read_bytes() for path in sorted(Path(detection.__file__).parent.rglob("*.py")))
    path = folder / f"detected-{hashlib.sha256(source).hexdigest()[:12]}.npz"
    if not path.exists():
        world, ours = [], []
        for picture in map(read_picture, pictures_in(folder)):
            figure = main_person(picture)
            world.append(own_pose(picture))
            ours.append(evidence(figure and studied(picture, figure)))
        save_arrays(path, "detections", 1, {"world": world, "ours": ours})
    return read_archive(path)


def _lifted(detected: Detected) -> np.ndarray:
    solution = solve(detected.landmarks)
    return solution.joints_in_view()[:, [JOINT_NAMES.index(name) for name in LIMB_NAMES]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=300, help="how many renders")
    parser.add_argument("--tuning", action="store_true", help="use the actors on whom settings are chosen")
    args = parser.parse_args()
    if reason := unavailable():
        raise SystemExit(reason)
    folder = cache_folder() / f"renders-{'tuning' if args.tuning else 'report'}-{args.count}"
    if not (folder / "truth.npz").exists():
        from ..training.renders import render_set

        render_set(data_path(), folder, args.count, held_out=not args.tuning)
    truth, found = read_archive(folder / "truth.npz"), _detections(folder)
    rows = np.flatnonzero(np.isfinite(found["world"]).all((1, 2)))
    size = (len(read_picture(folder / "00000.jpg")),) * 2
    ours = assembled(list(found["ours"][rows]), size, range(len(rows)))
    trusting = replace(ours, landmarks=replace(ours.landmarks, weights=np.sign(ours.landmarks.weights)))
    results = {
        "MediaPipe's own 3D": found["world"][rows],
        "Pose Lift": _lifted(ours),
        "  without confidences": _lifted(trusting),
    }
    rigs = truth["rigs"][rows]
    print(f"MediaPipe finds {len(rows)} of {len(truth['rigs'])} figures, Pose Lift {found['ours'].any((1, 2)).sum()}.")
    print("Aligned error of the 12 limb joints in mm, on those that MediaPipe finds:")
    print(f"{'':26}{'all':>6}", *(f"{Path(rig).stem[:15]:>16}" for rig in dict.fromkeys(rigs)))
    for name, joints in results.items():
        errors = 1000 * aligned_errors(joints, truth["joints"][rows, : len(LIMB_NAMES)])
        print(f"{name:26}{errors.mean():6.1f}", *(f"{errors[rigs == rig].mean():16.1f}" for rig in dict.fromkeys(rigs)))


if __name__ == "__main__":
    main()
    sys.stdout.flush()
    os._exit(0)  # bpy can hang as the interpreter exits
