"""Inputs of any number of frames, for the benchmarks of speed."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..core.body import rotations
from ..core.body.camera import Camera, orbit_rotation
from ..core.body.edits import Depth, Edit, Flip, Touch
from ..core.body.hand_skeleton import FINGER_LANDMARKS, RELAXED_ANGLES, from_angles
from ..core.body.hands import Hands
from ..core.body.landmarks import Landmarks
from ..core.body.motion import Motion
from ..core.body.placement import lowest_height
from ..core.body.skeleton import IS_HINGE
from ..core.body.vocabulary import MAIN_LANDMARKS
from ..core.io.edits_file import write_edits
from ..core.io.landmarks.csv_writer import write_landmarks
from ..core.io.landmarks.layouts import layout_path, read_layout
from ..core.io.media import read_picture
from ..core.io.mocap.bvh_writer import write_bvh
from ..core.io.number_text import write_numbers
from ..core.lifting import solve
from ..core.reading import read_people
from ..core.sequence.resampling import resampled
from .data import EXAMPLES

EXAMPLE = EXAMPLES / "kick.csv"
_SIZE = (1920, 1080)
_LOOP = 500
"""Text formats repeat this many frames' points, so that making the files takes less time than reading them."""
_POSE_FRAMES, _EDIT_FRAMES, _LATE_FRAMES = 40, 250, 7
"""Frames from one pose of the routine to the next, from one edit to the next, and until the second camera starts."""
_ON_FEET, _ON_FLOOR = ("arms overhead", "deep squat", "twist", "kick"), ("deep squat", "lying", "lying", "deep squat")


def long_clip(count: int) -> Landmarks:
    """The example, played back and forth with fresh jitter."""
    clip = read_people(EXAMPLE).person().landmarks
    turn = np.arange(count) % (2 * len(clip) - 2)
    clip = clip[np.minimum(turn, 2 * len(clip) - 2 - turn)]
    jitter = np.random.default_rng(count).normal(0, 2, clip.points.shape)
    return Landmarks.from_points(clip.names, clip.points + jitter, clip.weights, None, clip.fps, clip.image_size)


def _routine(count: int, names: tuple[str, ...]) -> Motion:
    """Through these hard poses over and over, never twice alike, with hands that open and close."""
    from .rig_sheet import POSES, hard_poses

    keys, random = np.arange(count // _POSE_FRAMES + 2), np.random.default_rng(0)
    poses = hard_poses()[[list(POSES).index(names[key % len(names)]) for key in keys]]
    changes = random.normal(0, 0.08, (*poses.wxyz.shape[:2], 3)) * ~IS_HINGE[:, None]
    curls = from_angles(RELAXED_ANGLES * random.uniform(0, 2.5, (len(keys), 2, 1)))
    hands = replace(Hands.unknown(len(keys)), wxyz=curls)
    poses = replace(poses, wxyz=rotations.multiply(poses.wxyz, rotations.from_rotvec(changes)), hands=hands)
    place = np.arange(count) / _POSE_FRAMES
    motion = resampled(poses, keys, place - np.sin(2 * np.pi * place) / (2 * np.pi))[0]  # it rests in each pose
    motion.root[:, 2] -= lowest_height(motion)
    return motion


def _filmed(path: Path, motion: Motion, azimuth: float, with_fingers: bool = False) -> None:
    rotation = orbit_rotation(np.radians([azimuth]), np.radians([10]))
    camera = Camera(rotation, (0, 0, 4.5) - rotation @ (0, 0, 0.9), np.array([1800.0]), np.array([_SIZE]) / 2)
    names, points = MAIN_LANDMARKS, motion.marks(MAIN_LANDMARKS)
    if with_fingers:
        fingers = motion.hand_points()[:, :, 1:].reshape(len(motion), -1, 3)
        names, points = names + FINGER_LANDMARKS, np.hstack([points, fingers])
    pixels = camera.project(points) + np.random.default_rng(round(azimuth)).normal(0, 2, (*points.shape[:2], 2))
    write_landmarks(path, Landmarks.from_points(names, pixels, fps=30, image_size=_SIZE))


def _edits(path: Path, count: int) -> None:
    def edit(number: int, frame: int) -> Edit:
        return (
            Depth("left_wrist", -0.2, frames=(frame, frame)),
            Flip("right_forearm", False, frames=(frame, frame)),
            Touch("left_hand", "left_hip", frames=(frame, min(frame + 10, count))),
        )[number % 3]

    write_edits(path, [edit(number, frame) for number, frame in enumerate(range(1, count + 1, _EDIT_FRAMES))])


def _array(count: int, layout_name: str, scale: tuple[int, int] = (1, 1)) -> np.ndarray:
    layout = read_layout(layout_path(layout_name))
    clip = long_clip(count).named(tuple(layout.columns))
    array = np.zeros((count, len(layout), 3))
    array[:, list(layout.columns.values())] = np.dstack([clip.points / scale, 0.9 * clip.weights])
    return array.round(5)


def _texts(count: int, array: np.ndarray, text: Callable[[np.ndarray], str]) -> list[str]:
    loop = [text(row) for row in array]
    return [loop[frame % len(loop)] for frame in range(count)]


def _flat(points: np.ndarray) -> str:
    return str(points.ravel().tolist())


def _openpose_folder(path: Path, count: int) -> None:
    path.mkdir()
    for frame, points in enumerate(_texts(count, _array(_LOOP, "body25"), _flat)):
        (path / f"a_{frame:012}_keypoints.json").write_text(f'{{"people": [{{"pose_keypoints_2d": {points}}}]}}')


def _alphapose(path: Path, count: int) -> None:
    array = _array(_LOOP, "halpe26")
    everyone = [_texts(count, array + np.array([900 * number, 0, 0]), _flat) for number in range(2)]
    rows = (f'{{"image_id": "{frame}.jpg", "keypoints": {each[frame]}}}' for frame in range(count) for each in everyone)
    path.write_text(f"[{','.join(rows)}]")


def _mediapipe_json(path: Path, count: int) -> None:
    def text(points: np.ndarray) -> str:
        return json.dumps([{"x": x, "y": y, "z": -0.1, "visibility": seen} for x, y, seen in points.tolist()])

    frames = _texts(count, _array(_LOOP, "mediapipe33", _SIZE), text)
    rows = (f'{{"frame": {frame}, "landmarks": {points}}}' for frame, points in enumerate(frames))
    path.write_text(f"[{','.join(rows)}]")


def _mediapipe_long(path: Path, count: int) -> None:
    places = np.indices((count, 33)).reshape(2, -1).T
    values = _array(count, "mediapipe33", _SIZE).reshape(-1, 3)
    write_numbers(path, ["frame", "landmark", "x", "y", "visibility"], [(places, 0), (values, 5)])


def _mocap(path: Path, count: int) -> None:
    write_bvh(path / "clip.bvh", solve(long_clip(count)).motion)


def _rigify(path: Path, count: int) -> None:
    from ..pose_lift_addon.export.files import open_empty, save_blend
    from .rig_sheet import add_rigify

    open_empty()
    add_rigify()
    save_blend(path)


def _film(path: Path, count: int) -> None:
    """The example picture, swaying from side to side."""
    import av

    picture = read_picture(EXAMPLE.with_suffix(".jpg"))
    with av.open(str(path), "w") as film:
        stream = film.add_stream("mpeg4", 30, bit_rate=4_000_000)
        stream.height, stream.width = picture.shape[:2]
        for frame in range(count):
            swayed = np.roll(picture, round(60 * np.sin(frame / 15)), 1)
            film.mux(stream.encode(av.VideoFrame.from_ndarray(swayed, "rgb24")))
        film.mux(stream.encode())


_WRITERS: dict[str, Callable[[Path, int], None]] = {
    "landmarks.csv": lambda path, count: write_landmarks(path, long_clip(count)),
    "floor.csv": lambda path, count: _filmed(path, _routine(count, _ON_FLOOR), 60),
    "front.csv": lambda path, count: _filmed(path, _routine(count, _ON_FEET), 20),
    "side.csv": lambda path, count: _filmed(path, _routine(count + _LATE_FRAMES, _ON_FEET)[_LATE_FRAMES:], 100),
    "fingers.csv": lambda path, count: _filmed(path, _routine(count, _ON_FEET), 20, with_fingers=True),
    "edits.json": _edits,
    "openpose": _openpose_folder,
    "alphapose.json": _alphapose,
    "mediapipe.json": _mediapipe_json,
    "long.csv": _mediapipe_long,
    "points.npy": lambda path, count: np.save(path, _array(count, "coco17")),
    "mocap": _mocap,
    "rigify.blend": _rigify,
    "film.mp4": _film,
}


def write(names: list[str], count: int) -> None:
    """Make these inputs in the current folder."""
    for name in names:
        _WRITERS[name](Path(name), count)
