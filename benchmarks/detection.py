"""The speed of detection: from a video to joints beside MediaPipe with the same heavy model, and of one picture.

`--mediapipe` names the Python of an environment that has `mediapipe==0.10.21`. Both run as whole processes.
"""

from __future__ import annotations

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

import av
import numpy as np

from ..core.child import Call, close_warm_child, watch
from ..core.detection.mediapipe.models import LANDMARK_MODEL, model_folder, unavailable
from ..core.detection.references import Crop, detect_still
from ..core.errors import InputError
from ..core.io import media
from ..core.lifting import solve
from ..core.threads import usable_threads
from .data import data_path

_OURS = "import sys; from pose_lift.cli.main import run; sys.exit(run(sys.argv[1:]))"
_THEIR_FOLDER = "from importlib.util import find_spec; print(find_spec('mediapipe').submodule_search_locations[0])"
_THEIRS = Path(__file__).with_name("as_mediapipe.py")


def _write_video(path: Path, frames: int, width: int) -> None:
    """A sample video at 30 frames a second, played forth and back."""
    footage = media.open_video(data_path("samples", "videos", "pose2sim", "cam01.mp4"))
    pictures = [picture for _, picture in footage.frames()][:: round((footage.fps or 30) / 30)]
    height = 2 * round(width * pictures[0].shape[0] / pictures[0].shape[1] / 2)
    with av.open(str(path), "w") as video:
        stream = video.add_stream("h264", 30, {"preset": "veryfast"}, width=width, height=height)
        for picture in islice(cycle(pictures + pictures[-2:0:-1]), frames):
            video.mux(stream.encode(av.VideoFrame.from_ndarray(picture)))
        video.mux(stream.encode())


def _timed(name: str, frames: int, *command: str | Path) -> float:
    before = os.times()
    subprocess.run(command, check=True, capture_output=True)
    after = os.times()
    rate = frames / (after.elapsed - before.elapsed)
    work = after.children_user + after.children_system - before.children_user - before.children_system
    print(f"{name:10} {rate:5.1f} frames a second, {1000 * work / frames:5.1f} ms of CPU time a frame", flush=True)
    return rate


def videos(frames: int, width: int, mediapipe: Path | None) -> None:
    with tempfile.TemporaryDirectory() as folder:
        _write_video(video := Path(folder, "video.mp4"), frames, width)
        ours = _timed("Pose Lift", frames, sys.executable, "-c", _OURS, "lift", video, "-o", video.with_suffix(".csv"))
        job = "lift", video, "-o", video.with_name("theirs.csv")
        if mediapipe:
            # It would download the model otherwise.
            theirs = subprocess.check_output([mediapipe, "-c", _THEIR_FOLDER], text=True).strip()
            shutil.copy(Path(model_folder() or "", LANDMARK_MODEL), Path(theirs, "modules", "pose_landmark"))
            print(f"{ours / _timed('MediaPipe', frames, mediapipe, _THEIRS, *job):.2f} times as fast")


def _as_the_button_does(picture: np.ndarray) -> float:
    """Seconds to detect in the warm child, and to solve."""
    start, (height, width) = time.perf_counter(), picture.shape[:2]
    steps = watch(Call(detect_still, (picture, Crop((width, height), (0, 0, width, height)))), keep_warm=True)
    try:
        while True:
            next(steps)
    except StopIteration as stop:
        if stop.value.landmarks.solvable().all():
            solve(stop.value.landmarks)
    except InputError:  # nobody was found, which is an answer too
        pass
    return time.perf_counter() - start


def pictures(count: int) -> None:
    paths = media.pictures_in(data_path("bench", "photos"))
    chosen = [media.read_picture(path) for path in paths[:: max(len(paths) // count, 1)]]
    first, *times = map(_as_the_button_does, [chosen[0], *chosen])
    close_warm_child()
    median, slow = np.percentile(times, (50, 90))
    print(f"Detect on {len(times)} photos: {first:.2f} s cold; warm {median:.2f} s, and {slow:.2f} s for one in ten")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mediapipe", type=Path, metavar="PYTHON")
    parser.add_argument("--frames", type=int, default=1000, help="0 leaves the video out")
    parser.add_argument("--width", type=int, default=720, help="of the upright video, in pixels")
    parser.add_argument("--photos", type=int, default=45, help="0 leaves the photos out")
    args = parser.parse_args()
    if reason := unavailable():
        raise SystemExit(reason)
    print(f"On {usable_threads()} threads")
    if args.frames:
        videos(args.frames, args.width, args.mediapipe)
    if args.photos:
        pictures(args.photos)


if __name__ == "__main__":
    main()
