"""Inputs of any number of frames, for the benchmarks of speed."""

from __future__ import annotations

import json
from collections.abc import Callable
from pathlib import Path

import numpy as np

from ..core.body.landmarks import Landmarks
from ..core.io.landmarks.csv_writer import write_landmarks
from ..core.io.landmarks.layouts import layout_path, read_layout
from ..core.io.media import read_picture
from ..core.io.mocap.bvh_writer import write_bvh
from ..core.io.number_text import write_numbers
from ..core.lifting import solve
from ..core.reading import read_people

EXAMPLE = Path(__file__).parent.parent / "examples" / "kick.csv"
_SIZE = (1920, 1080)
_LOOP = 500
"""Text formats repeat this many frames' points, so that making the files takes less time than reading them."""


def long_clip(count: int) -> Landmarks:
    """The example, played back and forth with fresh jitter."""
    clip = read_people(EXAMPLE).person().landmarks
    turn = np.arange(count) % (2 * len(clip) - 2)
    clip = clip[np.minimum(turn, 2 * len(clip) - 2 - turn)]
    jitter = np.random.default_rng(count).normal(0, 2, clip.points.shape)
    return Landmarks.from_points(clip.names, clip.points + jitter, clip.weights, None, clip.fps, clip.image_size)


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
