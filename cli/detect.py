"""The `detect` and `get-models` commands."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

from ..core.errors import InputError
from .messages import tell
from .progress import progress_bar


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", type=Path, help="a picture, a folder of pictures or a video")
    parser.add_argument("-o", "--output", type=Path, required=True, help="the landmark file to write (.csv)")
    parser.add_argument("--person", type=int, default=1, metavar="N", help="who to take; 1 is the most prominent")
    parser.add_argument("--stills", action="store_true", default=None, help="search each frame afresh")
    parser.add_argument("--fps", type=float, metavar="N", help="the frame rate; a folder is then a sequence")
    parser.add_argument("--thorough", action="store_true", help="in a video, look four times at every frame")
    parser.add_argument("--no-fingers", dest="fingers", action="store_false", help="do not look for hands")


def run(args: argparse.Namespace) -> int:
    from ..core.detection.detect import detect
    from ..core.io.landmarks.csv_writer import write_landmarks
    from ..core.io.outputs import LANDMARKS, check_output, guarded

    if args.output.suffix.lower() != ".csv":
        raise InputError(f"{args.output}: the output must be a .csv file")
    check_output(args.output, LANDMARKS, [args.input])
    with progress_bar("Detecting", "frames") as progress:
        detected = detect(
            args.input,
            args.person,
            stills=args.stills,
            fps=args.fps,
            thorough=args.thorough,
            progress=progress,
            fingers=args.fingers,
        )
    with guarded(args.output, LANDMARKS) as kept:
        write_landmarks(args.output, detected.landmarks)
    tell(args.input, [*detected.notes, *kept])
    return 0


def add_model_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--folder", type=Path, help="where to put them (default: $POSE_LIFT_MODELS, or the cache)")
    parser.add_argument("--wheel", type=Path, metavar="FILE", help="a copy of the mediapipe 0.10.21 wheel")
    parser.add_argument("--model", type=Path, metavar="FILE", help="pose_landmark_heavy.tflite, or its npm package")


def run_models(args: argparse.Namespace) -> int:
    from ..core.detection.mediapipe.fetching import fetch_models
    from ..core.detection.mediapipe.models import download_folder

    folder = args.folder or download_folder()
    is_online = not args.in_blender or sys.modules["bpy"].app.online_access
    fetch_models(folder, args.wheel, args.model, is_online)
    advice = "" if folder == download_folder() else f"; to use them, set POSE_LIFT_MODELS to {folder.resolve()}"
    print(f"The models are in {folder}{advice}")
    return 0
