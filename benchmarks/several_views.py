"""Several views together: four real cameras that start unevenly, what further views cost, and a drag in two.

python -m pose_lift.benchmarks.several_views [real] [cost] [drag]
"""

from __future__ import annotations

import os
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from .. import api
from ..core.body import rotations
from ..core.body.camera import Camera, orbit_rotation
from ..core.body.vocabulary import MAIN_LANDMARKS
from ..core.io import media
from ..core.io.calibration import read_calibration
from .data import EXAMPLES, data_path
from .four_cameras import LIMBS, millimetres, triangulated
from .report import timed
from .solver_tracks import true_clips

_CUTS = (7, 0, 18, 13)
"""The frames that are taken off each camera's start."""
_FPS, _SIZE = 60, (1088, 1920)


def _cut_video(source: Path, target: Path, cut: int) -> None:
    import av

    with av.open(str(target), "w") as video:
        stream = video.add_stream("h264", _FPS, {"crf": "16", "preset": "veryfast"})
        stream.codec_context.height, stream.codec_context.width = media.first_picture(source).shape[:2]
        for number, pixels in media.open_video(source, cut + 1).frames():
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels))
            frame.pts = number - cut - 1
            video.mux(stream.encode(frame))
        video.mux(stream.encode())


def _cut_folder(source: Path, target: Path, cut: int) -> None:
    target.mkdir()
    for path in sorted(source.iterdir())[cut:]:
        shutil.copy(path, target)


def real(folder: Path) -> None:
    from ..core.detection.detect import detect

    samples = data_path("samples", "landmarks", "openpose")
    calibration = samples / "pose2sim_calibration" / "Calib_qualisys.toml"
    cameras, read = read_calibration(calibration), api.ReadOptions(image_size=_SIZE, fps=_FPS)
    projections = [each.matrix @ np.column_stack([each.rotation, each.translation]) for each in cameras]
    landmarks = [samples / "pose2sim_balancing_4cam" / f"cam0{number}_json" for number in (1, 2, 3, 4)]
    videos = [data_path("samples", "videos", "pose2sim") / f"cam0{number}.mp4" for number in (1, 2, 3, 4)]
    openpose = triangulated(
        [api.read_people(path, read).person().landmarks.named(LIMBS) for path in landmarks], projections
    )
    detected = triangulated([detect(path).landmarks.named(LIMBS) for path in videos], projections)
    for cut, marks, video in zip(_CUTS, landmarks, videos, strict=True):
        _cut_folder(marks, folder / marks.name, cut)
        _cut_video(video, folder / video.name, cut)
    print("| Input | Worst offset, frames | Worst angle, ° | Aligned, mm | Unturned, mm | From OpenPose's, mm |")
    print("|---|--:|--:|--:|--:|--:|")
    for title, sources, own, options in (
        ("Landmarks", landmarks, openpose, api.LiftOptions(read)),
        ("Landmarks, calibrated", landmarks, openpose, api.LiftOptions(read, calibration=calibration)),
        ("Videos", videos, detected, api.LiftOptions()),
    ):
        first, *others = (folder / path.name for path in sources)
        found = api.lift(first, replace(options, views=tuple(map(api.View, others))))
        offset = max(abs(_FPS * view.offset - cut + _CUTS[0]) for view, cut in zip(found.views, _CUTS, strict=True))
        turns = [
            view.camera.rotation[0] @ cameras[0].rotation @ each.rotation.T
            for view, each in zip(found.views, cameras, strict=True)
        ]
        angle = np.degrees(rotations.norm(rotations.to_rotvec(rotations.from_matrix(np.array(turns)))).max())
        joints = found.joints()[:, [api.JOINT_NAMES.index(name) for name in LIMBS]] @ cameras[0].rotation
        errors = [
            millimetres(joints, truth[_CUTS[0] :], turn)
            for truth, turn in ((own, True), (own, False), (openpose, True))
        ]
        print(f"| {title} | {offset:.2f} | {angle:.1f} |", *(f"{error:.0f} |" for error in errors), flush=True)
    print(f"The two detectors' triangulations differ by {millimetres(detected, openpose, True):.0f} mm")


def _filmed(joints: np.ndarray, count: int, fps: float | None) -> list[api.Landmarks]:
    """Y-up joints from cameras all round, with 15 mm of jitter."""
    rng, views = np.random.default_rng(0), []
    points = (joints - (joints[:, :1] if fps is None else joints[:, 0].mean(0)))[..., [2, 0, 1]]
    for azimuth in 20 + 85 * np.arange(count):
        camera = Camera(
            orbit_rotation(*np.radians([[azimuth], [10]])),
            np.array([[0, 0, 7.0]]),
            np.array([2100.0]),
            np.array([[960.0, 540]]),
        )
        pixels = camera.project(points) + rng.normal(0, 4.5, (*points.shape[:2], 2))
        marks = pixels[:, [api.JOINT_NAMES.index(name) for name in MAIN_LANDMARKS]]
        views.append(api.Landmarks.from_points(MAIN_LANDMARKS, marks, fps=fps, image_size=(1920, 1080)))
    return views


def _seconds(work: Callable[[], object]) -> float:
    """Of the processor, the best of three."""
    return min(timed(work)[1] for _ in range(3))


def _lift(views: Sequence[api.Landmarks]) -> None:
    api.lift(views[0], api.LiftOptions(views=tuple(map(api.View, views[1:]))))


def cost(folder: Path) -> None:
    clips = [clip.astype(float) for clip in true_clips("dev")]
    joints, longest = np.concatenate(clips), max(clips, key=len)
    jobs = [("1,000 stills", joints[:: len(joints) // 1000][:1000], None), ("300 frames", longest[:300], 30.0)]
    print("| Job | One view, s | Two, times that | Four, times that |\n|---|--:|--:|--:|")
    for title, poses, fps in (*jobs, (f"{len(longest):,} frames", longest, 30.0)):
        views = _filmed(poses, 4, fps)
        one, two, four = (_seconds(partial(_lift, views[:count])) for count in (1, 2, 4))
        print(f"| {title} | {one:.2f} | {two / one:.1f} | {four / one:.1f} |", flush=True)


def drag(folder: Path) -> None:
    import bpy

    from .. import register
    from ..pose_lift_addon.export.files import open_empty, quiet
    from ..pose_lift_addon.reference import changes, markers
    from .rig_sheet import add_rigify

    register()
    operators = bpy.ops.pose_lift
    for title, add in (("Mannequin", operators.add_mannequin), ("Rigify", add_rigify)):
        with quiet():
            open_empty()
            add()
        for operator, name in ((operators.load_reference, "kick"), (operators.add_view, "kick_second")):
            with quiet():
                operator(filepath=str(EXAMPLES / f"{name}.jpg"))
                operators.import_landmarks(filepath=str(EXAMPLES / f"{name}_markers.csv"))
            reference, times = bpy.context.scene.pose_lift.references[-1], []
            for marker in MAIN_LANDMARKS:
                with changes.begin(bpy.context, reference) as change:
                    change.is_dragged, (x, y) = True, reference.markers[marker].co
                    for angle in np.linspace(0, 2 * np.pi, 12):
                        start = time.process_time()
                        markers.move(reference, marker, (x + 30 * np.sin(angle), y + 30 - 30 * np.cos(angle)))
                        change.follow()
                        bpy.context.view_layer.update()
                        times.append(time.process_time() - start)
            print(
                f"{title}, {len(reference.all_views)} views: a drag takes {1000 * np.median(times):.1f} ms", flush=True
            )


def main() -> None:
    parts = {part.__name__: part for part in (real, cost, drag)}
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](Path(folder))


if __name__ == "__main__":
    main()
    sys.stdout.flush()
    os._exit(0)  # bpy may hang as the interpreter exits
