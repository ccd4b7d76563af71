"""Fingers: real close-ups with measured joints, several views, clips, and what hands cost in time."""

from __future__ import annotations

import argparse
import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from ..core.body import rotations
from ..core.body.camera import Camera, orbit_rotation
from ..core.body.hand_skeleton import HAND_MARKS, from_angles
from ..core.body.hands import MIRRORS, Hands
from ..core.body.landmarks import Landmarks
from ..core.body.motion import Motion
from ..core.body.skeleton import ARMS
from ..core.body.solution import Hints
from ..core.body.vocabulary import MAIN_LANDMARKS
from ..core.detection.detect import detect
from ..core.hands.solve import with_hands
from ..core.lifting import solve
from ..core.pipeline import lift
from ..training.hand_sources import fitted
from .data import data_path
from .report import ResultTable, timed

_FRAMES, _NOISE, _SIZE = 600, 0.004, (1920, 1080)
_NAMES = (*MAIN_LANDMARKS, *HAND_MARKS["left"], *HAND_MARKS["right"])
_FROM_INTERHAND = np.array([20, *(4 * finger + 3 - k for finger in range(5) for k in range(4))])


def _aligned_mm(found: np.ndarray, true: np.ndarray) -> float:
    rotation, scale, shift = rotations.procrustes(found, true)
    moved = scale[..., None, None] * found @ rotation.swapaxes(-1, -2) + shift[..., None, :]
    return 1000 * float(rotations.norm(moved - true).mean())


def _measured(folder: Path) -> Iterator[tuple[Path, np.ndarray]]:
    """InterHand2.6M's pictures, each with its left hand and its right (2, 21, 3); NaN for one that is not there."""
    data, joints = (json.loads(next(folder.glob(f"*_{name}.json")).read_text()) for name in ("data", "joint_3d"))
    for image in data["images"]:
        frame = joints[str(image["capture"])][str(image["frame_idx"])]
        points = np.where(np.reshape(frame["joint_valid"], (-1, 1)), frame["world_coord"], np.nan) / 1000
        yield folder / Path(image["file_name"]).name, points.reshape(2, 21, 3)[::-1, _FROM_INTERHAND]


def close_ups(folder: Path) -> ResultTable:
    rows: dict[str, Sequence[float | None]] = {}
    for path, true in _measured(folder):
        found = lift(path).hands()[0]
        both = np.isfinite(found + true).all((1, 2))
        rows[path.name] = [_aligned_mm(found[side], true[side]) if both[side] else None for side in (0, 1)]
    return ResultTable("Close-ups", "Error after alignment, in mm.", "Picture", ("Left", "Right"), rows)


def _signing() -> Motion:
    """A standing body whose hands pass from one measured shape to the next in 0.2 to 0.5 seconds, and turn."""
    rng, frames = np.random.default_rng(0), np.arange(_FRAMES)
    source = fitted(np.load(data_path("bench", "hands.npz"))["joints"] * MIRRORS[1].astype(float))

    def passing(keys: np.ndarray, shortest: int, longest: int) -> np.ndarray:
        places = np.interp(frames, np.cumsum([0, *rng.integers(shortest, longest, len(keys) - 1)]), range(len(keys)))
        before, share = places.astype(int), (2 * (places % 1)).clip(0, 1)[:, None]
        return keys[before] + (keys[before + 1] - keys[before]) * share**3 * (10 - 15 * share + 6 * share**2)

    angles = np.stack([passing(rng.choice(source.angles, 60), 12, 30) for _ in range(2)], 1)
    turns = np.zeros((_FRAMES, 23, 3))
    turns[:, ARMS[:, 0], 1], turns[:, ARMS[:, 1], 2] = (0.9, -0.9), (-0.9, 0.9)
    turns[:, ARMS[:, 2], 0] = passing(rng.uniform(-1.2, 1.2, (40, 2)), 20, 50)
    lengths = np.tile(np.median(source.lengths, 0), (_FRAMES, 2, 1))
    hands = Hands(from_angles(angles), np.ones((_FRAMES, 2), bool), lengths, np.zeros(_FRAMES, bool))
    return replace(Motion.rest(_FRAMES), wxyz=rotations.from_rotvec(turns), hands=hands)


def _filmed(motion: Motion, azimuth: float, fps: float | None) -> tuple[Landmarks, Camera]:
    rotation = np.tile(orbit_rotation(np.array(azimuth), np.array(0.1)), (_FRAMES, 1, 1))
    place, centre = np.tile((0.0, 0.0, 3.0), (_FRAMES, 1)), np.tile(np.divide(_SIZE, 2), (_FRAMES, 1))
    camera, marks = Camera(rotation, place, np.full(_FRAMES, 1500.0), centre), motion.marks(_NAMES)
    points = camera.project(marks + np.random.default_rng(int(10 * azimuth)).normal(0, _NOISE, marks.shape))
    return Landmarks.from_points(_NAMES, points, fps=fps, image_size=_SIZE), camera


def simulated(true: Motion) -> ResultTable:
    wxyz, rows = true.wxyz.copy(), dict[str, Sequence[float | None]]()
    wxyz[:, ARMS[:, 2]] = rotations.IDENTITY_WXYZ
    for name, fps in (("Stills", None), ("Clip", 30.0)):
        views = [_filmed(true, azimuth, fps) for azimuth in (0.3, 1.9, 3.4, 5.0)]
        for count in (1, 2, 4):
            found = with_hands(replace(true, wxyz=wxyz, hands=None), views[:count])
            jitter = 1000 * rotations.norm(np.diff(found.hand_points() - true.hand_points(), 2, axis=0)).mean()
            palm = np.degrees(rotations.angle_between(found.wxyz, true.wxyz)[:, ARMS[:, 2]].mean())
            rows[f"{name}, {count} of 4 views"] = [_aligned_mm(found.hand_points(), true.hand_points()), palm, jitter]
    return ResultTable("Views and clips", "The body is given.", "", ("Hand, mm", "Palm, °", "Jitter, mm"), rows)


def speed(true: Motion, video: Path) -> ResultTable:
    def best(work: Callable[[], object], count: int, tries: int) -> float:
        return 1000 * min(timed(work)[1] for _ in range(tries)) / count

    rows: dict[str, Sequence[float | None]] = {}
    clip = _filmed(true, 0.3, 30.0)[0]
    still = replace(clip[0], fps=None)
    last = solve(still)
    dragged = replace(still, points=still.points + 4.0 * (np.array(_NAMES) == "left_index_4")[:, None])
    cases = {
        "One still": (still, Hints(), 30),
        "A drag's solve": (dragged, Hints(start=last.motion, camera=last.camera), 30),
        "600 stills": (replace(clip, fps=None), Hints(), 3),
        "A clip of 600 frames": (clip, Hints(), 3),
    }
    for name, (landmarks, hints, tries) in cases.items():
        works = (partial(solve, landmarks, replace(hints, fingers=fingers)) for fingers in (False, True))
        without, with_ = (best(work, len(landmarks), tries) for work in works)
        rows[name] = [without, with_, with_ / without]
    count = len(detect(video, every_frame=False).landmarks)
    without, with_ = (best(partial(detect, video, every_frame=False, fingers=on), count, 2) for on in (False, True))
    rows["Detection in a video"] = [without, with_, with_ / without]
    return ResultTable("Speed", "CPU time a frame, in ms.", "", ("Body", "With both hands", "Ratio"), rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--close-ups", type=Path, metavar="FOLDER", help="pictures with InterHand2.6M's annotations")
    parser.add_argument("--video", type=Path, help="the one to time detection on")
    args, true = parser.parse_args(), _signing()
    print(close_ups(args.close_ups or data_path("samples", "hands", "interhand2.6m")).markdown())
    print(simulated(true).markdown())
    print(speed(true, args.video or data_path("samples", "videos", "pose2sim", "cam01.mp4")).markdown())


if __name__ == "__main__":
    main()
